// The moves by which recorded inputs grow, and the order in which a search tries them.

/**
 * Those that Python and Node both make, besides `larger` (longer data) and `many` (a loop over distinct small inputs).
 * - `shown`: a text that the commit's own tests build by repetition, or that it sketches with an ellipsis, at any size.
 * - `line`, `element`: numbered copies of a line, a word or a list's member, in its place in a text.
 * - `symbol`, `opener`, `nest`: a run of one mark, many openers with no closer, and brackets many levels deep.
 * - `duplicates`, `order`, `type`: long lists with few values or no repeats; sorted or reversed; of other elements.
 */
export const SHAPE_MOVES = [
  "shown",
  "line",
  "element",
  "symbol",
  "opener",
  "nest",
  "duplicates",
  "order",
  "type",
] as const;

/** Below the first a gain may be noise. Past the second, more of it is worth little. */
const GAINS = { hint: 1.12, ample: 2.5 };
/** How many places a draft moves up for each doubling that its calls, or its move, have gained. */
const PLACES = { calls: 40, move: 15 };
/** Calls with so many ample gains need no more. */
const ENOUGH = 2;

interface Steered {
  /** Drafts of the same calls share it. */
  outline: number;
  growth: string;
}

/** The waiting drafts, with those moved forward whose calls or whose move cost the base more than the expert. */
export function steer<T extends Steered>(waiting: T[], tried: { draft: Steered; gain: number }[]): T[] {
  const gaining = tried.filter(({ gain }) => gain >= GAINS.hint);
  function doublings(kin: typeof tried): number {
    return Math.log2(Math.min(GAINS.ample, Math.max(1, ...kin.map(({ gain }) => gain))));
  }
  return waiting
    .map((draft, place) => {
      const sameCalls = gaining.filter((each) => each.draft.outline === draft.outline);
      const sameMove = gaining.filter((each) => each.draft.growth === draft.growth);
      const isServed = sameCalls.filter(({ gain }) => gain >= GAINS.ample).length >= ENOUGH;
      const lead = isServed ? 0 : PLACES.calls * doublings(sameCalls) + PLACES.move * doublings(sameMove);
      return { draft, place: place - lead };
    })
    .sort((a, b) => a.place - b.place)
    .map(({ draft }) => draft);
}

/** A proposal's origin is stored with its fate, so it records which move won. */
export function describeOrigin(test: string, move: string): string {
  return `${test}, by the move ${move}`;
}
