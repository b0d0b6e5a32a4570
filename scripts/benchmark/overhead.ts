// Samples a call that spins for a known time, to find what the harness adds around it.

import { withSides } from "../../src/bench/side.js";
import { buildBundledSample, type CalibrationBuild } from "../../src/commands/calibrate/workloads.js";
import { pythonPath } from "../../src/ecosystems/python/layout.js";
import { InfrastructureError } from "../../src/errors.js";
import { withSandbox } from "../../src/sandbox/contract.js";
import { median } from "../../src/stats/index.js";
import { type Bench, timed, workloadNamed } from "./bench.js";

/** A sandbox's first samples also start it, and its template. */
const SETTLING_SAMPLES = 3;
const START_TIMER = `
import subprocess, sys, time
for _ in range(15):
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", ""], check=True)
    print(time.perf_counter() - started)
`;

interface Cost {
  call: number;
  /** From the request until the reply has been read. */
  whole: number;
  /** The process's start, until it has loaded the workload, and its exit. */
  process: number;
}

export async function overhead(bench: Bench): Promise<object> {
  const build = await buildBundledSample(bench.session);
  const journal = bench.journal("overhead");
  const count = bench.flags.overheadSamples;
  async function figuresOf(use: string, trusted: boolean): Promise<object> {
    const costs = await journal.remember(`${use}, ${count} samples`, () => costsOf(build, trusted, count));
    const settled = costs.slice(SETTLING_SAMPLES);
    const call_seconds = median(settled.map(({ call }) => call));
    const own_seconds = median(settled.map(({ call, whole }) => whole - call));
    const harness_seconds = median(settled.map(({ call, whole, process }) => whole - call - process));
    const first_samples_seconds = costs.slice(0, SETTLING_SAMPLES).map(({ whole }) => whole);
    return {
      call_seconds,
      own_seconds,
      harness_seconds,
      harness_share: harness_seconds / call_seconds,
      first_samples_seconds,
    };
  }
  return {
    measuring: await figuresOf("measuring", true),
    scoring: await figuresOf("scoring", false),
    // For comparison only: a sample that is forked starts no interpreter.
    interpreter_start_seconds: median(await journal.remember("interpreter", () => interpreterStarts(build))),
  };
}

function costsOf(
  { engine, image, recipe, timeoutSeconds }: CalibrationBuild,
  trusted: boolean,
  count: number,
): Promise<Cost[]> {
  const testCase = { workload: workloadNamed("fifty_milliseconds"), index: 0 };
  return withSides(engine, { only: image }, recipe, { sandboxes: 1, cores: 1, trusted }, async ({ only }) => {
    const costs: Cost[] = [];
    for (let seed = 0; seed < SETTLING_SAMPLES + count; seed++) {
      const { value: sample, seconds: whole } = await timed(() => only.sample(testCase, { seed, timeoutSeconds }));
      if (!sample.ok) throw new InfrastructureError(`The workload failed: ${sample.detail}`);
      const { seconds: call, untimedSeconds, setupSeconds = 0, afterSeconds = 0 } = sample;
      costs.push({ call, whole, process: untimedSeconds - setupSeconds - afterSeconds });
    }
    return costs;
  });
}

function interpreterStarts({ engine, image }: CalibrationBuild): Promise<number[]> {
  return withSandbox(engine, image, async (sandbox) => {
    const result = await sandbox.exec([pythonPath(sandbox.paths), "-c", START_TIMER], { timeoutSeconds: 60 });
    if (result.exitCode !== 0) throw new InfrastructureError(`The interpreter could not be timed: ${result.stderr}`);
    return result.stdout.trim().split("\n").map(Number);
  });
}
