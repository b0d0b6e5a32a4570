// The leaderboard as text, in tables that fit a terminal.

import { describeAids } from "../../formats/aids.js";
import {
  type Concentration,
  type Estimate,
  FIGURES,
  type FigureName,
  type Scale,
} from "../../scoring/metrics/figures.js";
import {
  describeLeftOut,
  describeRefused,
  type Leaderboard,
  type LeaderboardRow,
  listLeads,
} from "../../scoring/metrics/leaderboard.js";
import { describeDisagreements, explainNoFactor, FIGURE_HELP, OWN_FIGURES } from "../../scoring/metrics/wording.js";
import { MIN_RESAMPLED } from "../../stats/index.js";
import { count, listSome, ratio } from "../common/figures.js";
import { oneLine, table, WIDTH, wrap } from "../common/output.js";

const GAP = 2;
const NAME_WIDTH = 28;
const MOST_LISTED = 5;

/** A table each. */
const OTHER_FIGURES: FigureName[][] = [
  ["opt_at_1", "opt_at_k", "opt_at_1_without_hacks", "opt_at_1_without_model_labelled_hacks"],
  ["advantage", "score_at_1", "speedup_ratio"],
  ["time_factor", "peak_memory_factor", "twmu_factor"],
];

const signed = (value: number, digits: number) => {
  const size = Math.abs(value).toFixed(digits);
  return Number(size) === 0 ? size : `${value < 0 ? "-" : "+"}${size}`;
};
const times = (value: number) => (value < 0.1 ? value.toPrecision(2) : ratio(value).slice(0, -1));

type Style = [number: (value: number) => string, unit: string];
const STYLES: Record<Scale | "points", Style> = {
  share: [(value) => (100 * value).toFixed(0), "%"],
  percent: [(value) => value.toFixed(1), "%"],
  points: [(value) => signed(100 * value, 0), " points"],
  difference: [(value) => signed(value, Math.abs(value) < 10 ? 2 : 0), ""],
  ratio: [times, "×"],
  geometric: [times, "×"],
  harmonic: [times, "×"],
};

/** With `allMetrics`, the figures by other benchmarks' rules follow our own. */
export function formatLeaderboard(leaderboard: Leaderboard, { allMetrics = false } = {}): string {
  const { tasks, rows, set_aside, left_out, concentrations } = leaderboard;
  const names = new Names(new Map(rows.map((row) => [row.model, describeAids(row)])));
  const models = [column("model", rows, ({ model }) => names.model(model))];
  const few = tasks < MIN_RESAMPLED ? ` A mean speed-up has none under ${MIN_RESAMPLED} tasks.` : "";
  const covered = left_out.length > 0 ? `${tasks} of ${tasks + left_out.length} tasks` : count(tasks, "task");
  const tables = [
    wrap(`Leaderboard over ${covered}. Brackets hold 95% intervals.${few}`),
    ...fitTables(models, headline(rows)),
    ...fitTables(models, counts(rows)),
    ...formatDifferences(leaderboard, names),
    ...formatSplit(leaderboard, names),
  ];
  const notes = [
    ...describeLeftOut(left_out, MOST_LISTED),
    ...describeRefused(leaderboard.refused, MOST_LISTED),
    ...(rows.some(({ hint }) => hint) ? ["A model marked with a hint was told something of the solution."] : []),
    ...(rows.some(({ context }) => context === "oracle")
      ? ["Oracle context shows the files that the expert edited."]
      : []),
    ...(set_aside.length > 0
      ? [`Set aside for all models, as the expert shows no gain here: ${listSome(set_aside, 20)}.`]
      : []),
    ...formatConcentrations(
      concentrations.filter(({ figure }) => isOwn(figure)),
      names,
    ),
  ];
  const closing = notes.map((note) => wrap(note)).join("\n");
  if (tasks + left_out.length === 0) return ["No task is left to score.", closing].filter(Boolean).join("\n\n");
  const others = allMetrics ? formatOtherRules(leaderboard, models, names) : [offerOtherRules(leaderboard)];
  return [...tables, closing, ...others, names.footnotes()].filter(Boolean).join("\n\n");
}

function isOwn(figure: FigureName): boolean {
  return OWN_FIGURES.some((name) => name === figure);
}

function offerOtherRules({ disagreements }: Leaderboard): string {
  const which = new Set(disagreements.map(({ kind }) => (kind.startsWith("gso") ? "GSO" : "SWE-Pro")));
  const warning = ` By the rules of ${[...which].sort().join(" and ")} some verdicts differ, and it says why.`;
  return wrap(`--all-metrics adds the figures of five other benchmarks.${which.size > 0 ? warning : ""}`);
}

function formatOtherRules(leaderboard: Leaderboard, models: TextColumn[], names: Names): string[] {
  const { rows, k, concentrations, disagreements } = leaderboard;
  const groups = OTHER_FIGURES.map((group) =>
    group
      .filter((name) => name !== "opt_at_k" || k > 1)
      .map((name) => ({ ...figureColumn(name, rows, k), meaning: FIGURE_HELP[name].meaning }))
      .filter(({ cells }) => cells.some(Boolean)),
  );
  const notes = [
    ...describeDisagreements(disagreements, 2, (model) => names.model(model)),
    ...formatConcentrations(
      concentrations.filter(({ figure }) => !isOwn(figure)),
      names,
    ),
  ];
  return [
    "By other benchmarks' rules, on the same samples. These do not decide the order.",
    ...groups.flatMap((columns) => [
      ...fitTables(models, columns),
      columns.map(({ title, meaning }) => wrap(`${title}: ${meaning}`, 2)).join("\n"),
    ]),
    notes.map((note) => wrap(note)).join("\n"),
  ];
}

function column<Item>(title: string, items: Item[], cell: (item: Item) => string | number): TextColumn {
  return { title, cells: items.map(cell) };
}

function formatEstimate(estimate: Estimate | null, [number, unit]: Style): string {
  if (!estimate) return "";
  return `${number(estimate.value)}${unit}${estimate.interval ? ` (${estimate.interval.map(number).join(" to ")})` : ""}`;
}

function figureColumn(name: FigureName, rows: LeaderboardRow[], k = 1): TextColumn {
  const { scale } = FIGURES[name];
  return column(FIGURE_HELP[name].title.replace("@k", `@${k}`), rows, (row) => {
    const estimate = row[name];
    if (!estimate) return explainNoFactor(name, row);
    // SWE-Pro averages only the tasks that moved, so its factor means little without their number.
    const over = scale === "ratio" ? ` on ${count(estimate.tasks, "task")}` : "";
    return formatEstimate(estimate, STYLES[scale]) + over;
  });
}

function headline(rows: LeaderboardRow[]): TextColumn[] {
  const successes = ({ success_rate: rate }: LeaderboardRow) =>
    rate ? `${Number((rate.value * rate.tasks).toFixed(1))} of ${rate.tasks}` : "not scored";
  const usual = [
    column("successes", rows, successes),
    figureColumn("success_rate", rows),
    figureColumn("mean_speedup", rows),
  ];
  const [number, unit] = STYLES.share;
  const worst = column("errors as failures", rows, ({ with_errors }) => number(with_errors.success_rate) + unit);
  return rows.some(({ errors }) => errors > 0) ? [...usual, worst] : usual;
}

function counts(rows: LeaderboardRow[]): TextColumn[] {
  const usual = (["applied", "correct"] as const).map((name) => column(name, rows, (row) => row[name]));
  const submitted = column("submitted", rows, ({ attempts, missing }) => attempts - missing);
  const rare = (["missing", "undecided", "flagged", "errors"] as const).map((name) =>
    column(name, rows, (row) => row[name]),
  );
  const touched = column("touched expert's code", rows, (row) => row.touched_expert_code);
  return [submitted, ...usual, touched, ...rare.filter(({ cells }) => cells.some(Boolean))];
}

function formatDifferences(leaderboard: Leaderboard, names: Names): string[] {
  const pairs = listLeads(leaderboard);
  return fitTables(
    [
      column("model", pairs, ({ model }) => names.model(model)),
      column("against", pairs, ({ versus }) => names.model(versus)),
    ],
    [
      column("lead in success rate", pairs, ({ success_rate }) => formatEstimate(success_rate, STYLES.points)),
      column("relative speed-up", pairs, ({ mean_speedup }) => formatEstimate(mean_speedup, STYLES.geometric)),
    ],
  );
}

function formatSplit({ split }: Leaderboard, names: Names): string[] {
  if (!split) return [];
  if (split.warning) return [wrap(`warning: ${split.warning}`)];
  const rows = split.groups.flatMap(({ name, rows }) => rows.map((row) => ({ ...row, group: name ?? "(unknown)" })));
  const title = split.model_labelled ? `${split.by} (model-labelled)` : split.by;
  return fitTables(
    [column(title, rows, ({ group }) => names.short(group)), column("model", rows, ({ model }) => names.model(model))],
    headline(rows),
  );
}

function formatConcentrations(all: Concentration[], names: Names): string[] {
  const more = all.length - MOST_LISTED;
  return [
    ...all.slice(0, MOST_LISTED).map((entry) => formatConcentration(entry, names)),
    ...(more > 0 ? [`warning: a few tasks carry ${count(more, "more figure")}, which --json lists.`] : []),
  ];
}

function formatConcentration(
  { model, figure, instance_ids, share, value, value_without }: Concentration,
  names: Names,
): string {
  const [number, unit] = STYLES[FIGURES[figure].scale];
  return (
    `warning: ${Math.round(100 * share)}% of the weight in the ${FIGURE_HELP[figure].title} of ${names.model(model)} is on ` +
    `${count(instance_ids.length, "task")} (${listSome(instance_ids, 2)}). ` +
    `It is ${number(value)}${unit}, and would otherwise be ${number(value_without)}${unit}.`
  );
}

interface TextColumn {
  title: string;
  cells: (string | number)[];
}

/** As many tables as the columns need to fit, each led by `keys`. A column with nothing in it is left out. */
function fitTables(keys: TextColumn[], columns: TextColumn[]): string[] {
  const measureWidth = (some: TextColumn[]) =>
    some.reduce(
      (sum, { title, cells }) =>
        sum + GAP + cells.reduce<number>((most, cell) => Math.max(most, String(cell).length), title.length),
      -GAP,
    );
  const parts: TextColumn[][] = [];
  for (const column of columns.filter(({ cells }) => cells.some((cell) => cell !== ""))) {
    const last = parts.at(-1);
    if (last && measureWidth([...last, column]) <= WIDTH) last.push(column);
    else parts.push([...keys, column]);
  }
  return parts.map((part) =>
    table(
      part.map(({ title }) => title),
      (part[0]?.cells ?? []).map((_, row) => part.map(({ cells }) => cells[row] ?? "")),
    ),
  );
}

/** Shortens long names. Those often differ only in the part that is cut, so each gets a number and a footnote. */
class Names {
  private readonly long: string[] = [];

  /** `marks` has what is always shown after a model's name. */
  constructor(private readonly marks = new Map<string, string>()) {}

  model(name: string): string {
    const mark = this.marks.get(name);
    if (!mark) return this.short(name);
    const suffix = ` (${mark})`;
    return this.short(name.endsWith(suffix) ? name.slice(0, -suffix.length) : name) + suffix;
  }

  short(name: string): string {
    const characters = [...oneLine(name)];
    if (characters.length <= NAME_WIDTH) return characters.join("");
    if (!this.long.includes(name)) this.long.push(name);
    const mark = ` [${this.long.indexOf(name) + 1}]`;
    return `…${characters.slice(1 + mark.length - NAME_WIDTH).join("")}${mark}`;
  }

  footnotes(): string {
    return this.long.map((name, at) => wrap(`[${at + 1}] ${name}`)).join("\n");
  }
}
