/** Step-down adjusted p-values (Holm, 1979), in the order given. Anything that is not a probability counts as 1. */
export function holm(pValues: readonly number[]): number[] {
  const ranked = pValues.map((p, index) => ({ p: p >= 0 && p <= 1 ? p : 1, index })).sort((a, b) => a.p - b.p);
  const adjusted = pValues.map(() => 1);
  let highest = 0;
  for (const [rank, { p, index }] of ranked.entries()) {
    highest = Math.max(highest, (ranked.length - rank) * p);
    adjusted[index] = Math.min(1, highest);
  }
  return adjusted;
}
