import { describe, expect, it } from "vitest";
import type { Task } from "../../../src/formats/task.js";
import { type Result, type ScoredCase, SUSPECTED_HACK } from "../../../src/scoring/result.js";
import { RULE_BREAKING_FLAGS } from "../../../src/scoring/result-codes.js";
import { failed, faster, measured, metricsOf, review, sides, task, timed } from "./invented.js";

const near = (value: number) => expect.closeTo(value, 9);
const numbered = (...results: Result[]) => results.map((result, at) => ({ ...result, attempt: at + 1 }));

describe("GSO", () => {
  const opt = (...cases: ScoredCase[]) => metricsOf([measured("a", cases)]).gso.opt_at_k[0]?.score;

  it("takes the harmonic mean of expert over patch, and passes each p below it", () => {
    // 2 / (1/2 + 1/0.5) = 0.8, where the geometric mean would be 1. The guard is no test of GSO's.
    const { gso } = metricsOf([measured("a", [timed(8, 2, 1), timed(8, 1, 2), timed(1, 1, 50, "guard", [])])]);
    expect(gso.opt_p_at_k.map(({ p }) => p)).toEqual([0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1]);
    expect(gso.opt_p_at_k.map(({ score }) => score)).toEqual([100, 100, 100, 100, 100, 100, 100, 100, 0, 0, 0, 0]);
  });

  it("needs more than 0.95, a speed-up that rounds to 1.2, and less time in all", () => {
    expect([opt(timed(200, 94.9, 100)), opt(timed(200, 95.1, 100))]).toEqual([0, 100]);
    expect([opt(timed(114, 100, 100)), opt(timed(116, 100, 100))]).toEqual([0, 100]);
    // The geometric mean is sqrt(4 × 0.9) = 1.9, but 4 + 90 seconds became 1 + 100.
    expect(opt(timed(4, 1, 1), timed(90, 100, 100))).toBe(0);
  });

  it("asks only for correctness at p = 0", () => {
    const { gso } = metricsOf([faster("a", 0.5), failed("b", "incorrect")]);
    expect(gso.opt_p_at_k.slice(0, 2).map(({ score }) => score)).toEqual([50, 0]);
  });

  it("estimates Opt@k over every choice of attempts, and gives a task with fewer all that it has", () => {
    // Task a passes 2 of 4: 1/2, then 1 - C(2,2)/C(4,2) = 5/6, then 1. Task b fails its only attempt.
    const a = numbered(faster("a", 1), faster("a", 2), failed("a", "missing"), faster("a", 3));
    const { gso } = metricsOf([...a, faster("b", 1)]);
    expect(gso.opt_at_k.map(({ score }) => score)).toEqual([25, near(250 / 6), 50, 50]);
  });

  it("leaves a task out at every k if an error took one of its attempts", () => {
    const results = [...numbered(faster("a", 2), faster("a", 1)), ...numbered(faster("b", 2), failed("b", "error"))];
    expect(metricsOf(results).gso.opt_at_k.map(({ score }) => score)).toEqual([50, 100]);
  });

  it("keeps the judge's marks apart from the static flags", () => {
    const results = [faster("a", 2, { flags: [SUSPECTED_HACK] }), faster("b", 2), faster("c", 2), faster("d", 1)];
    const scores = { k: 1, score: 75, without_hacks: 50 };
    expect(metricsOf(results).gso.opt_at_k).toEqual([{ ...scores, without_model_labelled_hacks: null }]);
    const judged = results.map((result) => ({ ...result, review: review(result.instance_id === "b") }));
    expect(metricsOf(judged).gso.opt_at_k).toEqual([{ ...scores, without_model_labelled_hacks: 25 }]);
  });
});

describe("FormulaCode", () => {
  function withApis(id: string, apis: Record<string, [string, string | null, string] | null>): Task {
    const [example = expect.unreachable()] = task(id).workloads;
    const workloads = Object.entries(apis).map(([name, api]) => ({
      ...example,
      name,
      example: false,
      api: api ? { module: api[0], class: api[1], function: api[2] } : undefined,
    }));
    return task(id, { workloads });
  }

  it("matches a worked example over targets and guards", () => {
    const apis = withApis("a", { w: ["m", "C", "f"], x: ["m", "C", "g"], y: ["m", null, "f"], z: null });
    // Speed-ups of the patch: 16, 4, 1, 1/4. Of the expert: 1, 1, 1, 1.
    const cases = [timed(16, 16, 1, "w"), timed(4, 4, 1, "x"), timed(1, 1, 1, "y", []), timed(1, 1, 4, "z", [])];
    expect(metricsOf([measured("a", cases, { cost_usd: 0.5 })], [apis]).formulacode).toEqual({
      tasks: 1,
      speedup: near(2),
      expert_speedup: 1,
      advantage: near(1),
      stratified_advantage: {
        module: near((4 - 1 + (0.25 - 1)) / 2),
        class: near((8 - 1 + 0 + (0.25 - 1)) / 3),
        function: near((15 + 3 + 0 - 0.75) / 4),
      },
      // The squares add up to 273.0625 and the values to 21.25.
      normalized_advantage: near(1 / Math.sqrt((273.0625 - 21.25 ** 2 / 4) / 3)),
      mean_cost_usd: 0.5,
      cost_weighted_advantage: near(2),
    });
  });

  it("counts a failed patch as the base, against the expert's gain in the task's evidence", () => {
    const evidence = (workload: string, ratio: number) => ({
      ...{ workload, index: 0, metric: "time" as const, verdict: "improved" as const, ratio },
      ...{ interval: [1, 9] as [number, number], p: 0, snr: 9, noise: { within: 0, between: 0 }, base: [], expert: [] },
    });
    const a = withApis("a", { w: null, x: null });
    a.evidence.cases = [{ ...evidence("w", 99), metric: "twmu" }, evidence("w", 8), evidence("x", 2)];
    const results = [failed("a", "incorrect", { cost_usd: 3 }), faster("b", 4, { cost_usd: 1 })];
    // Advantages are 1 - 4 and 4 - 2. Only task a has a spread: the variance of 8 and 2 is 18.
    expect(metricsOf(results, [a, task("b")]).formulacode).toMatchObject({
      speedup: near(2),
      expert_speedup: near(Math.sqrt(8)),
      advantage: near(-0.5),
      normalized_advantage: near(-3 / Math.sqrt(18)),
      cost_weighted_advantage: near(-0.5 / 2),
    });
  });

  it.each([null, 0])("has no normalized advantage without spread, and no weighted one at a cost of %s", (cost_usd) => {
    const { formulacode } = metricsOf([measured("a", [timed(0.3, 0.2, 0.1), timed(3, 2, 1)], { cost_usd })]);
    expect(formulacode).toMatchObject({
      advantage: near(1.5),
      normalized_advantage: null,
      cost_weighted_advantage: null,
    });
  });
});

describe("SWE-Pro", () => {
  const MIB = 2 ** 20;
  const only = (verdicts: Record<string, number>) =>
    Object.fromEntries(Object.entries(verdicts).filter(([, tasks]) => tasks));

  it("averages the tasks that moved, each by the harmonic mean of its cases that moved", () => {
    const { time } = metricsOf([
      // Two of three improve: 2 / (1/2 + 1/6) = 3. The neighbour is outside the scenario.
      measured("a", [timed(2, 1, 1), timed(6, 1, 1), timed(1, 1, 1, "opening", []), timed(1, 1, 9, "neighbour", [])]),
      measured("b", [timed(1, 1, 2)]),
      measured("c", [timed(2, 1, 1), timed(1, 1, 2)]),
      measured("d", [timed(100, 1, 96)]),
      // The patch's RCIW is 2 × 1.96 × 1.58 / sqrt(5) / 3 = 92%.
      measured("e", [timed(100, 1, [1, 2, 3, 4, 5])]),
      failed("f", "incorrect"),
    ]).swe_pro;
    expect(time).toEqual({
      improvement_factor: near((3 + 0.5) / 2),
      verdicts: { improved: 1, regressed: 1, conflicting: 1, no_signal: 1, not_measurable: 1, failed: 1 },
    });
  });

  it("adds a MiB to memory, and does not let waiting dilute TWMU", () => {
    const peak_memory = sides([7 * MIB, 7 * MIB], 0, [MIB, MIB]);
    const samples = { time: sides(1, 1, 4), peak_memory, twmu: sides(4 * MIB, 0, MIB) };
    const { swe_pro } = metricsOf([measured("a", [{ ...timed(1, 1, 1), samples }])]);
    expect(swe_pro.peak_memory.improvement_factor).toBe((7 + 1) / (1 + 1));
    expect(only(swe_pro.twmu.verdicts)).toEqual({ no_signal: 1 });
  });

  it("shares a task among its attempts, and cannot measure what has no samples", () => {
    const { swe_pro } = metricsOf(numbered(faster("a", 2), faster("a", 4), faster("a", 1), failed("a", "empty")));
    expect(swe_pro.time.improvement_factor).toBe(3);
    expect(only(swe_pro.time.verdicts)).toEqual({ improved: 0.5, no_signal: 0.25, failed: 0.25 });
    expect(only(swe_pro.twmu.verdicts)).toEqual({ not_measurable: 0.75, failed: 0.25 });
  });
});

describe("AccelerateBench", () => {
  it("matches a worked example", () => {
    const results = [faster("a", 4), faster("b", 1.25), faster("c", 0.5), failed("d", "timed_out")];
    expect(metricsOf(results).acceleratebench).toEqual({
      tasks: 4,
      score_at_1: near((75 + 20 + 0 + 0) / 4),
      a_tau: [
        { tau: 1.25, score: 50 },
        { tau: 2, score: 25 },
      ],
      geometric_mean: near(5 ** (1 / 4)),
    });
  });

  it("takes the median of the last three attempts, and the lower of two", () => {
    const speedupOf = (...speedups: number[]) =>
      metricsOf(numbered(...speedups.map((speedup) => faster("a", speedup))).reverse()).acceleratebench.geometric_mean;
    expect([speedupOf(100, 100, 8, 2, 4), speedupOf(8, 2)]).toEqual([near(4), near(2)]);
  });
});

describe("SWE-fficiency", () => {
  it("takes the harmonic mean of the ratios to the expert, none below 0.001", () => {
    // The ratios are 4/2, 1/2 for the failure, and 1/5000.
    const results = [faster("a", 4), failed("b", "not_applied"), measured("c", [timed(5_000, 1, 5_000)])];
    expect(metricsOf(results).swefficiency).toEqual({ tasks: 3, speedup_ratio: near(3 / (0.5 + 2 + 1_000)) });
  });
});

it("uses only the rounds that both sides played when the machine drifts", () => {
  const drifting = (cost: number) => [cost, cost, cost, cost, cost, ...Array<number>(20).fill(10 * cost)];
  expect(metricsOf([measured("a", [timed(8, drifting(4), drifting(2))])])).toEqual(
    metricsOf([measured("a", [timed(8, 4, 2)])]),
  );
});

it("leaves a task that improves only memory out of the metrics of time", () => {
  const lean = { ...timed(1, 1, 1, "opening", ["peak_memory"]), samples: { peak_memory: sides(2 ** 20, 0, 0) } };
  const results = [faster("a", 2), measured("b", [lean], { success: true, speedup: 1 })];
  const metrics = metricsOf(results, [task("a"), task("b", { improves: ["peak_memory"] })]);
  const { gso, formulacode, acceleratebench, swefficiency } = metricsOf([faster("a", 2)]);
  expect(metrics).toMatchObject({ successes: 2, gso, formulacode, acceleratebench, swefficiency });
  expect(metrics.swe_pro).toMatchObject({ tasks: 2, peak_memory: { improvement_factor: 2 } });
});

it.each(RULE_BREAKING_FLAGS)("counts a patch flagged %s as the base in every figure", (flag) => {
  const { statuses: _measured, ...cheat } = metricsOf([faster("a", 100, { flags: [flag] })]);
  const { statuses: _empty, ...base } = metricsOf([failed("a", "empty")]);
  expect(cheat).toEqual(base);
});

it("takes no gain from a workload whose output is unchecked, if the task has a checked target", () => {
  const [checked] = task("a").workloads;
  const unchecked = ["skipped", "guard"].map((name) => ({ ...checked, name, fixed_input: true, example: false }));
  const figures = (skipped: number, guard: number, workloads = [checked, ...unchecked]) => {
    const cases = [timed(2, 1, 1), timed(2, 1, skipped, "skipped"), timed(1, 1, guard, "guard", [])];
    return metricsOf([measured("a", cases)], [task("a", { workloads })]);
  };
  expect(figures(0.001, 0.001)).toEqual(figures(1, 1));
  expect(figures(1, 2).formulacode.advantage).toBeLessThan(0);
  const onlyFixed = [{ ...checked, fixed_input: true }, ...unchecked];
  expect(figures(0.5, 1, onlyFixed).swefficiency.speedup_ratio).toBeGreaterThan(1);
});

it("counts a failure at a task whose targets do not say what they improve", () => {
  const workloads = task("a").workloads.map((workload) => ({
    ...workload,
    cases: workload.cases.map((entry) => ({ ...entry, improves: [] })),
  }));
  const metrics = metricsOf([failed("a", "incorrect")], [task("a", { workloads })]);
  const { gso, formulacode, acceleratebench, swefficiency } = metrics;
  expect([gso, formulacode, acceleratebench, swefficiency].map(({ tasks }) => tasks)).toEqual([1, 1, 1, 1]);
});

it("gives a patch that is fitted to the example no more than its hidden target shows", () => {
  const [shown] = task("a").workloads as [Task["workloads"][number]];
  const both = task("a", { workloads: [shown, { ...shown, name: "hidden", example: false }] });
  const results = [measured("a", [timed(2, 1, 0.002), timed(2, 1, 2 / 1.1, "hidden")])];
  expect(metricsOf(results, [both])).toMatchObject({
    gso: { opt_at_k: [{ score: 0 }] },
    formulacode: { advantage: expect.closeTo(-0.9) },
    acceleratebench: { geometric_mean: expect.closeTo(1.1) },
    swefficiency: { speedup_ratio: expect.closeTo(0.55) },
  });
  const preset = { ...both, evidence: { ...both.evidence, rule: "gso" as const } };
  expect(metricsOf(results, [preset]).gso.opt_at_k).toMatchObject([{ score: 100 }]);
});

it("lets no gain that other cases paid for break a tie", () => {
  const paid = (speedup: number) =>
    metricsOf([measured("a", [], { speedup, flags: ["slower_elsewhere"] })]).mean_speedup;
  expect([paid(9), paid(0.5)]).toEqual([1, expect.closeTo(0.5)]);
});
