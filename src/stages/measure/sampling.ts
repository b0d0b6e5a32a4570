import { difference } from "../../bench/outputs.js";
import { playRound } from "../../bench/round.js";
import type { Case, Sampler } from "../../bench/side.js";
import { pairedRatio } from "../../stats/index.js";

/** A case that is no faster in any of this many rounds is not screened further. */
const HOPELESS_AFTER_ROUNDS = 2;
const HOPELESS_RATIO = 1.03;
/** The interval must be this many times narrower than the screened gain: half again what the default gate asks. */
const PRECISION_MARGIN = 3;
/** Past this the published speed-up would be too vague, however clear the gain. */
const WIDEST_INTERVAL = 0.25;

/** One case's raw samples in seconds, a pair for each round. */
export interface Series {
  base: number[];
  expert: number[];
  /** Set once a round showed that the case is not valid after all. */
  fault?: { kind: "outputs_differ" | "unfinished"; detail: string };
}

export interface Arena {
  sides: Record<"base" | "expert", Sampler>;
  timeoutSeconds: number;
  progress(activity: string): void;
}

export function gainOf(series: Series): number {
  return series.fault ? 0 : pairedRatio(series.base, series.expert).ratio;
}

/** A few rounds of every case. They choose what to confirm, and are never evidence. */
export async function screen(arena: Arena, cases: Case[], rounds: number, leastRatio: number): Promise<Series[]> {
  const hopelessRatio = Math.min(HOPELESS_RATIO, leastRatio);
  return sampleWhile(arena, "screening", cases, ({ base, expert }) => {
    const hopeless = base.every((seconds, round) => seconds / (expert[round] as number) < hopelessRatio);
    return base.length < rounds && !(base.length >= HOPELESS_AFTER_ROUNDS && hopeless);
  });
}

export interface Budget {
  minRounds: number;
  maxRounds: number;
  /** Ends the sampling only after `minRounds`. */
  maxSeconds: number;
  sandboxes: number;
}

/** Samples until each case is precise enough or the budget ends. It never looks at a p-value or at the gain itself. */
export async function confirm(arena: Arena, cases: (Case & { screened: number })[], budget: Budget): Promise<Series[]> {
  const deadline = performance.now() + budget.maxSeconds * 1_000;
  return sampleWhile(arena, "confirming", cases, ({ base, expert }, { screened }) => {
    if (base.length < budget.minRounds) return true;
    if (base.length >= budget.maxRounds) return false;
    // Every sandbox gives the same number of samples.
    if (base.length % budget.sandboxes !== 0) return true;
    const needed = Math.min(Math.log(screened) / PRECISION_MARGIN, WIDEST_INTERVAL);
    return performance.now() < deadline && pairedRatio(base, expert).width > needed;
  });
}

/** The cases take turns, so that a burst of load is spread over all of them. */
async function sampleWhile<C extends Case>(
  arena: Arena,
  activity: string,
  cases: C[],
  needsMore: (series: Series, testCase: C) => boolean,
): Promise<Series[]> {
  const entries = cases.map((testCase) => ({ testCase, series: { base: [], expert: [] } as Series }));
  let active = entries;
  for (let round = 0; active.length > 0; round++) {
    arena.progress(`${activity}, round ${round + 1}`);
    for (const { testCase, series } of active) await addRound(arena, testCase, round, series);
    active = active.filter(({ testCase, series }) => !series.fault && needsMore(series, testCase));
  }
  return entries.map(({ series }) => series);
}

async function addRound(arena: Arena, testCase: Case, round: number, series: Series): Promise<void> {
  const { seed, samples } = await playRound(arena.sides, testCase, { round, timeoutSeconds: arena.timeoutSeconds });
  const { base, expert } = samples;
  const fail = (kind: "outputs_differ" | "unfinished", detail: string): void => {
    series.fault = { kind, detail: `with seed ${seed}, ${detail}` };
  };
  if (!base.ok) return fail("unfinished", `the base: ${base.detail}`);
  if (!expert.ok) return fail("unfinished", `the expert: ${expert.detail}`);
  const differing = difference(base.outputs, expert.outputs);
  if (differing) return fail("outputs_differ", differing);
  series.base.push(base.seconds);
  series.expert.push(expert.seconds);
}
