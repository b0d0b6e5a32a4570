// The trial that every recipe goes through, wherever it came from.

import type { Ecosystem, RecipeRejection } from "../../ecosystems/contract.js";
import type { Recipe } from "../../ecosystems/recipe.js";
import type { CoveringTests } from "../../ecosystems/suite.js";
import { type ChangeTrees, readText } from "../../ecosystems/trees.js";
import { BuildError } from "../../errors.js";
import { type Engine, type Image, withSandbox } from "../../sandbox/contract.js";
import type { StageContext } from "../contract.js";
import type { Environment } from "../items.js";
import type { EnvironmentReason } from "./reasons.js";

/** Enough to show a parallel gain, and few enough that most machines can score the task. */
const MOST_CORES = 4;
const COUNT_SECONDS = 60;

export interface Fault {
  reason: EnvironmentReason;
  detail: string;
  log: string;
  rejection?: RecipeRejection;
}

/** With both an environment and a fault, the recipe is usable but a better one is worth looking for. */
export type RecipeTrial = { environment: Environment; tests: CoveringTests; fault: Fault | null } | { fault: Fault };

/** Builds the base from a recipe, runs the tests near the change, and builds the expert. */
export async function tryRecipe(
  ecosystem: Ecosystem,
  recipe: Recipe,
  trees: ChangeTrees,
  testSeconds: number,
  { engine, source, progress }: StageContext,
): Promise<RecipeTrial> {
  async function build(side: "base" | "expert", reason: EnvironmentReason): Promise<Image | Fault> {
    try {
      return await ecosystem.build(engine, recipe, source, trees[side], trees.base);
    } catch (error) {
      if (!(error instanceof BuildError)) throw error;
      return { reason, detail: error.message, log: error.log, rejection: { kind: "build", error, side } };
    }
  }

  progress("building the base");
  const image = await build("base", "build_failed");
  if ("reason" in image) return { fault: image };

  return withSandbox(engine, image, async (sandbox): Promise<RecipeTrial> => {
    const base = { sandbox, recipe };
    if (!(await ecosystem.editsExecutableCode(base, trees))) {
      return { fault: { reason: "no_code_change", detail: "No executable code differs.", log: "" } };
    }
    // Before the tests, which cost more and would have to run again under another recipe.
    progress("building the expert");
    const expert = await build("expert", "expert_build_failed");
    if ("reason" in expert) return { fault: expert };

    progress("running the tests");
    const changed = await ecosystem.findChangedCode(base, trees);
    const tests = await ecosystem.findTests(base, trees, changed, testSeconds);
    const fault = findFault(tests);
    if (fault && tests.ran === 0) return { fault };
    const found = { covering_tests: tests.covering, reaching_tests: tests.reaching };
    const cores = await chooseCores(ecosystem, trees, engine, image);
    return { environment: { recipe, base_image: image.base, cores, changed, ...found }, tests, fault };
  });
}

/** Where nothing ran and nothing failed to load, there are no tests, and workloads may still come from elsewhere. */
function findFault({ ran, unloadable, log }: CoveringTests): Fault | null {
  if (unloadable.length === 0) return null;
  const others = unloadable.length > 1 ? ` and ${unloadable.length - 1} more` : "";
  return {
    reason: "tests_do_not_run",
    detail: `${unloadable[0]}${others} did not load.`,
    log,
    rejection: { kind: ran === 0 ? "no_tests" : "some_tests", log },
  };
}

/** One, unless the change starts more threads or processes than the base. */
export async function chooseCores(
  ecosystem: Ecosystem,
  trees: ChangeTrees,
  engine: Engine,
  image: Image,
): Promise<number> {
  if (!(await addsConcurrency(ecosystem, trees))) return 1;
  // macOS has no nproc, and getconf does not know which cores a container may use.
  const command = ["sh", "-c", "nproc || getconf _NPROCESSORS_ONLN"];
  const { stdout } = await withSandbox(
    engine,
    image,
    (sandbox) => sandbox.exec(command, { timeoutSeconds: COUNT_SECONDS }),
    { cores: MOST_CORES },
  );
  return Math.min(MOST_CORES, Number.parseInt(stdout, 10) || 1);
}

async function addsConcurrency(
  { idioms, findRole }: Ecosystem,
  { source, base, expert, files }: ChangeTrees,
): Promise<boolean> {
  async function startsIn(tree: string, path: string): Promise<number> {
    const lines = (await readText(source, tree, path)).split("\n");
    return lines.filter((line) => idioms.concurrent.test(line) && !idioms.inert.test(line.trim())).length;
  }

  let added = 0;
  for (const { path, old_path = path } of files.filter(({ path }) => findRole(path) === "source")) {
    added += (await startsIn(expert, path)) - (await startsIn(base, old_path));
  }
  return added > 0;
}
