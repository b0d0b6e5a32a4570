// Sums up results as each model's metrics and a leaderboard (docs/scoring.md, docs/comparison.md).

import type { Aids } from "../../formats/aids.js";
import type { Task } from "../../formats/task.js";
import { sum } from "../../stats/index.js";
import { REFUSED, type Result, type Status, statuses } from "../result.js";
import { type AccelerateBenchMetrics, accelerateBenchMetrics } from "./acceleratebench.js";
import { exp, meanBy } from "./attempts.js";
import { getAids, groupByModel, logSpeedup, successShare, type TaskEntry } from "./entries.js";
import { type FormulaCodeMetrics, formulaCodeMetrics } from "./formulacode.js";
import { type GsoMetrics, gsoMetrics } from "./gso.js";
import { type Leaderboard, makeLeaderboard } from "./leaderboard.js";
import { type Breakdown, type Cutoffs, splitAtCutoff } from "./splits.js";
import { type SweProMetrics, sweProMetrics } from "./swe-pro.js";
import { type SwefficiencyMetrics, swefficiencyMetrics } from "./swefficiency.js";

/** Every task weighs the same, however many attempts it has. */
export interface Metrics extends Aids {
  /** Without those that were set aside or refused. */
  tasks: number;
  /** Those at which no model had an error. Missing predictions are among them. */
  scored: number;
  /** Each task adds the share of its attempts that succeeded. */
  successes: number;
  /** `successes / scored`. */
  success_rate: number | null;
  /** The geometric mean over the scored tasks, with 1 for a patch that was not measured or broke a rule. */
  mean_speedup: number | null;
  /** In attempts. */
  statuses: Record<Status, number>;
  gso: GsoMetrics;
  formulacode: FormulaCodeMetrics;
  swe_pro: SweProMetrics;
  acceleratebench: AccelerateBenchMetrics;
  swefficiency: SwefficiencyMetrics;
  /** Only for a model whose training cut-off was given. A side with no task is null. */
  cutoff?: { date: string; before: Metrics | null; after: Metrics | null };
}

interface Scored {
  results: Result[];
  tasks: Task[];
  /** The ids of tasks that count for no model. */
  setAside: string[];
  by?: Breakdown;
  cutoffs?: Cutoffs;
}

export function summarize({ results, tasks, setAside, by, cutoffs }: Scored): {
  metrics: Record<string, Metrics>;
  leaderboard: Leaderboard;
} {
  const refused = [
    ...new Set(results.flatMap(({ instance_id, flags }) => (flags.includes(REFUSED) ? instance_id : []))),
  ];
  const uncounted = new Set([...setAside, ...refused]);
  const counted = tasks.filter(({ instance_id }) => !uncounted.has(instance_id));
  const models = groupByModel(results, counted);
  return {
    metrics: Object.fromEntries(
      [...models].map(([model, entries]) => [model, withCutoff(entries, cutoffs?.get(model))]),
    ),
    leaderboard: makeLeaderboard(models, counted, { set_aside: setAside, refused }, cutoffs?.size ? cutoffs : by),
  };
}

function withCutoff(entries: TaskEntry[], cutoff?: Date): Metrics {
  if (!cutoff) return computeMetrics(entries);
  const tasks = entries.map(({ task }) => task);
  const sides = splitAtCutoff(tasks, cutoff);
  const [before = null, after = null] = [new Set(sides.before), new Set(sides.after)].map((side) =>
    side.size > 0 ? computeMetrics(entries.filter(({ task }) => side.has(task))) : null,
  );
  return { ...computeMetrics(entries), cutoff: { date: cutoff.toISOString(), before, after } };
}

function computeMetrics(entries: TaskEntry[]): Metrics {
  const shares = entries.flatMap((entry) => successShare(entry) ?? []);
  const counts = Object.fromEntries(statuses.map((name) => [name, 0])) as Record<Status, number>;
  for (const { status } of entries.flatMap(({ results }) => results)) counts[status]++;
  const timings = entries.map((entry) => entry.timings);
  return {
    ...getAids(entries),
    tasks: entries.length,
    scored: shares.length,
    successes: sum(shares),
    success_rate: meanBy(entries, successShare),
    mean_speedup: exp(meanBy(entries, logSpeedup)),
    statuses: counts,
    gso: gsoMetrics(timings),
    formulacode: formulaCodeMetrics(timings),
    swe_pro: sweProMetrics(entries.map(({ swePro }) => swePro)),
    acceleratebench: accelerateBenchMetrics(timings),
    swefficiency: swefficiencyMetrics(timings),
  };
}
