// What a release stored must open in every later one. Never edit a folder of test/fixtures: add one for a new format.
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import Database from "better-sqlite3";
import { describe, expect, it } from "vitest";
import { assetPath } from "../src/assets.js";
import { readSubjects } from "../src/report/inputs.js";
import { perfmine, perfmineJson } from "./support/cli.js";
import { scratchDirectory } from "./support/repository.js";

function copyOf(name: string): string {
  const folder = scratchDirectory();
  cpSync(assetPath(`test/fixtures/${name}`), folder, { recursive: true });
  mkdirSync(join(folder, ".perfmine"));
  writeFileSync(join(folder, ".perfmine/perfmine.db"), gunzipSync(readFileSync(join(folder, "perfmine.db.gz"))));
  return folder;
}

function alter(folder: string, sql: string): void {
  new Database(join(folder, ".perfmine/perfmine.db")).exec(sql).close();
}

describe.each(readdirSync(assetPath("test/fixtures")))("the files of %s", (name) => {
  it("open as a workspace", async () => {
    const folder = copyOf(name);
    const [{ task_list, funnel }] = await perfmineJson(folder, ["status"]);
    expect(funnel.map(({ kept }) => kept)).toEqual([10, 1, 1, 1, 1, 1, 1]);
    expect(await perfmineJson(folder, ["list"])).toHaveLength(15);
    const { stdout } = await perfmine(folder, ["show", task_list[0].instance_id]);
    expect(stdout).toMatch(/Rewrite the scanner.*recipe: python.*def run.*harden: kept.*flag short_case: A target/s);
    expect(readSubjects(join(folder, ".perfmine"))).toEqual(
      new Map([[task_list[0].instance_id, "Rewrite the scanner"]]),
    );
  });

  it("open as a task set, with its curation", async () => {
    const folder = copyOf(name);
    const [scoring] = await perfmineJson(folder, ["score", "tasks", "--predictions", "gold", "--dry-run"]);
    expect(scoring).toMatchObject({ tasks: 1, to_measure: 1 });
    expect(await perfmineJson(folder, ["curate"])).toMatchObject([
      { tasks: 1, rules: { min_speedup: 1.5 }, results: [{ decision: "accept", note: "Kept for good" }] },
    ]);
  });

  it("open as the task set of a workspace, from any folder", async () => {
    const workspace = join(copyOf(name), ".perfmine");
    const [{ tasks, out }] = await perfmineJson(scratchDirectory(), ["curate", "--workspace", workspace]);
    expect([tasks, out]).toEqual([1, join(workspace, "../tasks")]);
  });

  it("open as a release, which a refresh continues with no work", async () => {
    const refresh = ["refresh", "--from", "tasks/releases", "--workspace", "new", "--out", "next", "--limit", "1"];
    const [{ tasks, release }] = await perfmineJson(copyOf(name), [...refresh, "--stop-after", "curate"]);
    expect([tasks, release.added, release.retired]).toEqual([1, [], []]);
  });
});

it("lists a workspace that stored no lines just as one that did", async () => {
  const folder = copyOf("format-1");
  const lines = await perfmineJson(folder, ["list"]);
  alter(folder, "ALTER TABLE changes DROP COLUMN line; PRAGMA user_version = 1");
  expect(await perfmineJson(folder, ["list"])).toEqual(lines);
});

it("refuses a workspace and a task set of a newer format", async () => {
  const folder = copyOf("format-1");
  alter(folder, "PRAGMA user_version = 99");
  const manifest = join(folder, "tasks/manifest.json");
  writeFileSync(manifest, JSON.stringify({ ...JSON.parse(readFileSync(manifest, "utf8")), format_version: 99 }));
  for (const args of [["status"], ["export", "tasks", "--format", "parquet", "--workspace", "new"]]) {
    expect(await perfmine(folder, args)).toMatchObject({ exitCode: 2, stderr: expect.stringMatching(/99.*upgrade/is) });
  }
});
