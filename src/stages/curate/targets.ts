// Works out from a measurement which cases are a task's targets, and what it gains.

import { type Metric, metricSchema } from "../../bench/metric.js";
import { type CaseEvidence, followsPeerRules, type Task } from "../../formats/task.js";
import type { TaskFlag } from "../../formats/task-flags.js";
import { geometricMean, median } from "../../stats/index.js";
import type { Measurement } from "../items.js";
import { explainOnePartGains, onePartGains } from "../series-gains.js";
import { hasCheckedTarget, hasTarget, listHiddenMetrics, showAndHide, showAnyTarget } from "./example.js";

const SHORT_CASE_SECONDS = 0.001;

export const targetReasons = {
  unchecked: {
    meaning: "No workload with a gain has a result to compare, so a patch could skip its work.",
    remedy:
      "Write a workload that returns its result, and pass its folder with --workloads, or use --model. For a Go, Rust, C or C++ library that is a driver: see docs/compiled.md.",
  },
  no_hidden_target: {
    meaning: "A solver would be shown the only case with a gain, and could fit a patch to it.",
    remedy: "Write a second workload, or give this one PARAMS with two sizes, and pass its folder with --workloads.",
  },
  one_part_gains: onePartGains,
  no_target_left: {
    meaning: "The curation file rejects every workload that showed its gain.",
    remedy: "Take one off its `rejected_workloads`.",
  },
};

/** The parts of a task that follow from which workloads it has. */
export interface Targets
  extends Pick<Task, "workloads" | "speedup" | "speedup_interval" | "improves" | "gains" | "evidence"> {
  flags: Partial<Record<TaskFlag, boolean>>;
}

/** `restsOnTests` is for a stored task that was admitted without a checked, hidden target. */
export function findTargets(
  measurement: Measurement,
  restsOnTests = false,
): Targets | { reason: keyof typeof targetReasons; detail: string } {
  const { evidence } = measurement;
  const improved = listImprovements(measurement);
  if (improved.length === 0) return { reason: "no_target_left", detail: "no workload with a gain is left" };
  const whole: Task["workloads"] = measurement.workloads.map(({ workload, cases }) => ({
    ...workload,
    example: false,
    cases: cases.map(({ index, params }) => {
      const improves = listMetrics(improved.filter((entry) => isSameCase(entry, { workload: workload.name, index })));
      return { index, params, role: improves.length > 0 ? "target" : "guard", improves };
    }),
  }));
  const peer_rules = followsPeerRules(evidence);
  const isExempt = peer_rules || restsOnTests;
  if (!hasTests(measurement) && whole.every(({ fixed_input }) => fixed_input)) {
    return { reason: "unchecked", detail: "no workload has an output, and no test covers the change" };
  }
  const gaining = whole.flatMap((workload) => (hasTarget(workload) ? [workload.name] : []));
  const lack = explainOnePartGains(gaining, evidence.part_gains);
  if (lack) return { reason: "one_part_gains", detail: lack };
  const names = gaining.join(", ");
  if (!isExempt && !whole.some(hasCheckedTarget)) {
    return { reason: "unchecked", detail: `what gains has no output: ${names}` };
  }
  const all = { workloads: whole, cases: evidence.cases };
  const place = evidence.hardening ?? {};
  const hiding = peer_rules ? null : showAndHide(all, place, evidence.part_gains);
  // A metric with no hidden target would be judged on the example alone, so the task does not ask for it.
  if (hiding && listHiddenMetrics(hiding).length < listMetrics(improved).length) {
    return findTargets({ ...measurement, improves: listHiddenMetrics(hiding) }, restsOnTests);
  }
  const showing = hiding ?? (isExempt ? showAnyTarget(all, place) : null);
  if (!showing) return { reason: "no_hidden_target", detail: `no case of ${names} can be kept from a solver` };

  const { workloads, cases } = showing;
  const withTargets = workloads.filter(hasTarget);
  const improves = listMetrics(improved);
  const timed = listTargetTimes(evidence.cases, improved);
  return {
    workloads,
    evidence: { ...evidence, cases },
    speedup: geometricMean(timed.map(({ ratio }) => ratio)),
    // As if the targets' errors went together, which is the cautious reading: they share sandboxes and time.
    speedup_interval: [
      geometricMean(timed.map(({ interval }) => interval[0])),
      geometricMean(timed.map(({ interval }) => interval[1])),
    ],
    improves,
    gains: Object.fromEntries(improves.map((metric) => [metric, averageGain(metric, improved)])),
    flags: {
      example_is_only_target: withTargets.every(({ example }) => example),
      fixed_input_only: withTargets.every(({ fixed_input }) => fixed_input),
      short_case: timed.some(({ expert }) => median(expert) < SHORT_CASE_SECONDS),
      trade_off: evidence.cases.some(({ verdict }) => verdict === "regressed"),
      peer_rules,
    },
  };
}

export function hasTests({ tests, suite }: Measurement): boolean {
  return tests.length > 0 || (suite?.files.some(({ passed }) => passed > 0) ?? false);
}

export function listRaisedFlags(flags: Targets["flags"]): string[] {
  return Object.entries(flags).flatMap(([flag, isRaised]) => (isRaised ? flag : []));
}

/** A neighbour's gain stays in the evidence, but makes no target. */
function listImprovements({ evidence, workloads, improves = metricSchema.options }: Measurement): CaseEvidence[] {
  const eligible = workloads.flatMap(({ workload }) => (workload.guard_only ? [] : [workload.name]));
  return evidence.cases.filter(
    ({ workload, metric, verdict }) =>
      verdict === "improved" && improves.includes(metric) && eligible.includes(workload),
  );
}

function isSameCase(a: CaseEvidence, b: Pick<CaseEvidence, "workload" | "index">): boolean {
  return a.workload === b.workload && a.index === b.index;
}

function listMetrics(entries: CaseEvidence[]): Metric[] {
  return metricSchema.options.filter((metric) => entries.some((entry) => entry.metric === metric));
}

function averageGain(metric: Metric, improved: CaseEvidence[]): number {
  return geometricMean(improved.filter((entry) => entry.metric === metric).map(({ ratio }) => ratio));
}

/** Those that improve time, or in a task that only saves memory, all. */
function listTargetTimes(cases: CaseEvidence[], improved: CaseEvidence[]): CaseEvidence[] {
  const faster = improved.filter(({ metric }) => metric === "time");
  if (faster.length > 0) return faster;
  return cases.filter((entry) => entry.metric === "time" && improved.some((target) => isSameCase(target, entry)));
}
