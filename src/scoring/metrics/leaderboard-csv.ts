import { type Cell, csv } from "../../io/csv.js";
import { type Estimate, figureNames } from "./figures.js";
import { countNames, type Leaderboard, type LeaderboardRow, listLeads, type ModelDifference } from "./leaderboard.js";

const LEADS = ["success_rate", "mean_speedup"] as const;

/** A row for each model, and then one for each group and model. The columns are always the same. */
export function leaderboardCsv(leaderboard: Leaderboard): string {
  const { tasks, left_out, k, rows, split, concentrations } = leaderboard;
  const leads = listLeads(leaderboard);
  const cells = (row: LeaderboardRow, leftOut: number, lead?: ModelDifference, carried: string[] = []): Cell[] => [
    k,
    ...countNames.map((name) => row[name]),
    ...figureNames.flatMap((name) => estimateCells(row[name])),
    lead?.versus ?? null,
    ...LEADS.flatMap((name) => estimateCells(lead?.[name])),
    carried.join(" "),
    row.hint,
    row.context,
    row.undecided,
    leftOut,
    ...LEADS.map((name) => rounded(row.with_errors[name])),
    row.missing,
  ];
  const overall = rows.map((row, at) => {
    const carried = concentrations.filter(({ model }) => model === row.model).map(({ figure }) => figure);
    return [row.model, null, null, tasks, ...cells(row, left_out.length, leads[at], carried)];
  });
  const by = split && (split.model_labelled ? `${split.by} (model-labelled)` : split.by);
  const grouped = (split?.groups ?? []).flatMap((group) =>
    group.rows.map((row) => [row.model, by, group.name, group.tasks, ...cells(row, group.left_out)]),
  );
  const withInterval = (name: string) => [name, `${name}_low`, `${name}_high`];
  const head = [
    ...["model", "split", "group", "tasks", "k", ...countNames],
    ...figureNames.flatMap(withInterval),
    "next_model",
    ...LEADS.flatMap((name) => withInterval(`${name}_versus_next`)),
    "carried_by_few_tasks",
    "hint",
    "context",
    "undecided",
    "tasks_left_out",
    ...LEADS.map((name) => `${name}_with_errors`),
    "missing",
  ];
  return csv([head, ...overall, ...grouped]);
}

function estimateCells(estimate?: Estimate | null): Cell[] {
  const values = [estimate?.value, estimate?.interval?.[0], estimate?.interval?.[1]];
  return values.map((value) => (value === undefined ? null : rounded(value)));
}

function rounded(value: number): number {
  return Number(value.toPrecision(6));
}
