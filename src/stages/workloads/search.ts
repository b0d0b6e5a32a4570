// Goes through the free sources of workloads, and chooses among what they propose.

import { sampleTimeout } from "../../bench/sample.js";
import type { Proposal, Proposals } from "../../ecosystems/workload.js";
import {
  type Accepted,
  type CaseCheck,
  type Checked,
  type Checker,
  checkCase,
  findChange,
  isCompanion,
  isMemorizable,
  isPromising,
  listDifferingCases,
  roughGain,
} from "./case-check.js";
import { checkProposal, markChanges, markIfWithoutOutput } from "./check.js";
import { findCompanion } from "./companions.js";
import type { FreeSource, WorkloadsSlice } from "./settings.js";

/** Each takes at least four long samples. */
const MAX_LONG_TRIED = 2;
/** Of one source, other than the user's. */
const MAX_PROPOSALS = 6;
/** Valid workloads that are kept beyond those that are wanted. They guard the task, even with no gain. */
const SPARE_WORKLOADS = 1;
/** Each smaller case takes about this share of the time of the next. */
const SIZE_STEP = 1 / 4;
/** A shorter call is too noisy to say how the cost grows. */
const MEASURABLE_SECONDS = 0.001;

export interface WorkloadSearch {
  tried: Checked[];
  kept: Checked[];
  notes: string[];
  /** Benchmarks that miss the change, kept only as guards. Absent if none were looked for. */
  neighbours?: Checked[];
}

/** What makes a set of workloads enough. */
export type WorkloadQuota = Pick<WorkloadsSlice, "wanted" | "promising_ratio">;

/** The one rejection-sampling loop: asks each source in turn, until enough valid workloads show a gain. */
export async function searchWorkloads(
  propose: (source: FreeSource) => Promise<Proposals>,
  checker: Checker<WorkloadsSlice>,
  progress: (activity: string) => void,
): Promise<WorkloadSearch> {
  const { settings } = checker;
  const tried: Checked[] = [];
  const notes: string[] = [];
  const knownToBeLong: Proposal[] = [];

  for (const source of new Set(settings.sources)) {
    if (source !== "user" && hasEnough(tried, settings)) continue;
    progress(`looking for ${source} workloads`);
    const found = await propose(source);
    notes.push(...found.notes.map((note) => `${source}: ${note}`));

    // The user asked for each of theirs to be tried.
    for (const proposal of source === "user" ? found.proposals : found.proposals.slice(0, MAX_PROPOSALS)) {
      const { name, code, fixed_input, long_call } = proposal.workload;
      if (source !== "user" && hasEnough(tried, settings, fixed_input)) continue;
      if (tried.some((other) => other.proposal.workload.code === code)) continue;
      if (long_call) {
        knownToBeLong.push(proposal);
        continue;
      }
      progress(`checking ${name}`);
      const checked = await checkProposal(proposal, checker);
      tried.push(checked);
      if (source !== "user" && findChange(checked)) break;
    }
    if (tried.some(findChange)) return { tried, kept: [], notes };
  }
  if (!tried.some((checked) => isPromising(checked, settings.promising_ratio))) {
    await tryLongCalls(tried, knownToBeLong, checker, progress);
  }
  const kept = chooseWorkloads(tried, settings);
  await sweepSizes(kept, checker, progress);
  if (tried.some(findChange)) return { tried, kept: [], notes };
  function check(proposal: Proposal): Promise<Checked> {
    progress(`checking ${proposal.workload.name}`);
    const max_seconds = proposal.workload.long_call ? settings.long_seconds : settings.max_seconds;
    return checkProposal(proposal, { ...checker, settings: { ...settings, max_seconds } });
  }
  const companion = await findCompanion(kept, { check, settings, secret: checker.changed });
  return { tried: [...tried, ...companion.tried], kept: [...kept, ...companion.kept], notes };
}

/** Workloads with a fixed input check no output, so they leave the last place open for one that does. */
export function hasEnough(tried: Checked[], { wanted, promising_ratio }: WorkloadQuota, fixedInput = false): boolean {
  const promising = tried.filter((checked) => !isCompanion(checked) && isPromising(checked, promising_ratio));
  const fixed = promising.filter((checked) => checked.proposal.workload.fixed_input).length;
  const seeded = promising.length - fixed;
  if (fixedInput) return promising.length >= wanted || fixed >= Math.max(1, wanted - 1);
  return seeded + Math.min(fixed, wanted - 1) >= wanted;
}

/** The valid workloads that gained most, with all of the user's and the best of those that check their output. */
export function chooseWorkloads(tried: Checked[], { wanted }: Pick<WorkloadsSlice, "wanted">): Checked[] {
  const valid = tried
    .filter((checked) => roughGain(checked) > 0 && listDifferingCases(checked).length === 0)
    .sort((a, b) => Number(isMemorizable(a)) - Number(isMemorizable(b)) || roughGain(b) - roughGain(a));
  const bestSeeded = valid.find(({ proposal }) => !proposal.workload.fixed_input);
  return valid.filter(
    (checked, place) =>
      place < wanted + SPARE_WORKLOADS || checked === bestSeeded || checked.proposal.workload.source === "user",
  );
}

interface LongCase {
  proposal: Proposal;
  index: number;
  seconds: number;
  /** Its first check, under the usual limit. */
  earlier?: Checked;
}

/** The last resort: checks the shortest of the cases that were too long again, under `long_seconds`. Updates `tried`. */
async function tryLongCalls(
  tried: Checked[],
  knownToBeLong: Proposal[],
  checker: Checker<WorkloadsSlice>,
  progress: (activity: string) => void,
): Promise<void> {
  const { max_seconds, long_seconds, promising_ratio } = checker.settings;
  if (long_seconds <= max_seconds) return;
  const waiting: LongCase[] = [
    ...tried.flatMap((checked) => findShortestLongCase(checked, max_seconds)),
    ...knownToBeLong.map((proposal) => ({ proposal, index: 0, seconds: long_seconds })),
  ];
  const hopeful = waiting.filter(({ seconds }) => seconds <= long_seconds).sort((a, b) => a.seconds - b.seconds);
  const patient = { ...checker, settings: { ...checker.settings, max_seconds: long_seconds } };

  for (const { proposal, index, earlier } of hopeful.slice(0, MAX_LONG_TRIED)) {
    const workload = { ...proposal.workload, long_call: true };
    progress(`checking ${workload.name}, which takes long`);
    const { check: fresh } = await checkCase({ workload, index }, patient);
    const cases = earlier?.cases.map((other) => (other.index === index ? fresh : other)) ?? [fresh];
    const untried = earlier?.untried ?? 0;
    const checked = markIfWithoutOutput({ proposal: { origin: proposal.origin, workload }, cases, untried });
    await markChanges(checked, patient);
    const gains = isPromising(checked, promising_ratio) || findChange(checked) !== undefined;
    // With no gain, a long case would cost minutes as a guard of the shorter ones.
    if (!gains && tried.some((other) => other.cases.some(({ valid }) => valid))) continue;
    if (earlier) Object.assign(earlier, checked);
    else tried.push(checked);
    if (gains) return;
  }
}

function findShortestLongCase(earlier: Checked, max_seconds: number): LongCase[] {
  // A grown call that never ended may take any time, and each try at it would waste minutes.
  const isGrown = earlier.proposal.workload.source === "recorded";
  return earlier.cases
    .flatMap((check) => (!check.valid && check.reason === "too_long" && !(isGrown && check.timed_out) ? [check] : []))
    .map(({ index, seconds = sampleTimeout(max_seconds) }) => ({ proposal: earlier.proposal, index, seconds, earlier }))
    .sort((a, b) => a.seconds - b.seconds)
    .slice(0, 1);
}

/** Gives smaller sizes to the workloads that show a gain. It comes last, so that no size is checked in vain. */
async function sweepSizes(
  kept: Checked[],
  checker: Checker<WorkloadsSlice>,
  progress: (activity: string) => void,
): Promise<void> {
  const { promising_ratio } = checker.settings;
  const promising = kept.filter((checked) => checked.proposal.swept && isPromising(checked, promising_ratio));
  for (const [place, checked] of promising.entries()) {
    const [largest] = checked.cases;
    if (!largest?.valid || checked.proposal.workload.long_call) continue;
    // Every case is sampled dozens of times, so only the best workload has more than two.
    const shares = chooseShares(largest, place === 0 ? 3 : 2);
    const proposal = shares.length > 0 && checked.proposal.swept?.(shares);
    if (!proposal || proposal.workload.code === checked.proposal.workload.code) continue;

    progress(`sweeping ${proposal.workload.name}`);
    const cases: CaseCheck[] = [];
    for (let index = 0, last = 1; index < last; index++) {
      const { check, count } = await checkCase({ workload: proposal.workload, index }, checker);
      cases.push(check);
      last = count - 1;
    }
    // Any other failure would only leave a broken case in the script.
    if (listDifferingCases({ cases }).length > 0 || cases.every((check) => check.valid && check.result_follows_seed)) {
      Object.assign(checked, { proposal, cases: [...cases, { ...largest, index: cases.length }] });
      await markChanges(checked, checker);
    }
  }
}

/** The smallest first. */
function chooseShares({ base_seconds, expert_seconds }: Accepted, sizes: 2 | 3): number[] {
  const shares: number[] = [];
  if (SIZE_STEP * Math.max(base_seconds, expert_seconds) >= MEASURABLE_SECONDS) shares.push(SIZE_STEP);
  if (sizes === 3 && SIZE_STEP ** 2 * Math.min(base_seconds, expert_seconds) >= MEASURABLE_SECONDS / 2)
    shares.push(SIZE_STEP ** 2);
  return shares.reverse();
}
