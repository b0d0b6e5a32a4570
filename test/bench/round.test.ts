import { describe, expect, it } from "vitest";
import { playRound } from "../../src/bench/round.js";
import { caseNamed, InventedSide } from "./invented.js";

describe("a round", () => {
  it("comes in every order, on one new seed for all sides", async () => {
    const orders = new Set<string>();
    const seeds = new Set<number>();
    for (let round = 0; round < 300; round++) {
      const seen: [string, number][] = [];
      const side = (name: string) =>
        new InventedSide(({ seed }) => {
          seen.push([name, seed]);
          return {};
        });
      const sides = { a: side("a"), b: side("b"), c: side("c") };
      const { seed } = await playRound(sides, caseNamed("work"), { round, timeoutSeconds: 1 });
      expect(seen.map(([, given]) => given)).toEqual([seed, seed, seed]);
      orders.add(seen.map(([name]) => name).join(""));
      seeds.add(seed);
    }
    expect([...orders].sort()).toEqual(["abc", "acb", "bac", "bca", "cab", "cba"]);
    expect(seeds.size).toBeGreaterThan(295);
  });
});
