import type { ChangeTrees } from "../ecosystems/contract.js";
import type { Source } from "../git/source.js";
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
