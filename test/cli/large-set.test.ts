import { join } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { writeTaskSet } from "../../src/formats/task-set.js";
import { taskOf } from "../export/fixture.js";
import { perfmine } from "../support/cli.js";
import { scratchDirectory, TestRepository } from "../support/repository.js";

const HEAP_MB = 100;
const ROW_BYTES = 100_000;
const folder = scratchDirectory();

beforeAll(async () => {
  const repository = new TestRepository();
  repository.commit("Start", { "x.py": "slow()\n" });
  const task = taskOf(repository, "a", { "x.py": "fast()\n" }, { problem_statement: "x".repeat(ROW_BYTES) });
  const length = (1.2 * HEAP_MB * 1e6) / ROW_BYTES;
  const tasks = Array.from({ length }, (_, at) => ({ ...task, instance_id: `t${at}` }));
  await writeTaskSet(join(folder, "tasks"), tasks, { settings: null, machine: null });
});

it.each([
  ["score", "--predictions", "empty", "--dry-run"],
  ["export", "--format", "parquet"],
  ["curate", "--reject", "t0"],
])("%s works on a task set that is larger than its heap", async (command, ...flags) => {
  const env = { NODE_OPTIONS: `--max-old-space-size=${HEAP_MB}` };
  const { exitCode, stderr } = await perfmine(folder, [command, "tasks", ...flags], env);
  expect(exitCode, stderr).toBe(0);
});
