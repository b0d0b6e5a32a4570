import { execFileSync } from "node:child_process";
import { afterAll } from "vitest";
import { build } from "../../src/ecosystems/python/environment/build.js";
import { recipes } from "../../src/ecosystems/python/environment/recipes.js";
import { chooseResolutionDate } from "../../src/ecosystems/python/environment/toolchain.js";
import type { Recipe, RecipeOverride } from "../../src/ecosystems/recipe.js";
import type { Built } from "../../src/ecosystems/trees.js";
import type { Source } from "../../src/git/source.js";
import type { Engine, Sandbox } from "../../src/sandbox/contract.js";

// Tests make do with the interpreters that the machine has.
process.env.UV_PYTHON_DOWNLOADS = "never";

/** The day of TestRepository's commits. One date for all fixtures lets them share a layer. */
export const fixtureDate = "2024-06-01T12:00:00Z";

const ownVersion = /3\.\d+/.exec(execFileSync("python3", ["--version"], { encoding: "utf8" }))?.[0] ?? "";
/** False for a Python that is newer than that day's packages, and so gets later ones. */
export const keepsFixtureDate = chooseResolutionDate(ownVersion, fixtureDate) === fixtureDate;

const started: Sandbox[] = [];
afterAll(async () => {
  await Promise.all(started.splice(0).map((sandbox) => sandbox.close()));
});

/** The first recipe for a commit, as if the change were to `paths`. */
export async function firstRecipe(
  engine: Engine,
  source: Source,
  commit: string,
  override?: RecipeOverride,
  paths: string[] = [],
): Promise<Recipe> {
  const errors: string[] = [];
  for await (const attempt of recipes(engine, {
    source,
    commit,
    date: fixtureDate,
    paths,
    ...(override && { override }),
  })) {
    if ("recipe" in attempt) return attempt.recipe;
    errors.push(attempt.error);
  }
  throw new Error(`No recipe for the fixture:\n${errors.join("\n")}`);
}

/** Builds a tree and starts a sandbox of it, which is closed when the test file ends. */
export async function startPython(engine: Engine, recipe: Recipe, source: Source, tree: string): Promise<Built> {
  const sandbox = await engine.start(await build(engine, recipe, source, tree));
  started.push(sandbox);
  return { sandbox, recipe };
}

/** A running build of `tree`, from the recipe of `commit`. Fixtures with no packaging files build fastest. */
export async function buildPython(engine: Engine, source: Source, commit: string, tree = commit): Promise<Built> {
  return startPython(engine, await firstRecipe(engine, source, commit), source, tree);
}
