// Whether a task's expert still has its gain on this machine. `score` asks before any patch, and `verify` asks too.

import type { Metric } from "../bench/metric.js";
import { pooledInterval } from "../stats/index.js";
import {
  type CaseRecord,
  improvesMemory,
  isTarget,
  listImprovedMetrics,
  listTargetSets,
  preferChecked,
} from "./cases.js";
import { estimateGain } from "./cost-ratios.js";
import { findCharges, withCharges } from "./net-costs.js";
import { RoundScheduler, type RoundsOptions } from "./rounds.js";
import { getLeastGain, isLost, judgeCharge, judgeGain, type RuleResult, type ScoringRules } from "./rules.js";

/** The fewest that show a spread. */
export const CHECK_ROUNDS = 2;

export interface ExpertCheck {
  holds: boolean;
  /** False if the budget ended before the answer was clear. Such a check is for this run alone, and is not stored. */
  settled: boolean;
  gains: Partial<Record<Metric, number>>;
}

/** The rule for a gain, in one metric and on one set of targets. */
export interface ExpertGain extends RuleResult {
  metric: Metric;
  /** With what the expert spends outside the clock added. */
  targets: CaseRecord[];
  /** The same, if that is as large as it may be. */
  cautious: CaseRecord[];
}

interface ExpertMeasurement {
  /** For each metric, the one on all its targets comes first. */
  gains: ExpertGain[];
  /** Those, and the doubts about work outside the clock. */
  results: RuleResult[];
}

export async function checkExpert(options: RoundsOptions, rules: ScoringRules): Promise<ExpertCheck> {
  const { gains, results } = await measureExpert(options, rules);
  const figures: ExpertCheck["gains"] = {};
  for (const { metric, targets } of gains) figures[metric] ??= estimateGain(preferChecked(targets), metric).estimate;
  return {
    holds: gains.length > 0 && !gains.some(({ fails }) => fails),
    settled: isLost(results) || results.every(({ settled }) => settled),
    gains: figures,
  };
}

/** Compares base and expert alone, on the targets, by the rule that a patch's gain must meet, as `amend` leaves it. */
export async function measureExpert(
  { sides: { base, expert }, cases, ...options }: RoundsOptions,
  rules: ScoringRules,
  { openingRounds = CHECK_ROUNDS, amend = (gain: ExpertGain) => gain } = {},
): Promise<ExpertMeasurement> {
  const targets = cases.filter(isTarget);
  const scheduler = new RoundScheduler({ ...options, sides: { base, expert }, cases: targets, readsFirstRound: true });
  const judge = () => judgeExpert(scheduler.records, rules, amend);
  await scheduler.playUpTo("time", openingRounds);
  await scheduler.playUpTo("memory", openingRounds, scheduler.records.filter(improvesMemory));
  await scheduler.playUntilSettled(rules, () => judge().results);
  return judge();
}

/** The expert stands in for the prediction, so the charge that counts is the same for both. */
function judgeExpert(
  timed: CaseRecord[],
  rules: ScoringRules,
  amend: (gain: ExpertGain) => ExpertGain,
): ExpertMeasurement {
  const charges = findCharges(timed, rules);
  const records = withCharges(timed, charges, ({ expert }) => ({ expert: expert.amount, prediction: expert.amount }));
  const atMost = withCharges(timed, charges, ({ expert }) => ({ expert: expert.most, prediction: expert.most }));
  const isUnsure = charges.some(({ expert }) => expert.amount > 0 && expert.doubt !== "none");
  const gains = listImprovedMetrics(records).flatMap((metric) =>
    listTargetSets(records, metric).gain.map((targets, at) => {
      const cautious = listTargetSets(atMost, metric).gain[at] ?? targets;
      const result = judgeGain(estimateGain(targets, metric), metric, rules);
      // The answer is kept and binds every model, so a lucky estimate is not enough: its interval must clear the line.
      const [low] = pooledInterval(estimateGain(cautious, metric));
      const isClear = result.fails ? !isUnsure : low >= getLeastGain(metric, rules);
      return amend({ ...result, settled: result.settled && isClear, metric, targets, cautious });
    }),
  );
  const doubts = charges.map((charge) => judgeCharge({ ...charge, withBase: true }, charge.expert.doubt));
  return { gains, results: [...gains, ...doubts] };
}
