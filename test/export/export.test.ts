import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { beforeAll, describe, expect, it } from "vitest";
import { parse as parseYaml } from "yaml";
import { formatExport } from "../../src/cli/export.js";
import { InputError } from "../../src/errors.js";
import { slugify } from "../../src/export/files.js";
import { OutFolder } from "../../src/export/out-folder.js";
import { formatNames } from "../../src/export/registry.js";
import type { Task } from "../../src/formats/task.js";
import { perfmine, perfmineJson } from "../support/cli.js";
import { scratchDirectory, TestRepository, writeFiles } from "../support/repository.js";
import { exported, taskOf, taskSetOf } from "./fixture.js";

const LICENCE = "Permission is hereby granted, free of charge. This notice shall be included in all copies.\r\n";
const read = (...path: string[]) => readFileSync(join(...path), "utf8");
const filesIn = (folder: string) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) => statSync(join(folder, name)).isFile());

let older: Task;
let newer: Task;
let taskSet: string;

beforeAll(async () => {
  const repository = new TestRepository();
  repository.commit("Start", { LICENSE: LICENCE, "x.py": "def a():\n    slow()\n", "y.py": "def b():\n    pass\n" });
  older = taskOf(repository, "Project-1", { "x.py": "def a():\n    secret_remedy()\n" });
  newer = taskOf(repository, "project-2", { "y.py": "def b():\n    return 1\n" }, { created_at: "2025-01-01" });
  taskSet = await taskSetOf([older, newer]);
});

describe.each(formatNames)("the format %s", (format) => {
  it("accounts for every task and its side, and carries the licence", async () => {
    const { out, record } = await exported(taskSet, { format, split: { by: "date", share: 0.5 } });
    expect(record.tasks).toMatchObject([
      { instance_id: "Project-1", split: "train" },
      { instance_id: "project-2", split: "test" },
    ]);
    for (const { path, licence } of record.tasks) {
      expect(existsSync(join(out, path))).toBe(true);
      expect(read(out, licence.folder, "LICENSE")).toBe(LICENCE);
    }
    const { checksums, ...stored } = JSON.parse(read(out, "export.json"));
    expect(stored).toEqual(record);
    expect([...Object.keys(checksums), "export.json"].sort()).toEqual(filesIn(out).sort());
    expect(filesIn(out).filter((name) => read(out, name).includes(older.repo_path))).toEqual([]);
  });
});

describe("a Harbor task", () => {
  it("shows the solver nothing of the change, and is the same when it is exported again", async () => {
    const example = { ...older.workloads[0], files: { "helper.py": "FENCE = '```'\n" } };
    const hidden = { ...example, name: "hidden", example: false, code: "hidden_workload()", files: {} };
    const set = await taskSetOf([{ ...older, workloads: [example, hidden] }]);
    const { out } = await exported(set, { flags: { reward: "continuous" } });
    const task = join(out, "project-1");
    const shown = filesIn(task).filter((name) => !/^(tests|solution)\//.test(name));
    const secrets = new RegExp(`secret_remedy|hidden_workload|${older.expert_commit}|${older.base_commit}`);
    expect(shown).toContain("environment/Dockerfile");
    expect(shown.filter((name) => secrets.test(read(task, name)))).toEqual([]);
    expect(read(task, "environment/task/example/helper.py")).toBe("FENCE = '```'\n");
    expect(read(task, "instruction.md")).toMatch(/perfmine-time.*perfmine-profile.*perfmine-test.*perfmine-rebuild/s);
    expect(read(task, "solution/patch.diff")).toContain("+    secret_remedy()");
    expect(parse(read(task, "task.toml"))).toMatchObject({
      task: { name: "perfmine/project-1" },
      metadata: { instance_id: "Project-1", reward: "continuous" },
      agent: { network_mode: "no-network" },
      verifier: { environment_mode: "separate" },
    });
    // With one, Harbor would lose every file after the tree's first absolute link.
    expect(read(task, "task.toml")).not.toContain("exclude");

    const first = read(out, "export.json");
    await exported(set, { flags: { reward: "continuous" }, out });
    expect(read(out, "export.json")).toBe(first);
  });

  it.each([
    { ecosystem: "node", toolchain: "20" },
    { ecosystem: "program", toolchain: "", build: ["make"] },
    { ecosystem: "go", toolchain: "1.22", files: { "go.mod": "module x\n" } },
  ])("in $ecosystem has all that its Dockerfiles copy, and the solver's commands", async (recipe) => {
    const project = new TestRepository();
    project.commit("Start", { "package.json": '{"name": "x"}', x: "slow\n" });
    const task = taskOf(project, "task", { x: "fast\n" });
    const { out } = await exported(await taskSetOf([{ ...task, recipe: { ...task.recipe, ...recipe } }]));
    for (const context of ["environment", "tests"].map((name) => join(out, "task", name))) {
      const sources = read(context, "Dockerfile").match(/(?<=^(?:COPY|ADD) )[^-\s]\S*/gm);
      expect(sources.filter((path) => !existsSync(join(context, path)))).toEqual([]);
    }
    expect(filesIn(join(out, "task/environment/task/bin"))).toContain("perfmine-time");
  });

  it("comes with a metric for each dataset, in which a trial with no reward is no zero, and raises no mean", async () => {
    const { out } = await exported(taskSet, { split: { by: "date", share: 0.5 } });
    const [input, output] = ["rewards.jsonl", "metric.json"].map((name) => join(scratchDirectory(), name));
    writeFileSync(input, '{"reward": 1}\nnull\n{"reward": 0}\nnull\n');
    for (const side of ["train", "test"]) {
      const [{ kwargs }] = parseYaml(read(out, side, "job.yaml")).metrics;
      execFileSync("python3", [kwargs.script_path, "-i", input, "-o", output], { cwd: join(out, side) });
      const figures = { mean_of_scored: 0.5, mean_with_faults_as_zero: 0.25, scored: 2, faults: 2 };
      expect(JSON.parse(read(output))).toEqual(figures);
    }
    writeFileSync(input, '{"reward": 1, "graded": 2}\n{"reward": 0, "graded": 0.5}\n');
    execFileSync("python3", ["metric.py", "-i", input, "-o", output], { cwd: join(out, "test") });
    expect(JSON.parse(read(output))).toEqual({ mean: 0.5, mean_graded: 1.25, mean_of_scored: 0.5, scored: 2 });

    const job = scratchDirectory();
    writeFiles(job, {
      "result.json": "{}",
      "won/result.json": '{"verifier_result": {"rewards": {"reward": 1}}}',
      "faulty/result.json": '{"verifier_result": null}',
    });
    const whole = JSON.parse(String(execFileSync("python3", [join(out, "test/metric.py"), "--job", job])));
    expect(whole).toEqual({ faults: 1, scored: 1, mean_of_scored: 1, mean_with_faults_as_zero: 0.5 });
  });

  it("has its dates and difficulty in task.toml, and no address of the mining machine anywhere", async () => {
    const difficulty = { call_depth: null, spread: null, functions: 2, files: 1, lines: 9 };
    const { out } = await exported(await taskSetOf([{ ...older, difficulty, repo_url: "file:///home/miner/project" }]));
    const { created_at, public_at, measured_difficulty } = parse(read(out, "project-1/task.toml")).metadata;
    expect([created_at, public_at]).toEqual([older.created_at, older.created_at]);
    expect(measured_difficulty).toEqual({ functions: 2, files: 1, lines: 9 });
    expect(filesIn(out).filter((name) => read(out, name).includes("/home/miner"))).toEqual([]);
  });

  it("is left out of train if its tree holds the answer of a test task", async () => {
    const again = (instance_id: string, created_at: string) => ({ ...older, instance_id, created_at });
    const set = await taskSetOf([older, again("before", "2024-12-01"), newer, again("after", "2025-06-01")]);
    const { out, record } = await exported(set, { split: { by: "date", from: new Date("2024-11-01") } });
    expect(record.tasks.map(({ path }) => path)).toEqual(["train/project-1", "train/before", "test/project-2", null]);
    expect(record.tasks[3].cannot_hold).toEqual([expect.stringContaining('give away the test task "project-2"')]);
    expect(readdirSync(join(out, "train")).sort()).toEqual(["before", "job.yaml", "metric.py", "project-1"]);
  });

  it("keeps a stranger's text as text, and its id inside the folder", async () => {
    const id = '../../"""\n[agent]\u001b\u007f';
    const { out, record } = await exported(await taskSetOf([{ ...older, instance_id: id, repo: "a\ud800'''" }]));
    expect(record.tasks[0].path).toMatch(/^agent-[0-9a-f]{10}$/);
    expect(parse(read(out, record.tasks[0].path, "task.toml")).metadata).toMatchObject({ instance_id: id });
  });

  it("is not half written when the export is stopped", async () => {
    const [parent, stop] = [scratchDirectory(), new AbortController()];
    const onActivity = (text: string) => text === older.instance_id && stop.abort();
    await expect(exported(taskSet, { out: join(parent, "out"), signal: stop.signal, onActivity })).rejects.toThrow(
      /abort/,
    );
    expect(readdirSync(parent)).toEqual([]);
  });

  it("is left out, with the reason, if it could not work", async () => {
    const unfit = [
      { ...older, instance_id: "stale", patch: older.patch.replace("slow", "other") },
      { ...older, instance_id: "injected", recipe: { ...older.recipe, system_packages: ["gcc; reboot"] } },
    ];
    const { out, record } = await exported(await taskSetOf([...unfit, newer]));
    expect(readdirSync(out).sort()).toEqual([
      ".gitignore",
      "export.json",
      "job.yaml",
      "licences",
      "metric.py",
      "project-2",
    ]);
    expect(formatExport(record, "out")).toMatch(
      /^Left out:\n {2}stale: .*does not apply.*\n {2}injected: .*invalid entry[\s\S]*Wrote 1 of 3 tasks/,
    );
    const nowhere = join(scratchDirectory(), "out");
    await expect(exported(await taskSetOf(unfit), { out: nowhere })).rejects.toThrow(/can hold none of the tasks/);
    expect(readdirSync(join(nowhere, ".."))).toEqual([]);
  });
});

it("gives distinct ids distinct names, also where case counts for nothing", () => {
  const ids = ["a/b", "a-b", "A-b", "a b", "..", "", "licences", "é", "è", "x".repeat(300), `${"x".repeat(300)}y`];
  const slugs = ids.map((id) => slugify(id, ids));
  expect(new Set([...slugs, "licences"]).size).toBe(ids.length + 1);
  for (const slug of slugs) expect(slug).toMatch(/^[a-z0-9][a-z0-9_.-]{0,110}$/);
  expect(slugify("Owner__repo.js-12ab")).toBe("owner__repo.js-12ab");
});

describe("--out", () => {
  async function fill(out: string, files: Record<string, string>, meanwhile = () => {}) {
    return (await OutFolder.check(out, {})).fill(async (directory) => {
      writeFiles(directory, files);
      meanwhile();
      return { tool_version: "0" };
    });
  }

  it("replaces an earlier export whole, through a link, and removes what a killed one or Python left", async () => {
    const [real, link] = [scratchDirectory(), join(scratchDirectory(), "link")];
    symlinkSync(real, link);
    await fill(link, { "old/a": "1" });
    writeFiles(real, {
      ".perfmine-export-99999999-0123456789ab/new/half": "",
      "__pycache__/tasks.cpython-312.pyc": "",
    });
    await fill(link, { b: "2" });
    expect(readdirSync(real).sort()).toEqual(["b", "export.json"]);
  });

  it("keeps the earlier export if the new one fails", async () => {
    const out = join(scratchDirectory(), "deep/er");
    await fill(out, { a: "1" });
    const fail = () => {
      throw new Error("stopped");
    };
    await expect(fill(out, { a: "2" }, fail)).rejects.toThrow("stopped");
    expect([readdirSync(out).sort(), read(out, "a")]).toEqual([["a", "export.json"], "1"]);
  });

  it.each([
    [{ "task/notes": "mine" }, /"task\/notes" was added/],
    [{ "task/a": "mine" }, /"task\/a" was edited/],
    [{ "export.json": "mine" }, /neither empty nor an earlier export/],
  ])("never takes the user's work, even if it comes during the export (%j)", async (files, message) => {
    const out = scratchDirectory();
    await fill(out, { "task/a": "1" });
    await expect(fill(out, { b: "2" }, () => writeFiles(out, files))).rejects.toThrow(message);
    await expect(OutFolder.check(out, {})).rejects.toThrow(message);
    expect(read(out, Object.keys(files)[0])).toBe("mine");
  });

  it("refuses a file, a dangling link, and a folder around what the command needs", async () => {
    const root = scratchDirectory();
    writeFileSync(join(root, "file"), "");
    symlinkSync(join(root, "gone"), join(root, "link"));
    mkdirSync(join(root, "empty"));
    for (const out of ["file", "file/below", "link", "x".repeat(300)]) {
      await expect(OutFolder.check(join(root, out), {})).rejects.toThrow(InputError);
    }
    await expect(OutFolder.check("", {})).rejects.toThrow(/the name is empty/);
    const inUse = { "the workspace": join(root, "empty/..w") };
    await expect(OutFolder.check(join(root, "empty"), inUse)).rejects.toThrow(/the workspace is in it/);
  });
});

describe("the command", () => {
  it("exports the tasks that are chosen, and reports in JSON", async () => {
    const cwd = scratchDirectory();
    const [report] = await perfmineJson(cwd, ["export", taskSet, "--format", "harbor", "--task", "*-2"]);
    expect(report).toMatchObject({ out: "exports/harbor", format: "harbor", tasks: [{ path: "project-2" }] });
    expect(existsSync(join(cwd, "exports/harbor/project-2/task.toml"))).toBe(true);
  });

  it.each([
    [["--format", "gso", "--reward", "binary"], /--reward is for --format harbor/],
    [["--format", "harbor", "--push", "team/tasks"], /write a registry's host/],
    [["--format", "harbor", "--split", "repository"], /all tasks are from project/],
  ])("refuses %j, and writes nothing", async (flags, message) => {
    const cwd = scratchDirectory();
    const { exitCode, stderr } = await perfmine(cwd, ["export", taskSet, ...flags]);
    expect([exitCode, stderr]).toEqual([2, expect.stringMatching(message)]);
    expect(existsSync(join(cwd, "exports"))).toBe(false);
  });
});
