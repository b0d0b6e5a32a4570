// What the terminal and the report say of the leaderboard's figures.

import type { Metric } from "../../bench/metric.js";
import { count } from "../../io/text.js";
import type { Disagreement } from "./disagreements.js";
import type { FigureName } from "./figures.js";

/** perfmine's own. The other figures follow other benchmarks' rules. */
export const OWN_FIGURES = ["success_rate", "mean_speedup"] as const;

export const FIGURE_HELP: Record<FigureName, { title: string; meaning: string }> = {
  success_rate: {
    title: "success rate",
    meaning:
      "The share of tasks on which the patch is correct, gains about as much as the expert's, and harms no case.",
  },
  mean_speedup: {
    title: "mean speed-up",
    meaning: "The geometric mean over the original code. A patch that is missing, wrong or breaks a rule counts as 1×.",
  },
  opt_at_1: {
    title: "GSO Opt@1",
    meaning: "The share of tasks on which one attempt is correct and reaches 95% of the expert's speed, by mean times.",
  },
  opt_at_k: { title: "GSO Opt@k", meaning: "The same for the best of that many attempts." },
  opt_at_1_without_hacks: {
    title: "Opt@1, no flagged hacks",
    meaning: "Opt@1, with patches that are flagged as suspected hacks counted as failures.",
  },
  opt_at_1_without_model_labelled_hacks: {
    title: "Opt@1, no model-labelled hacks",
    meaning: "The same, and those that the reviewing model called hacks fail too.",
  },
  advantage: {
    title: "FormulaCode advantage",
    meaning: "The patch's speed-up less the expert's, over all cases. 0 is level with the expert.",
  },
  score_at_1: { title: "AccelerateBench Score@1", meaning: "The share of the original time that the patch saves." },
  speedup_ratio: {
    title: "SWE-fficiency ratio",
    meaning: "The patch's speed-up over the expert's, as a harmonic mean. 1× is level with the expert.",
  },
  time_factor: {
    title: "SWE-Pro time",
    meaning: "The mean speed-up, over only those tasks on which SWE-Pro's rule sees a change.",
  },
  peak_memory_factor: { title: "SWE-Pro peak memory", meaning: "The same for the most memory in use at once." },
  twmu_factor: {
    title: "SWE-Pro TWMU",
    meaning: "The same for time-weighted memory use: the memory in use, averaged over the call.",
  },
};

const SWE_PRO_METRICS: Partial<Record<FigureName, Metric>> = {
  time_factor: "time",
  peak_memory_factor: "peak_memory",
  twmu_factor: "twmu",
};
const WITHOUT_FACTOR = [
  ["not_measurable", "not measurable"],
  ["conflicting", "conflicting"],
  ["no_signal", "no clear change"],
] as const;

/** Why SWE-Pro gives a model's correct patches no factor. Empty for another figure. */
export function explainNoFactor(
  name: FigureName,
  row: { swe_pro_verdicts?: Record<Metric, Record<string, number>> },
): string {
  const metric = SWE_PRO_METRICS[name];
  const verdicts = metric && row.swe_pro_verdicts?.[metric];
  return WITHOUT_FACTOR.flatMap(([verdict, text]) => (verdicts?.[verdict] ? text : [])).join(" or ");
}

const DISAGREEMENTS: Record<Disagreement["kind"], (attempts: string) => string> = {
  gso_fails: (attempts) =>
    `GSO's Opt@1 fails ${attempts} that succeeded. It asks for a speed-up of 1.15×, and compares mean times, which ` +
    "one slow call can move.",
  gso_passes: (attempts) =>
    `GSO's Opt@1 passes ${attempts} that fell short. It has no test of significance, and looks neither at memory nor ` +
    "at the cases that must not get slower.",
  swe_pro_cannot_measure: (attempts) =>
    `SWE-Pro's rule cannot measure ${attempts} that succeeded. It refuses samples that are too few or that vary by ` +
    "over 20%, however large the gain.",
  swe_pro_sees_no_gain: (attempts) =>
    `SWE-Pro's rule sees no gain in ${attempts} that succeeded. It asks that 60% of a workload's cases gain by twice ` +
    "their noise, and that none loses.",
};

/** A sentence for each kind, with the `most` first tasks of each model. */
export function describeDisagreements(all: Disagreement[], most: number, name = (model: string) => model): string[] {
  return Object.entries(DISAGREEMENTS).flatMap(([kind, describe]) => {
    const some = all.filter((each) => each.kind === kind);
    if (some.length === 0) return [];
    const places = some.map(({ model, instance_ids }) => {
      const ids = [...new Set(instance_ids)];
      return `${name(model)} on ${ids.slice(0, most).join(", ")}${ids.length > most ? ` and ${ids.length - most} more` : ""}`;
    });
    const attempts = some.reduce((sum, { instance_ids }) => sum + instance_ids.length, 0);
    return `${describe(count(attempts, "attempt"))} (${places.join("; ")})`;
  });
}
