import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, it } from "vitest";
import { perfmine, perfmineJson } from "../support/cli.js";
import { measuredTask, scratchFolder, taskSetAt } from "./fixture.js";

const root = await scratchFolder();

it("reports named inputs with no workspace, and the last run with no argument", async () => {
  const early = await perfmine(root, ["report"]);
  expect([early.exitCode, early.stderr]).toEqual([2, expect.stringContaining('Start with "perfmine run"')]);

  await taskSetAt(join(root, "set"), [measuredTask("a", 2)]);
  const [named] = await perfmineJson(root, ["report", "set", "--out", "set.html"]);
  expect(named).toEqual({ out: expect.stringMatching(/set\.html$/), tasks: 1, warnings: [] });

  const [{ funnel }] = await perfmineJson(root, ["run", "--stop-after", "classify"]);
  expect((await perfmine(root, ["report"])).stdout).toContain("Wrote report.html");
  const html = await readFile(join(root, "report.html"), "utf8");
  expect(html.includes(`{"stage":"classify","input":${funnel[1].input},"kept":${funnel[1].kept},`)).toBe(true);
});
