import type { Task } from "../../formats/task.js";
import { sha256 } from "../../store/hash.js";
import type { Stage } from "../contract.js";
import type { Change, Environment, Measurement } from "../items.js";
import { makeTrees } from "../sides.js";
import { statementTemplate, writeStatement } from "../statement.js";
import { measureDifficulty } from "./difficulty.js";
import { findLicence } from "./licences.js";
import { findTargets, hasTests, listRaisedFlags, targetReasons } from "./targets.js";

export interface CurateInput {
  repo: Pick<Task, "repo" | "repo_url" | "repo_path">;
  change: Change;
  environment: Pick<Environment, "recipe" | "base_image">;
  measurement: Measurement;
  limits: Task["limits"];
  labels?: Task["labels"];
  model_written_recipe?: boolean;
}

export const curateStage: Stage<CurateInput, null, Task, keyof typeof targetReasons> = {
  name: "curate",
  version: `9-${sha256(statementTemplate)}`,
  runsCode: false,
  reasons: targetReasons,
  async run({ repo, change, environment, measurement, limits, labels, model_written_recipe }, _settings, { source }) {
    const targets = findTargets(measurement);
    if ("reason" in targets) return { status: "dropped", ...targets };
    const { tests, allows = { build_flags: false, dependencies: false } } = measurement;
    const { workloads, evidence, flags, ...gains } = targets;

    const task: Task = {
      instance_id: makeInstanceId(repo.repo, change),
      ...repo,
      licences: (await findLicence(source, change.base)).ids,
      base_commit: change.base,
      expert_commit: change.commit,
      ...(change.parts && { series: change.parts.map(({ commit, date }) => ({ commit, date })) }),
      created_at: change.date,
      problem_statement: writeStatement({ ...measurement, ...targets, allows, limits, recipe: environment.recipe }),
      patch: (await makeTrees(source, change)).patch,
      ...gains,
      allows,
      ...environment,
      platform: evidence.machine.platform,
      limits,
      workloads,
      tests,
      ...(measurement.probes && { probes: measurement.probes }),
      ...(measurement.suite && { suite: measurement.suite }),
      flags: listRaisedFlags({
        ...flags,
        series: change.parts !== undefined,
        no_tests: !hasTests(measurement),
        some_outputs_differed: evidence.disagreements.length > 0,
        undated_dependencies: environment.recipe.resolved_as_of === null,
        model_written_recipe,
        emulated: evidence.machine.emulated,
      }),
      ...(labels && { labels }),
      held_on: [],
      evidence,
    };
    return { status: "kept", output: { ...task, ...measureDifficulty(task) } };
  },
};

/** Stable, fit for a file or image name, and no part of the commit's id. */
function makeInstanceId(repo: string, { commit, base, span }: Change): string {
  // A rebased pull request is another task than its last commit alone.
  const change = span ? `${base}..${commit}` : commit;
  const name = repo.replaceAll("/", "__").replace(/[^\w.-]+/g, "-");
  // A command would take a leading hyphen for a flag.
  return `${name.replace(/^-[.-]*/, "") || "repo"}-${sha256(`perfmine task ${change}`).slice(0, 10)}`;
}
