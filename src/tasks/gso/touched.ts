// Whether a patch of a GSO task edits what its expert edited, from the text alone.

import { structuredPatch } from "diff";
import { getEcosystem } from "../../ecosystems/registry.js";
import { readText } from "../../ecosystems/trees.js";
import { examinePatch, type PatchedTree } from "../../scoring/patched-tree.js";
import type { OpenGsoTask } from "./dataset.js";

const DIFF_MILLISECONDS = 10_000;

/** Whether a patch edits a function that the expert edited. An expert that edits none is matched by file. */
export async function touchesExpertCode(opened: OpenGsoTask, patched: PatchedTree): Promise<boolean | null> {
  const { outcome: expert } = await examinePatch(opened.task, opened.task.patch, opened.repository);
  if ("status" in expert) return null;
  const [experts, own] = [await listEditedFunctions(opened, expert), await listEditedFunctions(opened, patched)];
  const byFile = [...experts.values()].every((names) => names.length === 0);
  return [...experts].some(
    ([path, names]) => own.has(path) && (byFile || names.some((name) => own.get(path)?.includes(name))),
  );
}

/** For each source file, the functions that lose or gain a line that is not blank. */
async function listEditedFunctions(
  { task, repository }: OpenGsoTask,
  { tree, files }: PatchedTree,
): Promise<Map<string, string[]>> {
  const ecosystem = getEcosystem(task.recipe.ecosystem);
  function namesByLine(path: string, text: string): (string | null)[] {
    const lines = text.split("\n");
    return ecosystem.findFunctionsByLine(path, text).map((name, at) => (lines[at]?.trim() ? name : null));
  }
  const edits = new Map<string, string[]>();
  for (const { path, old_path = path } of files.filter(({ path }) => ecosystem.findRole(path) === "source")) {
    const before = await readText(repository, task.base_commit, old_path);
    const after = await readText(repository, tree, path);
    const [was, is] = [namesByLine(old_path, before), namesByLine(path, after)];
    const patch = structuredPatch("", "", before, after, "", "", { context: 0, timeout: DIFF_MILLISECONDS });
    const names = patch?.hunks.flatMap(({ oldStart, oldLines, newStart, newLines }) => [
      ...was.slice(oldStart - 1, oldStart - 1 + oldLines),
      ...is.slice(newStart - 1, newStart - 1 + newLines),
    ]);
    edits.set(
      old_path,
      (names ?? was).filter((name) => name !== null),
    );
  }
  return edits;
}
