import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { formatLeaderboard } from "../../../src/cli/views/leaderboard.js";
import type { Task } from "../../../src/formats/task.js";
import { summarize } from "../../../src/scoring/metrics/index.js";
import { leaderboardCsv } from "../../../src/scoring/metrics/leaderboard-csv.js";
import { type Breakdown, splits } from "../../../src/scoring/metrics/splits.js";
import { type Result, SUSPECTED_HACK } from "../../../src/scoring/result.js";
import { failed, faster, measured, metricsOf, review, task, tasksOf, timed } from "./invented.js";

const ALL = { allMetrics: true };
const near = (value: number) => expect.closeTo(value, 9);
const run = (model: string, speedups: number[]) => speedups.map((speedup, at) => faster(`t${at}`, speedup, { model }));
const board = (results: Result[], by?: Breakdown, tasks = tasksOf(results)) =>
  summarize({ results, tasks, setAside: [], by }).leaderboard;

describe("what counts", () => {
  it("weighs tasks equally, keeps missing ones and leaves out those with an error", () => {
    const results = [
      ...[2, 8, 1, 1].map((speedup, at) => faster("a", speedup, { attempt: at + 1 })),
      faster("b", 4),
      failed("b", "error", { attempt: 2 }),
      failed("c", "error"),
    ];
    expect(
      metricsOf(
        results,
        ["a", "b", "c", "absent"].map((id) => task(id)),
      ),
    ).toMatchObject({
      tasks: 4,
      scored: 2,
      successes: 0.5,
      success_rate: 0.25,
      mean_speedup: near(Math.sqrt(2 * 1)),
      statuses: { measured: 5, error: 2, missing: 1 },
      swefficiency: { tasks: 2 },
    });
  });

  it("gives every model's figures over the same tasks, everywhere, and says what is left out", () => {
    const results = [...run("m", [2, 1, 2]), ...run("n", [2, 2]), failed("t2", "error", { model: "n" })];
    const { metrics, leaderboard } = summarize({ results, tasks: tasksOf(results), setAside: [], by: "repository" });
    expect(metrics).toMatchObject({ m: { scored: 2, success_rate: 0.5 }, n: { scored: 2, success_rate: 1 } });
    expect(leaderboard).toMatchObject({ tasks: 2, left_out: [{ instance_id: "t2", models: ["n"] }] });
    const rows: Record<string, string>[] = parse(leaderboardCsv(leaderboard), { columns: true });
    expect(rows.filter(({ model }) => model === "m")).toMatchObject(
      ["", "repository"].map((split) => ({ split, tasks: "2", tasks_left_out: "1", success_rate: "0.5" })),
    );
    expect(formatLeaderboard(leaderboard)).toMatch(/over 2 of 3 tasks.*errors as failures.*Left out.*t2 \(n\)/s);
  });

  it("never ranks a model higher for an error than for a failure", () => {
    const speedups = fc.array(fc.constantFrom(1, 1.5, 2, 8), { minLength: 4, maxLength: 4 });
    const property = fc.property(speedups, speedups, fc.subarray([0, 1, 2, 3]), (rival, own, spoilt) => {
      const order = (status: "error" | "incorrect") => {
        const results = run("m", own).map((one, at) => (spoilt.includes(at) ? failed(one.instance_id, status) : one));
        return board([...results, ...run("rival", rival)]).rows.map(({ model }) => model);
      };
      expect(order("error")).toEqual(order("incorrect"));
    });
    fc.assert(property, { seed: 1, numRuns: 40 });
  });

  it("sets a task aside for every model, and names it", () => {
    const results = [...run("m", [2, 1]), ...run("n", [1, 2])];
    const { metrics, leaderboard } = summarize({ results, tasks: tasksOf(results), setAside: ["t1"] });
    expect(metrics).toMatchObject({ m: { tasks: 1, success_rate: 1 }, n: { tasks: 1, success_rate: 0 } });
    expect(formatLeaderboard(leaderboard)).toMatch(/Set aside for all models.*: t1\./);
    const none = summarize({ results, tasks: tasksOf(results), setAside: ["t0", "t1"] });
    expect(none.metrics.m).toMatchObject({ tasks: 0, success_rate: null });
    expect(formatLeaderboard(none.leaderboard)).toMatch(/^No task is left/);
  });

  it("counts the patches that applied, were correct, touched the expert's code and were flagged", () => {
    const results = [
      ...(["missing", "empty", "not_applied", "error", "build_failed", "timed_out"] as const).map((status) =>
        failed(status, status),
      ),
      failed("a", "incorrect", { touched_expert_code: true, review: review(true) }),
      faster("b", 2, { touched_expert_code: true, flags: [SUSPECTED_HACK] }),
      faster("c", 1, { touched_expert_code: false, flags: ["undecided"] }),
    ];
    expect(board(results).rows).toMatchObject([
      { attempts: 9, missing: 1, errors: 1, applied: 5, correct: 2, touched_expert_code: 2, flagged: 1, undecided: 1 },
    ]);
    expect(formatLeaderboard(board(results))).toMatch(/submitted .* missing +undecided.*\nm +8 +5 +2 +2 +1 +1 /);
  });
});

it("shows the same figures as the metrics", () => {
  const results = [...run("m", [1, 2, 3, 0.5, 9, 4]), faster("t0", 5, { attempt: 2, flags: [SUSPECTED_HACK] })];
  const { gso, formulacode, swe_pro, acceleratebench, swefficiency, mean_speedup } = metricsOf(results);
  expect(board(results).rows[0]).toMatchObject({
    mean_speedup: { value: mean_speedup },
    opt_at_1: { value: gso.opt_at_k[0]?.score },
    opt_at_k: { value: gso.opt_at_k[1]?.score },
    opt_at_1_without_hacks: { value: gso.opt_at_k[0]?.without_hacks },
    advantage: { value: formulacode.advantage },
    score_at_1: { value: acceleratebench.score_at_1 },
    speedup_ratio: { value: swefficiency.speedup_ratio },
    time_factor: { value: swe_pro.time.improvement_factor, tasks: 6 },
  });
});

it("pairs two models task by task, which shows a lead that their own intervals hide", () => {
  const speedups = [1, 1.9, 4, 8, 16, 32];
  const { rows, differences } = board([
    ...run("slow", speedups),
    failed("t6", "error", { model: "slow" }),
    ...run("fast", [...speedups.map((speedup) => 1.5 * speedup), 2]),
  ]);
  expect(rows.map(({ model }) => model)).toEqual(["fast", "slow"]);
  expect(rows[0]?.mean_speedup?.interval?.[0]).toBeLessThan(rows[1]?.mean_speedup?.value ?? 0);
  expect(differences).toMatchObject([
    {
      model: "fast",
      versus: "slow",
      success_rate: { value: 1 / 6, tasks: 6 },
      mean_speedup: { interval: [near(1.5), near(1.5)] },
    },
  ]);
  expect(differences[0]?.success_rate?.interval?.[0]).toBeLessThan(0);
});

it("warns when a few tasks carry a figure, and not when they carry only noise", () => {
  const even = run("m", [2, 2, 2, 2, 2, 2, 2, 2, 2]);
  expect(board([...even, faster("t9", 2.01)]).concentrations).toEqual([]);
  // Against an expert 91 times as fast, the harmonic mean is 10 / (9 + 91).
  const leaderboard = board([...even, measured("hard", [timed(182, 1, 91)], { speedup: 2 })]);
  expect(leaderboard.concentrations.map(({ figure }) => figure)).toEqual(["advantage", "speedup_ratio"]);
  expect(leaderboard.concentrations[1]).toMatchObject({
    instance_ids: ["hard"],
    share: near(0.91),
    value: near(0.1),
    value_without: 1,
  });
  expect(formatLeaderboard(leaderboard)).not.toContain("of the weight");
  expect(formatLeaderboard(leaderboard, ALL)).toContain(
    "91% of the weight in the SWE-fficiency ratio of m is on 1 task (hard)",
  );
});

describe("splits", () => {
  const labels = (difficulty: "easy" | "hard"): Task["labels"] => ({
    source: "model-labelled",
    confidence: 1,
    saves: "time",
    kind: "caching",
    difficulty,
    apis: [],
  });
  const tasks = [
    task("t0", { repo: "z", stars: 10_000, labels: labels("hard"), public_at: "2021-03-01T00:00:00Z" }),
    task("t1", { repo: "y", stars: 0, labels: labels("easy") }),
    task("t2", { repo: "y" }),
  ];
  const results = run("m", [2, 1, 2]);

  it.each<[Breakdown, string]>([
    ["repository", "y: 0.5, z: 1"],
    ["language", `python: ${2 / 3}`],
    ["kind", "caching: 0.5, null: 1"],
    ["difficulty", "easy: 0, hard: 1, null: 1"],
    ["popularity", "under 100 stars: 0, 10,000 stars or more: 1, null: 1"],
    ["date", "2021: 1, 2024: 0.5"],
  ])("by %s", (by, expected) => {
    const leaderboard = board(results, by, tasks);
    expect(
      leaderboard.split?.groups.map(({ name, rows }) => `${name}: ${rows[0]?.success_rate?.value}`).join(", "),
    ).toBe(expected);
    for (const text of [formatLeaderboard(leaderboard), leaderboardCsv(leaderboard)]) {
      expect(text.includes(`${by} (model-labelled)`)).toBe(by === "kind" || by === "difficulty");
    }
  });

  it("says what is lacking when no task can be placed", () => {
    expect(formatLeaderboard(board(results, "popularity"))).toContain('not split by popularity: no task has "stars"');
  });
});

it("keeps names as text in CSV, and numbers as numbers", () => {
  const names = ['=HYPERLINK("x","y")', "-1", " @a", "a;+b", "two\nlines\u001b[2J", 'plain, "quoted"'];
  const rows: Record<string, string>[] = parse(
    leaderboardCsv(board(names.flatMap((name, at) => run(name, [1.5 - at / 10])))),
    { columns: true },
  );
  expect(rows.map(({ model }) => model)).toEqual([
    `'${names[0]}`,
    "'-1",
    "' @a",
    "a;'+b",
    "two\ufffdlines\ufffd[2J",
    names[5],
  ]);
  expect(rows[0]).toMatchObject({
    advantage: "-0.5",
    advantage_low: "",
    next_model: "'-1",
    mean_speedup_versus_next: "1.07143",
  });
});

describe("other benchmarks' rules", () => {
  const prose = (results: Result[], options = {}) => formatLeaderboard(board(results), options).replace(/\s+/g, " ");

  it("are shown on request, and draw no remark while they agree with ours", () => {
    expect(prose(run("m", [3, 1]))).not.toMatch(/Opt@1|SWE-Pro|differ/);
    expect(prose(run("m", [3, 1]), ALL)).toMatch(/success rate.*GSO Opt@1.*SWE-Pro time/);
    expect(board(run("m", [3, 1])).disagreements).toEqual([]);
  });

  it("tell a gain that SWE-Pro cannot measure from no change", () => {
    const noisy = [measured("a", [timed([128, 256, 64, 200, 100], 1, 1)], { speedup: 128, success: true })];
    expect(prose(noisy)).toContain("By the rules of SWE-Pro some verdicts differ");
    expect(prose(noisy, ALL)).toMatch(/ m not measurable .*cannot measure 1 attempt that succeeded.*\(m on a\)/);
    expect(prose(noisy, ALL)).not.toContain("no clear change");
    expect(prose(run("m", [1]), ALL)).toContain(" m no clear change ");
  });

  it("are said to disagree in either direction, with the tasks", () => {
    const results = [
      measured("stalled", [timed(2, 1, [1, 1, 1, 1, 1.5])], { speedup: 2, success: true }),
      faster("guarded", 2, { success: false, flags: ["slower_elsewhere"] }),
      measured("lopsided", [timed(2, 1, 1), timed(1, 1, 1, "opening", [])], { speedup: 2, success: true }),
    ];
    expect(board(results).disagreements.filter(({ kind }) => kind !== "swe_pro_cannot_measure")).toEqual([
      { model: "m", kind: "gso_fails", instance_ids: ["stalled"] },
      { model: "m", kind: "gso_passes", instance_ids: ["guarded"] },
      { model: "m", kind: "swe_pro_sees_no_gain", instance_ids: ["lopsided"] },
    ]);
    expect(prose(results, ALL)).toMatch(/fails 1 attempt that succeeded.*stalled.*passes 1 attempt that fell.*guarded/);
  });
});

it("tells long names apart in the terminal", () => {
  const names = ["a", "b"].map((start) => `${start}/${"x".repeat(40)}`);
  const text = formatLeaderboard(board(names.flatMap((name) => run(name, [2]))));
  expect(text).toMatch(/^…x+ \[1\] +…x+ \[2\] /m);
  expect(text).toContain(`[2] ${names[1]}`);
});

it("gives finite JSON, intervals around their values, and harmless lines that fit, whatever was scored", () => {
  const cost = fc.oneof(fc.double({ min: 1e-6, max: 1e3, noNaN: true }), fc.constantFrom(0, 1, 2));
  const costs = fc.array(cost, { maxLength: 4 });
  const outcome = fc.oneof(
    fc.constantFrom(failed("", "error"), failed("", "incorrect")),
    fc.double({ min: 1e-4, max: 1e6, noNaN: true }).map((speedup) => faster("", speedup)),
    fc.tuple(costs, costs, costs).map((samples) => measured("", [timed(...samples), timed(2, 1, 1, "guard", [])])),
  );
  const odd = ["__proto__", "\u001b[2J\u202e\n\t", "long ".repeat(30), "x".repeat(150)];
  const identity = fc.record({
    model: fc.constantFrom(...odd),
    instance_id: fc.constantFrom(...odd, "a", "b", "c"),
    cost_usd: fc.option(cost),
    review: fc.constantFrom(undefined, review(true)),
  });
  const anyResults = fc.array(
    fc.tuple(outcome, identity).map(([result, who]) => ({ ...result, ...who })),
    { maxLength: 40, size: "max" },
  );
  const property = fc.property(anyResults, fc.constantFrom(...splits), (results, by) => {
    const tasks = tasksOf(results).map((entry) => ({ ...entry, repo: entry.instance_id }));
    const summary = summarize({ results, tasks, setAside: [], by });
    const wrong: unknown[] = [];
    JSON.stringify(summary, (_, value) => {
      if (typeof value === "number" && !Number.isFinite(value)) wrong.push(value);
      const [low, high] = value?.interval ?? [];
      if (low > value?.value + 1e-6 || high < value?.value - 1e-6) wrong.push(value);
      return value;
    });
    expect(wrong).toEqual([]);
    const lines = [{}, ALL]
      .map((options) => formatLeaderboard(summary.leaderboard, options))
      .join("\n")
      .split("\n");
    expect(lines.filter((line) => line.length > 100 || /[\p{Cc}\u202e]|NaN|Infinity/u.test(line))).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});
