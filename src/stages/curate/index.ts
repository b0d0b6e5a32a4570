import type { Task } from "../../formats/task.js";
import { geometricMean, median } from "../../stats/index.js";
import { sha256 } from "../../store/hash.js";
import type { Stage } from "../contract.js";
import type { Change, Environment, Measurement } from "../items.js";
import { treesOf } from "../sides.js";
import { problemStatement, statementTemplate } from "./statement.js";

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
  version: `1-${sha256(statementTemplate)}`,
  runsCode: false,
  reasons,
  async run({ repo, change, environment, measurement, limits, labels, model_written_recipe }, _settings, { source }) {
    const { tests, evidence } = measurement;
    const targets = evidence.cases.filter(({ confirmed }) => confirmed);
    const workloads: Task["workloads"] = measurement.workloads.map(({ workload, cases }) => ({
      ...workload,
      example: false,
      cases: cases.map(({ index, params }) => {
        const confirmed = targets.some((target) => target.workload === workload.name && target.index === index);
        return { index, params, role: confirmed ? "target" : "guard" };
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
    const flags = {
      example_is_only_target: withTargets.length === 1,
      fixed_input_only: withTargets.every(({ fixed_input }) => fixed_input),
      short_case: targets.some(({ expert }) => median(expert) < SHORT_CASE_SECONDS),
      no_tests: tests.length === 0,
      some_outputs_differed: evidence.disagreements.length > 0,
      undated_dependencies: environment.recipe.resolved_as_of === null,
      model_written_recipe,
    };
    const improves: Task["improves"] = ["time"];

    const task: Task = {
      instance_id: instanceId(repo.repo, change.commit),
      ...repo,
      base_commit: change.base,
      expert_commit: change.commit,
      created_at: change.date,
      problem_statement: problemStatement(example, change.ecosystem, improves),
      patch: (await treesOf(source, change)).patch,
      speedup: geometricMean(targets.map(({ speedup }) => speedup)),
      // As if the targets' errors went together, which is the cautious reading: they share sandboxes and time.
      speedup_interval: [
        geometricMean(targets.map(({ interval }) => interval[0])),
        geometricMean(targets.map(({ interval }) => interval[1])),
      ],
      improves,
      ...environment,
      platform: evidence.machine.platform,
      limits,
      workloads,
      tests,
      flags: Object.entries(flags).flatMap(([flag, raised]) => (raised ? [flag] : [])),
      ...(labels && { labels }),
      evidence,
    };
    return { status: "kept", output: task };
  },
};

/** A solver is best served by a short script that stands alone. */
function readingEffort({ code, files, fixed_input }: Task["workloads"][number]): number {
  return (code.length + Object.values(files).join("").length) * (fixed_input ? 10 : 1);
}

/** Stable, fit for a file or image name, and no part of the commit's id. */
function instanceId(repo: string, commit: string): string {
  const name = repo.replaceAll("/", "__").replace(/[^\w.-]+/g, "-");
  return `${name}-${sha256(`perfmine task ${commit}`).slice(0, 10)}`;
}
