import { expect, it } from "vitest";
import { findAddedCost } from "../../src/bench/added-cost.js";

function reading(seconds: number, afterSeconds: number) {
  return { seconds, untimedSeconds: 0.14 + afterSeconds, setupSeconds: 0.02, afterSeconds };
}

it.each([
  ["spares an expert the slower copying that a shared core causes", true, 0.01, 0],
  ["charges an expert whose saving has moved into the copying", true, 0.03, 0.03],
  ["allows a patch nothing for it", false, 0.01, 0.01],
])("%s", (_title, isExpert, excess, charged) => {
  const pairs = Array.from({ length: 48 }, (_, round) => ({
    side: reading(0.005, 0.16 + excess),
    control: reading(0.035, 0.16),
    sandbox: round % 3,
  }));
  const { amount } = findAddedCost("time", pairs, { workload: { source: "recorded" }, saving: 0.03, isExpert });
  expect(amount).toBeCloseTo(charged, 6);
});
