// An ablation's tables and plots, as data for the page and for the SVG files.

import type { Ablation, AblationVariant, Share, VariantDifference } from "../formats/ablation.js";
import type { AblationPlot, AblationView, Estimated, FunnelView, TableView } from "./contents.js";
import { amount, percent, plural, signed, span } from "./wording.js";

type Cell = TableView["rows"][number][number];
const NONE: Cell = { text: "–" };

const TERMS = Object.entries({
  Tried: "The candidates that the variant tried to make tasks of.",
  Yield: "The share of them that became tasks.",
  Hold: "The share of those tasks that held when they were measured afresh.",
  "Against the baseline":
    "Its tasks less the baseline's, on the same changes. An interval around 0 shows no difference.",
  "Minutes, tokens": "What the variant would cost by itself, with nothing to reuse.",
}).map(([name, meaning]) => ({ name, meaning }));

/** For each variant, whether its interval tells it from the baseline. The terminal says the same. */
export function describeVerdicts({ variants: [baseline, ...others] }: Ablation): string[] {
  return others.map(({ name, against_baseline: moved }) => {
    if (!moved?.tasks) return `${name} cannot be compared with ${baseline?.name}: no change was finished by both.`;
    const clear = Object.entries({ tasks: moved.tasks, "tasks that hold": moved.held }).flatMap(
      ([what, difference]) => {
        const [low = 0, high = 0] = difference?.interval ?? [];
        return low > 0 ? `more ${what}` : high < 0 ? `fewer ${what}` : [];
      },
    );
    const over = `over ${plural(moved.tasks.pairs, "change")}`;
    return clear.length > 0
      ? `${name} gives clearly ${clear.join(" and ")} than ${baseline?.name}, ${over}.`
      : `${name} cannot be told apart from ${baseline?.name} ${over}: the 95% interval of the difference includes 0.`;
  });
}

/** Those with nothing to show are left out. */
export function listPlots({ variants }: Ablation): AblationPlot[] {
  type Figure = Omit<Estimated, "label"> | null | undefined;
  function plot(name: string, title: string, scale: AblationPlot["scale"], of: (variant: AblationVariant) => Figure) {
    const rows = variants.flatMap((variant) => {
      const figure = of(variant);
      return figure ? [{ label: variant.name, value: figure.value, interval: figure.interval }] : [];
    });
    const isEmpty = rows.length === 0 || (name === "tokens" && rows.every(({ value }) => value === 0));
    return isEmpty ? [] : [{ name, title, scale, rows }];
  }
  const exact = (value: number) => ({ value, interval: null });
  return [
    plot("yield", "Tasks for each candidate tried", "percent", (one) => one.yield),
    plot("held", "Tasks that hold when verified", "percent", (one) => one.verified?.share),
    plot("difference", "Tasks, less the baseline's", "difference", (one) => one.against_baseline?.tasks),
    plot("held-difference", "Tasks that hold, less the baseline's", "difference", (one) => one.against_baseline?.held),
    plot("minutes", "Minutes, with nothing to reuse", "amount", (one) => exact(one.seconds.alone / 60)),
    plot("tokens", "Tokens, with nothing to reuse", "amount", (one) => exact(one.tokens.alone)),
  ].flat();
}

export function ablationView(ablation: Ablation, funnels: FunnelView[]): AblationView {
  const { name, description, variants, changes, replicates, last_stage } = ablation;
  const subjects = new Map(changes.map(({ id, subject }) => [id, subject]));
  const described = (id: string) => `${id} ${subjects.get(id) ?? ""}`.trim();
  return {
    name,
    description,
    verdicts: describeVerdicts(ablation),
    terms: TERMS,
    plots: listPlots(ablation),
    table: {
      caption:
        `${plural(changes.length, "change")} as far as ${last_stage}` +
        `${replicates > 1 ? `, averaged over ${replicates} replicates` : ""}, with 95% intervals`,
      head: ["Variant", "Tried", "Tasks", "Yield", "Hold", "Against the baseline", "Minutes", "Tokens"],
      rows: variants.map((variant) => [
        { text: variant.name, note: describeSettings(variant.set) },
        { text: amount(variant.tried) },
        { text: amount(variant.tasks) },
        shareCell(variant.yield),
        shareCell(variant.verified?.share),
        variant.against_baseline ? differenceCell(variant.against_baseline.tasks) : { text: "baseline" },
        { text: amount(variant.seconds.alone / 60) },
        { text: amount(Math.round(variant.tokens.alone)) },
      ]),
    },
    movements: variants.flatMap(({ name, against_baseline: moved }) =>
      moved ? [{ variant: name, gained: moved.gained.map(described), lost: moved.lost.map(described) }] : [],
    ),
    funnels,
  };
}

function describeSettings(set: AblationVariant["set"]): string {
  // A setting may name a folder or a file, of which only the last part is anyone else's business.
  const withoutFolders = (_: string, value: unknown) =>
    typeof value === "string" && value.startsWith("/") ? `…${value.slice(value.lastIndexOf("/"))}` : value;
  return Object.entries(set)
    .map(([key, value]) => `${key}=${JSON.stringify(value, withoutFolders)}`)
    .join(", ");
}

function shareCell(share: Share | null | undefined): Cell {
  return share ? { text: percent(share.value), note: span(share.interval, percent) } : NONE;
}

function differenceCell(difference: VariantDifference | null): Cell {
  const format = (value: number) => signed(value, 1);
  return difference ? { text: format(difference.value), note: span(difference.interval, format) } : NONE;
}
