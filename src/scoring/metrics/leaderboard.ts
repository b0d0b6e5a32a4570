import type { Aids } from "../../formats/prediction-aids.js";
import type { Task } from "../../formats/task.js";
import { isFlagged, type Result, type Status } from "../result.js";
import { attemptCounts } from "./attempts.js";
import { type Concentration, concentrationOf } from "./concentration.js";
import { type Cutoffs, cutoffGroups } from "./cutoffs.js";
import { aidsOfModel, type Entry, logSpeedup, successShare } from "./entries.js";
import { type Estimate, estimateOf, FIGURES, type FigureName, figureNames, isBounded } from "./figures.js";
import { wasJudged } from "./gso.js";
import { groupsOf, isModelLabelled, type Split, splitWarning } from "./splits.js";

const APPLIED: Status[] = ["build_failed", "incorrect", "timed_out", "measured"];

/** In attempts. */
export const countNames = ["attempts", "errors", "applied", "correct", "touched_expert_code", "flagged"] as const;

export type Row = { model: string } & Aids &
  Record<(typeof countNames)[number], number> &
  Record<FigureName, Estimate | null>;

/** `model` against the lower-ranked `versus`, task by task over those scored for both. */
export interface Difference {
  model: string;
  versus: string;
  /** The first's less the second's. */
  success_rate: Estimate | null;
  /** The first's over the second's. */
  mean_speedup: Estimate | null;
}

export interface Leaderboard {
  /** Without those set aside. */
  tasks: number;
  set_aside: string[];
  /** The most attempts that a model has at a task: the k of `opt_at_k`. */
  k: number;
  /** The best first. */
  rows: Row[];
  differences: Difference[];
  concentrations: Concentration[];
  split: {
    by: Split | "cutoff";
    model_labelled: boolean;
    groups: { name: string | null; tasks: number; rows: Row[] }[];
    /** Why there are no groups. */
    warning: string | null;
  } | null;
}

/** Every model's entries are in the order of `tasks`. */
export function leaderboardOf(
  models: Map<string, Entry[]>,
  tasks: Task[],
  setAside: string[],
  by?: Split | Cutoffs,
): Leaderboard {
  const k = attemptCounts([...models.values()].flat()).length;
  const positions = new Map(tasks.map((task, at) => [task, at]));
  const rowMakers = [...models].map(([model, all]) => {
    const judged = wasJudged(all.map(({ timings }) => timings));
    return (chosen: Task[]) =>
      rowOf(
        model,
        chosen.map((task) => all[positions.get(task) as number] as Entry),
        k,
        judged,
      );
  });
  const rowsFor = (chosen: Task[]): Row[] => rowMakers.map((make) => make(chosen)).sort(byRank);
  const rows = rowsFor(tasks);
  const ranked = rows.map(({ model }) => ({ model, entries: models.get(model) ?? [] }));
  const unbounded = figureNames.filter((name) => !isBounded(FIGURES[name].scale));
  return {
    tasks: tasks.length,
    set_aside: setAside,
    k,
    rows,
    differences: differencesOf(ranked),
    concentrations: ranked.flatMap(({ model, entries }) =>
      unbounded.flatMap((name) => concentrationOf(model, name, entries) ?? []),
    ),
    split: by ? splitOf(tasks, by, rowsFor) : null,
  };
}

function splitOf(tasks: Task[], by: Split | Cutoffs, rowsFor: (chosen: Task[]) => Row[]): Leaderboard["split"] {
  if (by instanceof Map) {
    const groups = cutoffGroups(tasks, by).map(({ name, tasks: some, models }) => ({
      name,
      tasks: some.length,
      rows: rowsFor(some).filter(({ model }) => models.includes(model)),
    }));
    return { by: "cutoff", model_labelled: false, groups, warning: null };
  }
  return {
    by,
    model_labelled: isModelLabelled(by),
    groups: groupsOf(tasks, by).map(({ name, tasks: some }) => ({ name, tasks: some.length, rows: rowsFor(some) })),
    warning: (tasks.length > 0 && splitWarning(tasks, by)) || null,
  };
}

function rowOf(model: string, entries: Entry[], k: number, judged: boolean): Row {
  const results = entries.flatMap(({ scored }) => scored);
  const countOf = (holds: (result: Result) => boolean | null) => results.filter(holds).length;
  const errors = entries.reduce((sum, entry) => sum + entry.errors, 0);
  const figures = Object.fromEntries(
    figureNames.map((name) => {
      const { scale, term } = FIGURES[name];
      return [
        name,
        estimateOf(
          entries.map((entry) => term(entry, k)),
          scale,
        ),
      ];
    }),
  ) as Record<FigureName, Estimate | null>;
  if (!judged) figures.opt_at_1_without_model_labelled_hacks = null;
  return {
    model,
    ...aidsOfModel(entries),
    attempts: results.length + errors,
    errors,
    applied: countOf(({ status }) => APPLIED.includes(status)),
    correct: countOf(({ status }) => status === "measured"),
    touched_expert_code: countOf(({ touched_expert_code }) => touched_expert_code),
    flagged: countOf(({ flags }) => isFlagged({ flags })),
    ...figures,
  };
}

function byRank(first: Row, second: Row): number {
  // Sums in another order differ in their last digits, and that must not break a tie.
  const lead = (name: FigureName) => Math.round(1e9 * ((second[name]?.value ?? -1) - (first[name]?.value ?? -1)));
  return lead("success_rate") || lead("mean_speedup") || (first.model < second.model ? -1 : 1);
}

function differencesOf(ranked: { model: string; entries: Entry[] }[]): Difference[] {
  const terms = ranked.map(({ model, entries }) => ({
    model,
    shares: entries.map(successShare),
    logs: entries.map(logSpeedup),
  }));
  return terms.flatMap((first, at) =>
    terms.slice(at + 1).map((second) => ({
      model: first.model,
      versus: second.model,
      success_rate: estimateOf(paired(first.shares, second.shares), "share", [-1, 1]),
      mean_speedup: estimateOf(paired(first.logs, second.logs), "geometric"),
    })),
  );
}

function paired(first: (number | null)[], second: (number | null)[]): (number | null)[] {
  return first.map((term, at) => {
    const other = second[at] ?? null;
    return term === null || other === null ? null : term - other;
  });
}

/** Each model against the one ranked next. */
export function neighbours({ rows, differences }: Leaderboard): Difference[] {
  return rows.flatMap(({ model }, at) =>
    differences.filter((pair) => pair.model === model && pair.versus === rows[at + 1]?.model),
  );
}
