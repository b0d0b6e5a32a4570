import { type Metric, metricSchema } from "../../bench/metric.js";
import type { CaseEvidence, Task } from "../../formats/task.js";
import { geometricMean, median } from "../../stats/index.js";
import { sha256 } from "../../store/hash.js";
import type { Stage } from "../contract.js";
import type { Change, Environment, Measurement } from "../items.js";
import { treesOf } from "../sides.js";
import { problemStatement, statementTemplate } from "../statement.js";

const SHORT_CASE_SECONDS = 0.001;

export interface CurateInput {
  repo: Pick<Task, "repo" | "repo_url" | "repo_path">;
  change: Change;
  environment: Pick<Environment, "recipe" | "base_image">;
  measurement: Measurement;
  limits: Task["limits"];
  labels?: Task["labels"];
  model_written_recipe?: boolean;
}

const reasons = {
  unchecked: {
    meaning: "Neither a test nor a workload's output would notice a wrong patch.",
    remedy: "Write a workload that returns its result, and pass its folder with --workloads.",
  },
};

export const curateStage: Stage<CurateInput, null, Task, keyof typeof reasons> = {
  name: "curate",
  version: `2-${sha256(statementTemplate)}`,
  runsCode: false,
  reasons,
  async run({ repo, change, environment, measurement, limits, labels, model_written_recipe }, _settings, { source }) {
    const { tests, evidence } = measurement;
    const improved = improvements(measurement);
    const workloads: Task["workloads"] = measurement.workloads.map(({ workload, cases }) => ({
      ...workload,
      example: false,
      cases: cases.map(({ index, params }) => {
        const improves = metricsOf(improved.filter((entry) => isSameCase(entry, { workload: workload.name, index })));
        return { index, params, role: improves.length > 0 ? "target" : "guard", improves };
      }),
    }));
    if (tests.length === 0 && workloads.every(({ fixed_input }) => fixed_input)) {
      return {
        status: "dropped",
        reason: "unchecked",
        detail: "no workload has an output, and no test covers the change",
      };
    }

    const withTargets = workloads.filter(({ cases }) => cases.some(({ role }) => role === "target"));
    const example = withTargets.reduce((best, next) => (readingEffort(next) < readingEffort(best) ? next : best));
    example.example = true;
    const improves = metricsOf(improved);
    const allows = measurement.allows ?? { build_flags: false, dependencies: false };
    const timed = timesOfTargets(evidence.cases, improved);
    const flags = {
      example_is_only_target: withTargets.length === 1,
      fixed_input_only: withTargets.every(({ fixed_input }) => fixed_input),
      short_case: timed.some(({ expert }) => median(expert) < SHORT_CASE_SECONDS),
      trade_off: evidence.cases.some(({ verdict }) => verdict === "regressed"),
      no_tests: tests.length === 0,
      some_outputs_differed: evidence.disagreements.length > 0,
      undated_dependencies: environment.recipe.resolved_as_of === null,
      model_written_recipe,
    };

    const task: Task = {
      instance_id: instanceId(repo.repo, change.commit),
      ...repo,
      base_commit: change.base,
      expert_commit: change.commit,
      created_at: change.date,
      problem_statement: problemStatement({ workloads, improves, allows, limits, recipe: environment.recipe }),
      patch: (await treesOf(source, change)).patch,
      speedup: geometricMean(timed.map(({ ratio }) => ratio)),
      // As if the targets' errors went together, which is the cautious reading: they share sandboxes and time.
      speedup_interval: [
        geometricMean(timed.map(({ interval }) => interval[0])),
        geometricMean(timed.map(({ interval }) => interval[1])),
      ],
      improves,
      gains: Object.fromEntries(improves.map((metric) => [metric, gainIn(metric, improved)])),
      allows,
      ...environment,
      platform: evidence.machine.platform,
      limits,
      workloads,
      tests,
      flags: Object.entries(flags).flatMap(([flag, raised]) => (raised ? [flag] : [])),
      ...(labels && { labels }),
      held_on: [],
      evidence,
    };
    return { status: "kept", output: task };
  },
};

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

/** Stable, fit for a file or image name, and no part of the commit's id. */
function instanceId(repo: string, commit: string): string {
  const name = repo.replaceAll("/", "__").replace(/[^\w.-]+/g, "-");
  return `${name}-${sha256(`perfmine task ${commit}`).slice(0, 10)}`;
}
