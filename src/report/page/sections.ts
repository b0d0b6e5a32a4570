// The page's sections on funnels, leaderboards and ablations.

import type { StageName } from "../../stages/contract.js";
import type { AblationView, FunnelView, LeaderboardView } from "../contents.js";
import { intervalPlot } from "../interval-plot.js";
import { amount } from "../wording.js";
import { chartCard } from "./chart.js";
import { bar, figureTable, folded, h, list, section, select } from "./dom.js";
import { foldedTerms, termList } from "./terms.js";

const STAGES: Record<StageName, string> = {
  mine: "Reads the history, and keeps the changes that edit source code.",
  classify: "Keeps those that look like an optimization. They are the candidates.",
  environment: "Builds the code before and after the change.",
  workloads: "Looks for scripts on which the change is faster or needs less memory.",
  measure: "Confirms the gain on new samples, and checks that the change breaks nothing.",
  harden: "Tries wrong and cheating patches, which the task's checks must catch.",
  curate: "Writes the task and its statement, and applies the user's choices.",
};

export function funnelSection(funnels: FunnelView[]): HTMLElement {
  const terms = Object.entries(STAGES).map(([name, meaning]) => ({ name, meaning }));
  const lead =
    "The changes that each stage kept, and why it lost the rest. Open a stage for what its reasons mean, and what to change.";
  return section(
    "funnel",
    "Funnel",
    lead,
    funnelChooser("Task set", funnels),
    foldedTerms("What each stage does", terms),
  );
}

function funnelChooser(what: string, funnels: FunnelView[]): HTMLElement {
  const card = h("div", { class: "card flush" });
  function show(at: number): void {
    const { repositories = [], stages = [] } = funnels[at] ?? {};
    const heading = repositories.length > 0 ? [h("h4", {}, `Mined from ${repositories.join(", ")}`)] : [];
    card.replaceChildren(...heading, ...stages.map(stageRow));
  }
  show(0);
  const titles = funnels.map(({ title }) => title);
  return h("div", {}, funnels.length > 1 && h("div", { class: "controls" }, select(what, titles, show)), card);
}

/** Each bar is of its own stage's input, since the first stage may see thousands of times as much as the last. */
function stageRow({ stage, input, kept, losses }: FunnelView["stages"][number]): HTMLElement {
  const parts = [
    h("strong", {}, stage),
    h("span", { class: "count" }, h("b", {}, amount(kept)), ` of ${amount(input)}`),
    h("span", { class: "track" }, kept > 0 && bar("kept", kept / input)),
    h(
      "span",
      { class: "losses" },
      losses.map(({ name, count }) => h("span", { class: "tag" }, h("b", {}, amount(count)), ` ${name}`)),
    ),
  ];
  const line = h("span", { class: "stage" }, parts);
  if (losses.length === 0) return h("div", { class: "whole" }, line);
  return folded([line], () => [termList(losses)]);
}

export function leaderboardSection(leaderboards: LeaderboardView[]): HTMLElement {
  const lead = "A success is a correct patch that gains about as much as the expert's. Intervals are over tasks.";
  return section("leaderboard", "Leaderboard", lead, leaderboards.map(leaderboardBlock));
}

function leaderboardBlock({ title, rates, tables, notes, terms }: LeaderboardView): HTMLElement {
  const rows = rates.map(({ model, ...rate }) => ({ label: model, ...rate }));
  const style = { colour: "var(--accent)", scale: "percent" } as const;
  return h(
    "div",
    { class: "stack" },
    h("h3", {}, `Scores in ${title}`),
    rows.length > 0 && chartCard("Success rate", (width) => intervalPlot(rows, { width, ...style })),
    tables.slice(0, 1).map(figureTable),
    notes.length > 0 && h("div", { class: "card flush" }, h("h4", {}, "Before you quote these"), list(notes)),
    tables.slice(1).map(figureTable),
    foldedTerms("What the columns mean", terms),
  );
}

export function ablationSection(ablations: AblationView[]): HTMLElement {
  const lead = "Variants of the settings, run over the same changes. Differences are paired, change by change.";
  return section("ablation", "Ablation", lead, ablations.map(ablationBlock));
}

function ablationBlock({
  name,
  description,
  verdicts,
  terms,
  plots,
  table,
  movements,
  funnels,
}: AblationView): HTMLElement {
  const cards = plots.map(({ title, rows, scale }) =>
    chartCard(title, (width) => intervalPlot(rows, { width, scale, colour: "var(--accent)" })),
  );
  const moved = movements
    .filter(({ gained, lost }) => gained.length + lost.length > 0)
    .map(({ variant, gained, lost }) =>
      folded([h("b", {}, variant), ` gained ${gained.length} and lost ${lost.length}`], () => [
        list([...gained.map((change) => `Gained ${change}`), ...lost.map((change) => `Lost ${change}`)]),
      ]),
    );
  const byVariant = folded(["Each variant's funnel"], () => [
    h("div", { class: "inset" }, funnelChooser("Variant", funnels)),
  ]);
  return h(
    "div",
    { class: "stack" },
    h("h3", {}, name, description && h("small", {}, description)),
    verdicts.length > 0 && h("div", { class: "card flush" }, list(verdicts)),
    figureTable(table),
    foldedTerms("What the columns mean", terms),
    h("div", { class: "cards wide" }, cards),
    h("div", { class: "card flush" }, moved, byVariant),
  );
}
