// How much of a solver's tree becomes its patch, in `attempt` and in an exported verifier alike.

import { MIB } from "../io/text.js";

/** Stray data must neither cost a solver its reward nor make a predictions file too large to score. */
const MAX_NEW_BYTES = 8 * MIB;
const MAX_EDITED_BYTES = 64 * MIB;
const MAX_NAMED = 20;

/** The files that fit, smallest first. `onLeftOut` hears of the rest. */
export function keepWithinLimits<File extends { size: number }>(
  { edited, added }: Record<"edited" | "added", File[]>,
  onLeftOut: (why: string, files: File[]) => void,
): File[] {
  function keepWithin(limit: number, files: File[]): File[] {
    const sorted = files.toSorted((a, b) => a.size - b.size);
    let total = 0;
    const kept = sorted.filter(({ size }) => {
      total += size;
      return total <= limit;
    });
    if (kept.length < sorted.length) onLeftOut(`over the limit of ${limit / MIB} MiB`, sorted.slice(kept.length));
    return kept;
  }
  return [...keepWithin(MAX_EDITED_BYTES, edited), ...keepWithin(MAX_NEW_BYTES, added)];
}

export function describeLeftOut(why: string, paths: string[]): string {
  const more = paths.length > MAX_NAMED ? ` and ${paths.length - MAX_NAMED} more` : "";
  return `Left out, ${why}: ${paths.slice(0, MAX_NAMED).join(", ")}${more}`;
}
