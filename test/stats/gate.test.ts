import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { geometricMean, harmonicMean, holm, judgeCases, mean, median, pairedRatio } from "../../src/stats/index.js";
import { SEEDED, scipyValues, steps } from "./reference.js";

const GATE = { alpha: 0.002, min_ratio: 1.2, min_snr: 2 };

function judge(before: number[], after: number[]) {
  return judgeCases([{ before, after }], GATE)[0];
}

describe("averages", () => {
  it("give the textbook values", () => {
    expect([median([10, 2, 9]), median([10, 1, 2, 9]), mean([1, 2, 6])]).toEqual([9, 5.5, 3]);
    expect(geometricMean([1, 4, 16])).toBeCloseTo(4, 12);
    expect(geometricMean([1e200, 1e200, 1e200]) / 1e200).toBeCloseTo(1, 10);
    expect([harmonicMean([1, 4, 4]), harmonicMean([0, 4])]).toEqual([2, 0]);
  });

  it("have no value for no numbers or outside their domain", () => {
    const results = [median([]), mean([]), median([1, Number.NaN, 2]), geometricMean([-1, -1]), harmonicMean([-2, 1])];
    for (const result of results) expect(result).toBeNaN();
  });
});

describe("holm", () => {
  it("equals closed testing with Bonferroni's test", () => {
    const pValues = fc.array(
      fc.integer({ min: 0, max: 60 }).map((n) => n / 100),
      { maxLength: 6 },
    );
    const property = fc.property(pValues, (ps) => {
      const closed = ps.map((_, index) => {
        const masks = steps(2 ** ps.length, 0).filter((mask) => mask & (1 << index));
        const families = masks.map((mask) => ps.filter((_, i) => mask & (1 << i)));
        return Math.min(1, Math.max(...families.map((family) => family.length * Math.min(...family))));
      });
      expect(holm(ps)).toEqual(closed);
    });
    fc.assert(property, SEEDED);
  });

  it("counts what is not a probability as 1", () => {
    expect(holm([Number.NaN, 0.25, -1])).toEqual([1, 0.75, 1]);
  });
});

describe("pairedRatio", () => {
  it("equals SciPy on samples with an outlier", () => {
    expect(scipyValues("paired")).toHaveLength(4);
    for (const { before, after, expected } of scipyValues("paired")) {
      const close = Object.entries(expected).map(([key, value]) => [key, expect.closeTo(value, 8)]);
      expect(pairedRatio(before, after)).toEqual(Object.fromEntries(close));
    }
  });

  it("uses the rounds that both sides took part in", () => {
    expect(pairedRatio([4, 8], [2, 4, 100])).toMatchObject({ ratio: 2, rounds: 2 });
    expect(pairedRatio([4, 8, 100], [2, 4])).toMatchObject({ ratio: 2, rounds: 2 });
  });

  it("keeps the noise of a coarse clock whose rounds are mostly equal", () => {
    expect(pairedRatio([2, 2, 2, 2, 1, 1, 1], steps(7, 1, 0)).snr).toBeLessThan(1);
  });

  it("claims no precision from one round", () => {
    const { snr, width } = pairedRatio([10], [1]);
    expect(snr).toBe(0);
    expect(width).toBeGreaterThan(10);
  });
});

describe("judgeCases", () => {
  it("passes a clear gain, and one with no spread at all", () => {
    expect(judge(steps(8, 200), steps(8, 100))).toMatchObject({ passed: true, failed_on: null, rounds: 8 });
    expect(judge(steps(8, 2, 0), steps(8, 1, 0))).toMatchObject({ passed: true, ratio: 2, low: 2, high: 2 });
  });

  it.each([
    ["a slowdown", steps(12, 100), steps(12, 200), "significance"],
    ["constant equal samples", steps(12, 5, 0), steps(12, 5, 0), "significance"],
    ["a small gain", steps(12, 1100), steps(12, 1000), "ratio"],
    ["an erratic gain", [1.1, 1.2, 1.5, 2, 3, 4, 6, 9], steps(8, 1, 0), "snr"],
    ["too few rounds", steps(5, 200), steps(5, 100), "samples"],
    ["one round", [200], [1], "samples"],
    ["no rounds", [], [], "samples"],
    ["a zero", steps(12, 200), steps(12, 0), "samples"],
    ["negative costs", steps(12, -100), steps(12, -300), "samples"],
    ["an infinite cost", [...steps(11, 200), Infinity], steps(12, 100), "samples"],
    ["NaN", steps(12, 200), [...steps(11, 100), Number.NaN], "samples"],
  ])("fails %s", (_title, before, after, reason) => {
    expect(judge(before, after)).toMatchObject({ passed: false, failed_on: reason });
  });

  it("corrects for abandoned cases too", () => {
    const gain = { before: steps(6, 200), after: steps(6, 100) };
    expect(judgeCases([gain], GATE)).toMatchObject([{ passed: true, p: expect.closeTo(1 / 924, 12) }]);
    expect(judgeCases([null, gain], GATE)).toMatchObject([
      { passed: false, failed_on: "samples", p: 1 },
      { passed: false, p: expect.closeTo(2 / 924, 12) },
    ]);
  });

  it("gives any samples a verdict that survives JSON, with the ratio inside its interval", () => {
    const side = fc.oneof(fc.array(fc.double()), fc.array(fc.double({ min: 0, noNaN: true })), fc.array(fc.nat(9)));
    const property = fc.property(side, side, (before, after) => {
      const paired = pairedRatio(before, after);
      expect(Object.values(paired).every(Number.isFinite)).toBe(true);
      expect(paired.low <= paired.ratio && paired.ratio <= paired.high).toBe(true);
      expect(JSON.parse(JSON.stringify(judge(before, after)))).toEqual(judge(before, after));
    });
    fc.assert(property, { ...SEEDED, numRuns: 2000 });
  });
});
