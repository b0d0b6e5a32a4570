import { afterAll, beforeAll, describe, expect, it } from "vitest";
import type { Labels } from "../../../src/formats/labels.js";
import { type CaseEvidence, type Task, taskSchema } from "../../../src/formats/task.js";
import { openRepository, type Repository } from "../../../src/git/repository.js";
import { storeCallPaths } from "../../../src/stages/call-paths.js";
import type { StageContext } from "../../../src/stages/contract.js";
import { type CurateInput, curateStage } from "../../../src/stages/curate/index.js";
import { withoutWorkloads } from "../../../src/stages/curate/reduce.js";
import type { ValidWorkload } from "../../../src/stages/items.js";
import { exampleTask } from "../../formats/example-task.js";
import { scratchDirectory, TestRepository } from "../../support/repository.js";

const repo = new TestRepository();
const base = repo.commit("Start", { "pkg/a.py": "def f(x):\n    return x\n" });
const commit = repo.commit("Memoize f (#4821)", {
  "pkg/a.py": "@remember_results\ndef f(x):\n    return x\n",
  "tests/test_a.py": "def test_hidden(): ...\n",
});
const { recipe, limits, evidence } = exampleTask("x");

let source: Repository;
beforeAll(async () => {
  source = await openRepository(repo.path, scratchDirectory());
});
afterAll(() => source.close());

function workload(name: string, code: string, fixed_input = false): ValidWorkload {
  return { workload: { name, source: "user", code, files: {}, fixed_input }, cases: [{ index: 0, params: {} }] };
}

function entry(name: string, metric: CaseEvidence["metric"], ratio: number, cost = 0.01): CaseEvidence {
  const verdict = ratio > 1.2 ? "improved" : ratio < 0.8 ? "regressed" : "no_signal";
  const figures = { ratio, p: 0, snr: 9, noise: { within: 0, between: 0 }, base: [cost * ratio], expert: [cost] };
  return { workload: name, index: 0, metric, verdict, interval: [ratio / 2, ratio * 2], ...figures };
}

/** `speedups` has the workloads, or with an index the cases, whose time changed. */
function curate(
  workloads: ValidWorkload[],
  speedups: Record<string, number>,
  {
    tests = ["tests/test_a.py::test_hidden"],
    seconds = 0.01,
    name = "Org/My repo",
    labels = undefined as Labels | undefined,
    memory = [] as CaseEvidence[],
    improves = undefined as Task["improves"] | undefined,
    rule = undefined as Task["evidence"]["rule"],
    ecosystem = recipe.ecosystem,
    hardening = undefined as Task["evidence"]["hardening"],
    part_gains = undefined as Task["evidence"]["part_gains"],
  } = {},
) {
  const cases = [
    ...workloads.flatMap(({ workload: { name }, cases }) =>
      cases.map(({ index }) => ({
        ...entry(name, "time", speedups[`${name} ${index}`] ?? speedups[name] ?? 1, seconds),
        index,
      })),
    ),
    ...memory,
  ];
  const input: CurateInput = {
    repo: { repo: name, repo_url: null, repo_path: repo.path },
    change: {
      commit,
      base,
      date: "2024-06-01T12:01:00Z",
      ecosystem: "python",
      files: [{ path: "pkg/a.py", status: "modified" }],
      parts: part_gains && [base, commit].map((id) => ({ commit: id, date: "2024-06-01T12:00:00Z", joined: id })),
    },
    environment: { recipe: { ...recipe, ecosystem, resolved_as_of: "2024-06-01" }, base_image: null },
    measurement: { workloads, tests, improves, evidence: { ...evidence, rule, cases, hardening, part_gains } },
    limits,
    labels,
  };
  return curateStage.run(input, null, { source } as StageContext<Repository>);
}

async function taskOf(...args: Parameters<typeof curate>): Promise<Task> {
  const outcome = await curate(...args);
  if (outcome.status !== "kept") throw new Error(`It was ${outcome.status}`);
  return taskSchema.parse(outcome.output);
}

describe("curating", () => {
  const three = [workload("guard", "g"), workload("long", "hidden_workload()"), workload("short", "shown()")];

  it("shows a series by the workload that gains from most parts, names no part, and needs such a workload", async () => {
    const gain = (workload: string, part: string) => ({ commit: part, workload, metric: "time" as const, ratio: 2 });
    const part_gains = [gain("long", base), gain("long", commit), gain("short", commit)];
    const task = await taskOf(three, { long: 4, short: 2 }, { part_gains });
    expect(task).toMatchObject({ series: [{ commit: base }, { commit }], flags: expect.arrayContaining(["series"]) });
    expect(task.workloads.find(({ example }) => example)?.name).toBe("long");
    expect(task.problem_statement).not.toMatch(new RegExp(`series|${base.slice(0, 7)}|${commit.slice(0, 7)}`, "i"));
    expect(withoutWorkloads(task, ["long"])).toMatchObject({ reason: "one_part_gains" });
  });

  it("sums up the targets, keeps the rest as guards, and shows the shortest target", async () => {
    const task = await taskOf(three, { long: 8, short: 2 });
    expect(task.workloads.map(({ example, cases }) => [example, cases[0]?.role])).toEqual([
      [false, "guard"],
      [false, "target"],
      [true, "target"],
    ]);
    expect([task.speedup, ...task.speedup_interval]).toEqual([4, 2, 8].map((value) => expect.closeTo(value)));
    expect(task.flags).toEqual([]);
    expect(task.patch).toContain("+@remember_results");
    expect(task.patch).not.toContain("test_hidden");
    expect(task).not.toHaveProperty("labels");
  });

  it.each([
    ["-tool", "tool"],
    ["(old) tool", "old-tool"],
    ["工具", "repo"],
    ["a-b/-c", "a-b__-c"],
  ])("gives a task of %s an id that no command takes for a flag", async (name, start) => {
    expect((await taskOf(three, { long: 8, short: 2 }, { name })).instance_id.slice(0, -11)).toBe(start);
  });

  it("shows a solver no commit, pull request, technique, hidden workload or test", async () => {
    const labels: Labels = {
      source: "model-labelled",
      confidence: 1,
      saves: "time",
      kind: "caching",
      difficulty: "easy",
      apis: [],
    };
    const task = await taskOf(three, { long: 8, short: 2 }, { labels });
    expect(task.labels).toEqual(labels);
    expect(task.instance_id).toMatch(/^Org__My-repo-[\da-f]{10}$/);
    expect(task.problem_statement).toContain("shown()");
    for (const secret of [commit.slice(0, 7), "4821", "emoize", "caching", "remember_results", "hidden", "pkg/a.py"]) {
      expect(`${task.instance_id} ${task.problem_statement}`).not.toContain(secret);
    }
  });

  it("makes a task of a change that saves only memory, and says so", async () => {
    const task = await taskOf(three, { long: 0.9 }, { memory: [entry("long", "peak_memory", 4)] });
    expect(task).toMatchObject({ improves: ["peak_memory"], speedup: expect.closeTo(0.9) });
    expect(task.gains).toEqual({ peak_memory: expect.closeTo(4) });
    expect(task.workloads.map(({ cases }) => cases[0]?.improves)).toEqual([[], ["peak_memory"], []]);
    expect(task.problem_statement).toContain("peak memory");
  });

  it("keeps each metric's targets apart, and flags a trade-off", async () => {
    const memory = [entry("long", "twmu", 3), entry("short", "peak_memory", 0.5)];
    const task = await taskOf(three, { short: 2 }, { memory });
    expect(task).toMatchObject({ improves: ["time", "twmu"], speedup: expect.closeTo(2), flags: ["trade_off"] });
    expect(task.gains).toEqual({ time: expect.closeTo(2), twmu: expect.closeTo(3) });
    expect((await taskOf(three, { short: 2 }, { memory, improves: ["time"] })).improves).toEqual(["time"]);
  });

  it("never makes a target of a neighbour", async () => {
    const neighbour = workload("near", "n");
    neighbour.workload.guard_only = true;
    const task = await taskOf([neighbour, ...three], { near: 9, short: 2 });
    expect(task.workloads[0]).toMatchObject({ example: false, cases: [{ role: "guard", improves: [] }] });
    expect(task.speedup).toBeCloseTo(2);
  });

  it("flags a task's weaknesses", async () => {
    const untested = await taskOf(three, { long: 2, short: 2 }, { tests: [], seconds: 0.0001 });
    expect(untested.flags).toEqual(["short_case", "no_tests"]);
  });
});

describe("a task's hidden and checked target", () => {
  const sized = workload("sized", 'PARAMS = {"size": [111, 222, 333]}\n');
  sized.cases = [111, 222, 333].map((size, index) => ({ index, params: { size } }));
  const layout = ({ workloads }: Task) =>
    workloads.map(({ name, example, cases }) => [name, example, ...cases.map((c) => `${c.index}:${c.params.size}`)]);

  it("is the largest size of a lone workload, which the example then lacks", async () => {
    const task = await taskOf([sized], { sized: 2 });
    expect(layout(task)).toEqual([
      ["sized-example", true, "0:111", "1:222"],
      ["sized", false, "2:333"],
    ]);
    expect(task.problem_statement).toContain('{"size": [111, 222]}');
    expect(JSON.stringify([task.problem_statement, task.workloads[0]])).not.toContain("333");
  });

  it("is the only size that gains, and the evidence follows the cases", async () => {
    const task = await taskOf([sized], { "sized 1": 2 });
    expect(layout(task)).toEqual([
      ["sized-example", true, "0:111", "1:333"],
      ["sized", false, "1:222"],
    ]);
    expect(task.evidence.cases.map(({ workload, index, ratio }) => [workload, index, ratio])).toEqual([
      ["sized-example", 0, 1],
      ["sized", 1, 2],
      ["sized-example", 1, 1],
    ]);
  });

  it.each([
    ["a benchmark that gains", { fixed: 2, a: 2 }, "fixed"],
    ["a guard", { a: 2 }, "guard"],
  ])("is a lone case if %s can be shown", async (_, speedups, shown) => {
    const task = await taskOf([workload("a", "a"), workload("fixed", "f", true), workload("guard", "g")], speedups);
    expect(task.workloads.filter(({ example }) => example)).toMatchObject([{ name: shown }]);
  });

  it.each([
    ["no_hidden_target", [workload("a", "a")]],
    ["unchecked", [workload("a", "a", true), workload("guard", "g")]],
  ])("is missing in %s, which only a preset may", async (reason, workloads) => {
    expect(await curate(workloads, { a: 2 })).toMatchObject({ reason });
    const preset = await taskOf(workloads, { a: 2 }, { rule: "gso" });
    expect(preset.flags).toEqual(expect.arrayContaining(["peer_rules", "example_is_only_target"]));
    expect(await curate(workloads, { a: 2 }, { ecosystem: "rust" })).toMatchObject({ reason });
  });

  it("is not asked of a stored task that rests on a compiled benchmark", async () => {
    const workloads = [workload("a", "a", true), workload("b", "b", true)];
    const { evidence } = await taskOf([workload("a", "a"), workload("b", "b")], { a: 2, b: 2 });
    const stored = { ...(await taskOf(workloads, { a: 2, b: 2 }, { ecosystem: "rust", rule: "gso" })), evidence };
    expect(withoutWorkloads(stored, ["b"])).toMatchObject({ workloads: [{ name: "a", example: true }] });
    const python = { ...stored, recipe: { ...stored.recipe, ecosystem: "python" } };
    expect(withoutWorkloads(python, ["b"])).toMatchObject({ reason: "unchecked" });
  });

  it("is kept for each metric, or else the task does not ask for that metric", async () => {
    const [a, b] = [workload("a", "a"), workload("b", "longer")];
    const memory = [entry("b", "peak_memory", 4)];
    const shown = ({ workloads, improves }: Task) => [workloads.find(({ example }) => example)?.name, improves];
    expect(shown(await taskOf([a, b, workload("guard", "guard")], { a: 2 }, { memory }))).toEqual([
      "guard",
      ["time", "peak_memory"],
    ]);
    expect(shown(await taskOf([a, b], { a: 2 }, { memory }))).toEqual(["b", ["time"]]);
  });

  it("cannot be done without where no test would notice a wrong patch either", async () => {
    const outcome = await curate([workload("a", "a", true)], { a: 2 }, { tests: [], rule: "gso" });
    expect(outcome).toMatchObject({ reason: "unchecked" });
  });

  it("stays when curation takes workloads away, or the task goes", async () => {
    const task = await taskOf([sized, workload("a", "a")], { sized: 2, a: 2 });
    const cut = withoutWorkloads(task, ["a"]) as Task;
    expect([layout(cut).length, cut.problem_statement.includes("333")]).toEqual([2, false]);
    expect(withoutWorkloads(task, ["sized"])).toMatchObject({ reason: "no_hidden_target" });
    for (const part of ["sized", "sized-example"]) {
      expect(withoutWorkloads(cut, [part])).toMatchObject({ reason: "no_target_left" });
    }
  });
});

describe("the place of the change", () => {
  const calling = (name: string, code: string): ValidWorkload => {
    const valid = workload(name, code);
    return { ...valid, workload: { ...valid.workload, api: { module: "pkg", class: null, function: name } } };
  };
  const workloads = [calling("edited", "e"), calling("load", "a longer script"), calling("dump", "short")];
  const path = (...through: string[]) => ({ depth: through.length - 1, spread: 1, through, reached: through });
  const paths = { edited: path("edited"), load: path("load", "read", "edited"), dump: path("dump", "edited") };
  const call_paths = storeCallPaths(new Map(Object.entries(paths)));
  const hardening = { sabotages: [], replays: [], removed: [], searched: [], edited: ["edited"], call_paths };
  const speedups = { edited: 16, load: 2, dump: 2 };

  it("is as far from the example as can be, and the statement gives the bar and only the entry points", async () => {
    const task = await taskOf(workloads, speedups, { hardening });
    expect(task.workloads.filter(({ example }) => example)).toMatchObject([{ name: "load" }]);
    expect(task.problem_statement).toContain("exercise `pkg.dump`, `pkg.load`. Some of them start further in");
    expect(task.problem_statement).toMatch(/divides run time by about 4 \(2 on the one above\)\. .* at least 95%/);
    expect(task.difficulty).toEqual({ call_depth: 1, spread: 1, functions: 1, files: 1, lines: 1 });
  });

  it("is named once no target leads to it, since a solver could not know what to speed up", async () => {
    const apart = storeCallPaths(new Map(Object.entries({ ...paths, other: path("other", "second") })));
    const evidence = { hardening: { ...hardening, edited: ["edited", "second"], call_paths: apart } };
    const task = await taskOf([...workloads, calling("other", "o")], { ...speedups, other: 2 }, evidence);
    expect(withoutWorkloads(task, ["dump"])).toMatchObject({
      problem_statement: expect.not.stringContaining("edited`"),
    });
    expect(withoutWorkloads(task, ["dump", "load"])).toMatchObject({
      difficulty: { call_depth: 0 },
      problem_statement: expect.stringContaining("`pkg.edited`"),
    });
  });

  it("is not named where there is no profile, by the statement or by the example", async () => {
    const unprofiled = { hardening: { ...hardening, edited: ["Runs.merge_runs"], call_paths: [] } };
    const direct = [calling("merge_runs", "r.merge_runs()"), calling("bench", "BenchmarkMergeRuns")];
    const gains = { merge_runs: 2, bench: 2, sort: 2 };
    const task = await taskOf([...direct, calling("sort", "the longest of all the scripts")], gains, unprofiled);
    expect(task.workloads.filter(({ example }) => example)).toMatchObject([{ name: "sort" }]);
    expect(task.problem_statement).toContain("exercise `pkg.bench`, `pkg.sort`. Some");
    expect((await taskOf(direct, gains, unprofiled)).problem_statement).toContain("`pkg.merge_runs`");
  });

  it("is named with no profile if the example may lead only to another edit", async () => {
    const unprofiled = { hardening: { ...hardening, edited: ["pack", "unpack"], call_paths: [] } };
    const both = [calling("pack", "pack()"), calling("unpack", "unpack()")];
    const task = await taskOf(both, { pack: 2, unpack: 2 }, unprofiled);
    expect(task.problem_statement).toContain("exercise `pkg.pack`, `pkg.unpack`.\n");
  });

  it("is not shown by the commit's own benchmark, however far, while another target can be the example", async () => {
    const own = workloads.map((each) => ({ ...each, workload: { ...each.workload, from_commit: true } }));
    const findExample = async (given: ValidWorkload[]) =>
      (await taskOf(given, speedups, { hardening })).workloads.find(({ example }) => example)?.name;
    expect(await findExample([own[1], workloads[2]])).toBe("dump");
    expect(await findExample(own)).toBe("load");
  });

  it("is far from a part of a workload too", async () => {
    const sized = calling("load", 'PARAMS = {"size": [111, 222]}\n');
    sized.cases = [111, 222].map((size, index) => ({ index, params: { size } }));
    const task = await taskOf([sized], { load: 2 }, { hardening });
    expect([task.workloads[0].name, task.difficulty?.call_depth]).toEqual(["load-example", 2]);
  });
});
