// A task's cases: the grid of their verdicts, and the plots of their samples.

import { dot, gridY, type PlotOptions, ruleY } from "@observablehq/plot";
import type { Metric } from "../../bench/metric.js";
import { median } from "../../stats/averages.js";
import type { CaseView, MetricView } from "../contents.js";
import { factor, METRIC_NAMES, plural, span, times } from "../wording.js";
import { chart } from "./chart.js";
import { h, scroller, select, tableHead, tag } from "./dom.js";

const SIDES = ["base", "expert"] as const;
const SECONDS: Unit[] = [
  ["µs", 1e-6],
  ["ms", 1e-3],
  ["s", 1],
];
const BYTES: Unit[] = ["B", "KiB", "MiB", "GiB"].map((name, power) => [name, 1024 ** power]);

export function sweepGrid(cases: CaseView[], metrics: Metric[]): HTMLElement {
  const rows = cases.map(({ workload, params, role, findings }) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, h("code", {}, workload), h("small", {}, tag(role), params)),
      metrics.map((metric) => findingCell(findings[metric])),
    ),
  );
  const head = tableHead(["Case", ...metrics.map((metric) => METRIC_NAMES[metric])]);
  const table = h("table", { class: "figures grid" }, head, h("tbody", {}, rows));
  return h("div", { class: "card flush" }, scroller("Cases", table));
}

function findingCell(finding: MetricView | undefined): HTMLElement {
  if (!finding) return h("td", {}, "–");
  const { verdict, ratio, interval } = finding;
  return h(
    "td",
    { class: verdict },
    h("b", {}, times(ratio)),
    ` ${verdict.replace("_", " ")}`,
    h("small", {}, span(interval, factor)),
  );
}
type Unit = [name: string, size: number];

export function samplePlots(cases: CaseView[], metrics: Metric[], first: Metric, memoryNote: string): HTMLElement {
  const cards = h("div", { class: "cards" });
  const note = h("p", { class: "lead" }, memoryNote);
  function show(metric: Metric): void {
    note.hidden = metric === "time";
    cards.replaceChildren(...cases.flatMap((one) => caseCard(one, metric) ?? []));
  }
  const names = metrics.map((metric) => METRIC_NAMES[metric]);
  const chooser = select("Metric", names, (at) => show(metrics[at] ?? first));
  chooser.selectedIndex = metrics.indexOf(first);
  show(first);
  const key = h("span", { class: "muted" }, "A mark for each round, and a line at each side's median.");
  return h("div", {}, h("div", { class: "controls" }, chooser, key), note, cards);
}

function caseCard({ workload, params, findings }: CaseView, metric: Metric): HTMLElement | null {
  const finding = findings[metric];
  if (!finding || SIDES.some((side) => finding[side].length === 0)) return null;
  const units = metric === "time" ? SECONDS : BYTES;
  const unitFor = (value: number) => units.findLast(([, size]) => size <= value) ?? (units[0] as Unit);
  const legend = SIDES.map((side) => {
    const middle = median(finding[side]);
    const [name, size] = unitFor(middle);
    return h("span", { class: side }, `${side} ${factor(middle / size)} ${name}`);
  });
  const describeAdded = (added: number) => {
    const [name, size] = unitFor(added);
    return h("small", {}, `The expert's include ${factor(added / size)} ${name} that it adds outside the call.`);
  };
  const unit = unitFor(Math.max(...SIDES.map((side) => median(finding[side]))));
  const label = `${METRIC_NAMES[metric]} in ${plural(finding.base.length, "round")}: ${times(finding.ratio)}`;
  return h(
    "div",
    { class: "card" },
    h("h4", {}, h("code", {}, workload), params && h("small", {}, params)),
    chart(label, () => roundsPlot(finding, unit)),
    h("p", { class: "legend" }, legend, finding.added ? describeAdded(finding.added) : null),
  );
}

/** From zero, so that the gap is in proportion. The sides differ in shape as well as in colour. */
function roundsPlot(finding: MetricView, [name, size]: Unit): PlotOptions {
  const highest = SIDES.flatMap((side) => finding[side]).reduce((a, b) => Math.max(a, b), 0) / size;
  return {
    height: 150,
    marginTop: 22,
    marginLeft: 36,
    marginRight: 8,
    marginBottom: 22,
    x: {
      label: null,
      tickSize: 0,
      ticks: Math.min(4, finding.base.length - 1),
      tickFormat: "d",
      tickPadding: 8,
      inset: 8,
    },
    y: { label: name, labelArrow: false, domain: [0, highest || 1], nice: 3, ticks: 3, tickSize: 0 },
    marks: [
      gridY({ ticks: 3 }),
      SIDES.flatMap((side) => [
        ruleY([median(finding[side]) / size], { stroke: `var(--${side})`, strokeOpacity: 0.6 }),
        dot(finding[side], {
          x: (_, at) => at + 1,
          y: (sample) => sample / size,
          r: 3,
          symbol: side === "base" ? "square" : "circle",
          fill: `var(--${side})`,
          title: (sample, at) => `${side}, round ${at + 1}: ${factor(sample / size)} ${name}`,
        }),
      ]),
    ],
  };
}
