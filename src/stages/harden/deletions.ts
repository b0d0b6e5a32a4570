// Tells whether the expert itself does without some of the base's code.

import { type Ecosystem, isPatchedSource } from "../../ecosystems/contract.js";
import type { LineRange } from "../../ecosystems/probes.js";
import { type ChangeTrees, readVersions } from "../../ecosystems/trees.js";

/** Without a lone `_`, which takes the place of a name that is no longer used. */
const TOKEN = /_*[^\W_]\w*|[^\s\w]/g;

/**
 * True if the expert deletes these lines and adds no code anywhere, so that the work was needless. Where it rewrites or
 * moves them, the work is still done, and a check has to notice a mutant that leaves it out.
 */
export async function isDeletedByExpert(trees: ChangeTrees, ecosystem: Ecosystem, range: LineRange): Promise<boolean> {
  const sources = trees.files.filter(({ path }) => isPatchedSource(ecosystem, path));
  const edited = sources.find(({ path, old_path = path }) => old_path === range.path);
  if (!edited) return false;
  for (const file of sources) {
    const [before, after] = await readVersions(trees, file);
    const rest = before.split("\n");
    if (file === edited) rest.splice(range.first_line - 1, range.last_line - range.first_line + 1);
    if (!isMadeByDeleting(after.split("\n"), rest, ecosystem.idioms.inert)) return false;
  }
  return true;
}

/** A line may have lost a part, such as an argument. Layout and `inert` lines do not count. */
export function isMadeByDeleting(after: string[], before: string[], inert: RegExp): boolean {
  const readCode = (lines: string[]): string[][] =>
    lines.filter((line) => /\w/.test(line) && !inert.test(line.trim())).map((line) => line.match(TOKEN) ?? []);
  return isSubsequence(readCode(after), readCode(before), (left, line) => isSubsequence(left, line, Object.is));
}

function isSubsequence<T>(part: T[], whole: T[], matches: (ofPart: T, ofWhole: T) => boolean): boolean {
  let found = 0;
  for (const item of whole) if (found < part.length && matches(part[found] as T, item)) found++;
  return found === part.length;
}
