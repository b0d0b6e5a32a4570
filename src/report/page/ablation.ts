import type { AblationView } from "../ablation-view.js";
import { intervalPlot } from "../interval-plot.js";
import { chartCard } from "./chart.js";
import { folded, h, list, section } from "./dom.js";
import { figureTable } from "./figure-table.js";
import { funnelChooser } from "./funnel.js";

export function ablationSection(ablations: AblationView[]): HTMLElement {
  const lead = "Variants of the settings, run over the same changes. Differences are paired, change by change.";
  return section("ablation", "Ablation", lead, ablations.map(ablationOf));
}

function ablationOf({ name, description, plots, table, movements, funnels }: AblationView): HTMLElement {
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
    figureTable(table),
    h("div", { class: "cards wide" }, cards),
    h("div", { class: "card flush" }, moved, byVariant),
  );
}
