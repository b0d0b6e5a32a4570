import { createHash } from "node:crypto";
import type { FileDiff } from "../../git/diffs.js";

/** Equal for the same edits to the same files, wherever in them the edits fall. Indentation counts, as it can in code. */
export function patchId(diffs: FileDiff[]): string {
  const edits = diffs.map(({ file, lines }) => [file.old_path, file.path, lines.map((line) => line.trimEnd())]);
  return createHash("sha256").update(JSON.stringify(edits)).digest("hex");
}

/** Maps each repeat of a patch to the earliest change that has it. */
export function findDuplicates(oldestFirst: { commit: string; patchId: string }[]): Map<string, string> {
  const earliest = new Map<string, string>();
  const duplicates = new Map<string, string>();
  for (const { commit, patchId } of oldestFirst) {
    const original = earliest.get(patchId);
    if (original === undefined) earliest.set(patchId, commit);
    else duplicates.set(commit, original);
  }
  return duplicates;
}
