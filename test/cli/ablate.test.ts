import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { day, project } from "../commands/refresh/fixture.js";
import { perfmine, perfmineJson } from "../support/cli.js";
import { scratchDirectory, writeFiles } from "../support/repository.js";

it("computes only what differs, and writes JSON, CSV and plots", async () => {
  const repository = project();
  repository.commit("=Speed up a", { "pkg/a.py": "a = 1\n" }, day("02-01"));
  repository.commit("Rename b", { "pkg/b.py": "b = 1\n" }, day("03-01"));
  const cwd = scratchDirectory();
  writeFiles(cwd, {
    "study.yaml":
      "variants:\n  usual: {}\n  none:\n    classify.threshold: 99\n  every:\n    classify.threshold: -99\n",
  });
  const command = ["ablate", "study.yaml", repository.path, "--stop-after", "classify", "--sandbox", "local"];

  const [{ variants, finished }] = await perfmineJson(cwd, command);
  expect([finished, variants.map(({ tasks }) => tasks)]).toEqual([true, [1, 0, 2]]);
  expect(variants.map(({ funnel }) => funnel.map(({ computed }) => computed))).toEqual([
    [3, 2],
    [0, 2],
    [0, 2],
  ]);
  const out = join(cwd, "ablations/study");
  expect(readdirSync(out).join()).toMatch(/ablation\.json,changes\.csv,.*\.svg/);
  expect(readFileSync(join(out, ".gitignore"), "utf8")).toContain("/ablation.json\n/changes.csv\n");
  expect(readFileSync(join(out, "changes.csv"), "utf8")).toContain("'=Speed up a");

  const { stdout } = await perfmine(cwd, command);
  expect(stdout).toMatch(/none:\n +- project@\w+ =Speed up a \(low_score\)/);
  expect(stdout).toMatch(/every:\n +\+ project@\w+ Rename b \(was low_score\)/);
  expect((await perfmine(cwd, ["status"])).exitCode).toBe(2);
});
