import type { ChangeTrees } from "../ecosystems/contract.js";
import type { Recipe } from "../ecosystems/recipe.js";
import { ecosystemNamed } from "../ecosystems/registry.js";
import type { Source } from "../git/source.js";
import type { Engine, Image } from "../sandbox/contract.js";
import type { Change } from "./items.js";

export interface PatchedTrees extends ChangeTrees {
  patch: string;
}

/** The expert is made as a prediction will be: the base with a patch applied. */
export async function treesOf(source: Source, change: Change): Promise<PatchedTrees> {
  const patch = await source.patch(change.base, change.commit, change.files);
  const result = await source.apply(change.base, patch);
  if (!result.applied) throw new Error(`The patch of ${change.commit} does not apply to its base: ${result.message}`);
  return { source, base: change.base, expert: result.tree, commit: change.commit, files: change.files, patch };
}

/** Outcomes name no images, so each stage asks for them again. The engine still has them unless the run was resumed. */
export async function buildSides(
  engine: Engine,
  recipe: Recipe,
  trees: ChangeTrees,
): Promise<{ base: Image; expert: Image }> {
  const ecosystem = ecosystemNamed(recipe.ecosystem);
  return {
    base: await ecosystem.build(engine, recipe, trees.source, trees.base),
    expert: await ecosystem.build(engine, recipe, trees.source, trees.expert, trees.base),
  };
}
