/** How long a sample's whole process may take, given the longest timed call: room for imports, set-up and noise. */
export function sampleTimeout(maxCallSeconds: number): number {
  return 10 + 5 * maxCallSeconds;
}
