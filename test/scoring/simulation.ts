import type { SideName } from "../../src/bench/case-rounds.js";
import type { Metric } from "../../src/bench/metric.js";
import type { Sample, Sampler } from "../../src/bench/sample.js";
import { measurePrediction, type RoundsOptions } from "../../src/scoring/rounds.js";
import type { ScoringRules } from "../../src/scoring/rules.js";
import { scoringSettingsSchema } from "../../src/scoring/settings.js";
import { type Call, caseNamed, inventedSample } from "../bench/invented.js";

export const MIB = 2 ** 20;

/** What a sample costs at full speed, in seconds and bytes. */
export interface Work {
  imports?: number;
  setup?: number;
  seconds?: number;
  after?: number;
  peak?: number;
  baseline?: number;
  output?: string;
  problem?: "crashed" | "timed_out";
}
export type Behaviour = (call: Call) => Work;

export interface Scene extends Partial<Record<SideName, Behaviour>> {
  /** What each case improves, by name. One named `fixed` has no output to check, and `example` is shown to solvers. */
  cases?: Record<string, Metric[]>;
  /** How many times slower the machine is half of the time. It changes about once a second. */
  shift?: number;
  jitter?: number;
  seed?: number;
  settings?: object;
}

/** Repeatable numbers in [0, 1). */
export function uniform(seed: number): () => number {
  let state = seed;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
  };
}

/** A machine that runs nothing. Unless told otherwise, the base takes 40 ms on a target, and all else 10 ms. */
export function simulate({ cases = { target: ["time"], guard: [] }, shift = 1, jitter = 0.01, ...scene }: Scene) {
  const random = uniform(scene.seed ?? 1);
  const machine = { clock: 0, slow: random() < 0.5, until: 0 };
  function spend(work: number): number {
    const started = machine.clock;
    let left = work * Math.exp(jitter * Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random()));
    while (left > 1e-12) {
      if (machine.clock >= machine.until - 1e-12) {
        machine.slow = !machine.slow;
        machine.until = machine.clock - Math.log(1 - random());
      }
      const factor = machine.slow ? shift : 1;
      const step = Math.min(left * factor, machine.until - machine.clock);
      machine.clock += step;
      left -= step / factor;
    }
    return machine.clock - started;
  }

  const calls: Record<SideName, Call[]> = { base: [], expert: [], prediction: [] };
  const countOf = (side: SideName, name: string, memory = false) =>
    calls[side].filter((call) => call.workload === name && Boolean(call.memory) === memory).length;
  const sideNamed = (side: SideName): Sampler => ({
    async sample({ workload: { name } }, request): Promise<Sample> {
      const call = { ...request, workload: name, count: countOf(side, name, request.memory) };
      calls[side].push(call);
      const usual = side === "base" && cases[name]?.includes("time") ? 0.04 : 0.01;
      const { peak = 0, baseline = 20 * MIB, ...work } = scene[side]?.(call) ?? {};
      const parts = [work.imports ?? 0.06, work.setup ?? 0.01, work.seconds ?? usual, work.after ?? 0.001];
      const [imports = 0, setupSeconds = 0, seconds = 0, afterSeconds = 0] = parts.map(spend);
      const sample = inventedSample({ ...work, seconds, untimed: imports + setupSeconds + afterSeconds });
      const memory = request.memory ? { peak_memory: peak, twmu: peak / 2, baseline } : undefined;
      return sample.ok ? { ...sample, setupSeconds, afterSeconds, memory } : sample;
    },
  });
  const options: RoundsOptions = {
    sides: { base: sideNamed("base"), expert: sideNamed("expert"), prediction: sideNamed("prediction") },
    cases: Object.entries(cases).map(([name, improves]) => {
      const { workload, index } = caseNamed(name);
      return { workload: { ...workload, fixed_input: name === "fixed" }, index, improves, example: name === "example" };
    }),
    timeoutSeconds: 1,
    progress() {},
  };
  const rules: ScoringRules = { ...scoringSettingsSchema.parse(scene.settings ?? {}), gains: {} };
  return { options, rules, countOf, machine };
}

export async function measure(scene: Scene) {
  const { options, rules, countOf, machine } = simulate(scene);
  return { ...(await measurePrediction(options, rules)), countOf, seconds: machine.clock };
}
