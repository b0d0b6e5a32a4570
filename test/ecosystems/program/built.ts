import { program } from "../../../src/ecosystems/program/index.js";
import type { RecipeOverride } from "../../../src/ecosystems/recipe.js";
import { openRepository } from "../../../src/git/repository.js";
import type { Engine } from "../../../src/sandbox/contract.js";
import { type Files, scratchDirectory, TestRepository } from "../../support/repository.js";

/** A repository of one commit, built from the given recipe. The caller closes `source`. */
export async function builtProject(engine: Engine, files: Files, override: RecipeOverride) {
  const repo = new TestRepository();
  const commit = repo.commit("Start", files);
  const source = await openRepository(repo.path, scratchDirectory());
  const request = { source, commit, date: "2024-06-01T12:00:00Z", paths: [], override };
  const { value: attempt } = await program.recipes(engine, request).next();
  if (!attempt || !("recipe" in attempt)) throw new Error(attempt?.error);
  const { recipe } = attempt;
  return { engine, source, commit, request, recipe, image: await program.build(engine, recipe, source, commit) };
}

export type BuiltProject = Awaited<ReturnType<typeof builtProject>>;
