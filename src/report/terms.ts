// The words and codes that the page explains.

import { MEMORY_FLOOR_BYTES } from "../bench/metric.js";
import { MIB } from "../io/text.js";
import type { Term } from "./contents.js";

const FLOOR = `${MEMORY_FLOOR_BYTES / MIB} MiB`;

export const MEMORY_NOTE =
  `${FLOOR} is added to both sides before a ratio of memory is taken, so that a few kilobytes never count as a gain. ` +
  "The samples are shown without it, so they can differ by more than the ratio.";

export const TERMS: Term[] = Object.entries({
  base: "The repository's code just before the commit that made it faster or leaner.",
  expert: "The base with that commit's changes to the source. It sets the bar for a patch.",
  workload:
    "A script that builds inputs and calls the code. A solver sees one, the example, and the others are hidden.",
  case: "A workload with one choice of its parameters.",
  target: "A case on which the expert's gain was confirmed. A patch must match that gain.",
  guard: "Any other case. A patch need not improve it, and must not make it worse.",
  round: "One sample from each side, each in a fresh process. Ratios are taken within a round, to cancel drift.",
  "peak memory": "The most memory that the call takes at any moment, beyond what its inputs hold.",
  TWMU: "Time-weighted memory use: the memory that the call takes, averaged over its processor time.",
  "memory ratio": MEMORY_NOTE,
  "improved, regressed": "The expert is confirmed to be better, or worse, than the base by a large enough ratio.",
  "no signal": "No difference was confirmed: it is too small, or lost in the noise.",
  unstable: "The samples vary too much for any verdict.",
}).map(([name, meaning]) => ({ name, meaning }));

/** A code from a newer perfmine, or a user's own, is still listed. */
export function explainCodes(codes: string[], meanings: Record<string, string>): Term[] {
  return codes.map((name) => ({
    name,
    meaning: (Object.hasOwn(meanings, name) && meanings[name]) || "Unknown to this perfmine.",
  }));
}
