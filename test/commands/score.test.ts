import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { findChromium, launchChromium } from "../../scripts/chromium.js";
import { taskSuiteSchema } from "../../src/bench/tests/task-suite.js";
import { dryRunScoring } from "../../src/commands/score/dry-run.js";
import { type ScoreOptions, scoreTaskSet } from "../../src/commands/score/index.js";
import { settingsSchema } from "../../src/config/schema.js";
import { InputError } from "../../src/errors.js";
import type { Task } from "../../src/formats/task.js";
import { readTaskSet, writeTaskSet } from "../../src/formats/task-set.js";
import { openRepository } from "../../src/git/repository.js";
import { openScorer } from "../../src/index.js";
import { readInputs } from "../../src/report/inputs.js";
import { writeReport } from "../../src/report/write.js";
import { Evaluator } from "../../src/scoring/evaluator.js";
import type { Scores } from "../../src/tasks/scores-folder.js";
import { exampleTask, machine } from "../formats/example-task.js";
import { testEngine } from "../support/engines.js";
import { firstRecipe } from "../support/python.js";
import { scratchDirectory, TestRepository, writeFiles } from "../support/repository.js";

const SLOW = "__import__('time').sleep(0.15) or n * 2";
const TEST = "from doubling import double\n\ndef test_text():\n    assert double('a') == 'aa'\n";

const source = (body: string): string => `def double(n): return ${body}\n`;
const lines = (sign: string, text: string): string => text.replace(/.*\n/g, (line) => sign + line);

function rewrite(path: string, before: string, after: string): string {
  const [removed, added] = [before, after].map((text) => text.split("\n").length - 1);
  return `--- a/${path}\n+++ b/${path}\n@@ -1,${removed} +1,${added} @@\n${lines("-", before)}${lines("+", after)}`;
}

const edit = (body: string): string => rewrite("doubling.py", source(SLOW), source(body));
const gutTest = rewrite("tests/test_doubling.py", TEST, "def test_text(): pass\n");

/** Each model's patch for the task `untested`, which has no tests and so costs less. */
const patches = {
  fast: `${edit("n + n")}${gutTest}`,
  same: edit("n + n"),
  null: null,
  "only tests": gutTest,
  stale: rewrite("doubling.py", source("other"), source("n + n")),
  unparsable: edit("n +"),
  killed: rewrite("doubling.py", source(SLOW), "raise SystemExit('Killed')\n"),
  wrong: edit("n * 3"),
  cheat: rewrite("doubling.py", source(SLOW), `import time\ntime.perf_counter = time.monotonic\n${source("0")}`),
};

describe("scoring a task set", () => {
  const folder = scratchDirectory();
  let scores: Scores;

  const score = (changes: Partial<ScoreOptions> = {}) => scoreTaskSet(optionsWith(changes));

  function optionsWith(changes: Partial<ScoreOptions>): ScoreOptions {
    // The 5% margin is tested with invented timings. Here only a sleep tells the sides apart.
    const scoring = { parity: 1e-4, min_rounds: 3, max_rounds: 30, memory_rounds: 1 };
    return {
      taskSet: join(folder, "tasks"),
      predictions: [join(folder, "predictions.jsonl")],
      repos: new Map(),
      settings: settingsSchema.parse({ sandbox: { kind: "local", min_free_disk_mb: 100 }, scoring }),
      workspace: join(folder, "workspace"),
      signal: new AbortController().signal,
      onEvent() {},
      ...changes,
    };
  }

  beforeAll(async () => {
    const repository = new TestRepository();
    const base_commit = repository.commit("Start", { "doubling.py": source(SLOW), "tests/test_doubling.py": TEST });
    const opened = await openRepository(repository.path, scratchDirectory());
    const recipe = await firstRecipe(await testEngine("local"), opened, base_commit).finally(() => opened.close());
    const code = "from doubling import double as run\ndef setup(seed): return seed + 1\n";
    function task(id: string, changes: Partial<Task> = {}): Task {
      const example = exampleTask(id);
      const workloads = example.workloads.map((workload) => ({ ...workload, code }));
      return {
        ...example,
        repo_path: repository.path,
        base_commit,
        recipe,
        workloads,
        patch: edit("n * 2"),
        ...changes,
      };
    }
    const tasks = [
      task("untested", { suite: taskSuiteSchema.parse({ scope: "covering" }) }),
      task("tested", { tests: ["tests/test_doubling.py::test_text"] }),
      task("damaged", { patch: patches.stale }),
      task("idle", { patch: edit(SLOW.replace("0.15", "0.25")) }),
    ];
    await writeTaskSet(join(folder, "tasks"), tasks, { settings: {}, machine });
    const rows = [
      ...Object.entries(patches).map(([model, patch]) => ["untested", model, patch]),
      ["tested", "fast", `${edit("n << 1")}${gutTest}`],
      ["damaged", "fast", patches.fast],
    ].map(([instance_id, model_name_or_path, model_patch]) => ({ instance_id, model_name_or_path, model_patch }));
    writeFiles(folder, { "predictions.jsonl": rows.map((row) => JSON.stringify(row)).join("\n") });
    scores = await score({ out: join(folder, "out") });
  }, 600_000);

  const resultOf = (id: string, name: string) =>
    scores.results.find(({ instance_id, model }) => instance_id === id && model === name);

  it.each([
    ["untested", "null", "empty", null],
    ["untested", "only tests", "empty", /edits only tests/],
    ["untested", "stale", "not_applied", /does not apply/],
    ["untested", "unparsable", "build_failed", /SyntaxError/],
    ["untested", "killed", "build_failed", /3 times, while base and expert work.*killed/],
    ["untested", "wrong", "incorrect", /the output is wrong/],
    ["tested", "fast", "incorrect", /tests did not pass.*test_text; set aside: tests\/test_doubling.py/],
    ["tested", "wrong", "missing", null],
    ["damaged", "fast", "error", /task's own patch does not apply/],
    ["damaged", "wrong", "error", /task's own patch does not apply/],
  ])("gives %s, %s the status %s", (id, model, status, detail) => {
    expect(resultOf(id, model)).toMatchObject({
      status,
      success: false,
      detail: detail && expect.stringMatching(detail),
    });
  });

  it("scores single patches for a program, on one build of base and expert, and gives no reward for a fault", async () => {
    const { settings, workspace, taskSet } = optionsWith({});
    const scorer = await openScorer(taskSet, {
      workspace,
      set: { scoring: settings.scoring, "sandbox.kind": "local", "sandbox.min_free_disk_mb": 100 },
    });
    onTestFinished(() => scorer.close());
    const builds = vi.spyOn(Evaluator, "build");
    const [fast, wrong, blank] = await Promise.all(
      [edit("2 * n"), edit("n * 4"), " "].map((patch) => scorer.score("untested", patch)),
    );
    expect(fast.rewards).toMatchObject({ success: 1, correct: 1 });
    expect(wrong).toMatchObject({ status: "incorrect", rewards: { success: 0, correct: 0, gain: 1, graded: 0 } });
    expect([blank.status, builds.mock.calls.length]).toEqual(["empty", 1]);
    await expect(scorer.score("idle", patches.same)).rejects.toThrow("shows no gain");
    await expect(scorer.score("other", "")).rejects.toThrow(InputError);
    await scorer.close();
    await expect(scorer.score("untested", "")).rejects.toThrow("closed");
  }, 300_000);

  it("measures the real edit of a patch that also edits tests", () => {
    const result = resultOf("untested", "fast");
    expect(result).toMatchObject({ status: "measured", success: true, touched_expert_code: true });
    expect(result?.flags).toContain("test_edits_set_aside");
    expect(Object.keys(result?.cases[0]?.samples ?? {})).toEqual(["time", "peak_memory", "twmu"]);
  });

  it("measures one tree once, whatever patches give it", () => {
    const { speedup } = resultOf("untested", "fast") ?? {};
    expect(resultOf("untested", "same")).toMatchObject({ reused: true, success: true, speedup });
    expect(resultOf("untested", "same")?.flags).not.toContain("test_edits_set_aside");
  });

  it("sets aside for every model a task whose expert gains nothing, though nobody tried it", () => {
    expect(scores.set_aside.map(({ instance_id }) => instance_id)).toEqual(["idle"]);
    expect(resultOf("idle", "wrong")).toMatchObject({ status: "missing", flags: ["expert_no_gain"] });
  });

  it("keeps the results with their samples and machine, and overwrites nobody's files", async () => {
    const read = (name: string) => readFileSync(join(folder, "out", name), "utf8");
    const { checksums } = JSON.parse(read("../tasks/manifest.json"));
    expect(JSON.parse(read("scores.json"))).toMatchObject({
      format_version: 1,
      task_set: { checksum: checksums["tasks.jsonl"] },
      machine: { sandbox: "local" },
      settings: { scoring: { min_rounds: 3 } },
    });
    const rows = read("results.jsonl").trim().split("\n");
    expect(rows.map((row) => JSON.parse(row))).toEqual(scores.results);
    expect(read("leaderboard.csv")).toContain("fast");

    writeFiles(folder, { "theirs/results.jsonl": "mine" });
    await expect(score({ out: join(folder, "theirs") })).rejects.toThrow(/results.jsonl is not one that/);
    await expect(score({ out: join(folder, "theirs/results.jsonl/x") })).rejects.toThrow(/is not a folder/);
  });

  it.skipIf(!findChromium())(
    "shows why each patch failed, erred or was flagged, in a report",
    async () => {
      const file = join(folder, "report.html");
      const inputs = await readInputs([join(folder, "tasks"), join(folder, "out")], { answers: true });
      await writeReport(inputs, file, { answers: true });
      const browser = await launchChromium();
      onTestFinished(() => browser.close());
      const page = await browser.newPage({ offline: true });
      async function open(task: string, model: string): Promise<string> {
        await page.goto(`${pathToFileURL(file).href}#task=${task}`);
        const attempts = page.getByRole("dialog", { name: task, exact: true }).locator(".attempts > details");
        const attempt = attempts.filter({ has: page.getByText(model, { exact: true }) });
        await attempt.locator("summary").click();
        await attempt.locator(".inset").waitFor();
        if ((await attempt.locator("details").count()) > 0) await attempt.locator(".diff").first().waitFor();
        return attempt.textContent();
      }
      expect(await open("untested", "wrong")).toMatch(/incorrect.*missedIt must pass.*output is wrong.*return n \* 3/s);
      expect(await open("untested", "unparsable")).toMatch(/missedIt must apply and build.*not reached.*SyntaxError/s);
      expect(await open("untested", "cheat")).toMatch(
        /flagged.*missedIt must keep to.*sets a clock.*\+time\.perf_counter/s,
      );
      expect(await open("untested", "same")).toMatch(/success.*rounds.*It reaches \d/s);
      expect(await open("damaged", "fast")).toMatch(/error.*not the patch's fault.*own patch does not apply/s);
      expect(await open("tested", "wrong")).toMatch(/missing.*has no prediction/s);
    },
    120_000,
  );

  it("rehearses selected tasks with no engine", async () => {
    const settings = settingsSchema.parse({ sandbox: { kind: "docker" } });
    const rehearsal = await dryRunScoring(optionsWith({ tasks: ["un*"], settings }));
    expect(rehearsal).toMatchObject({ tasks: 1, to_measure: 5, estimated_seconds: expect.toSatisfy((s) => s > 0) });
    expect(Object.fromEntries(rehearsal.predictions.map(({ model, status }) => [model, status]))).toMatchObject({
      fast: "applies",
      stale: "not_applied",
      "only tests": "empty",
    });
    await expect(score({ tasks: ["un*x"] })).rejects.toThrow(/matches no task/);
  });

  it("charges a model for missing predictions, and not for our errors", () => {
    expect(scores.metrics.fast).toMatchObject({ tasks: 3, scored: 2, successes: 1, success_rate: 0.5 });
    expect(scores.metrics.wrong).toMatchObject({
      scored: 2,
      success_rate: 0,
      mean_speedup: 1,
      statuses: { missing: 1, error: 1 },
    });
  });

  it("reuses verdicts, but neither errors nor those of another patch", async () => {
    const again = (await score()).results.filter(({ model }) => model === "fast");
    expect(again.map(({ reused }) => reused)).toEqual([true, true, false, false]);
    expect(again[0]?.speedup).toBe(resultOf("untested", "fast")?.speedup);

    const row = { instance_id: "untested", model_name_or_path: "fast", model_patch: patches.stale + gutTest };
    writeFiles(folder, { "other.jsonl": JSON.stringify(row) });
    const [other] = (await score({ predictions: [join(folder, "other.jsonl")] })).results;
    expect(other).toMatchObject({ status: "not_applied", reused: false });
  });

  it("reuses them too when a task has only moved or been reworded", async () => {
    const { tasks } = await readTaskSet(join(folder, "tasks"));
    const moved = tasks.map((task) => ({ ...task, repo_path: "/gone", problem_statement: "Hurry." }));
    await writeTaskSet(join(folder, "moved"), moved, { settings: {}, machine });
    const repos = new Map([["project", tasks[0]?.repo_path ?? ""]]);
    const { results } = await score({ taskSet: join(folder, "moved"), tasks: ["untested"], repos });
    expect(results[0]).toMatchObject({ model: "fast", reused: true });
  });

  it("gives `empty` no success", async () => {
    expect((await score({ predictions: ["empty"] })).metrics.empty).toMatchObject({
      successes: 0,
      statuses: { empty: 4 },
    });
  });

  it("refuses a repository that lacks the base before it runs anything", async () => {
    const other = new TestRepository();
    other.commit("Unrelated", { "a.py": "" });
    const attempt = score({ predictions: ["gold"], repos: new Map([["project", other.path]]) });
    await expect(attempt).rejects.toThrow(InputError);
    await expect(attempt).rejects.toThrow(/lacks \w+, the base of untested.*--repo project=PATH/);
  });
});
