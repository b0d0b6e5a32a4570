import { describe, expect, it } from "vitest";
import { type Assessed, runPair } from "../../../../../src/ecosystems/python/workloads/recording/assessment.js";
import { makeSizedProposal, withImports } from "../../../../../src/ecosystems/python/workloads/recording/drafts.js";
import { diverse, keepWorthProposing } from "../../../../../src/ecosystems/python/workloads/recording/search.js";
import { Budget, type TrialServers } from "../../../../../src/ecosystems/python/workloads/recording/trials.js";

const code = 'import shelf\n\nPARAMS = {"size": [1]}\n';
let outlines = 0;

function assessed(api: string, gain: number, facts: Partial<Assessed> = {}, odd = false): Assessed {
  const draft = {
    api,
    origin: "test",
    code,
    outline: outlines++,
    growth: "larger" as const,
    odd,
    counted: false,
    varied: [],
  };
  const usual = { size: 100, seconds: 0.03, agrees: true, steady: true, seeded: true, empty: false, room: 4 };
  return { draft, gain, power: 1, heap: { base: 0, expert: 0 }, ...usual, ...facts };
}

function proposed(...all: Assessed[]): string[] {
  return keepWorthProposing(diverse(all, 2)).map(({ draft }) => draft.api);
}

describe("a pair of trials", () => {
  it.each([
    ["the first runs, where a memo spares the later ones", [30, 2], [10, 2], 3],
    ["the best runs, where the first only warm up", [30, 6], [27, 3], 2],
    ["the best runs, where noise slowed the first", [16, 10], [10, 10], 1],
  ])("counts %s", async (_title, base, expert, gain) => {
    const side = ([first_seconds, seconds]: number[]) => ({ run: async () => ({ first_seconds, seconds }) });
    const sides = { base: side(base), expert: side(expert) } as unknown as TrialServers;
    const pair = await runPair({ code, seed: 1, limit: 1 }, sides);
    expect(typeof pair !== "string" && pair.before.seconds / pair.after.seconds).toBe(gain);
  });
});

describe("ranking", () => {
  it("prefers a modest gain to a vast one from inputs that no longer fit together", () => {
    expect(
      proposed(
        assessed("empty", 900, { empty: true }),
        assessed("odd", 900, {}, true),
        assessed("constant", 900, { seeded: false }),
        assessed("sound", 1.5),
      ),
    ).toEqual(["sound"]);
  });

  it("offers an unsound draft where nothing else gains", () => {
    expect(proposed(assessed("sound", 1), assessed("odd", 3, {}, true))).toEqual(["odd", "sound"]);
  });

  it.each([{ steady: false }, { room: 0.1 }])("counts %o against a draft", (flaw) => {
    expect(proposed(assessed("flawed", 4, flaw), assessed("plain", 3))).toEqual(["plain", "flawed"]);
  });

  it("offers few drafts that do not gain, and every one that disagrees", () => {
    const level = ["a", "b", "c", "d"].map((api) => assessed(api, 1));
    expect(proposed(assessed("differs", 5, { agrees: false }), ...level)).toEqual(["a", "b", "differs"]);
    expect(proposed(...level, assessed("x", 2), assessed("y", 1.5))).toEqual(["x", "y", "a"]);
  });

  it("gives another API a turn before a second draft of the same", () => {
    expect(proposed(assessed("a", 3), assessed("a", 3), assessed("b", 2.9))).toEqual(["a", "b", "a"]);
  });
});

describe("a proposal", () => {
  const draft = { api: "Code <", origin: "test", code };

  it("is named after its API and states its size", () => {
    const { workload } = makeSizedProposal({ draft, size: 12_000, room: 4, power: 1 });
    expect(workload.name).toBe("code_ordering");
    expect(workload.code).toContain('PARAMS = {"size": [12_000]}');
  });

  it("grows only as far as its set-up stays cheap", () => {
    const larger = makeSizedProposal({ draft, size: 100, room: 3, power: 1 }).resized?.(16);
    expect(larger?.workload.code).toContain("[300]");
    expect(larger?.resized).toBeUndefined();
  });

  it.each([
    [16_000, 1, "[1000, 4000, 16_000]"],
    [1_600, 2, "[400, 800, 1600]"],
    [9, 20, "[8, 9]"],
  ])("sweeps from %d by its growth, the power %d", (size, power, sizes) => {
    expect(makeSizedProposal({ draft, size, room: 1, power }).swept?.([1 / 16, 1 / 4]).workload.code).toContain(sizes);
  });

  it("imports at the top what the library would import inside the clock", () => {
    const lines = withImports(draft, ["scipy", "scipy.sparse"]).code.split("\n");
    expect(lines.slice(0, 3)).toEqual(["import shelf", expect.stringMatching(/^import scipy\.sparse /), ""]);
  });
});

describe("the budget", () => {
  it("counts what both sides spend after it began", () => {
    const sides = { base: { spent: 900 }, expert: { spent: 900 } };
    const budget = new Budget(sides, 1000);
    sides.base.spent += 400;
    sides.expert.spent += 300;
    expect([budget.isUsed(0.6), budget.isUsed()]).toEqual([true, false]);
  });

  it("leaves a later step its share, once an earlier one's overtime is forgiven", () => {
    const sides = { base: { spent: 0 }, expert: { spent: 0 } };
    const budget = new Budget(sides, 1000);
    sides.base.spent += 2500;
    budget.forgive(0.6);
    sides.base.spent += 300;
    expect([budget.isUsed(0.8), budget.isUsed()]).toEqual([true, false]);
  });
});
