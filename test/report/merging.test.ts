import { appendFile, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, it } from "vitest";
import { describeVerdicts } from "../../src/report/ablation-view.js";
import { assemble } from "../../src/report/assemble.js";
import { nameRepositories, readInputs } from "../../src/report/inputs.js";
import { writeReport } from "../../src/report/write.js";
import type { Result } from "../../src/scoring/result.js";
import { machine } from "../formats/example-task.js";
import { failed, faster, review } from "../scoring/metrics/invented.js";
import { ablationWith, measuredTask, scoresAt, scratchFolder, taskSetAt } from "./fixture.js";

const root = await scratchFolder();
const tasks = [measuredTask("a", 2), measuredTask("b", 3)];
const set = await taskSetAt(join(root, "set"), tasks);
const scores = (name: string, results: Result[], on = machine) => scoresAt(join(root, name), set, tasks, results, on);
const weak = await scores("weak", [faster("a", 2, { model: "weak" }), faster("b", 1, { model: "weak" })]);
const strong = await scores("strong", [faster("a", 2, { model: "strong" }), faster("b", 4, { model: "strong" })]);

async function overviewOf(...paths: string[]) {
  const { overview } = assemble(await readInputs(paths));
  const rates = overview.leaderboards.map(({ rates }) => rates.map(({ model, value }) => `${model} ${value}`));
  return { ...overview, rates };
}

describe("merging scores", () => {
  it("ranks the models of several folders together, whichever file names a folder", async () => {
    const merged = await overviewOf(join(set, "tasks.jsonl"), weak, join(strong, "results.jsonl"), strong);
    expect(merged.rates).toEqual([["strong 1", "weak 0.5"]]);
    expect(merged.tasks.map(({ solved }) => solved?.successes)).toEqual([2, 1]);
    expect(merged.warnings).toEqual([]);
  });

  it("lets the last verdict count, but never an error in place of a verdict", async () => {
    const again = await scores("again", [failed("a", "error", { model: "weak" }), faster("b", 2, { model: "weak" })]);
    const merged = await overviewOf(set, weak, again);
    expect(merged.rates).toEqual([["weak 1"]]);
    expect(merged.tasks.map(({ solved }) => solved?.attempts)).toEqual([1, 1]);
    expect(merged.warnings).toEqual([expect.stringContaining("1 attempt had more than one result")]);
  });

  it("ranks on the tasks that every model has, and ranks the first release's scores again", async () => {
    const erring = await scores("erring", [faster("a", 2), failed("b", "error")]);
    const merged = await overviewOf(set, weak, erring);
    expect(merged.rates).toEqual([["m 1", "weak 1"]]);
    expect(merged.leaderboards[0]?.notes[0]).toMatch(/^Left out .*: b \(m\)/);

    const summary = JSON.parse(await readFile(join(erring, "scores.json"), "utf8"));
    await writeFile(
      join(erring, "scores.json"),
      JSON.stringify({ ...summary, leaderboard: { ...summary.leaderboard, left_out: undefined } }),
    );
    expect((await overviewOf(set, erring)).leaderboards[0]?.notes[0]).toMatch(/^Left out/);
    expect((await overviewOf(erring)).warnings).toEqual([expect.stringContaining("leave out each model's own errors")]);
  });

  it("opens the first release's scores alone, and never ranks them with later ones", async () => {
    const old = fileURLToPath(new URL("../fixtures/format-1/scores", import.meta.url));
    expect((await overviewOf(old)).rates).toEqual([["early 1"]]);
    const mixed = await overviewOf(set, old, weak, strong);
    expect(mixed.rates).toEqual([["strong 1", "weak 0.5"], ["early 1"]]);
    expect(mixed.warnings[0]).toContain("the first release's");
  });

  it("keeps hinted attempts apart, and counts what a model lacks against it", async () => {
    const hinted = await scores("hinted", [faster("b", 2, { model: "weak", hint: "plan" })]);
    const merged = await overviewOf(set, weak, hinted);
    expect(merged.rates[0]?.toSorted()).toEqual(["weak (hint: plan) 0.5", "weak 0.5"]);
    expect(merged.warnings).toEqual([expect.stringContaining("has results for 1 of 2 tasks")]);
  });

  it("shows a missing prediction on its task, and counts it as no attempt", async () => {
    const partial = await scores("partial", [faster("a", 2), failed("b", "missing")]);
    const lacking = await scores("lacking", [faster("a", 2, { model: "n" })]);
    const { overview, details } = assemble(await readInputs([set, partial, lacking]));
    expect(overview.tasks[1]?.solved).toEqual({ successes: 0, attempts: 0, missing: 2 });
    expect(details[1]?.attempts.map(({ model, outcome }) => `${model} ${outcome}`)).toEqual(["m missing", "n missing"]);
    const [{ head, rows }] = overview.leaderboards[0].tables;
    expect(["Submitted", "Missing"].map((title) => rows[0][head.indexOf(title)].text)).toEqual(["1", "1"]);
  });

  it("ranks each machine and each choice of settings apart", async () => {
    const results = [faster("a", 2, { model: "weak" }), faster("b", 4, { model: "weak" })];
    const elsewhere = await scores("elsewhere", results, { ...machine, cpu: "Far CPU" });
    const idle = await scores(
      "idle",
      ["a", "b"].map((id) => failed(id, "empty", { model: "idle" })),
      null,
    );
    const apart = await overviewOf(set, weak, elsewhere, strong, idle);
    expect(apart.rates).toEqual([["strong 1", "weak 0.5", "idle 0"], ["weak 1"]]);
    expect(apart.warnings).toEqual([
      expect.stringMatching(/stay apart.*machines: weak, strong \(Test CPU.*; elsewhere \(Far/),
    ]);

    const file = join(await scores("lenient", results), "scores.json");
    const summary = JSON.parse(await readFile(file, "utf8"));
    summary.settings.scoring.alpha /= 2;
    await writeFile(file, JSON.stringify(summary));
    expect((await overviewOf(set, weak, file)).rates).toEqual([["weak 0.5"], ["weak 1"]]);
  });

  it("warns of other task sets", async () => {
    const other = await taskSetAt(join(root, "other"), tasks.slice(0, 1));
    const far = await scoresAt(join(root, "far"), other, tasks, [faster("a", 2), faster("b", 2)]);
    expect((await overviewOf(set, weak, far)).warnings).toEqual([
      expect.stringMatching(/different task sets: weak .*; far /),
      "The scores in far are not of any task set in this report.",
    ]);
  });

  it("shows each leaderboard as it was scored when the tasks are not there", async () => {
    const apart = await overviewOf(weak, strong);
    expect(apart.rates).toEqual([["weak 0.5"], ["strong 1"]]);
    expect(apart.warnings).toEqual([expect.stringContaining("Name the task set too")]);
  });
});

describe("merging task sets", () => {
  it("shows a shared task once, and warns only if its rows differ", async () => {
    const grown = await taskSetAt(join(root, "june/set"), [...tasks, measuredTask("c", 5)]);
    const same = await overviewOf(set, grown);
    expect([same.tasks.length, same.warnings, same.funnels[1]?.title]).toEqual([3, [], "june/set"]);

    const remeasured = await overviewOf(set, await taskSetAt(join(root, "july"), [measuredTask("b", 7)]));
    expect(remeasured.tasks.map(({ speedup }) => speedup)).toEqual([2, 7]);
    expect(remeasured.warnings).toEqual([expect.stringContaining("differ in 1 task")]);
  });

  it("tells of an edited set without its path", async () => {
    const edited = await taskSetAt(join(root, "edited"), tasks);
    await appendFile(join(edited, "tasks.jsonl"), "\n");
    expect((await overviewOf(edited)).warnings).toEqual([expect.stringMatching(/^edited\/tasks.jsonl has changed/)]);
  });
});

it.each([
  [
    ["/srv/work/tool/", "https://me:pw@example.org/org/lib.git", "org/app"],
    ["tool", "org/lib", "app"],
  ],
  [["perfmine:sample"], ["sample"]],
  [["."], [tasks[0].repo]],
])("names the repositories of a funnel over %j without their folders", (repos, names) => {
  expect(nameRepositories({ repos }, tasks)).toEqual(names);
});

it.each([
  [[-2, 4], null, "v cannot be told apart from baseline over 40 changes"],
  [[0, 4], null, "v cannot be told apart"],
  [[0.5, 4], [-1, 3], "v gives clearly more tasks than baseline"],
  [[-2, 4], [-5, -1], "v gives clearly fewer tasks that hold than baseline"],
  [null, null, "v cannot be compared"],
])("says what an ablation's intervals %j and %j show", (some, held, verdict) => {
  const ablation = ablationWith("v");
  const difference = (interval) => interval && { value: interval[0], interval, pairs: 40 };
  Object.assign(ablation.variants[1].against_baseline, { tasks: difference(some), held: difference(held) });
  expect(describeVerdicts(ablation)).toEqual([expect.stringContaining(verdict)]);
});

it("names an ablation's commits only with the answers", () => {
  const inputs = { taskSets: [], scores: [], ablations: [ablationWith("v")] };
  const isNamed = (answers: boolean) => JSON.stringify(assemble(inputs, { answers })).includes("c1 v");
  expect([false, true].map(isNamed)).toEqual([false, true]);
});

describe("bad input", () => {
  it("is named, with its line", async () => {
    await expect(readInputs([join(root, "absent")])).rejects.toThrow("does not exist");
    await expect(readInputs([root])).rejects.toThrow("is nothing that a report can show");
    const broken = await scores("broken", [faster("a", 2)]);
    await appendFile(join(broken, "results.jsonl"), `${JSON.stringify({ ...faster("b", 2), success: "yes" })}\n`);
    await expect(readInputs([broken])).rejects.toThrow(/line 2: success/);
    await writeFile(join(broken, "scores.json"), '{"format_version": 2}');
    await expect(readInputs([broken])).rejects.toThrow("Upgrade perfmine");
  });

  it("replaces an earlier report, and no other file", async () => {
    const inputs = await readInputs([set]);
    const out = join(root, "out/report.html");
    await writeReport(inputs, out);
    await writeReport(await readInputs([set, weak]), out);
    expect(await readFile(out, "utf8")).toContain('"weak"');
    expect(await readdir(join(root, "out"))).toEqual(["report.html"]);
    await expect(writeReport(inputs, join(set, "tasks.jsonl"))).rejects.toThrow("is not a report");
    await expect(writeReport(inputs, set)).rejects.toThrow("is not a file");
    await expect(writeReport(inputs, join(out, "inside.html"))).rejects.toThrow("Name another file");
  });
});

it("leaves out the answers and the hidden workloads, unless it is asked for them", async () => {
  const task = measuredTask("a", 2);
  const [example] = task.workloads;
  const cases = [{ ...example.cases[0], params: { secret_size: 1 } }];
  const hidden = { ...example, name: "secret_name", code: "secret_code()", example: false, cases };
  const folder = await taskSetAt(join(root, "hidden"), [{ ...task, workloads: [example, hidden] }]);
  const result = faster("a", 2, { detail: "secret_detail", review: { ...review(true), reasoning: "secret_review" } });
  const scored = await scoresAt(join(root, "hidden-scores"), folder, [task], [result], machine, "secret_patch");
  const read = await readInputs([folder, scored], { answers: true });
  const inputs = { ...read, subjects: new Map([["a", "secret_subject"]]) };
  const parts = ["size", "name", "code", "subject", "detail", "review", "patch"];
  const secrets = [...parts.map((part) => `secret_${part}`), "fast()", "x.py", task.expert_commit];
  const listShown = (options) => secrets.filter((text) => JSON.stringify(assemble(inputs, options)).includes(text));
  expect([listShown({}), listShown({ answers: true })]).toEqual([[], secrets]);
  expect(assemble(inputs).details).toMatchObject([{ workloads: [{ code: example.code }], cases: [{}, {}] }]);
});
