// A leaderboard's tables, as data for the page.

import { describeAids } from "../formats/aids.js";
import { FIGURES, type FigureName, figureNames, type Scale } from "../scoring/metrics/figures.js";
import { describeLeftOut, describeRefused } from "../scoring/metrics/leaderboard.js";
import { describeDisagreements, explainNoFactor, FIGURE_HELP, OWN_FIGURES } from "../scoring/metrics/wording.js";
import { noteFlags, statusMeanings } from "../scoring/result-codes.js";
import type { LeaderboardView, TableView } from "./contents.js";
import type { Standings } from "./read-scores.js";
import { amount, factor, percent, plural, signed, span, times } from "./wording.js";

type Row = Standings["rows"][number];

const NONE = { text: "–" };
const MOST_NAMED = 5;
const COUNTS = {
  Submitted: "The model's predictions, over all tasks and attempts.",
  Missing: "Tasks and attempts for which it gave no prediction. They count as failures.",
  Undecided: noteFlags.undecided,
  Flagged: "Patches that broke a rule, that look like a hack, or that a reviewing model called one.",
  Errors: statusMeanings.error,
};

const FORMATS: Record<Scale, [number: (value: number) => string, unit: string]> = {
  share: [(value) => (100 * value).toFixed(0), "%"],
  percent: [(value) => value.toFixed(0), "%"],
  difference: [(value) => signed(value, 2), ""],
  ratio: [factor, "×"],
  geometric: [factor, "×"],
  harmonic: [factor, "×"],
};

export function leaderboardView(title: string, standings: Standings): LeaderboardView {
  const { tasks, rows, k, set_aside, left_out = [], concentrations, split } = standings;
  const others = figureNames
    .slice(OWN_FIGURES.length)
    .filter((name) => rows.some((row) => row[name] || explainNoFactor(name, row)) && (name !== "opt_at_k" || k > 1));
  const nameFigure = (name: FigureName): string =>
    FIGURE_HELP[name].title.replace("@k", `@${k}`).replace(/^./, (first) => first.toUpperCase());
  const headline = ["Model", ...OWN_FIGURES.map(nameFigure)];
  const explain = (name: FigureName) => ({ name: nameFigure(name), meaning: FIGURE_HELP[name].meaning });
  const covered = left_out.length > 0 ? `${tasks} of ${tasks + left_out.length} tasks` : plural(tasks, "task");
  const tables: TableView[] = [
    {
      caption: `Over ${covered}, with 95% intervals`,
      head: [...headline, ...Object.keys(COUNTS)],
      rows: rows.map((row) => [
        ...listCells(row, OWN_FIGURES),
        ...[row.attempts - (row.missing ?? 0), row.missing, row.undecided, row.flagged].map((count) => ({
          text: count === undefined ? "–" : amount(count),
        })),
        { text: amount(row.errors), ...(left_out.length > 0 && { note: describeWithErrors(row) }) },
      ]),
    },
    leadsTable(standings),
    {
      caption: "By other benchmarks' rules, which do not decide the order",
      head: ["Model", ...others.map(nameFigure)],
      rows: others.length > 0 ? rows.map((row) => listCells(row, others)) : [],
    },
    {
      caption: `By ${split?.by}${split?.model_labelled ? " (model-labelled)" : ""}`,
      head: ["Group", ...headline],
      rows: (split?.groups ?? []).flatMap(({ name, rows }) =>
        rows.map((row) => [
          { text: name ?? "unknown", note: plural(row.success_rate?.tasks ?? 0, "task") },
          ...listCells(row, OWN_FIGURES),
        ]),
      ),
    },
  ];
  return {
    title,
    rates: rows.flatMap(({ model, success_rate }) => (success_rate ? [{ model, ...success_rate }] : [])),
    tables: tables.filter((table) => table.rows.length > 0),
    notes: [
      ...describeLeftOut(left_out, left_out.length),
      ...describeRefused(standings.refused ?? [], Infinity),
      ...(set_aside.length > 0 ? [`Set aside, as the expert showed no gain: ${set_aside.join(", ")}.`] : []),
      ...describeDisagreements(standings.disagreements ?? [], MOST_NAMED),
      ...concentrations.map(
        ({ model, figure, instance_ids, share }) =>
          `${model}, ${FIGURE_HELP[figure].title}: ${percent(share)} of the weight is on ${instance_ids.join(", ")}.`,
      ),
    ],
    terms: [
      ...OWN_FIGURES.map(explain),
      ...Object.entries(COUNTS).map(([name, meaning]) => ({ name, meaning })),
      ...others.map(explain),
    ],
  };
}

function leadsTable({ rows, differences = [] }: Standings): TableView {
  const leads = rows.flatMap(({ model }, at) =>
    differences.filter((pair) => pair.model === model && pair.versus === rows[at + 1]?.model),
  );
  const points = (share: number) => signed(100 * share);
  return {
    caption: "Each model against the next, task by task",
    head: ["Model", "Lead in success rate", "Is that lead clear?", "Relative speed-up"],
    rows: leads.map(({ model, versus, success_rate: lead, mean_speedup: ratio }) => [
      { text: model, note: `against ${versus}` },
      lead ? { text: `${points(lead.value)} points`, note: lead.interval ? span(lead.interval, points) : "" } : NONE,
      { text: lead?.interval && lead.interval[0] > 0 ? "yes" : "no" },
      ratio ? { text: times(ratio.value), note: ratio.interval ? span(ratio.interval, factor) : "" } : NONE,
    ]),
  };
}

function describeWithErrors({ with_errors }: Row): string {
  return with_errors ? `${percent(with_errors.success_rate)} with errors as failures` : "";
}

function listCells(row: Row, names: readonly FigureName[]): TableView["rows"][number] {
  const figures = names.map((name) => {
    const estimate = row[name];
    if (!estimate) return { text: explainNoFactor(name, row) || NONE.text };
    const { scale } = FIGURES[name];
    const [number, unit] = FORMATS[scale];
    // SWE-Pro averages only the tasks that moved, so their number belongs to the figure.
    const notes = [
      estimate.interval && span(estimate.interval, number),
      scale === "ratio" && `on ${plural(estimate.tasks, "task")}`,
    ];
    return { text: number(estimate.value) + unit, note: notes.filter(Boolean).join(", ") };
  });
  return [{ text: row.model, note: describeAids(row) }, ...figures];
}
