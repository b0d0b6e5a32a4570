import { difference } from "../../bench/outputs.js";
import type { Case, Params, Sample, Sampler, Timed } from "../../bench/side.js";
import { sampleTimeout } from "../../bench/time-limit.js";
import type { ChangedCode } from "../../ecosystems/contract.js";
import type { Proposal, Workload } from "../../ecosystems/workload.js";
import type { WorkloadsSettings } from "./settings.js";

const SEEDS = [1, 2] as const;
const MAX_RESIZES = 2;
/** Growth stops at this share of the longest time allowed, since the slower side is sampled dozens of times. */
const GROWTH_CEILING = 0.2;

export type Rejection =
  | "fails_on_base"
  | "fails_on_expert"
  | "misses_change"
  | "not_deterministic"
  | "outputs_differ"
  | "too_short"
  | "too_long";

type Rejected = { valid: false; reason: Rejection; detail: string; log?: string };
/** The times are rough: enough to choose among workloads, and never evidence. */
type Accepted = { valid: true; base_seconds: number; expert_seconds: number };
export type CaseCheck = { index: number; params: Params } & (Accepted | Rejected);

export interface Checked {
  proposal: Proposal;
  cases: CaseCheck[];
  /** How many cases `max_cases` left untried. */
  untried: number;
}

export interface Checker {
  base: Sampler;
  expert: Sampler;
  /** Empty where no function can be named, as for native code. The measurement then decides alone. */
  changed: ChangedCode[];
  settings: WorkloadsSettings;
}

/** The best gain that any valid case showed, or 0 if none is valid. */
export function roughGain({ cases }: Checked): number {
  return Math.max(0, ...cases.map((check) => (check.valid ? check.base_seconds / check.expert_seconds : 0)));
}

/** Checks every case of a proposal, at the size that best fits the time window if it has one to choose. */
export async function checkProposal(proposal: Proposal, checker: Checker): Promise<Checked> {
  let checked = await checkCases(proposal, checker);
  for (let resizes = 0; resizes < MAX_RESIZES; resizes++) {
    const factor = resizeFactor(checked, checker.settings);
    if (factor === null || !checked.proposal.resized) break;
    const next = await checkCases(checked.proposal.resized(factor), checker);
    const disagrees = next.cases.some((check) => !check.valid && check.reason === "outputs_differ");
    if (!disagrees && roughGain(next) < Math.min(roughGain(checked), checker.settings.promising_ratio)) break;
    checked = next;
  }
  return checked;
}

/** Whether a deterministic workload gives another result on the expert, and how. */
export async function confirmDifference(workload: Workload, checker: Checker): Promise<string | null> {
  const { check } = await checkCase({ workload, index: 0 }, { ...checker, changed: [] });
  return !check.valid && (check.reason === "outputs_differ" || check.reason === "fails_on_expert")
    ? check.detail
    : null;
}

function resizeFactor(checked: Checked, settings: WorkloadsSettings): number | null {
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
  const cases = [{ index: 0, params: first.all[0] ?? {}, ...first.check }];
  for (let step = 1; step < count; step++) {
    const index = Math.round((step * (first.all.length - 1)) / (count - 1));
    cases.push({ index, params: first.all[index] ?? {}, ...(await checkCase({ workload, index }, checker)).check });
  }
  return { proposal, cases, untried: first.all.length - count };
}

async function checkCase(testCase: Case, checker: Checker): Promise<{ check: Accepted | Rejected; all: Params[] }> {
  const timeoutSeconds = sampleTimeout(checker.settings.max_seconds);
  const watched = await checker.base.sample(testCase, { seed: SEEDS[0], timeoutSeconds, watch: checker.changed });
  if (!watched.ok) return { check: unfinished(watched, "fails_on_base"), all: watched.cases };
  if (checker.changed.length > 0 && !watched.reached) {
    return { check: reject("misses_change", "run() calls none of the changed code"), all: watched.cases };
  }
  return { check: await compareSides(testCase, watched, checker), all: watched.cases };
}

async function compareSides(testCase: Case, watched: Timed, checker: Checker): Promise<Accepted | Rejected> {
  const { min_seconds, max_seconds } = checker.settings;
  const timeoutSeconds = sampleTimeout(max_seconds);
  const best = { base_seconds: Infinity, expert_seconds: Infinity };
  for (const seed of SEEDS) {
    const base = await checker.base.sample(testCase, { seed, timeoutSeconds });
    if (!base.ok) return unfinished(base, "fails_on_base");
    const wavering = seed === SEEDS[0] && difference(watched.outputs, base.outputs);
    if (wavering) return reject("not_deterministic", wavering);
    const expert = await checker.expert.sample(testCase, { seed, timeoutSeconds });
    if (!expert.ok) return unfinished(expert, "fails_on_expert");
    const differing = difference(base.outputs, expert.outputs);
    if (differing) return reject("outputs_differ", differing);
    best.base_seconds = Math.min(best.base_seconds, base.seconds);
    best.expert_seconds = Math.min(best.expert_seconds, expert.seconds);
  }
  const slower = Math.max(best.base_seconds, best.expert_seconds);
  const took = `the slower side takes ${slower.toPrecision(2)} s`;
  if (slower > max_seconds) return reject("too_long", `${took}, and workloads.max_seconds is ${max_seconds}`);
  if (slower < min_seconds) return reject("too_short", `${took}, and workloads.min_seconds is ${min_seconds}`);
  return { valid: true, ...best };
}

function unfinished(sample: Exclude<Sample, Timed>, crashed: Rejection): Rejected {
  return { ...reject(sample.problem === "timed_out" ? "too_long" : crashed, sample.detail), log: sample.log };
}

function reject(reason: Rejection, detail: string): Rejected {
  return { valid: false, reason, detail };
}
