import { intervalPlot } from "../interval-plot.js";
import type { LeaderboardView } from "../leaderboard-view.js";
import { chartCard } from "./chart.js";
import { folded, h, list, section } from "./dom.js";
import { figureTable } from "./figure-table.js";

export function leaderboardSection(leaderboards: LeaderboardView[]): HTMLElement {
  const lead = "A success is a correct patch that gains about as much as the expert's. Intervals are over tasks.";
  return section("leaderboard", "Leaderboard", lead, leaderboards.map(boardOf));
}

function boardOf({ title, rates, tables, notes }: LeaderboardView): HTMLElement {
  const rows = rates.map(({ model, ...rate }) => ({ label: model, ...rate }));
  const style = { colour: "var(--accent)", scale: "percent" } as const;
  const caveats = notes.length > 0 && folded([`Caveats (${notes.length})`], () => [list(notes)]);
  return h(
    "div",
    { class: "stack" },
    h("h3", {}, title),
    rows.length > 0 && chartCard("Success rate", (width) => intervalPlot(rows, { width, ...style })),
    tables.map(figureTable),
    caveats && h("div", { class: "card flush" }, caveats),
  );
}
