// Which lines of a file a change edits, and the functions that they are in. No code runs.

import { diffArrays } from "diff";
import type { Ecosystem } from "../ecosystems/contract.js";
import { type ChangeTrees, readVersions } from "../ecosystems/trees.js";
import type { FileChange } from "../git/source.js";

/** A file with more edited lines counts as rewritten, which bounds the time that comparing takes. */
const MAX_EDITS = 5_000;

/** A file as one side has it. */
export interface EditedFile {
  path: string;
  lines: string[];
  /** For each line, the qualified name of its function. */
  names: (string | null)[];
  /** The positions of the lines that the other side lacks, but for blank ones. */
  edited: number[];
}

/** The base's version, and then the expert's. */
export async function readEditedFile(
  { findFunctionsByLine }: Ecosystem,
  trees: Pick<ChangeTrees, "source" | "base" | "expert">,
  file: FileChange,
): Promise<EditedFile[]> {
  const texts = await readVersions(trees, file);
  const [before = [], after = []] = texts.map((text) => text.split("\n").map((line) => line.trimEnd()));
  const parts = diffArrays(before, after, { maxEditLength: MAX_EDITS });
  function describe(path: string, text: string, lines: string[], other: "added" | "removed"): EditedFile {
    const isEdited = parts?.flatMap((part) => (part[other] ? [] : part.value.map(() => part.added || part.removed)));
    const edited = [...lines.keys()].filter((at) => lines[at] && (isEdited?.[at] ?? true));
    return { path, lines, names: findFunctionsByLine(path, text), edited };
  }
  return [
    describe(file.old_path ?? file.path, texts[0], before, "added"),
    describe(file.path, texts[1], after, "removed"),
  ];
}
