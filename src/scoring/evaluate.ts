import { withSides } from "../bench/side.js";
import { brokenTests } from "../bench/test-check.js";
import type { Ecosystem } from "../ecosystems/contract.js";
import { ecosystemNamed } from "../ecosystems/registry.js";
import { BuildError } from "../errors.js";
import type { Task } from "../formats/task.js";
import type { Source } from "../git/source.js";
import type { Engine } from "../sandbox/contract.js";
import { holdContest, SANDBOXES_PER_SIDE } from "./contest.js";
import { unmeasured, type Verdict } from "./result.js";
import type { ScoringSettings } from "./settings.js";
import { imageWarning } from "./task-sandbox.js";

const LOG_TAIL_CHARACTERS = 2_000;

export interface Evaluation {
  task: Task;
  patch: string;
  source: Source;
  engine: Engine;
  settings: ScoringSettings;
  progress(activity: string): void;
  warn(text: string): void;
}

/** Scores one patch. A fault that is not the patch's own is thrown, so that it is never counted against it. */
export async function evaluate(evaluation: Evaluation): Promise<Verdict> {
  const { task, patch, source } = evaluation;
  const ecosystem = ecosystemNamed(task.recipe.ecosystem);
  const applied = await source.apply(task.base_commit, patch);
  if (!applied.applied) return unmeasured("not_applied", applied.message);

  const paths = applied.files.flatMap(({ path, old_path }) => (old_path === undefined ? [path] : [path, old_path]));
  const setAside = paths.filter((path) => ["test", "benchmark"].includes(ecosystem.roleOf(path)));
  const verdict =
    setAside.length === paths.length
      ? unmeasured("empty", "the patch edits only tests or benchmarks")
      : await buildAndRun(evaluation, ecosystem, await source.restore(applied.tree, task.base_commit, setAside));

  noteFiles(verdict, "test_edits_set_aside", "set aside", setAside);
  noteFiles(verdict, "binary_files_skipped", "no content for", applied.skipped ?? []);
  if (task.flags.includes("fixed_input_only")) verdict.flags.push("fixed_input_only");
  return verdict;
}

function noteFiles(verdict: Verdict, flag: string, label: string, paths: string[]): void {
  if (paths.length === 0) return;
  verdict.flags.push(flag);
  verdict.detail = [verdict.detail, `${label}: ${paths.join(", ")}`].filter(Boolean).join("; ");
}

async function buildAndRun(evaluation: Evaluation, ecosystem: Ecosystem, tree: string): Promise<Verdict> {
  const { task, source, engine, progress } = evaluation;
  const { recipe, limits } = task;
  const expertTree = await source.apply(task.base_commit, task.patch);
  if (!expertTree.applied) throw new Error(`The task's own patch does not apply: ${expertTree.message}`);

  progress("building");
  const base = await ecosystem.build(engine, recipe, source, task.base_commit);
  const warning = imageWarning(task.base_image, base.base);
  if (warning) evaluation.warn(warning);
  const expert = await ecosystem.build(engine, recipe, source, expertTree.tree);
  const prediction = await ecosystem.build(engine, recipe, source, tree).catch((error) => {
    if (error instanceof BuildError) return error;
    throw error;
  });
  if (prediction instanceof BuildError) {
    return unmeasured("build_failed", `${prediction.message}\n${prediction.log.slice(-LOG_TAIL_CHARACTERS)}`.trim());
  }

  progress(`running ${task.tests.length} tests`);
  const images = { patched: prediction, controls: [base, expert] };
  const tests = await brokenTests(engine, images, recipe, task.tests, limits.test_seconds);
  if (tests.broken.length > 0) {
    const detail = `${tests.broken.length} of the task's tests did not pass, such as ${tests.broken[0]}`;
    return unmeasured(tests.timedOut ? "timed_out" : "incorrect", detail);
  }
  if (task.tests.length > 0 && tests.unreliable.length === task.tests.length) {
    throw new Error("None of the task's tests passes reliably on this machine.");
  }

  const cases = task.workloads.flatMap((workload) =>
    workload.cases.map(({ index, role }) => ({ workload, index, target: role === "target" })),
  );
  // A task from a gate with a lower ratio could not be solved by its own expert otherwise.
  const settings = { ...evaluation.settings, min_gain: Math.min(evaluation.settings.min_gain, (1 + task.speedup) / 2) };
  const options = { sandboxes: SANDBOXES_PER_SIDE, cores: limits.cores };
  const verdict = await withSides(engine, { base, expert, prediction }, recipe, options, (sides) =>
    holdContest({ sides, cases, timeoutSeconds: limits.sample_seconds, settings, progress }),
  );
  if (tests.unreliable.length > 0) verdict.flags.push("unreliable_tests");
  return verdict;
}
