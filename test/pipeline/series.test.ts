import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { InputError } from "../../src/errors.js";
import { day, fates, measured, project, refreshed, runIn } from "../commands/refresh/fixture.js";
import { scratchDirectory, writeFiles } from "../support/repository.js";

/** A history of one module, in which each commit gives some of its functions new bodies. */
function createHistory() {
  const repo = project();
  const bodies = { scan: "10", split: "20", join: "30", close: "40", render: "50", escape: "60" };
  function commit(message: string, date: string, edits: Partial<typeof bodies>, files = {}): string {
    const { render, escape: quote, ...methods } = Object.assign(bodies, edits);
    const parser = Object.entries(methods).map(([name, body]) => `    def ${name}(self):\n        return ${body}\n`);
    const text = [
      "class Parser:",
      ...parser,
      `def render():\n    return ${render}\n`,
      `def escape():\n    return ${quote}\n`,
    ];
    return repo.commit(message, { "pkg/a.py": text.join("\n"), ...files }, day(date));
  }
  const base = commit("Add a parser", "01-02", {}, { "tests/test_a.py": "def test_old(): ...\n" });
  return { repo, base, commit };
}

async function findSeries(repo: { path: string }, options = {}, folder = scratchDirectory()) {
  return (await runIn(folder, [repo], options)).changes.filter(({ parts }) => parts);
}

/** Git in the workspace's mirror, which alone has a series' commit. */
function readMirror(folder: string, repo: { path: string }, ...args: string[]): string {
  const home = join(folder, ".perfmine");
  const mirror = readdirSync(home, { recursive: true, encoding: "utf8" }).find((path) => path.endsWith(".git")) ?? "";
  const env = { GIT_DIR: join(home, mirror), GIT_ALTERNATE_OBJECT_DIRECTORIES: join(repo.path, ".git/objects") };
  return execFileSync("git", args, { env: { ...env, PATH: process.env.PATH }, encoding: "utf8" }).trim();
}

describe("a series", () => {
  it("has the first part's base, and the edits and tests of its parts, but no source edit from between them", async () => {
    const { repo, base, commit } = createHistory();
    const tests = (...names: string[]) => ({
      "tests/test_a.py": names.map((name) => `def test_${name}(): ...\n`).join(""),
    });
    const first = commit("Speed up scan", "02-01", { scan: "'quick'" });
    commit("Reject tabs", "02-02", { split: "'unrelated'" }, { ...tests("old", "tabs"), "pkg/b.py": "b = 2\n" });
    const second = commit("Speed up join", "02-03", { join: "'swift'" }, tests("old", "tabs", "join"));
    const folder = scratchDirectory();
    const [series, ...others] = await findSeries(repo, {}, folder);

    expect([series, others]).toMatchObject([{ parts: [first, second], status: "kept", date: day("02-03") }, []]);
    expect(Date.parse(series.solution.public_at)).toBe(Date.parse(day("02-01")));
    expect(readMirror(folder, repo, "rev-parse", `${series.commit}^`)).toBe(base);
    const diff = readMirror(folder, repo, "diff", "-U0", base, series.commit);
    expect(diff.match(/^\+ .*|^\+def test_join|^\+b =/gm)?.map((line) => line.slice(1).trim())).toEqual([
      "return 'quick'",
      "return 'swift'",
      "def test_join",
    ]);
    expect(repo.git(["fsck", "--unreachable"])).toBe("");
    expect((await findSeries(repo))[0].commit).toBe(series.commit);
  });

  it("takes changes to one definition or to its callers, and none that is unrelated, unsure or late", async () => {
    const { repo, commit } = createHistory();
    const caller = commit("Speed up render", "02-01", { render: "Parser().scan()" });
    commit("Speed up escape", "02-02", { escape: "1" });
    const callee = commit("Speed up scan", "02-03", { scan: "1" });
    commit("Tidy split", "02-04", { split: "1" });
    const sibling = commit("Speed up join", "02-05", { join: "1" });
    commit("Speed up close", "04-01", { close: "1" });
    expect(await findSeries(repo)).toMatchObject([{ parts: [caller, callee, sibling] }]);
    expect(await findSeries(repo, { settings: { series: { max_parts: 2 } } })).toMatchObject([
      { parts: [caller, callee] },
    ]);
    expect(await findSeries(repo, { settings: { series: { find: false } } })).toEqual([]);
  });

  it("follows a call into another file, and takes no namesakes for one function", async () => {
    const repo = project();
    const define = (name: string, body: string) => `def ${name}():\n    return ${body}\n`;
    const files = { "pkg/a.py": define("work", "1"), "pkg/b.py": define("work", "2"), "pkg/c.py": define("main", "3") };
    repo.commit("Add functions", files, day("01-02"));
    repo.commit("Speed up a", { "pkg/a.py": define("work", "4") }, day("02-01"));
    const callee = repo.commit("Speed up b", { "pkg/b.py": define("work", "5") }, day("02-02"));
    expect(await findSeries(repo)).toEqual([]);
    const caller = repo.commit("Speed up c", { "pkg/c.py": define("main", "b.work()") }, day("02-03"));
    expect(await findSeries(repo)).toMatchObject([{ parts: [callee, caller] }]);
  });

  it.each([
    ["edits a line of", { join: "'other'" }, {}, "'swift'"],
    ["needs a name from", {}, { "pkg/b.py": "def new_helper():\n    return 1\n" }, "b.new_helper()"],
  ])("begins anew at a part that %s a commit outside it", async (_, edits, files, body) => {
    const { repo, commit } = createHistory();
    commit("Speed up scan", "02-01", { scan: "1" });
    commit("Add a feature", "02-02", edits, files);
    const second = commit("Speed up join", "02-03", { join: body });
    const third = commit("Speed up close", "02-04", { close: "1" });
    expect(await findSeries(repo)).toMatchObject([{ parts: [second, third] }]);
  });

  it("ranks after its best part, and holds no part that is excluded or filtered", async () => {
    const { repo, commit } = createHistory();
    const parts = ["scan", "join", "close"].map((name, at) =>
      commit(`Speed up ${name}`, `02-0${at + 1}`, { [name]: "1" }),
    );
    expect(await findSeries(repo, { settings: { limit: 1 } })).toMatchObject([{ parts, reason: "over_limit" }]);
    const folder = scratchDirectory();
    writeFiles(folder, { "known.txt": parts[1] });
    const settings = { exclude: [join(folder, "known.txt")] };
    expect(await findSeries(repo, { settings })).toMatchObject([{ parts: [parts[0], parts[2]], status: "kept" }]);
    expect(await findSeries(repo, { settings, commits: [parts.join("+")] })).toMatchObject([{ reason: "known_task" }]);
    const filter = ({ message }) => !message.includes("scan");
    expect(await findSeries(repo, { filter })).toMatchObject([{ parts: parts.slice(1), status: "kept" }]);
  });
});

describe("a named series", () => {
  const { repo, commit } = createHistory();
  const first = commit("Speed up scan", "02-01", { scan: "1" });
  const between = commit("Tidy join", "02-01", { join: "1" });
  const last = commit("Speed up join", "02-01", { join: "2" });
  const notes = repo.commit("Explain", { "README.md": "Hello" }, day("02-01"));

  it("is the run's only change, in the history's order, and can then be named by its own id", async () => {
    const folder = scratchDirectory();
    const { changes } = await runIn(folder, [repo], { commits: [`${last}+${first.slice(0, 8)}+HEAD~2`] });
    expect(changes).toMatchObject([{ parts: [first, between, last], status: "kept" }]);
    expect(await findSeries(repo, { commits: [changes[0].commit.slice(0, 12)] }, folder)).toMatchObject([
      { commit: changes[0].commit, parts: [first, between, last] },
    ]);
  });

  it("is not taken for a tag with a plus in its name", async () => {
    repo.git(["tag", "v1+local", first]);
    expect((await runIn(scratchDirectory(), [repo], { commits: ["v1+local"] })).changes).toMatchObject([
      { commit: first },
    ]);
  });

  it.each([
    [`${first}+${last}`, "pkg/a.py builds on a commit that you did not name"],
    [`${first}+${notes}`, "no_source_edit"],
    [`${first}+${first}`, "two or more different commits"],
    [`${first}+`, "Unknown commit"],
  ])("is refused with a reason (%#)", async (name, reason) => {
    const error = await findSeries(repo, { commits: [name] }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toContain(reason);
  });
});

it("a refresh joins a decided change with a new one, redoes no series, and retires one with its part", async () => {
  const { repo, commit } = createHistory();
  const first = commit("Speed up scan", "02-01", { scan: "1" });
  const january = await measured(await refreshed([repo]));
  commit("Speed up join", "02-10", { join: "1" });
  const older = "Series of 2: Speed up scan; Speed up join";
  const unfinished = await refreshed([repo], { from: january });
  commit("Tidy", "02-11", { render: "1" });
  const resumed = await refreshed([repo], { from: unfinished });
  expect([fates(unfinished)[older], fates(resumed)[older]]).toEqual(["kept", "kept"]);

  const from = await measured(resumed);
  commit("Speed up split", "02-12", { split: "1" });
  commit("Speed up close", "02-13", { close: "1" });
  const later = await refreshed([repo], { from });
  const series = Object.entries(fates(later)).filter(([subject]) => subject.startsWith("Series"));
  expect(Object.fromEntries(series)).toEqual({
    [older]: "task",
    "Series of 2: Speed up split; Speed up close": "kept",
  });

  repo.git(["revert", "--no-edit", first], day("02-20"));
  expect(fates(await refreshed([repo], { from: later }))[older]).toBe("reverted");
});
