import { difference } from "../../bench/outputs.js";
import type { Case, Params, Sample, Sampler, Timed } from "../../bench/side.js";
import { sampleTimeout } from "../../bench/time-limit.js";
import type { ChangedCode } from "../../ecosystems/contract.js";
import type { Proposal, Workload } from "../../ecosystems/workload.js";
import type { WorkloadsSlice } from "./settings.js";

const SEEDS = [1, 2] as const;
const MAX_RESIZES = 2;
/** Growth stops at this share of the longest time allowed, since the slower side is sampled dozens of times. */
const GROWTH_CEILING = 0.1;
/** A single sample this far past the limit is no accident of noise. */
const CLEARLY_TOO_LONG = 2;
/** Each wastes a whole time limit, so the cases after them are left untried. */
const MAX_TIME_OUTS = 2;
/** What noise alone can give on a busy machine, where a short call may also lose a few time slices. */
const NOISE = { ratio: 2, short_ratio: 5, short_seconds: 0.015 };
/** How often each side must repeat its own output before a difference is blamed on the change. */
const REPEATS = { proposal: 1, probe: 4 };

export type Rejection =
  | "fails_on_base"
  | "fails_on_expert"
  | "misses_change"
  | "not_deterministic"
  | "outputs_differ"
  | "too_short"
  | "too_long";

type Rejected = { valid: false; reason: Rejection; detail: string; log?: string; timed_out?: true };
/** The times are rough: enough to choose among workloads, and never evidence. */
type Accepted = {
  valid: true;
  base_seconds: number;
  expert_seconds: number;
  result_follows_seed: boolean;
  no_output?: true;
};
export type CaseCheck = { index: number; params: Params } & (Accepted | Rejected);

export interface Checked {
  proposal: Proposal;
  cases: CaseCheck[];
  /** How many cases `max_cases`, or the time-outs of others, left untried. */
  untried: number;
}

export interface Checker {
  base: Sampler;
  expert: Sampler;
  /** Empty where no function can be named, as for native code. The measurement then decides alone. */
  changed: ChangedCode[];
  settings: CheckSettings;
}

export type CheckSettings = Pick<
  WorkloadsSlice,
  "promising_ratio" | "max_cases" | "min_seconds" | "aim_seconds" | "max_seconds"
>;

/** The best gain that any valid case showed, or 0 if none is valid. */
export function roughGain({ cases }: Pick<Checked, "cases">): number {
  return Math.max(0, ...cases.map(gainOf));
}

/** Checks every case of a proposal, at the size that best fits the time window if it has one to choose. */
export async function checkProposal(proposal: Proposal, checker: Checker): Promise<Checked> {
  let checked = await checkCases(proposal, checker);
  for (let resizes = 0; resizes < MAX_RESIZES; resizes++) {
    const factor = resizeFactor(checked, checker.settings);
    if (factor === null || !checked.proposal.resized) break;
    const resized = checked.proposal.resized(factor);
    if (resized.workload.code === checked.proposal.workload.code) break;
    const next = await checkCases(resized, checker);
    const disagrees = next.cases.some((check) => !check.valid && check.reason === "outputs_differ");
    if (!disagrees && roughGain(next) < Math.min(roughGain(checked), checker.settings.promising_ratio)) break;
    checked = next;
  }
  await retimeDoubtful(checked, checker);
  return markedIfWithoutOutput(checked);
}

/** Like a benchmark, a workload with no output in any valid case leaves it to the tests to vouch for a patch. */
function markedIfWithoutOutput(checked: Checked): Checked {
  const valid = checked.cases.filter((check) => check.valid);
  if (valid.length === 0 || !valid.every((check) => check.no_output)) return checked;
  const { proposal } = checked;
  return { ...checked, proposal: { ...proposal, workload: { ...proposal.workload, fixed_input: true } } };
}

/** Whether a deterministic workload gives another result on the expert, and how. */
export async function confirmDifference(workload: Workload, checker: Checker): Promise<string | null> {
  const testCase = { workload, index: 0 };
  const request = requestFor(SEEDS[0], checker);
  const base = await checker.base.sample(testCase, request);
  if (!base.ok) return null;
  const pair = await pairWith(base, testCase, SEEDS[0], checker, REPEATS.probe);
  if (!("reason" in pair)) return null;
  if (pair.reason !== "fails_on_expert") return pair.reason === "outputs_differ" ? pair.detail : null;
  // A call that fails now and then on either side says nothing of the change.
  for (let repeat = 0; repeat < REPEATS.probe; repeat++) {
    if (!(await checker.base.sample(testCase, request)).ok) return null;
    if ((await checker.expert.sample(testCase, request)).ok) return null;
  }
  return pair.detail;
}

function gainOf(check: CaseCheck): number {
  return check.valid ? check.base_seconds / check.expert_seconds : 0;
}

function resizeFactor(checked: Checked, settings: CheckSettings): number | null {
  const largest = checked.cases.at(-1);
  if (!largest) return null;
  if (!largest.valid) return largest.reason === "too_long" ? 1 / 4 : largest.reason === "too_short" ? 16 : null;
  if (roughGain(checked) < settings.promising_ratio) return null;
  // The slower side may well be quadratic.
  const room = Math.sqrt((GROWTH_CEILING * settings.max_seconds) / largest.base_seconds);
  const factor = Math.min((1.2 * settings.aim_seconds) / largest.expert_seconds, room);
  return factor >= 2 ? factor : null;
}

async function checkCases(proposal: Proposal, checker: Checker): Promise<Checked> {
  const { workload } = proposal;
  const first = await checkCase({ workload, index: 0 }, checker);
  const count = Math.min(first.all.length, checker.settings.max_cases);
  const cases: CaseCheck[] = [{ index: 0, params: first.all[0] ?? {}, ...first.check }];
  for (let step = 1; step < count; step++) {
    if (cases.filter((check) => !check.valid && check.timed_out).length >= MAX_TIME_OUTS) break;
    const index = Math.round((step * (first.all.length - 1)) / (count - 1));
    cases.push({ index, params: first.all[index] ?? {}, ...(await checkCase({ workload, index }, checker)).check });
  }
  return { proposal, cases, untried: Math.max(0, first.all.length - cases.length) };
}

async function checkCase(testCase: Case, checker: Checker): Promise<{ check: Accepted | Rejected; all: Params[] }> {
  const watched = await checker.base.sample(testCase, { ...requestFor(SEEDS[0], checker), watch: checker.changed });
  if (!watched.ok) return { check: unfinished(watched, "fails_on_base"), all: watched.cases };
  if (checker.changed.length > 0 && !watched.reached) {
    return { check: reject("misses_change", "run() calls none of the changed code"), all: watched.cases };
  }
  return { check: await compareSides(testCase, watched, checker), all: watched.cases };
}

/** Watching ends at the first changed function and can only add time, so the watched sample is one of the base's. */
async function compareSides(testCase: Case, watched: Timed, checker: Checker): Promise<Accepted | Rejected> {
  const { settings } = checker;
  const first = await pairWith(watched, testCase, SEEDS[0], checker, REPEATS.proposal);
  if ("reason" in first) return first;
  const early = outsideWindow(Math.max(watched.seconds, first.seconds), settings, CLEARLY_TOO_LONG);
  if (early) return early;

  const base = await checker.base.sample(testCase, requestFor(SEEDS[1], checker));
  if (!base.ok) return unfinished(base, "fails_on_base");
  const second = await pairWith(base, testCase, SEEDS[1], checker, REPEATS.proposal);
  if ("reason" in second) return second;
  const base_seconds = Math.min(watched.seconds, base.seconds);
  const expert_seconds = Math.min(first.seconds, second.seconds);
  const result_follows_seed = watched.outputs.result?.exact !== base.outputs.result?.exact;
  const outside = outsideWindow(Math.max(base_seconds, expert_seconds), settings, 1);
  if (outside) return outside;
  const accepted: Accepted = { valid: true, base_seconds, expert_seconds, result_follows_seed };
  return (await hasNoOutput(testCase, [watched, base], checker)) ? { ...accepted, no_output: true } : accepted;
}

/**
 * Whether the base's samples, one for each seed, returned nothing and left their inputs as they were. The untouched
 * inputs come from another process, since reading them before the call could do some of its work.
 */
async function hasNoOutput(testCase: Case, samples: [Timed, Timed], checker: Checker): Promise<boolean> {
  if (testCase.workload.fixed_input || !samples.every((sample) => sample.returnedNothing)) return false;
  for (const at of [0, 1] as const) {
    const idle = await checker.base.sample(testCase, { ...requestFor(SEEDS[at], checker), skipRun: true });
    if (idle.ok && difference(idle.outputs, samples[at].outputs)) return false;
  }
  return true;
}

/**
 * The expert's sample, if it agrees with the base's. That also shows that the workload agrees with itself in two fresh
 * processes, so repeats are needed only to tell a workload that wavers from sides that differ.
 */
async function pairWith(
  base: Timed,
  testCase: Case,
  seed: number,
  checker: Checker,
  repeats: number,
): Promise<Timed | Rejected> {
  const request = requestFor(seed, checker);
  const expert = await checker.expert.sample(testCase, request);
  if (!expert.ok) return unfinished(expert, "fails_on_expert");
  const differing = difference(base.outputs, expert.outputs);
  if (!differing) return expert;
  for (let repeat = 0; repeat < repeats; repeat++) {
    for (const [side, earlier] of [
      [checker.base, base],
      [checker.expert, expert],
    ] as const) {
      const again = await side.sample(testCase, request);
      const wavering = again.ok ? difference(earlier.outputs, again.outputs) : again.detail;
      if (wavering) return reject("not_deterministic", wavering);
    }
  }
  return reject("outputs_differ", differing);
}

/** Times the best case again, and the next if that one falls back: a gain that was only luck would end the search. */
async function retimeDoubtful({ proposal: { workload }, cases }: Checked, checker: Checker): Promise<void> {
  for (const check of cases.toSorted((a, b) => gainOf(b) - gainOf(a))) {
    for (const seed of SEEDS) {
      if (!check.valid || gainOf(check) < checker.settings.promising_ratio || !couldBeNoise(check)) break;
      // The base goes last this time, in case going first is what slowed it.
      for (const side of ["expert", "base"] as const) {
        const sample = await checker[side].sample({ workload, index: check.index }, requestFor(seed, checker));
        if (sample.ok) check[`${side}_seconds`] = Math.min(check[`${side}_seconds`], sample.seconds);
      }
    }
    if (gainOf(check) >= roughGain({ cases })) return;
  }
}

function couldBeNoise({ base_seconds, expert_seconds }: Accepted): boolean {
  const isShort = base_seconds - expert_seconds < NOISE.short_seconds;
  return base_seconds / expert_seconds < (isShort ? NOISE.short_ratio : NOISE.ratio);
}

function outsideWindow(slower: number, { min_seconds, max_seconds }: CheckSettings, slack: number): Rejected | null {
  const took = `the slower side takes ${slower.toPrecision(2)} s`;
  if (slower > slack * max_seconds) return reject("too_long", `${took}, and workloads.max_seconds is ${max_seconds}`);
  if (slower < min_seconds) return reject("too_short", `${took}, and workloads.min_seconds is ${min_seconds}`);
  return null;
}

function requestFor(seed: number, { settings }: Checker): { seed: number; timeoutSeconds: number } {
  return { seed, timeoutSeconds: sampleTimeout(settings.max_seconds) };
}

function unfinished({ problem, detail, log }: Exclude<Sample, Timed>, crashed: Rejection): Rejected {
  return problem === "timed_out"
    ? { ...reject("too_long", detail), log, timed_out: true }
    : { ...reject(crashed, detail), log };
}

function reject(reason: Rejection, detail: string): Rejected {
  return { valid: false, reason, detail };
}
