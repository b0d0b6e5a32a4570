// The rules for success (docs/scoring.md): where each stands on the rounds so far, and the verdict that they add up to.

import { type AddedCost, ROUNDS_TO_BE_SURE } from "../bench/added-cost.js";
import { MEMORY_METRICS, type Metric, type Pass, toPass } from "../bench/metric.js";
import { followsPeerRules, type Task } from "../formats/task.js";
import { leadBelow, median, pairsNeeded, pooledInterval, signP, TAIL } from "../stats/index.js";
import {
  type CaseRecord,
  isTarget,
  listImprovedMetrics,
  listReportedSets,
  listTargetSets,
  listTargets,
  toScoredCase,
  type WantedRounds,
} from "./cases.js";
import {
  type CostRatio,
  chooseRounds,
  compareCosts,
  estimateGain,
  estimateParity,
  estimateTimeError,
  listLogRatios,
} from "./cost-ratios.js";
import { type AddedCharge, findCharges, withCharges } from "./net-costs.js";
import type { Verdict } from "./result.js";
import type { ResultFlag } from "./result-codes.js";
import type { ScoringSettings } from "./settings.js";

/** What the two ends leave out once a patch has had a long time: about one standard error, and two. */
const HURRIED_TAILS = { win: 0.16, loss: 0.025 };
/** A slow task has had a long time after few rounds, which is no reason to trust them. */
const HURRIED_PAIRS = 60;
const CONTROLS = ["base", "expert"] as const;
/** A case is cleared once this many more of its rounds are under the line than over it. Memory hardly varies. */
const CLEARING_LEAD: Record<Pass, number> = { time: 3, memory: 2 };
/** TWMU grows with a slowdown, so it is confirmed worse only with the time this many standard errors lower. */
const TIME_DOUBT = 2;

export interface ScoringRules extends ScoringSettings {
  /** For each metric that the task improves, the least gain over the base. */
  gains: Partial<Record<Metric, number>>;
  /** A preset admitted the task on timed costs alone, so nothing is added to its expert's. */
  peer_rules?: boolean;
}

/** Where one rule for success stands on the samples so far. */
export interface RuleResult {
  /** The flag that a failure raises. */
  flag: ResultFlag;
  /** The answer, if sampling ends here. */
  fails: boolean;
  /** More rounds would not change the answer. */
  settled: boolean;
  /** Its rounds are too few to confirm a failure, however plain. They are played even when the time is spent. */
  starved?: boolean;
  /** The rounds that would help to settle it. */
  wants: WantedRounds[];
  /** What a failure is about. */
  detail?: string;
}

/** A task from a gate with a lower ratio asks for half of its own gain, or its expert could not solve it. */
export function makeRules(task: Task, settings: ScoringSettings): ScoringRules {
  const gains = Object.entries(task.gains).map(([metric, gain]) => [
    metric,
    Math.max(1, Math.min(settings.min_gain, (1 + gain) / 2)),
  ]);
  return { ...settings, gains: Object.fromEntries(gains), peer_rules: followsPeerRules(task.evidence) };
}

/** Every rule for success, on the samples so far. */
export function applyRules(records: CaseRecord[], rules: ScoringRules, hurried = false): RuleResult[] {
  const charges = findCharges(records, rules);
  const suspected = charges.filter((charge) => getPatchDoubt(charge) === "suspected");
  const { gain, parity } = judgeTargets(withCharges(records, charges), rules, hurried);
  // A loss waits for a charge that could undo it. One that is not yet counted can only lower a gain.
  const postpone = (result: RuleResult, waits: boolean): RuleResult =>
    result.fails && waits ? { ...result, settled: false, wants: result.settled ? [] : result.wants } : result;
  const isCounted = suspected.some(({ prediction }) => prediction.amount > 0);
  return [
    ...gain.map((result) => postpone(result, isCounted)),
    ...parity.map((result) => postpone(result, suspected.length > 0)),
    ...judgeRegressions(records, [...new Set<Metric>(["time", ...listImprovedMetrics(records)])], rules),
    ...charges.map((charge) => judgeCharge(charge, getPatchDoubt(charge))),
  ];
}

function judgeTargets(
  records: CaseRecord[],
  rules: ScoringRules,
  hurried = false,
): Record<"gain" | "parity", RuleResult[]> {
  const sets = listImprovedMetrics(records).map((metric) => ({ metric, ...listTargetSets(records, metric) }));
  return {
    gain: sets.flatMap(({ metric, gain }) => gain.map((set) => judgeGain(estimateGain(set, metric), metric, rules))),
    parity: sets.flatMap(({ metric, parity }) =>
      parity.map((set) => judgeParity(estimateParity(set, metric), metric, rules, hurried)),
    ),
  };
}

export function isLost(results: RuleResult[]): boolean {
  return results.some(({ fails, settled }) => fails && settled);
}

export function looksGained(records: CaseRecord[], rules: ScoringRules): boolean {
  return listImprovedMetrics(records).every(
    (metric) => estimateGain(listTargets(records, metric), metric).estimate >= getLeastGain(metric, rules),
  );
}

export function getLeastGain(metric: Metric, rules: ScoringRules): number {
  return rules.gains[metric] ?? rules.min_gain;
}

/** The gain over the base is large enough, and the sign test over all the targets' rounds confirms it. */
export function judgeGain(gain: CostRatio, metric: Metric, rules: ScoringRules): RuleResult {
  const least = getLeastGain(metric, rules);
  const confirmed = gain.estimate >= least && signP(gain.logs) < rules.alpha;
  const hopeless = hasEnough(gain, rules) && pooledInterval(gain, rules.alpha)[1] < least;
  return {
    flag: "no_confirmed_gain",
    fails: !confirmed,
    settled: confirmed || hopeless,
    wants: chooseRounds(gain, rules.max_rounds),
    detail: metric === "time" ? undefined : `no confirmed gain in ${metric}`,
  };
}

/** A loss must be surer than a win, because a good patch is looked at many times and one unlucky look would end it. */
function judgeParity(parity: CostRatio, metric: Metric, rules: ScoringRules, hurried = false): RuleResult {
  const tails = hurried && parity.logs.length >= HURRIED_PAIRS ? HURRIED_TAILS : { win: TAIL, loss: rules.alpha };
  const clear =
    pooledInterval(parity, tails.win)[0] >= rules.parity || pooledInterval(parity, tails.loss)[1] < rules.parity;
  return {
    flag: metric === "time" ? "slower_than_expert" : "more_memory_than_expert",
    fails: !(parity.estimate >= rules.parity),
    settled: clear && hasEnough(parity, rules),
    wants: chooseRounds(parity, rules.max_rounds),
  };
}

/** A handful of rounds can all fall on the wrong side of a change in the machine's speed. */
function hasEnough({ logs }: CostRatio, { alpha }: ScoringRules): boolean {
  return logs.length >= pairsNeeded(alpha);
}

/** Whether each case is much worse than both base and expert, in each of the metrics. */
function judgeRegressions(records: CaseRecord[], metrics: Metric[], rules: ScoringRules): RuleResult[] {
  const line = Math.log(rules.max_slowdown);
  const tested = metrics.flatMap((metric) =>
    records.filter((record) => record[toPass(metric)].length > 0).map((record) => ({ record, metric })),
  );
  const alpha = rules.alpha / tested.length;
  return tested.map(({ record, metric }) => {
    const cleared = CONTROLS.some((control) => {
      const excess = listLogRatios(record, metric, "prediction", control).map((log) => log - line);
      return leadBelow(excess) >= CLEARING_LEAD[toPass(metric)];
    });
    const ratios = CONTROLS.map((control) => {
      const shift = metric === "twmu" ? -TIME_DOUBT * estimateTimeError(record, control) : 0;
      return listLogRatios(record, metric, "prediction", control, shift);
    });
    const suspect = !cleared && ratios.every((logs) => median(logs) >= line);
    const confirmed = suspect && ratios.every((logs) => signP(logs) < alpha);
    const starved =
      record[toPass(metric)].length < rules.max_rounds && ratios.some(({ length }) => length < pairsNeeded(alpha));
    const passes: Pass[] = metric === "twmu" ? ["memory", "time"] : [toPass(metric)];
    return {
      flag: metric === "time" ? "slower_elsewhere" : "more_memory_elsewhere",
      fails: suspect && !starved,
      settled: cleared || confirmed,
      starved,
      wants: passes.map((pass) => ({ record, pass, withBase: true })),
      detail: `${record.workload.name}, case ${record.index}, is worse in ${metric}`,
    };
  });
}

/** On few passes, since it decides nothing. */
export function looksWorse(record: CaseRecord, metric: Metric, { max_slowdown }: ScoringRules): boolean {
  return CONTROLS.every(
    (control) => median(listLogRatios(record, metric, "prediction", control)) >= Math.log(max_slowdown),
  );
}

/** A charge fails nobody by itself, but no verdict is clear while one is in doubt. */
export function judgeCharge({ record, pass, withBase }: AddedCharge, doubt: AddedCost["doubt"]): RuleResult {
  const rounds = record[pass].filter(({ base }) => base || !withBase).length;
  return {
    flag: "moved_work",
    fails: false,
    settled: doubt === "none",
    starved: doubt === "suspected" && rounds < ROUNDS_TO_BE_SURE,
    wants: [{ record, pass, withBase }],
  };
}

/** Whether noise could hide the expert's own work is for the check of the expert to find out, once. */
function getPatchDoubt({ expert, prediction }: AddedCharge): AddedCost["doubt"] {
  return expert.doubt === "suspected" ? expert.doubt : prediction.doubt;
}

export function makeVerdict(timed: CaseRecord[], rules: ScoringRules): Verdict {
  const results = applyRules(timed, rules);
  const charges = findCharges(timed, rules);
  const records = withCharges(timed, charges);
  const improved = listImprovedMetrics(records);
  const gains = improved.map((metric) => {
    const sets = listReportedSets(listTargets(records, metric), rules.peer_rules);
    return [metric, Math.min(...sets.map((set) => estimateGain(set, metric).estimate))];
  });
  const lost = isLost(results);
  // A patch that lost early may well have a gain, which nobody waited to confirm.
  const excused = lost && looksGained(records, rules);
  const failures = blameMovedWork(
    results.filter(({ flag, fails, settled }) => fails && !(excused && !settled && flag === "no_confirmed_gain")),
    timed,
    charges,
    rules,
  );
  const flags = new Set(failures.map(({ flag }) => flag));
  if (!lost && results.some(({ settled }) => !settled)) flags.add("undecided");
  const spent = MEMORY_METRICS.filter((metric) => !improved.includes(metric));
  if (timed.some((record) => spent.some((metric) => looksWorse(record, metric, rules)))) flags.add("spends_memory");

  const targets = improved.includes("time") ? listTargets(records, "time") : records.filter(isTarget);
  const slowest = listReportedSets(targets, rules.peer_rules)
    .map(estimateSpeedups)
    .reduce((one, other) => (other.speedup < one.speedup ? other : one));
  const parities = improved.flatMap((metric) => {
    const sets = rules.peer_rules ? [listTargets(records, metric)] : listTargetSets(records, metric).parity;
    return sets.map((set) => estimateParity(set, metric).estimate);
  });
  return {
    status: "measured",
    success: failures.length === 0,
    ...slowest,
    gains: Object.fromEntries(gains),
    versus_expert: Math.min(...parities),
    rounds: Math.max(...records.flatMap(({ time, memory }) => [time.length, memory.length])),
    touched_expert_code: null,
    flags: [...flags],
    detail: [...new Set(failures.flatMap(({ detail }) => detail ?? []))].slice(0, 3).join("; ") || null,
    cases: records.map(toScoredCase),
  };
}

/** One failure in place of all, if the patch would have succeeded had it left no more outside the clock than the expert. */
function blameMovedWork(
  failures: RuleResult[],
  records: CaseRecord[],
  charges: AddedCharge[],
  rules: ScoringRules,
): Pick<RuleResult, "flag" | "detail">[] {
  const moved = charges.filter(({ expert, prediction }) => prediction.amount > expert.amount);
  if (failures.length === 0 || moved.length === 0) return failures;
  const unmoved = withCharges(records, charges, ({ expert, prediction }) => ({
    expert: expert.amount,
    prediction: Math.min(expert.amount, prediction.amount),
  }));
  const { gain, parity } = judgeTargets(unmoved, rules);
  const ownFlags = new Set([...gain, ...parity].map(({ flag }) => flag));
  const failsAnyway =
    failures.some(({ flag }) => !ownFlags.has(flag)) ||
    parity.some(({ fails }) => fails) ||
    gain.some(({ fails, settled }) => fails && settled) ||
    !looksGained(unmoved, rules);
  if (failsAnyway) return failures;
  return moved.map(({ record, pass, prediction: { amount } }) => {
    const cost = pass === "time" ? `${(1_000 * amount).toFixed(1)} ms` : `${(amount / 2 ** 20).toFixed(1)} MiB`;
    const detail = `${record.workload.name}, case ${record.index}, takes ${cost} more than the base outside the call`;
    return { flag: "moved_work", detail };
  });
}

/**
 * The base plays few rounds, and the other two many. So their own ratio sets how far apart their speed-ups are, and the
 * base only where the two lie together.
 */
function estimateSpeedups(targets: CaseRecord[]) {
  const direct = estimateGain(targets, "time");
  const lead = compareCosts(targets, "time", ["expert", "prediction"], "geometric").estimate;
  const speedup = Math.sqrt(direct.estimate * estimateGain(targets, "time", "expert").estimate * lead);
  const speedup_interval = pooledInterval({ ...direct, estimate: speedup });
  return { speedup, speedup_interval, expert_speedup: speedup / lead };
}

/** However slow a task is, the clock does not end it before a gain could have been confirmed. */
export function canConfirm(records: CaseRecord[], rules: ScoringRules): boolean {
  return listImprovedMetrics(records).every((metric) =>
    listTargetSets(records, metric).gain.every((targets) => hasEnough(estimateGain(targets, metric), rules)),
  );
}
