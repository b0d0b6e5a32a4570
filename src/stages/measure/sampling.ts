// A case's samples of base and expert at admission, and the round that adds to them.

import {
  type AddedCost,
  estimateSaving,
  findAddedCost,
  type Reading,
  type ReadingPair,
} from "../../bench/added-cost.js";
import { CaseFailed, CaseRounds, type RoundRequest, type Trouble } from "../../bench/case-rounds.js";
import { MEMORY_METRICS, type Metric, type Pass, toCosts } from "../../bench/metric.js";
import type { Clock } from "../../bench/round.js";
import type { Case, Sampler } from "../../bench/sample.js";
import type { Workload } from "../../ecosystems/workload.js";
import { bySandbox, median } from "../../stats/index.js";

/** A call this long averages out much of the machine's noise, and each further round of it is dear. */
const LONG_CALL_SECONDS = 2;

export const SIDES = ["base", "expert"] as const;
export type CommitSide = (typeof SIDES)[number];

/** One case's raw samples of one metric, in seconds or bytes: a pair for each round. */
export interface Series {
  base: number[];
  expert: number[];
  /** Set if they were taken in blocks instead, sandbox after sandbox: how many came from each. */
  blocks?: Record<CommitSide, number[]>;
}

/** All that one phase learned of one case. */
export interface Samples extends Record<Metric, Series> {
  /** Set once a round showed that the case is not valid after all. */
  fault?: {
    kind: "outputs_differ" | "unfinished";
    detail: string;
    /** The expert departed from the base in every repeat of the seed, with this rough gain. */
    repeats?: true;
    gain?: number;
  };
  /** Each round's expert beside its base, with what they spent outside the clock. Only where gains are net. */
  readings?: Record<Pass, ReadingPair[]>;
  /** Set once a memory pass did not finish, which the probes may be to blame for. The timings still count. */
  memory_fault?: string;
  /** Of the latest round of timing. */
  clock?: Clock;
}

export interface SamplerPair {
  sides: Record<CommitSide, Sampler>;
  timeoutSeconds: number;
  progress(activity: string): void;
  /** Set where gains are net: how many sandboxes the rounds take turns among. */
  netOver?: number;
  /** In seconds. It replaces the wall clock, for replays. */
  now?(): number;
}

export function noSamples(): Samples {
  return { time: { base: [], expert: [] }, peak_memory: { base: [], expert: [] }, twmu: { base: [], expert: [] } };
}

export function readClock(samplers: SamplerPair): number {
  return samplers.now?.() ?? performance.now() / 1_000;
}

export function listMetrics(pass: Pass, wanted: readonly Metric[]): Metric[] {
  return pass === "time" ? ["time"] : MEMORY_METRICS.filter((metric) => wanted.includes(metric));
}

export function listPasses(wanted: readonly Metric[]): Pass[] {
  return listMetrics("memory", wanted).length > 0 ? ["time", "memory"] : ["time"];
}

export function countRounds(samples: Samples, pass: Pass): number {
  return samples[pass === "time" ? "time" : "peak_memory"].base.length;
}

export function hasFailed({ fault, memory_fault }: Samples, pass: Pass): boolean {
  return fault !== undefined || (pass === "memory" && memory_fault !== undefined);
}

export function isLong({ time }: Samples): boolean {
  return Math.max(median(time.base), median(time.expert)) >= LONG_CALL_SECONDS;
}

/** One side's samples, a list for each sandbox. */
export function splitBySandbox(series: Series, side: CommitSide, sandboxes: number): number[][] {
  if (!series.blocks) return bySandbox(series[side], sandboxes);
  const waiting = [...series[side]];
  return series.blocks[side].map((size) => waiting.splice(0, size));
}

/** Costs with round r from sandbox r % `sandboxes`. Blocks give as many rounds each as the shortest has. */
export function pairCosts(metric: Metric, series: Series, slowdown = 1): { before: number[]; after: number[] } {
  const inRounds = (side: CommitSide): number[] => {
    if (!series.blocks) return series[side];
    const groups = splitBySandbox(series, side, series.blocks[side].length);
    const length = Math.min(...series.blocks.base, ...series.blocks.expert);
    return Array.from({ length }, (_, turn) => groups.map((group) => group[turn] as number)).flat();
  };
  return { before: toCosts(metric, inRounds("base")), after: toCosts(metric, inRounds("expert"), slowdown) };
}

/** The rounds behind each record, which learn from one another whether the sides can share a core. */
const players = new WeakMap<Samples, CaseRounds>();

/** Null if the case failed, which is then noted in `samples`. */
export async function playCheckedRound(
  { sides, timeoutSeconds, netOver }: SamplerPair,
  testCase: Case,
  samples: Samples,
  request: Omit<RoundRequest, "withBase">,
): Promise<Record<CommitSide, Reading> | null> {
  const options = { sides, timeoutSeconds, countImports: netOver !== undefined, failsOn: "any" } as const;
  const player =
    players.get(samples) ?? new CaseRounds({ ...options, hasShared: samples.clock === "shared_core" }, testCase);
  players.set(samples, player);
  try {
    const { round, clock } = await player.play({ ...request, withBase: true });
    const [base, expert] = [round.base as Reading, round.expert];
    if (!request.memory) samples.clock = clock;
    if (netOver) {
      samples.readings ??= { time: [], memory: [] };
      const pair = { side: expert, control: base, sandbox: request.round % netOver };
      samples.readings[request.memory ? "memory" : "time"].push(pair);
    }
    return { base, expert };
  } catch (error) {
    if (!(error instanceof CaseFailed)) throw error;
    noteFault(samples, request.memory, error.trouble);
    return null;
  }
}

export function noteFault(samples: Samples, memory: boolean, { problem, seed, repeated, ...trouble }: Trouble): void {
  const detail = `with seed ${seed}, ${trouble.detail}`;
  if (memory && problem !== "outputs_differ" && !repeated) samples.memory_fault = detail;
  else {
    const kind = problem === "outputs_differ" ? problem : "unfinished";
    samples.fault = { kind, detail, ...(repeated && { repeats: true, ...repeated }) };
  }
}

export async function addRound(samplers: SamplerPair, testCase: Case, pass: Pass, samples: Samples): Promise<void> {
  const request = { round: countRounds(samples, pass), memory: pass === "memory" };
  const played = await playCheckedRound(samplers, testCase, samples, request);
  if (!played) return;
  for (const side of SIDES) recordSample(samples, pass, side, played[side]);
}

export function recordSample(samples: Samples, pass: Pass, side: CommitSide, { seconds, memory }: Reading): void {
  if (pass === "time") samples.time[side].push(seconds);
  else if (memory) for (const metric of MEMORY_METRICS) samples[metric][side].push(memory[metric]);
}

/** Nothing is added where no readings were kept, as under a preset's rule. */
export function findExpertAddedCost({ readings }: Samples, pass: Pass, workload: Workload): AddedCost {
  const pairs = readings?.[pass] ?? [];
  return findAddedCost(pass, pairs, { workload, saving: estimateSaving(pass, pairs), isExpert: true });
}

/** The same samples, with this much added to the expert's in each pass. */
export function withAdded(samples: Samples, amounts: Partial<Record<Pass, number>>): Samples {
  const raised = (metric: Metric, amount = 0): [Metric, Series] => [
    metric,
    { ...samples[metric], expert: samples[metric].expert.map((cost) => cost + amount) },
  ];
  const series = [raised("time", amounts.time), ...MEMORY_METRICS.map((metric) => raised(metric, amounts.memory))];
  return { ...samples, ...Object.fromEntries(series) };
}
