import type { ReleaseNotes } from "../formats/release.js";
import { findRelease, readReleaseNotes } from "../formats/release-folder.js";
import { type StoredTrees, treesIn } from "../formats/release-trees.js";

/** What a task set's folder has of a release: it is one, or it has the newest in its releases/. */
export async function releaseBeside(folder: string): Promise<{ notes: ReleaseNotes | null; trees: StoredTrees[] }> {
  const directory = await findRelease(folder);
  if (directory === null) return { notes: null, trees: [] };
  const notes = await readReleaseNotes(directory);
  return { notes, trees: treesIn(directory, notes.trees) };
}
