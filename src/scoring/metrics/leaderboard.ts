import type { Metric } from "../../bench/metric.js";
import type { Aids } from "../../formats/aids.js";
import type { Task } from "../../formats/task.js";
import { isFlagged, type Result, type Status } from "../result.js";
import { attemptCounts } from "./attempts.js";
import { type Disagreement, findDisagreements } from "./disagreements.js";
import {
  countErrorsAsFailures,
  getAids,
  logSpeedup,
  successShare,
  type TaskEntry,
  type WithErrors,
} from "./entries.js";
import {
  type Concentration,
  type Estimate,
  estimateFigure,
  FIGURES,
  type FigureName,
  figureNames,
  findConcentration,
  isBounded,
} from "./figures.js";
import { wasJudged } from "./gso.js";
import { type Breakdown, type Cutoffs, groupByCutoff, groupTasks, isModelLabelled, splitWarning } from "./splits.js";
import { type SweProMetrics, sweProMetrics } from "./swe-pro.js";

const APPLIED: Status[] = ["build_failed", "incorrect", "timed_out", "measured"];

/** In attempts. */
export const countNames = ["attempts", "errors", "applied", "correct", "touched_expert_code", "flagged"] as const;

export type LeaderboardRow = {
  model: string;
  undecided: number;
  /** Those of the `attempts` for which the model gave no prediction. */
  missing: number;
  with_errors: WithErrors;
  swe_pro_verdicts: Record<Metric, SweProMetrics[Metric]["verdicts"]>;
} & Aids &
  Record<(typeof countNames)[number], number> &
  Record<FigureName, Estimate | null>;

/** `model` against the lower-ranked `versus`, task by task. */
export interface ModelDifference {
  model: string;
  versus: string;
  /** The first's less the second's. */
  success_rate: Estimate | null;
  /** The first's over the second's. */
  mean_speedup: Estimate | null;
}

interface GroupStandings {
  tasks: number;
  /** How many more it has, which errors keep out of the figures. */
  left_out: number;
  rows: LeaderboardRow[];
}

export interface Leaderboard {
  /** Those that the figures cover: the ones that were scored for every model, and neither set aside nor refused. */
  tasks: number;
  set_aside: string[];
  /** The tasks at which an agent was not run, as it could have read the answer. They count for no model. */
  refused: string[];
  /** The tasks that are in no figure, each with the models that had an error there. */
  left_out: { instance_id: string; models: string[] }[];
  /** The most attempts that a model has at a task: the k of `opt_at_k`. */
  k: number;
  /** The best first. */
  rows: LeaderboardRow[];
  differences: ModelDifference[];
  concentrations: Concentration[];
  disagreements: Disagreement[];
  split: {
    by: Breakdown | "cutoff";
    model_labelled: boolean;
    groups: ({ name: string | null } & GroupStandings)[];
    /** Why there are no groups. */
    warning: string | null;
  } | null;
}

/** Every model's entries are in the order of `tasks`. */
export function makeLeaderboard(
  models: Map<string, TaskEntry[]>,
  tasks: Task[],
  uncounted: Pick<Leaderboard, "set_aside" | "refused">,
  by?: Breakdown | Cutoffs,
): Leaderboard {
  const k = attemptCounts([...models.values()].flat()).length;
  const judged = [...models].filter(([, all]) => wasJudged(all.map(({ timings }) => timings))).map(([model]) => model);
  function rankRows(chosen: Task[]): LeaderboardRow[] {
    const included = new Set(chosen);
    const rows = [...models].map(([model, all]) => {
      const entries = all.filter(({ task }) => included.has(task));
      return makeRow(model, entries, k, judged.includes(model));
    });
    return rows.sort(byRank);
  }
  const rows = rankRows(tasks);
  const ranked = rows.map(({ model }) => ({ model, entries: models.get(model) ?? [] }));
  const unbounded = figureNames.filter((name) => !isBounded(FIGURES[name].scale));
  const left_out = tasks.flatMap(({ instance_id }, at) => {
    const erring = [...models].filter(([, entries]) => entries[at]?.results.some(({ status }) => status === "error"));
    return erring.length > 0 ? { instance_id, models: erring.map(([model]) => model) } : [];
  });
  const unscored = new Set(left_out.map(({ instance_id }) => instance_id));
  const rankGroup = (chosen: Task[]): GroupStandings => {
    const lost = chosen.filter(({ instance_id }) => unscored.has(instance_id)).length;
    return { tasks: chosen.length - lost, left_out: lost, rows: rankRows(chosen) };
  };
  return {
    tasks: tasks.length - left_out.length,
    ...uncounted,
    left_out,
    k,
    rows,
    differences: compareModels(ranked),
    concentrations: ranked.flatMap(({ model, entries }) =>
      unbounded.flatMap((name) => findConcentration(model, name, entries) ?? []),
    ),
    disagreements: ranked.flatMap(({ model, entries }) => findDisagreements(model, entries)),
    split: by ? makeSplit(tasks, by, rankGroup) : null,
  };
}

function makeSplit(
  tasks: Task[],
  by: Breakdown | Cutoffs,
  rankGroup: (chosen: Task[]) => GroupStandings,
): Leaderboard["split"] {
  if (by instanceof Map) {
    const groups = groupByCutoff(tasks, by).map(({ name, tasks: some, models }) => {
      const standings = rankGroup(some);
      return { name, ...standings, rows: standings.rows.filter(({ model }) => models.includes(model)) };
    });
    return { by: "cutoff", model_labelled: false, groups, warning: null };
  }
  return {
    by,
    model_labelled: isModelLabelled(by),
    groups: groupTasks(tasks, by).map(({ name, tasks: some }) => ({ name, ...rankGroup(some) })),
    warning: (tasks.length > 0 && splitWarning(tasks, by)) || null,
  };
}

function makeRow(model: string, entries: TaskEntry[], k: number, judged: boolean): LeaderboardRow {
  const results = entries.flatMap((entry) => entry.results);
  const count = (holds: (result: Result) => boolean | null) => results.filter(holds).length;
  const figures = Object.fromEntries(
    figureNames.map((name) => {
      const { scale, term } = FIGURES[name];
      const terms = entries.map((entry) => term(entry, k));
      return [name, estimateFigure(terms, scale)];
    }),
  ) as Record<FigureName, Estimate | null>;
  if (!judged) figures.opt_at_1_without_model_labelled_hacks = null;
  const { time, peak_memory, twmu } = sweProMetrics(entries.map(({ swePro }) => swePro));
  return {
    model,
    ...getAids(entries),
    attempts: results.length,
    errors: count(({ status }) => status === "error"),
    applied: count(({ status }) => APPLIED.includes(status)),
    correct: count(({ status }) => status === "measured"),
    touched_expert_code: count(({ touched_expert_code }) => touched_expert_code),
    flagged: count(({ flags }) => isFlagged({ flags })),
    undecided: count(({ flags }) => flags.includes("undecided")),
    missing: count(({ status }) => status === "missing"),
    ...figures,
    swe_pro_verdicts: { time: time.verdicts, peak_memory: peak_memory.verdicts, twmu: twmu.verdicts },
    with_errors: countErrorsAsFailures(entries),
  };
}

/**
 * With no errors this is the order of the figures. With some it may not be: an error takes its task out of the figures,
 * so a model could otherwise pass a rival by causing one wherever the rival is ahead.
 */
function byRank(first: LeaderboardRow, second: LeaderboardRow): number {
  // Sums in another order differ in their last digits, and that must not break a tie.
  const lead = (name: keyof WithErrors) => Math.round(1e9 * (second.with_errors[name] - first.with_errors[name]));
  return lead("success_rate") || lead("mean_speedup") || (first.model < second.model ? -1 : 1);
}

function compareModels(ranked: { model: string; entries: TaskEntry[] }[]): ModelDifference[] {
  const terms = ranked.map(({ model, entries }) => ({
    model,
    shares: entries.map(successShare),
    logs: entries.map(logSpeedup),
  }));
  return terms.flatMap((first, at) =>
    terms.slice(at + 1).map((second) => ({
      model: first.model,
      versus: second.model,
      success_rate: estimateFigure(subtractTerms(first.shares, second.shares), "share", [-1, 1]),
      mean_speedup: estimateFigure(subtractTerms(first.logs, second.logs), "geometric"),
    })),
  );
}

function subtractTerms(first: (number | null)[], second: (number | null)[]): (number | null)[] {
  return first.map((term, at) => {
    const other = second[at] ?? null;
    return term === null || other === null ? null : term - other;
  });
}

/** Each model against the one ranked next. */
export function listLeads({ rows, differences }: Leaderboard): ModelDifference[] {
  return rows.flatMap(({ model }, at) =>
    differences.filter((pair) => pair.model === model && pair.versus === rows[at + 1]?.model),
  );
}

/** What the terminal and the report say of tasks that errors keep out of the figures. */
export function describeLeftOut(leftOut: Leaderboard["left_out"], most: number): string[] {
  if (leftOut.length === 0) return [];
  const named = leftOut.slice(0, most).map(({ instance_id, models }) => `${instance_id} (${models.join(", ")})`);
  const more = leftOut.length > most ? ` and ${leftOut.length - most} more` : "";
  return [
    `Left out of every model's figures, for an error of the models in brackets: ${named.join(", ")}${more}.`,
    "The order is provisional. It is by the success rate with errors as failures, so that no error can lift a model. " +
      "Score again to settle it.",
  ];
}

export function describeRefused(refused: string[], most: number): string[] {
  if (refused.length === 0) return [];
  const more = refused.length > most ? ` and ${refused.length - most} more` : "";
  return [
    `Left out for all models, as an agent could have read the answer and was not run: ${refused.slice(0, most).join(", ")}${more}.`,
  ];
}
