import { execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterEach, beforeAll, expect, it, vi } from "vitest";
import { InputError } from "../../src/errors.js";
import { materializeSample } from "../../src/git/sample.js";
import { scratchDirectory, writeFiles } from "../support/repository.js";

/** It changes with any edit to the history. */
const TIP = "5127c03a90a00d9c615cb55a06dc536d14aacde8";

let sample: string;
beforeAll(async () => {
  sample = await materializeSample(join(scratchDirectory(), "not yet there"));
});
afterEach(() => vi.unstubAllEnvs());

function git(cwd: string, ...args: string[]): string {
  return execFileSync("git", args, { cwd, env: { PATH: process.env.PATH }, encoding: "utf8" }).trim();
}

function python(commit: string, ...args: string[]): string {
  const cwd = scratchDirectory();
  git(sample, "clone", "--quiet", ".", cwd);
  git(cwd, "checkout", "--quiet", commit);
  return execFileSync("python3", ["-B", ...args], { cwd, encoding: "utf8" }).trim();
}

function commitAbout(subject: string): string {
  return git(sample, "log", "--format=%H", `--grep=^${subject}`);
}

it("builds a clean repository with the same ids whatever the user's git configuration", async () => {
  const home = scratchDirectory();
  writeFiles(home, {
    ".gitconfig":
      "[core]\nautocrlf = true\n[commit]\ngpgsign = true\n[init]\ndefaultBranch = trunk\n[user]\nname = Other\n",
  });
  const variables = { HOME: home, GIT_DIR: join(home, "elsewhere"), GIT_DEFAULT_HASH: "sha256", TZ: "Asia/Tokyo" };
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  const path = await materializeSample(home);
  expect(path).toBe(join(home, "sample"));
  expect([git(sample, "rev-parse", "HEAD"), git(path, "rev-parse", "main")]).toEqual([TIP, TIP]);
  expect(git(path, "status", "--porcelain")).toBe("");
});

it("builds once when asked at the same time or again, and anew when the history has changed", async () => {
  const directory = scratchDirectory();
  const [path] = await Promise.all([materializeSample(directory), materializeSample(directory)]);
  writeFiles(path, { marker: "" });
  await materializeSample(directory);
  expect(existsSync(join(path, "marker"))).toBe(true);

  writeFiles(path, { ".git/perfmine-sample": "an older history" });
  await materializeSample(directory);
  expect(existsSync(join(path, "marker"))).toBe(false);
  expect(readdirSync(directory)).toEqual(["sample"]);
});

it("leaves someone else's folder of that name alone", async () => {
  const directory = scratchDirectory();
  writeFiles(directory, { "sample/notes.txt": "mine" });
  await expect(materializeSample(directory)).rejects.toThrow(InputError);
  expect(readdirSync(directory, { recursive: true })).toEqual(["sample", join("sample", "notes.txt")]);
});

it("has a true merge, and a revert that names and undoes its commit", () => {
  expect(git(sample, "rev-list", "--merges", "--count", "main")).toBe("1");
  const [cached, revert] = [commitAbout("Cache"), commitAbout("Revert")];
  expect(git(sample, "log", "-1", "--format=%b", revert)).toContain(`This reverts commit ${cached}.`);
  expect(git(sample, "diff", `${cached}^`, revert)).toBe("");
});

it("passes its own tests at the tip, and at the commit whose faster result is wrong", () => {
  const runner = fileURLToPath(new URL("run_sample_tests.py", import.meta.url));
  const wrong = commitAbout("Optimize rank_words");
  expect([python("main", runner), python(wrong, runner)]).toEqual(["18", "17"]);

  const call = "import wordkit; print(wordkit.rank_words(['whale', 'anchor'])[0][0])";
  expect([python(`${wrong}^`, "-c", call), python(wrong, "-c", call)]).toEqual(["anchor", "whale"]);
});
