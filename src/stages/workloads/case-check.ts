// Checks one case of a workload on base and expert, and says what such checks amount to.

import { findDeparture, repeatDeparture } from "../../bench/differences.js";
import {
  type Case,
  type Params,
  type Sample,
  type SampleRequest,
  type Sampler,
  sampleTimeout,
  type Timed,
} from "../../bench/sample.js";
import type { ChangedCode } from "../../ecosystems/trees.js";
import type { Proposal } from "../../ecosystems/workload.js";
import { difference, isUnchecked, skippedParts } from "../../outputs/index.js";
import { hashJson } from "../../store/hash.js";
import type { WorkloadsSlice } from "./settings.js";

export const SEEDS = [1, 2] as const;
const THIRD_SEED = 3;
/** A single sample this far past the limit is no accident of noise. */
const CLEARLY_TOO_LONG = 2;
/** Every round pays for it, so fewer fit the time of a measurement. */
const MUCH_OUTSIDE_SECONDS = 1;

export type WorkloadRejection =
  | "fails_on_base"
  | "fails_on_expert"
  | "misses_change"
  | "not_deterministic"
  | "outputs_differ"
  | "too_short"
  | "too_long";

export type Rejected = {
  valid: false;
  reason: WorkloadRejection;
  detail: string;
  log?: string;
  timed_out?: true;
  /** How long a call that was too long took, if it ended. */
  seconds?: number;
  /** In every repeat the expert gave another output than the base, or an error. */
  differs?: true;
  /** If it differs: the rough gain of this case, or of its workload at the size before. */
  gain?: number;
  /** It differs, and its workload shows a gain. */
  changes_behaviour?: true;
};

export interface RoughMemory {
  base_peak_bytes: number;
  expert_peak_bytes: number;
  /** The better of the ratios of the peak and of time-weighted usage. */
  gain: number;
}

/** The times are rough: enough to choose among workloads, and never evidence. */
export type Accepted = {
  valid: true;
  base_seconds: number;
  expert_seconds: number;
  result_follows_seed: boolean;
  no_output?: true;
  /** Of the base's outputs on the first seed. */
  digest?: string;
  /** The start of its result there. */
  preview?: string;
  /** What a sample of the base spends on set-up and on reading the outputs, if that is much. */
  outside_seconds?: number;
  /** The parts of its outputs that cannot be read, and so are not compared. */
  skipped?: string[];
  /** Only where the base grew by enough for a saving to count. */
  memory?: RoughMemory;
};
export type CaseCheck = { index: number; params: Params } & (Accepted | Rejected);

export interface Checked {
  proposal: Proposal;
  cases: CaseCheck[];
  /** How many cases `max_cases`, or the time-outs of others, left untried. */
  untried: number;
}

export interface Checker<Settings = CheckSettings> {
  base: Sampler;
  expert: Sampler;
  /** Empty where no function can be named, as for native code. The measurement then decides alone. */
  changed: ChangedCode[];
  settings: Settings;
}

export type CheckSettings = Pick<
  WorkloadsSlice,
  "promising_ratio" | "memory" | "max_cases" | "min_seconds" | "max_seconds"
>;

/** The best gain in time or memory that any valid case showed, or 0 if none is valid. */
export function roughGain({ cases }: Pick<Checked, "cases">): number {
  return Math.max(0, ...cases.map((check) => Math.max(timeGain(check), check.valid ? (check.memory?.gain ?? 0) : 0)));
}

export function timeGain(check: CaseCheck): number {
  return check.valid ? check.base_seconds / check.expert_seconds : 0;
}

/** Its output is the same for every seed. Hardening removes such a workload, unless it is the repository's benchmark. */
export function isMemorizable(checked: Checked): boolean {
  return checked.proposal.workload.source !== "benchmark" && !followsSeed(checked);
}

export function followsSeed({ cases }: Checked): boolean {
  return cases.some((check) => check.valid && check.result_follows_seed);
}

/** The cases on which the expert repeatably departs from the base. With any, the workload is of no use. */
export function listDifferingCases({ cases }: Pick<Checked, "cases">): (CaseCheck & Rejected)[] {
  return cases.filter((check): check is CaseCheck & Rejected => !check.valid && check.differs === true);
}

/** A case by which the candidate is no task. */
export function findChange(checked: Checked): (CaseCheck & Rejected) | undefined {
  return listDifferingCases(checked).find((check) => check.changes_behaviour);
}

/** Whether it may well give the task a target. */
export function isPromising(checked: Checked, ratio: number): boolean {
  return roughGain(checked) >= ratio && !isMemorizable(checked) && listDifferingCases(checked).length === 0;
}

/** It is a variant of another workload, and does not count as one more. */
export function isCompanion({ proposal }: Checked): boolean {
  return proposal.workload.companion === true;
}

/** `count` is how many cases the workload has. */
export async function checkCase(testCase: Case, checker: Checker): Promise<{ check: CaseCheck; count: number }> {
  const { index } = testCase;
  const watched = await checker.base.sample(testCase, {
    ...toSampleRequest(SEEDS[0], checker),
    watch: checker.changed,
  });
  const verdict = watched.ok ? await compareSides(testCase, watched, checker) : rejectUnfinished(watched);
  return { check: { index, params: watched.cases[index] ?? {}, ...verdict }, count: watched.cases.length };
}

/** Watching ends at the first changed function and can only add time, so the watched sample is one of the base's. */
async function compareSides(testCase: Case, watched: Timed, checker: Checker): Promise<Accepted | Rejected> {
  const { changed, settings } = checker;
  if (changed.length > 0 && !watched.reached)
    return reject("misses_change", "what is timed runs none of the changed code");
  const first = await pairWith(watched, testCase, SEEDS[0], checker);
  if ("reason" in first) return first;
  const early = checkWindow(Math.max(watched.seconds, first.seconds), settings, CLEARLY_TOO_LONG);
  if (early) return early;

  const base = await checker.base.sample(testCase, toSampleRequest(SEEDS[1], checker));
  if (!base.ok) return rejectUnfinished(base);
  const second = await pairWith(base, testCase, SEEDS[1], checker);
  if ("reason" in second) return second;
  const base_seconds = Math.min(watched.seconds, base.seconds);
  const expert_seconds = Math.min(first.seconds, second.seconds);
  const outside = checkWindow(Math.max(base_seconds, expert_seconds), settings, 1);
  if (outside) return outside;
  const result_follows_seed = await resultFollowsSeed(testCase, [watched, base], checker);
  const digest = hashJson(Object.values(watched.outputs).map(({ exact }) => exact)).slice(0, 16);
  const accepted: Accepted = { valid: true, base_seconds, expert_seconds, result_follows_seed, digest };
  if (watched.outputs.result) accepted.preview = watched.outputs.result.preview;
  const outside_seconds = (base.setupSeconds ?? 0) + (base.afterSeconds ?? 0);
  if (outside_seconds >= MUCH_OUTSIDE_SECONDS) accepted.outside_seconds = outside_seconds;
  const skipped = skippedParts(watched.outputs);
  if (skipped.length > 0) accepted.skipped = skipped;
  if (!(await hasNoOutput(testCase, [watched, base], checker))) return accepted;
  return { ...accepted, result_follows_seed: false, no_output: true };
}

/** Two seeds may give one result by chance, so a third is tried then. */
async function resultFollowsSeed(testCase: Case, [first, second]: [Timed, Timed], checker: Checker): Promise<boolean> {
  if (testCase.workload.fixed_input) return false;
  // A call that works in place leaves its result in its inputs.
  const output = lacksResult(first) ? "inputs" : "result";
  const differs = ({ outputs }: Timed): boolean => outputs[output]?.exact !== first.outputs[output]?.exact;
  if (differs(second)) return true;
  const third = await checker.base.sample(testCase, toSampleRequest(THIRD_SEED, checker));
  return third.ok && differs(third);
}

/**
 * Whether the base's samples, one for each seed, returned nothing readable and left their inputs as they were. The untouched
 * inputs come from another process, since reading them before the call could do some of its work.
 */
async function hasNoOutput(testCase: Case, samples: [Timed, Timed], checker: Checker): Promise<boolean> {
  if (testCase.workload.fixed_input || !samples.every(lacksResult)) return false;
  for (const at of [0, 1] as const) {
    const idle = await checker.base.sample(testCase, { ...toSampleRequest(SEEDS[at], checker), skipRun: true });
    if (!idle.ok) continue;
    // What cannot be read is still something other than what a skipped call returns.
    const { result: _result, ...inputs } = idle.outputs;
    if (difference(samples[at].returnedNothing ? idle.outputs : inputs, samples[at].outputs)) return false;
  }
  return true;
}

function lacksResult({ returnedNothing = false, outputs }: Timed): boolean {
  return returnedNothing || ("result" in outputs && isUnchecked(outputs));
}

/**
 * The expert's sample, if it agrees with the base's. That also shows that the workload agrees with itself in two fresh
 * processes, so repeats are needed only to tell a workload that wavers from sides that differ.
 */
async function pairWith(base: Timed, testCase: Case, seed: number, checker: Checker): Promise<Timed | Rejected> {
  const request = toSampleRequest(seed, checker);
  const expert = await checker.expert.sample(testCase, request);
  const detail = await findDeparture(checker, testCase, request, base, expert);
  if (expert.ok && !detail) return expert;
  const repeated = await repeatDeparture(checker, testCase, request, { base, expert, detail: detail ?? "" });
  if (repeated.kind === "agrees") return repeated.expert;
  const log = expert.ok ? {} : { log: expert.log };
  const timing = !expert.ok && expert.problem === "timed_out" ? ({ timed_out: true } as const) : {};
  if (repeated.kind !== "differs") {
    const reason = repeated.kind === "wavers" ? "not_deterministic" : "too_long";
    return { ...reject(reason, repeated.detail), ...log, ...timing };
  }
  const rejected = reject(expert.ok ? "outputs_differ" : "fails_on_expert", repeated.detail);
  return { ...rejected, ...log, ...timing, differs: true, gain: repeated.gain };
}

function checkWindow(slower: number, { min_seconds, max_seconds }: CheckSettings, slack: number): Rejected | null {
  const took = `the slower side takes ${slower.toPrecision(2)} s`;
  if (slower > slack * max_seconds) {
    return { ...reject("too_long", `${took}, and workloads.max_seconds is ${max_seconds}`), seconds: slower };
  }
  if (slower < min_seconds) return reject("too_short", `${took}, and workloads.min_seconds is ${min_seconds}`);
  return null;
}

export function toSampleRequest(seed: number, { settings }: Checker): SampleRequest {
  return { seed, timeoutSeconds: sampleTimeout(settings.max_seconds) };
}

function rejectUnfinished({ problem, detail, log }: Exclude<Sample, Timed>): Rejected {
  return problem === "timed_out"
    ? { ...reject("too_long", detail), log, timed_out: true }
    : { ...reject("fails_on_base", detail), log };
}

function reject(reason: WorkloadRejection, detail: string): Rejected {
  return { valid: false, reason, detail };
}
