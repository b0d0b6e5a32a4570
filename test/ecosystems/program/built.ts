import { asBuildError } from "../../../src/ecosystems/common/build.js";
import { program } from "../../../src/ecosystems/program/index.js";
import type { RecipeOverride } from "../../../src/ecosystems/recipe.js";
import { BuildError } from "../../../src/errors.js";
import { openRepository } from "../../../src/git/repository.js";
import type { Engine } from "../../../src/sandbox/contract.js";
import { type Files, scratchDirectory, TestRepository } from "../../support/repository.js";

/** A repository of one commit, built from the first recipe that works. The caller closes `source`. */
export async function builtProject(engine: Engine, files: Files, override?: RecipeOverride) {
  const repo = new TestRepository();
  const commit = repo.commit("Start", files);
  const source = await openRepository(repo.path, scratchDirectory());
  const request = { source, commit, date: "2024-06-01T12:00:00Z", paths: Object.keys(files), override };
  const attempts = program.recipes(engine, request);
  for (let error: BuildError | undefined; ; ) {
    const { value: attempt } = await attempts.next(error && { kind: "build", error });
    if (!attempt || !("recipe" in attempt)) throw new Error(attempt?.error ?? error?.log);
    const { recipe } = attempt;
    const image = await program.build(engine, recipe, source, commit).catch(asBuildError);
    if (image instanceof BuildError) error = image;
    else return { engine, source, commit, request, recipe, image };
  }
}

export type BuiltProject = Awaited<ReturnType<typeof builtProject>>;
