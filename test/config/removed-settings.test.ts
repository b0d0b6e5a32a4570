import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { assetPath } from "../../src/assets.js";
import { inheritSettings } from "../../src/commands/refresh/settings.js";
import { readSettings } from "../../src/config/settings.js";
import { scratchDirectory, writeFiles } from "../support/repository.js";

it("tells the user to delete a setting that is gone, in a file or a flag", async () => {
  const folder = scratchDirectory();
  writeFiles(folder, { "old.yaml": "workloads:\n  wanted: 2\n  guards: 1\n  gaurds: 1\n" });
  await expect(readSettings({ pipeline: join(folder, "old.yaml"), set: ["harden.min_share=0.2"] })).rejects.toThrow(
    /line 3: workloads\.guards: no longer a setting.*delete it\n.*gaurds: no such key.*\n.*min_share: no longer/,
  );
});

it.each(["release", "invocation"])("goes on from the first release's %s, and names what is lost", async (from) => {
  const { settings } = JSON.parse(readFileSync(assetPath("test/fixtures/format-1/tasks/manifest.json"), "utf8"));
  Object.assign(settings.workloads, { wanted: 5, sizes: 1 });
  const repositories = [{ name: "a/b", url: "https://example.com/a/b", path: null, mined: null }];
  const stored = { release: { manifest: { settings } }, invocation: { settings, repositories, isOwn: true } };
  const notes: string[] = [];
  const baseline = { repositories, [from]: stored[from] };
  const { workloads } = await inheritSettings(baseline, { workspace: "w" }, (note) => notes.push(note));
  expect(workloads.wanted).toBe(5);
  expect(notes.filter((note) => note.includes("no longer"))).toEqual([expect.stringContaining("workloads.sizes=1")]);
});
