import { dot, gridX, type PlotOptions, ruleX, ruleY, text } from "@observablehq/plot";
import { percent, shortened, visible } from "./wording.js";

export interface Estimated {
  label: string;
  value: number;
  interval: [number, number] | null;
}

export interface IntervalStyle {
  width: number;
  colour: string;
  scale: keyof typeof FORMATS;
}

const brief = (options: Intl.NumberFormatOptions) =>
  new Intl.NumberFormat("en-US", { notation: "compact", maximumFractionDigits: 1, ...options }).format;
const FORMATS = { percent, amount: brief({}), difference: brief({ signDisplay: "exceptZero" }) };

/** A row for each estimate: its name, a dot, a line for its interval, and its value in the margin. */
export function intervalPlot(rows: Estimated[], { width, colour, scale }: IntervalStyle): PlotOptions {
  const labels = rows.map(({ label }) => shortened(visible(label), Math.floor(width / 17)));
  const data = rows.map(({ value, interval }, at) => ({ at, value, low: interval?.[0], high: interval?.[1] }));
  const isFlat = data.every(({ value, low, high }) => !value && !low && !high);
  const format = FORMATS[scale];
  const domain = scale === "percent" || isFlat ? [scale === "difference" ? -1 : 0, 1] : undefined;
  return {
    width,
    height: 30 * rows.length + 28,
    marginTop: 4,
    marginBottom: 24,
    marginLeft: 18 + 7 * Math.max(0, ...labels.map(({ length }) => length)),
    marginRight: 58,
    x: { label: null, domain, nice: 4, ticks: 4, tickSize: 0, tickFormat: format },
    y: { type: "point", label: null, tickSize: 0, tickPadding: 12, tickFormat: (at: number) => labels[at] },
    marks: [
      gridX({ ticks: 4 }),
      ruleX([0], { strokeOpacity: 0.4 }),
      ruleY(data, { y: "at", x1: "low", x2: "high", stroke: colour, strokeWidth: 6, strokeOpacity: 0.3 }),
      dot(data, { y: "at", x: "value", fill: colour, r: 5 }),
      text(data, { y: "at", text: ({ value }) => format(value), frameAnchor: "right", dx: 54, fontWeight: 600 }),
    ],
  };
}
