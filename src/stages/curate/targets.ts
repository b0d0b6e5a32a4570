import { type Metric, metricSchema } from "../../bench/metric.js";
import type { CaseEvidence, Task } from "../../formats/task.js";
import { geometricMean, median } from "../../stats/index.js";
import type { Measurement } from "../items.js";

const SHORT_CASE_SECONDS = 0.001;

export const targetReasons = {
  unchecked: {
    meaning: "Neither a test nor a workload's output would notice a wrong patch.",
    remedy: "Write a workload that returns its result, and pass its folder with --workloads.",
  },
  no_target_left: {
    meaning: "The curation file rejects every workload that showed its gain.",
    remedy: "Take one off its `rejected_workloads`.",
  },
};

/** The parts of a task that follow from which workloads it has. */
export interface Targets extends Pick<Task, "workloads" | "speedup" | "speedup_interval" | "improves" | "gains"> {
  flags: Record<string, boolean>;
}

export function targetsOf(measurement: Measurement): Targets | { reason: keyof typeof targetReasons; detail: string } {
  const { tests, evidence } = measurement;
  const improved = improvements(measurement);
  if (improved.length === 0) return { reason: "no_target_left", detail: "no workload with a gain is left" };
  const workloads: Task["workloads"] = measurement.workloads.map(({ workload, cases }) => ({
    ...workload,
    example: false,
    cases: cases.map(({ index, params }) => {
      const improves = metricsOf(improved.filter((entry) => isSameCase(entry, { workload: workload.name, index })));
      return { index, params, role: improves.length > 0 ? "target" : "guard", improves };
    }),
  }));
  if (tests.length === 0 && workloads.every(({ fixed_input }) => fixed_input)) {
    return { reason: "unchecked", detail: "no workload has an output, and no test covers the change" };
  }

  const withTargets = workloads.filter(({ cases }) => cases.some(({ role }) => role === "target"));
  const example = withTargets.reduce((best, next) => (readingEffort(next) < readingEffort(best) ? next : best));
  example.example = true;
  const improves = metricsOf(improved);
  const timed = timesOfTargets(evidence.cases, improved);
  return {
    workloads,
    speedup: geometricMean(timed.map(({ ratio }) => ratio)),
    // As if the targets' errors went together, which is the cautious reading: they share sandboxes and time.
    speedup_interval: [
      geometricMean(timed.map(({ interval }) => interval[0])),
      geometricMean(timed.map(({ interval }) => interval[1])),
    ],
    improves,
    gains: Object.fromEntries(improves.map((metric) => [metric, gainIn(metric, improved)])),
    flags: {
      example_is_only_target: withTargets.length === 1,
      fixed_input_only: withTargets.every(({ fixed_input }) => fixed_input),
      short_case: timed.some(({ expert }) => median(expert) < SHORT_CASE_SECONDS),
      trade_off: evidence.cases.some(({ verdict }) => verdict === "regressed"),
    },
  };
}

export function raised(flags: Record<string, boolean | undefined>): string[] {
  return Object.keys(flags).filter((flag) => flags[flag]);
}

/** A neighbour's gain stays in the evidence, but makes no target. */
function improvements({ evidence, workloads, improves = metricSchema.options }: Measurement): CaseEvidence[] {
  const eligible = workloads.flatMap(({ workload }) => (workload.guard_only ? [] : [workload.name]));
  return evidence.cases.filter(
    ({ workload, metric, verdict }) =>
      verdict === "improved" && improves.includes(metric) && eligible.includes(workload),
  );
}

function isSameCase(a: CaseEvidence, b: Pick<CaseEvidence, "workload" | "index">): boolean {
  return a.workload === b.workload && a.index === b.index;
}

function metricsOf(entries: CaseEvidence[]): Metric[] {
  return metricSchema.options.filter((metric) => entries.some((entry) => entry.metric === metric));
}

function gainIn(metric: Metric, improved: CaseEvidence[]): number {
  return geometricMean(improved.filter((entry) => entry.metric === metric).map(({ ratio }) => ratio));
}

/** Those that improve time, or in a task that only saves memory, all. */
function timesOfTargets(cases: CaseEvidence[], improved: CaseEvidence[]): CaseEvidence[] {
  const faster = improved.filter(({ metric }) => metric === "time");
  if (faster.length > 0) return faster;
  return cases.filter((entry) => entry.metric === "time" && improved.some((target) => isSameCase(target, entry)));
}

/** A solver is best served by a short script that stands alone. */
function readingEffort({ code, files, fixed_input }: Task["workloads"][number]): number {
  return (code.length + Object.values(files).join("").length) * (fixed_input ? 10 : 1);
}
