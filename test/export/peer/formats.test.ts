import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { describe, expect, it } from "vitest";
import { literal } from "../../../src/ecosystems/python/standalone/join.js";
import type { CaseEvidence } from "../../../src/formats/task.js";
import { scratchDirectory, writeFiles } from "../../support/repository.js";
import { exported, FASTER, GUARD, MODULE, TARGET, task, workload } from "./fixture.js";

const SHOWN = workload("shown", "tally.distinct(items)", { example: true });
const MEMORY = { ...TARGET, improves: ["peak_memory" as const] };
const SHORT_CASE: CaseEvidence = {
  ...{ workload: "short", index: 1, metric: "time", verdict: "improved", ratio: 20, interval: [19, 21], p: 0, snr: 9 },
  ...{ noise: { within: 0, between: 0 }, base: [0.02], expert: [0.001] },
};
const tasks = [
  task("Owner__name-1", {
    repo_url: "git@github.com:Owner/name.git",
    workloads: [
      workload("hidden", "tally.mean(items), tally.labels(items)"),
      SHOWN,
      workload("guarding", "tally.untimed()", { cases: [GUARD] }),
    ],
    tests: [],
  }),
  task("lazy", {
    workloads: [workload("lazy", '{"nested": [tally.slowly(items)]}', { example: true })],
    tests: [
      "tests/test_tally.py::test_untimed",
      "tests/test_tally.py::test_cases[#2]",
      "tally.py::tally.mean@0123abcd",
    ],
  }),
  task("benchmark", {
    workloads: [
      workload("bench", '__import__("suite.bench").bench.value', {
        ...{ example: true, source: "benchmark", fixed_input: true },
        files: { "suite/bench.py": "import os\nvalue = os.urandom(8)" },
      }),
    ],
  }),
  task("both", {
    improves: ["time", "peak_memory"],
    speedup: 1.1,
    workloads: [{ ...SHOWN, cases: [MEMORY] }, workload("other", "tally.mean(items)")],
  }),
  task("../odd id", { repo: "$(touch x); a" }),
  task("short", {
    workloads: [workload("short", "tally.distinct(items)", { example: true })],
    evidence: { ...task("").evidence, cases: [SHORT_CASE] },
  }),
  task("memory", { improves: ["peak_memory"], workloads: [{ ...SHOWN, cases: [MEMORY] }] }),
  task("escaping", { workloads: [{ ...SHOWN, files: { "../outside.py": "" } }] }),
  task("stale", { patch: "--- a/tally.py\n+++ b/tally.py\n@@ -1 +1 @@\n-absent\n+present\n" }),
];

/** A folder with the module, in which scripts run with the machine's own Python. */
function testbed() {
  const cwd = scratchDirectory();
  return {
    cwd,
    run(script: string, module: string, ...args: string[]) {
      writeFiles(cwd, { "tally.py": module, "script.py": script });
      const env = { PYTHONDONTWRITEBYTECODE: "1" };
      return execa("python3", ["script.py", ...args], { cwd, env, reject: false, all: true });
    },
  };
}

const results = { gso: await exported("gso", tasks), swefficiency: await exported("swefficiency", tasks) };

describe.each(["gso", "swefficiency"] as const)("either peer's format (%s)", (format) => {
  const result = results[format];

  it("leaves out what it cannot hold at all, and says why", () => {
    const left = result.record.tasks.filter(({ path }) => path === null);
    expect(left.map(({ instance_id, cannot_hold }) => [instance_id, ...cannot_hold])).toEqual([
      ["memory", expect.stringContaining("only gain is in memory")],
      ["escaping", expect.stringContaining("not inside its folder")],
      ["stale", expect.stringContaining("does not apply")],
    ]);
    expect(result.rowsOf()).toHaveLength(6);
    expect(existsSync(join(result.out, "tasks/memory"))).toBe(false);
  });

  it("names each task's losses", () => {
    expect(result.lossesOf("Owner__name-1")).toContain("1 guard");
    expect(result.lossesOf("Owner__name-1")).not.toContain("GitHub");
    expect(result.lossesOf("lazy")).toContain("no GitHub name");
    expect(result.lossesOf("both")).toMatch(/gain in peak memory is not measured.*example gains no time/s);
  });

  it("gives the tests the base's text of a file with doctests, whose examples a patch may edit", () => {
    const file = join(results[format].out, "tasks/lazy", format === "gso" ? "gso_test_0.py" : "run_tests.py");
    expect(readFileSync(file, "utf8")).toContain(`ORIGINALS = ${literal({ "tally.py": MODULE })}`);
  });

  it("keeps a stranger's names out of the peer's shell commands", () => {
    const { instance_id, repo } = result.rowsOf()[4];
    expect(`${instance_id} ${repo}`).toMatch(/^odd-id-\w+ [\w-]+$/);
    expect(result.lossesOf("../odd id")).toContain(instance_id);
    expect(result.rowsOf()[0].repo).toBe("Owner/name");
  });

  it("shows a solver nothing of the change or of the hidden workloads", () => {
    const [row] = result.rowsOf();
    const dockerfile = readFileSync(join(result.out, "tasks/owner__name-1/image/Dockerfile"), "utf8");
    const { instance_id, base_commit, hints_text, api, prob_script, workload, problem_statement } = row;
    const shown = [instance_id, base_commit, hints_text, api, prob_script, workload, problem_statement, dockerfile];
    expect(shown.join()).toContain("tally.distinct(items)");
    for (const secret of [tasks[0].expert_commit.slice(0, 7), "4711", "fromkeys", "tally.mean", "tally.untimed"]) {
      expect(shown.join()).not.toContain(secret);
    }
  });

  it("has an evaluator that refuses bad input before it calls Docker", async () => {
    const cwd = scratchDirectory();
    writeFiles(cwd, {
      "unknown.jsonl": '{"instance_id": "absent", "model_patch": null}\n',
      "keys.json": '[{"instance_id": "lazy", "patch": ""}]',
      "one.diff": "",
    });
    const complaints = { "unknown.jsonl": "no task 'absent'", "keys.json": "row 1", "one.diff": "needs one --task" };
    for (const [file, complaint] of Object.entries(complaints)) {
      const done = await execa("python3", [join(result.out, "evaluate.py"), file], { cwd, reject: false });
      expect(done).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(complaint) });
    }
    expect(existsSync(join(cwd, "logs"))).toBe(false);
  });

  it("has an evaluator that knows the task set's ids, and passes over tasks that were left out", async () => {
    const cwd = scratchDirectory();
    const rows = ["Owner__name-1", "memory", "../odd id"].map((instance_id) => ({ instance_id, model_patch: "" }));
    writeFiles(cwd, { "rows.json": JSON.stringify(rows) });
    const code = `import runpy
jobs_for = runpy.run_path(${literal(join(result.out, "evaluate.py"))})["jobs_for"]
for chosen in [], ["Owner__name-1"]:
    print(*(job.instance_id for job in jobs_for("rows.json", chosen)))`;
    const { stdout, stderr } = await execa("python3", ["-c", code], { cwd });
    const ids = result.rowsOf().map(({ instance_id }) => instance_id);
    expect(stdout).toBe(`${ids[0]} ${ids[4]}\n${ids[0]}`);
    expect(stderr).toBe("warning: this export has no task 'memory': skipped");
  });

  it("names its scripts as the evaluator expects", () => {
    const names = format === "gso" ? ["prob_script.py", "gso_test_0.py"] : ["workload.py", "run_tests.py"];
    for (const name of names) expect(existsSync(join(result.out, "tasks/lazy", name)), name).toBe(true);
    expect(readFileSync(join(result.out, "evaluate.py"), "utf8")).toMatch(/^#!\/usr\/bin\/env python3\n/);
    expect(readFileSync(join(result.out, "README.md"), "utf8")).toContain("python3 evaluate.py gold");
  });
});

describe("GSO's row", () => {
  const result = results.gso;
  const REFERENCE = ["base.txt", "--reference", "--file_prefix", "gso_0"];
  const check = (output: string) => [output, "--eqcheck", "--file_prefix", "gso_0"];

  it("has exactly the keys of the loader's dataclass", () => {
    const [row] = result.rowsOf();
    expect(Object.keys(row).join(" ")).toBe(
      "instance_id repo base_commit opt_commit api prob_script tests hints_text setup_commands install_commands " +
        "created_at gt_commit_message gt_diff arch instance_image_tag",
    );
    expect(row).toMatchObject({
      instance_id: "Owner__name-1",
      created_at: "2024-06-01 12:00:00",
      gt_commit_message: "Use a dict in distinct (#4711)",
      gt_diff: tasks[0].patch,
    });
    expect(row.tests).toHaveLength(2);
    expect(result.lossesOf("both")).toContain("under the 1.2");
  });

  it("has a test that passes the expert, and fails a wrong result, a spoilt input or a broken guard", async () => {
    const { cwd, run } = testbed();
    // The harness puts code of its own first.
    const script = `import hashlib\n${result.rowsOf()[0].tests[0]}`;
    expect((await run(script, MODULE, ...REFERENCE)).exitCode).toBe(0);
    expect((await run(script, FASTER, ...check("result.txt"))).exitCode).toBe(0);
    expect(readFileSync(join(cwd, "result.txt"), "utf8")).toMatch(/^Execution time: \d+\.\d{6}s\n$/);
    const wrong = {
      "reference's result": FASTER.replace("list(dict.fromkeys(items))", "sorted(set(items))"),
      "reference's inputs": FASTER.replace("fromkeys(items))", "fromkeys(items)) + (items.clear() or [])"),
      "'guarding' failed": FASTER.replace('"kept"', '"lost"'),
    };
    const scribbling = `${wrong["'guarding' failed"]}\nopen(${literal(join(cwd, "blank.txt"))}, "a").write("\\n")\n`;
    expect((await run(script, scribbling, ...check("blank.txt"))).all).toContain("'guarding' failed");
    for (const [complaint, module] of Object.entries(wrong)) {
      const done = await run(script, module, ...check("wrong.txt"));
      expect(done).toMatchObject({ exitCode: 1, all: expect.stringContaining(complaint) });
    }
    expect(existsSync(join(cwd, "wrong.txt"))).toBe(false);
  });

  it("allows rounding and the order of a set, but no larger difference", async () => {
    const { run } = testbed();
    const script = result.rowsOf()[0].tests[1];
    const scaled = (factor: string) => MODULE.replace("/ len(items)", `/ len(items) * ${factor}`);
    await run(script, MODULE, ...REFERENCE);
    expect((await run(script, scaled("1.000000001"), ...check("a.txt"))).exitCode).toBe(0);
    expect((await run(script, scaled("1.0001"), ...check("b.txt"))).exitCode).toBe(1);
  });

  it("allows any order of a list that the reference makes from a set of strings, but no other items", async () => {
    const { run } = testbed();
    const script = result.rowsOf()[0].tests[1];
    const labelling = (labels: string) => `${MODULE}\ndef labels(items): return ${labels}\n`;
    await run(script, labelling("list(set('abcdefgh'))"), ...REFERENCE);
    expect((await run(script, labelling("list('abcdefgh')"), ...check("a.txt"))).exitCode).toBe(0);
    expect((await run(script, labelling("list('abcdefgg')"), ...check("b.txt"))).exitCode).toBe(1);
  });

  it("runs a benchmark with its files, and compares nothing of it", async () => {
    const { run } = testbed();
    const [script] = result.rowsOf()[2].tests;
    await run(script, MODULE, ...REFERENCE);
    expect((await run(script, MODULE, ...check("a.txt"))).exitCode).toBe(0);
    expect(result.lossesOf("benchmark")).toContain("No output is compared in 1 test");
  });

  it("runs a short case in three processes, checks each, and reports one time", async () => {
    const { cwd, run } = testbed();
    const [script] = result.rowsOf()[5].tests;
    const calls = join(cwd, "calls");
    const counting = (wrongAt: number) =>
      MODULE.replace(
        "    return kept",
        `    with open(${literal(calls)}, "a") as file:\n        file.write("x")\n` +
          `        return [] if file.tell() == ${wrongAt} else kept`,
      );
    await run(script, counting(0), ...REFERENCE);
    expect(readFileSync(calls, "utf8")).toBe("xxx");
    expect(readFileSync(join(cwd, "base.txt"), "utf8")).toMatch(/^Execution time: \S+\n$/);
    expect((await run(script, counting(6), ...check("a.txt"))).exitCode).toBe(1);
  });

  it("drains a nested iterator inside the clock", async () => {
    const { cwd, run } = testbed();
    const { tests, prob_script } = result.rowsOf()[1];
    await run(tests[0], MODULE, "times.txt");
    for (const line of [readFileSync(join(cwd, "times.txt"), "utf8"), (await run(prob_script, MODULE)).all]) {
      expect(Number(/time: ([\d.]+)s/.exec(line)?.[1])).toBeGreaterThanOrEqual(0.05);
    }
  });
});

describe("SWE-fficiency's row", () => {
  const result = results.swefficiency;

  it("lists tests and their files, and says what one workload and no tests cost", () => {
    const [first, lazy] = result.rowsOf();
    expect(first.instance_id).toBe("owner__name-1");
    expect(lazy).toMatchObject({ PASS_TO_PASS: tasks[1].tests, covering_tests: ["tests/test_tally.py", "tally.py"] });
    expect(result.lossesOf("lazy")).toContain("can run 2 tests of");
    expect(result.lossesOf("Owner__name-1")).toMatch(/"shown" is kept, and 1 other target lost.*no covering tests/s);
  });

  it("has a workload that drains a nested iterator inside the clock", async () => {
    const { workload } = result.rowsOf()[1];
    // The harness's rewriting looks for this statement.
    expect(workload).toMatch(/^runtimes = timeit\.repeat\(workload, number=1, repeat=\d+, setup=setup\)$/m);
    const { all } = await testbed().run(workload, MODULE);
    expect(Number(/^Mean: (\S+)\nStd Dev: \S+$/.exec(all)?.[1])).toBeGreaterThanOrEqual(0.05);
  });
});

it("writes any text as a Python literal that gives it back", async () => {
  const texts = ["a'''b''''\n", 'a"""\\', "\\\n", "'\n", "a\r\nb\0\f\u2028\u202e\u{e0001}😀\n", "\ud800", "x\ny'", ""];
  const input = `import json\nprint(json.dumps(${literal({ texts, rest: [true, 1.5, {}] })}))`;
  expect(JSON.parse((await execa("python3", ["-"], { input })).stdout)).toEqual({ texts, rest: [true, 1.5, {}] });
});
