import { spawnSync } from "node:child_process";
import { closeSync, existsSync, openSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { assetPath } from "../../src/assets.js";
import { RunState } from "../../src/pipeline/run-state.js";
import { Workspace } from "../../src/store/workspace.js";
import { createCandidate } from "../pipeline/fixture.js";
import { perfmine, perfmineJson } from "../support/cli.js";
import { scratchDirectory } from "../support/repository.js";

/** This process stands where a run would, with one candidate that has not been begun. */
function openRun(folder: string) {
  const workspace = Workspace.open(join(folder, ".perfmine"));
  const state = new RunState(workspace.store, "curate", "local", { spent: () => [] });
  state.add(createCandidate());
  return { workspace, state };
}

it("tells a live run from a stopped one, and from any other command in the workspace", async () => {
  const folder = scratchDirectory();
  const status = () => perfmine(folder, ["status"]);
  const first = openRun(folder);
  first.workspace.markLiveRun(first.state.startedAt);
  expect((await status()).stderr).toMatch(/first run .* is under way/);

  for (const candidate of first.state.changes) candidate.underWay = "environment";
  first.state.begin();
  const { stdout } = await status();
  expect(stdout).toMatch(/^A run has been under way for .*\n {2}r@c is at environment\n/);
  expect(stdout).not.toContain("resume");
  first.workspace.close();

  const second = openRun(folder);
  onTestFinished(() => second.workspace.close());
  expect((await status()).stdout).toMatch(/^stage .*Repeat its command to resume/s);
  second.workspace.markLiveRun(second.state.startedAt);
  expect((await status()).stdout).toMatch(/^A run has been under way .* This is the run before it\.\n\n/);
});

it("suggests a list that has the candidates, even if none has been begun", async () => {
  const folder = scratchDirectory();
  const { workspace, state } = openRun(folder);
  state.begin();
  workspace.close();
  const suggested = (await perfmine(folder, ["status"])).stdout.split(" perfmine ").at(-1).split(" ");
  expect((await perfmine(folder, suggested)).stdout).toMatch(/r@c .* environment +pending/);
  expect(await perfmineJson(folder, ["list", "--stage", "workloads"])).toEqual([]);
});

it.runIf(existsSync("/dev/full"))("says in one line that its output could not be written", () => {
  const cwd = scratchDirectory();
  const { workspace, state } = openRun(cwd);
  state.begin();
  workspace.close();
  const full = openSync("/dev/full", "w");
  onTestFinished(() => closeSync(full));
  const args = [assetPath("dist/cli/main.js"), "status", "--json"];
  const { status, stderr } = spawnSync(process.execPath, args, { cwd, stdio: ["ignore", full, "pipe"] });
  expect([status, String(stderr)]).toEqual([1, expect.stringMatching(/^error: .*no space left.*\n$/)]);
});
