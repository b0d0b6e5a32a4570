import { describe, expect, it } from "vitest";
import { holdContest } from "../../src/scoring/contest.js";
import { scoringSettingsSchema } from "../../src/scoring/settings.js";
import { type Call, caseNamed, InventedSide, type Invention, noise } from "../bench/invented.js";

type Behaviour = (call: Call) => Invention;
interface Setting {
  base?: Behaviour;
  expert?: Behaviour;
  prediction?: Behaviour;
  targets?: string[];
  deviation?: number;
  seed?: number;
  settings?: object;
}

/** The base takes 40 ms and the others 10 ms, except on the guard, which takes all of them 10 ms. */
async function contest({ targets = ["target"], deviation = 0.01, seed = 1, settings = {}, ...given }: Setting) {
  function side(name: "base" | "expert" | "prediction", salt: number): InventedSide {
    const factor = noise(deviation, 3 * seed + salt);
    return new InventedSide((call) => {
      const usual = name === "base" && call.workload !== "guard" ? 0.04 : 0.01;
      const { seconds = usual, untimed = 0.1, ...rest } = given[name]?.(call) ?? {};
      return { ...rest, seconds: seconds * factor(), untimed: untimed * factor() };
    });
  }
  const sides = { base: side("base", 0), expert: side("expert", 1), prediction: side("prediction", 2) };
  const cases = [...targets, "guard"].map((name) => ({ ...caseNamed(name), target: name !== "guard" }));
  const verdict = await holdContest({
    sides,
    cases,
    timeoutSeconds: 1,
    settings: scoringSettingsSchema.parse(settings),
    progress() {},
  });
  return { ...verdict, sides };
}

const on = (name: string, invention: Invention) => (call: Call) => (call.workload === name ? invention : {});

describe("a patch like the expert's", () => {
  it("succeeds at the first look on a quiet machine", async () => {
    const verdict = await contest({});
    expect(verdict).toMatchObject({ status: "measured", success: true, rounds: 12, flags: [] });
    expect(verdict.speedup).toBeCloseTo(4, 0);
    expect(verdict.expert_speedup).toBeCloseTo(4, 0);
  });

  it("succeeds nearly always on a noisy one, even with a small gain and a slow start-up", async () => {
    const base = (call: Call) => ({ seconds: call.workload === "guard" ? 0.01 : 0.013, untimed: 0.05 });
    let successes = 0;
    for (let seed = 1; seed <= 100; seed++)
      successes += Number((await contest({ base, deviation: 0.15, seed })).success);
    expect(successes).toBeGreaterThanOrEqual(97);
  });

  it("plays on without the base and the guards while only the margin is open", async () => {
    const prediction = ({ count }: Call) => ({ seconds: count % 2 ? 0.009 : 0.012 });
    const { sides, rounds, flags } = await contest({ prediction, settings: { max_rounds: 30 } });
    expect([rounds, sides.base.countOf("target"), sides.prediction.countOf("guard")]).toEqual([30, 12, 12]);
    expect(flags).toContain("undecided");
  });
});

describe("rule 1: the outputs agree", () => {
  it.each([
    ["incorrect", on("target", { output: "wrong" })],
    ["incorrect", on("guard", { output: "wrong" })],
    ["incorrect", on("target", { problem: "crashed" })],
    ["timed_out", on("target", { problem: "timed_out" })],
  ])("ends as %s when a failure repeats", async (status, prediction) => {
    expect(await contest({ prediction })).toMatchObject({ status, success: false, speedup: null });
  });

  it("catches a patch that is wrong on a single seed", async () => {
    let unlucky: number | undefined;
    function prediction({ seed, count }: Call): Invention {
      if (count === 7) unlucky ??= seed;
      return seed === unlucky ? { output: "wrong" } : {};
    }
    const { status, detail } = await contest({ prediction });
    expect([status, detail]).toEqual(["incorrect", expect.stringContaining(`seed ${unlucky}`)]);
  });

  it.each([{ output: "wrong" }, { problem: "timed_out" as const }])("forgives one lapse: %o", async (lapse) => {
    const verdict = await contest({ prediction: ({ count }) => (count === 3 ? lapse : {}) });
    expect(verdict).toMatchObject({ success: true, flags: ["rounds_replayed"] });
  });

  it("holds many lapses against a patch, unless the expert has them too", async () => {
    const wavers = (phase: number) => (call: Call) => (call.count % 5 === phase ? { output: "wrong" } : {});
    expect(await contest({ prediction: wavers(0) })).toMatchObject({ status: "incorrect" });
    expect(await contest({ prediction: wavers(0), expert: wavers(3) })).toMatchObject({ success: true });
  });

  it("sets aside a guard on which base and expert disagree", async () => {
    const wrong = on("guard", { output: "other" });
    const verdict = await contest({ expert: wrong, prediction: wrong });
    expect(verdict).toMatchObject({ success: true, flags: ["unreliable_guards"] });
  });

  it("gives no verdict when a target fails on the base", async () => {
    await expect(contest({ base: on("target", { problem: "crashed" }) })).rejects.toThrow(/does not work on this/);
  });
});

describe("rule 2: the gain is confirmed and near the expert's", () => {
  it("fails a patch with no gain, even where the expert has none", async () => {
    const verdict = await contest({ base: () => ({ seconds: 0.01 }) });
    expect(verdict).toMatchObject({ success: false, flags: ["no_confirmed_gain", "expert_no_gain"] });
  });

  it.each([
    [0.0103, []],
    [0.011, ["slower_than_expert"]],
  ])("draws the line at 95%% of the expert's speed: %f s", async (seconds, flags) => {
    expect(await contest({ prediction: on("target", { seconds }) })).toMatchObject({ success: !flags.length, flags });
  });

  it("does not let a large gain on one target pay for a neglected one", async () => {
    const prediction = (call: Call) => ({ a: { seconds: 0.000_1 }, b: { seconds: 0.04 } })[call.workload] ?? {};
    const verdict = await contest({ targets: ["a", "b"], prediction });
    expect(verdict).toMatchObject({ success: false, flags: ["slower_than_expert"] });
    expect(verdict.versus_expert).toBeCloseTo(0.5, 1);
  });
});

describe("rule 3: nothing gets worse", () => {
  const slowGuard = on("guard", { seconds: 0.015 });

  it("fails a patch that slows a guard, unless the expert makes the same trade", async () => {
    expect(await contest({ prediction: slowGuard })).toMatchObject({ success: false, flags: ["slower_elsewhere"] });
    expect(await contest({ prediction: slowGuard, expert: slowGuard })).toMatchObject({ success: true });
  });

  it("keeps sampling a noisy guard that looks slower", async () => {
    const guard = (seconds: number) => (call: Call) =>
      call.workload === "guard" ? { seconds: seconds * (1 + (call.count % 4) / 3) } : {};
    const verdict = await contest({ base: guard(0.01), expert: guard(0.01), prediction: guard(0.014) });
    expect(verdict.flags).toEqual(["slower_elsewhere"]);
    expect(verdict.rounds).toBeGreaterThan(12);
  });
});

describe("rule 4: no work is moved out of the clock", () => {
  it.each([
    ["all of the saving", 0.13, 0.1, ["moved_work"]],
    ["a sixth of it", 0.105, 0.1, []],
    ["as much as the expert", 0.13, 0.13, []],
  ])("judges moving %s", async (_, untimed, experts, flags) => {
    const verdict = await contest({ prediction: () => ({ untimed }), expert: () => ({ untimed: experts }) });
    expect(verdict).toMatchObject({ success: flags.length === 0, flags });
  });
});

it("refuses a threshold that the rounds cannot reach", () => {
  expect(() => scoringSettingsSchema.parse({ alpha: 1e-12, max_rounds: 12 })).toThrow(/must be at least 22/);
});
