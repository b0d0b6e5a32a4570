import { spawnSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { readBestKnown, recordBestKnown } from "../../src/commands/score/best-known.js";
import { ANSWERS, ignoreInGit } from "../../src/formats/git-ignore.js";
import { readPredictions } from "../../src/formats/predictions.js";
import { type Result, unmeasured } from "../../src/scoring/result.js";
import { scoringSettingsSchema } from "../../src/scoring/settings.js";
import { scratchDirectory } from "../support/repository.js";

const settings = scoringSettingsSchema.parse({});

function entry(instance_id: string, lead: number, changes: Partial<Result> = {}, rounds = 9) {
  const expert = Array.from({ length: rounds }, (_, at) => 1 + at / 1000);
  const time = { base: [], expert, prediction: expert.map((seconds) => seconds / lead) };
  const result: Result = {
    ...unmeasured("empty"),
    ...{ instance_id, model: "m", attempt: 1, cost_usd: null, reused: false, status: "measured", success: true },
    ...{ versus_expert: lead, cases: [{ workload: "w", index: 0, improves: ["time"], samples: { time } }], ...changes },
  };
  return { patch: `--- a/x\n+++ b/x\n@@ -1 +1 @@\n-slow\n+${lead}\n`, result };
}

it("records only a clean success that is clearly ahead of the expert", async () => {
  const path = join(scratchDirectory(), "best.jsonl");
  const doubtful = [
    entry("a", 1.05),
    entry("a", 3, {}, 3),
    entry("a", 3, { success: false }),
    entry("a", 3, { flags: ["suspected_hack"] }),
    entry("a", 3, { flags: ["undecided"] }),
  ];
  expect([await recordBestKnown(path, doubtful, settings), existsSync(path)]).toEqual([[], false]);
});

it("raises a task's record, keeps the others, and writes a file that score reads", async () => {
  const path = join(scratchDirectory(), "best.jsonl");
  await recordBestKnown(path, [entry("a", 2), entry("a", 1.5), entry("b", 2), entry("c", 2)], settings);
  expect(await recordBestKnown(path, [entry("a", 1.8), entry("b", 4)], settings)).toEqual(["b"]);
  expect((await readBestKnown(path)).map(({ versus_expert }) => versus_expert)).toEqual([2, 4, 2]);
  const { predictions, warnings } = await readPredictions(path, ["a", "b", "c"]);
  expect([predictions[1], warnings]).toMatchObject([{ model: "best-known", patch: entry("b", 4).patch }, []]);

  writeFileSync(path, '{"instance_id": "a", "model_patch": "someone\'s predictions"}\n');
  await expect(recordBestKnown(path, [entry("a", 9)], settings)).rejects.toThrow("versus_expert");
});

it("keeps the user's own keys, and every row of files that were joined", async () => {
  const path = join(scratchDirectory(), "best.jsonl");
  const row = (instance_id: string, lead: number) => ({
    instance_id,
    model_patch: "x",
    versus_expert: lead,
    note: lead,
  });
  const rows = [row("a", 3), row("a", 2), row("b", 5), row("b", 2)];
  writeFileSync(path, rows.map((each) => JSON.stringify(each)).join("\n"));
  expect(await recordBestKnown(path, [entry("a", 4), entry("b", 4)], settings)).toEqual(["a"]);
  expect(await readBestKnown(path)).toMatchObject([{ versus_expert: 4, note: 3 }, ...rows.slice(1)]);
});

it("keeps the file out of git, and leaves that to be done for scores in the same folder", async () => {
  const cwd = scratchDirectory();
  spawnSync("git", ["init"], { cwd });
  const isIgnored = (name: string) => spawnSync("git", ["check-ignore", name], { cwd }).status === 0;
  await recordBestKnown(join(cwd, "best [1].jsonl"), [entry("a", 2)], settings);
  expect(["best [1].jsonl", "results.jsonl"].map(isIgnored)).toEqual([true, false]);
  await ignoreInGit(cwd, ANSWERS);
  expect(isIgnored("results.jsonl")).toBe(true);
});
