// Checks a proposed workload: each of its cases, at a size that fits, and its rough gain in time and memory.

import { MEMORY_FLOOR_BYTES, MEMORY_METRICS, toCosts } from "../../bench/metric.js";
import type { Case } from "../../bench/sample.js";
import type { Proposal } from "../../ecosystems/workload.js";
import {
  type Accepted,
  type CaseCheck,
  type Checked,
  type Checker,
  type CheckSettings,
  checkCase,
  listDifferingCases,
  type RoughMemory,
  roughGain,
  SEEDS,
  timeGain,
  toSampleRequest,
} from "./case-check.js";
import { AIM_SECONDS } from "./settings.js";

const MAX_RESIZES = 2;
/** Growth stops at this share of the longest time allowed, since the slower side is sampled dozens of times. */
const GROWTH_CEILING = 0.1;
/** Each wastes a whole time limit, so the cases after them are left untried. */
const MAX_TIME_OUTS = 2;
/** What noise alone can give on a busy machine, where a short call may also lose a few time slices. */
const NOISE = { ratio: 2, short_ratio: 5, short_seconds: 0.015 };
/** With this much gain in time the workload needs no other, and measuring will look at its memory anyway. */
const AMPLE_TIME_GAIN = 1.5;
/** Of less growth than this, even a large share is hardly a gain once the floor is added. */
const LEAST_BYTES = MEMORY_FLOOR_BYTES;
/** One pass can be this far out, since time-weighted usage depends on timing. */
const DOUBTFUL_GAIN = 2;
const MAX_MEMORY_CASES = 3;

/** Checks every case of a proposal, at the size that best fits the time window if it has one to choose. */
export async function checkProposal(proposal: Proposal, checker: Checker): Promise<Checked> {
  let checked = await checkCases(proposal, checker);
  for (let resizes = 0; resizes < MAX_RESIZES; resizes++) {
    const factor = chooseResizeFactor(checked, checker.settings);
    if (factor === null || !checked.proposal.resized || listDifferingCases(checked).length > 0) break;
    const resized = checked.proposal.resized(factor);
    if (resized.workload.code === checked.proposal.workload.code) break;
    const next = await checkCases(resized, checker);
    const differing = listDifferingCases(next);
    if (differing.length > 0) await retimeDoubtful(checked, checker);
    for (const check of differing) check.gain = Math.max(check.gain ?? 0, roughGain(checked));
    if (differing.length === 0 && roughGain(next) < Math.min(roughGain(checked), checker.settings.promising_ratio))
      break;
    checked = next;
  }
  await retimeDoubtful(checked, checker);
  await addMemoryGains(checked, checker);
  await markChanges(checked, checker);
  return markIfWithoutOutput(checked);
}

/** A difference costs the candidate only where the workload gains: in any case, be it the one that differs. */
export async function markChanges(checked: Checked, checker: Checker): Promise<void> {
  const differing = listDifferingCases(checked);
  const { promising_ratio } = checker.settings;
  const gains = (): boolean =>
    Math.max(roughGain(checked), ...differing.map(({ gain = 0 }) => gain)) >= promising_ratio;
  if (differing.length > 0 && !gains()) await addDifferingMemoryGains(checked, checker);
  if (gains()) for (const check of differing) check.changes_behaviour = true;
}

/** Like a benchmark, a workload with no output in any valid case leaves it to the tests to vouch for a patch. */
export function markIfWithoutOutput(checked: Checked): Checked {
  const valid = checked.cases.filter((check) => check.valid);
  if (valid.length === 0 || !valid.every((check) => check.no_output)) return checked;
  const { proposal } = checked;
  return { ...checked, proposal: { ...proposal, workload: { ...proposal.workload, fixed_input: true } } };
}

function chooseResizeFactor(checked: Checked, settings: CheckSettings): number | null {
  const largest = checked.cases.at(-1);
  if (!largest) return null;
  if (!largest.valid) return largest.reason === "too_long" ? 1 / 4 : largest.reason === "too_short" ? 16 : null;
  if (roughGain(checked) < settings.promising_ratio) return null;
  // The slower side may well be quadratic.
  const room = Math.sqrt((GROWTH_CEILING * settings.max_seconds) / largest.base_seconds);
  const factor = Math.min((1.2 * AIM_SECONDS) / largest.expert_seconds, room);
  return factor >= 2 ? factor : null;
}

async function checkCases(proposal: Proposal, checker: Checker): Promise<Checked> {
  const { workload } = proposal;
  const first = await checkCase({ workload, index: 0 }, checker);
  const count = Math.min(first.count, checker.settings.max_cases);
  const cases: CaseCheck[] = [first.check];
  for (let step = 1; step < count; step++) {
    if (cases.filter((check) => !check.valid && check.timed_out).length >= MAX_TIME_OUTS) break;
    const index = Math.round((step * (first.count - 1)) / (count - 1));
    cases.push((await checkCase({ workload, index }, checker)).check);
  }
  return { proposal, cases, untried: Math.max(0, first.count - cases.length) };
}

/** Times the best case again, and the next if that one falls back: a gain that was only luck would end the search. */
async function retimeDoubtful({ proposal: { workload }, cases }: Checked, checker: Checker): Promise<void> {
  for (const check of cases.toSorted((a, b) => timeGain(b) - timeGain(a))) {
    for (const seed of SEEDS) {
      if (!check.valid || timeGain(check) < checker.settings.promising_ratio || !couldBeNoise(check)) break;
      // The base goes last this time, in case going first is what slowed it.
      for (const side of ["expert", "base"] as const) {
        const sample = await checker[side].sample({ workload, index: check.index }, toSampleRequest(seed, checker));
        if (sample.ok) check[`${side}_seconds`] = Math.min(check[`${side}_seconds`], sample.seconds);
      }
    }
    if (timeGain(check) >= roughGain({ cases })) return;
  }
}

function couldBeNoise({ base_seconds, expert_seconds }: Accepted): boolean {
  const isShort = base_seconds - expert_seconds < NOISE.short_seconds;
  return base_seconds / expert_seconds < (isShort ? NOISE.short_ratio : NOISE.ratio);
}

/** Adds a rough gain in memory to the longer half of the valid cases, unless time already shows a gain. */
async function addMemoryGains({ proposal: { workload }, cases }: Checked, checker: Checker): Promise<void> {
  const { memory, promising_ratio } = checker.settings;
  if (!memory || roughGain({ cases }) >= Math.max(AMPLE_TIME_GAIN, promising_ratio)) return;
  const valid = cases.filter((check) => check.valid).sort((a, b) => b.base_seconds - a.base_seconds);
  for (const check of valid.slice(0, Math.min(MAX_MEMORY_CASES, Math.ceil(valid.length / 2)))) {
    const slowdown = check.expert_seconds / check.base_seconds;
    const found = await confirmMemory({ workload, index: check.index }, slowdown, checker);
    if (found) check.memory = found;
  }
}

/** Raises the gain of the last cases that give other outputs to their gain in memory. */
async function addDifferingMemoryGains(checked: Checked, checker: Checker): Promise<void> {
  if (!checker.settings.memory) return;
  const { workload } = checked.proposal;
  for (const check of listDifferingCases(checked).slice(-MAX_MEMORY_CASES)) {
    if (!check.gain) continue;
    const found = await confirmMemory({ workload, index: check.index }, 1 / check.gain, checker);
    check.gain = Math.max(check.gain, found?.gain ?? 0);
  }
}

async function confirmMemory(testCase: Case, slowdown: number, checker: Checker): Promise<RoughMemory | null> {
  const found = await measureMemory(testCase, slowdown, SEEDS[0], checker);
  if (!found || found.gain < checker.settings.promising_ratio || found.gain >= DOUBTFUL_GAIN) return found;
  const again = await measureMemory(testCase, slowdown, SEEDS[1], checker);
  return !again || again.gain < found.gain ? again : found;
}

async function measureMemory(
  testCase: Case,
  slowdown: number,
  seed: number,
  checker: Checker,
): Promise<RoughMemory | null> {
  const request = { ...toSampleRequest(seed, checker), memory: true };
  const base = await checker.base.sample(testCase, request);
  if (!base.ok || !base.memory || base.memory.peak_memory < LEAST_BYTES) return null;
  const expert = await checker.expert.sample(testCase, request);
  if (!expert.ok || !expert.memory) return null;
  const [before, after] = [base.memory, expert.memory];
  const gains = MEMORY_METRICS.map((metric) => {
    const [was = 1] = toCosts(metric, [before[metric]]);
    const [is = 1] = toCosts(metric, [after[metric]], slowdown);
    return was / is;
  });
  return { base_peak_bytes: before.peak_memory, expert_peak_bytes: after.peak_memory, gain: Math.max(...gains) };
}
