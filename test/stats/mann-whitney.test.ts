import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { mannWhitneyP, roundsNeeded } from "../../src/stats/index.js";
import { SEEDED, scipyValues, steps } from "./reference.js";

/** Counts pairs over every division of the values, so it shares no ranks or recurrences with the code under test. */
function bruteForce(slower: number[], faster: number[]): number {
  const wins = (a: number[], b: number[]) => a.flatMap((x) => b.map((y) => Math.sign(x - y))).reduce((s, w) => s + w);
  const pooled = [...slower, ...faster];
  const divisions = steps(2 ** pooled.length, 0)
    .map((mask) => [pooled.filter((_, i) => mask & (1 << i)), pooled.filter((_, i) => !(mask & (1 << i)))] as const)
    .filter(([first]) => first.length === slower.length);
  return divisions.filter(([a, b]) => wins(a, b) >= wins(slower, faster)).length / divisions.length;
}

/** With only two distinct values the rank test is Fisher's exact test. */
function twoValued(rounds: number, highSlower: number, highFaster: number) {
  const choose = (n: number, k: number) => steps(k, 1).reduce((ways, i) => (ways * (n - k + i)) / i, 1);
  const high = highSlower + highFaster;
  const ways = steps(highFaster + 1, 0).map((k) => choose(rounds, k) * choose(rounds, high - k));
  const side = (count: number) => steps(rounds, 0).map((i) => (i < count ? 2 : 1));
  const exact = ways.reduce((a, b) => a + b) / choose(2 * rounds, high);
  return mannWhitneyP(side(highSlower), side(highFaster)) / exact;
}

describe("mannWhitneyP", () => {
  it("equals a count over every division, with ties and unequal sides", () => {
    const side = fc.array(fc.integer({ min: 0, max: 6 }), { minLength: 1, maxLength: 5 });
    fc.assert(
      fc.property(side, side, (a, b) => void expect(mannWhitneyP(a, b)).toBeCloseTo(bruteForce(a, b), 12)),
      SEEDED,
    );
  });

  it("equals SciPy up to 100 a side, and at 200 when the sides overlap little", () => {
    const rows = [...scipyValues("tied"), ...scipyValues("untied").filter((row) => row.u < 10_000)];
    expect(rows).toHaveLength(9);
    for (const { before, after, p } of rows) expect(mannWhitneyP(before, after) / p).toBeCloseTo(1, 8);
  });

  it("stays above the exact value, and within a factor of ten, where counting would be slow", () => {
    const ratios = scipyValues("untied")
      .filter((row) => row.u >= 10_000)
      .map(({ before, after, p }) => mannWhitneyP(before, after) / p);
    expect(ratios).toHaveLength(1);
    for (const ratio of [...ratios, twoValued(200, 115, 85), twoValued(200, 60, 40)]) {
      expect(ratio).toBeGreaterThan(1);
      expect(ratio).toBeLessThan(10);
    }
  });

  it("is exact with heavy ties at 100 a side", () => {
    expect(twoValued(100, 60, 40)).toBeCloseTo(1, 9);
  });

  it("finds no gain in a slowdown, in equal samples or in unusable ones", () => {
    for (const rounds of [10, 200]) {
      expect(mannWhitneyP(steps(rounds, 1), steps(rounds, 1000))).toBeCloseTo(1, 12);
      expect(mannWhitneyP(steps(rounds, 5, 0), steps(rounds, 5, 0))).toBeCloseTo(1, 12);
    }
    expect(mannWhitneyP([], [1])).toBe(1);
    expect(mannWhitneyP([Infinity, 9], [1, 2])).toBe(1);
    expect(mannWhitneyP([8, 9], [1, Number.NaN])).toBe(1);
  });

  it("stays a positive number when the divisions are too many for a double", () => {
    const p = mannWhitneyP(steps(600, 1000), steps(600, 0));
    expect(p).toBeGreaterThan(0);
    expect(p).toBeLessThan(1e-100);
  });
});

describe("roundsNeeded", () => {
  it.each([
    [0.002, 1, 6],
    [0.002, 2, 7],
    [0.002, 7, 8],
    [0.05, 1, 4],
  ])("for p < %d over %d comparisons is %d", (alpha, comparisons, rounds) => {
    const best = (count: number) => comparisons * mannWhitneyP(steps(count, 100), steps(count, 1));
    expect(roundsNeeded(alpha, comparisons)).toBe(rounds);
    expect(best(rounds)).toBeLessThan(alpha);
    expect(best(rounds - 1)).toBeGreaterThanOrEqual(alpha);
  });

  it("refuses a threshold that nothing reaches", () => {
    expect(() => roundsNeeded(0, 1)).toThrow(RangeError);
  });
});
