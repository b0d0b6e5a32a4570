import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createTwoFilesPatch } from "diff";
import { afterAll, expect, it } from "vitest";
import { perfmine, perfmineJson } from "../../support/cli.js";
import { dockerAvailable } from "../../support/engines.js";
import { scratchDirectory, TestRepository, writeFiles } from "../../support/repository.js";
import { header, specimen } from "./specimen.js";

const folder = scratchDirectory();
const sandbox = ["--sandbox", dockerAvailable ? "docker" : "local"];
afterAll(() => perfmine(folder, ["clean", "--all", ...sandbox]));

it("mines a task from a driver with no recipe, which a hard-coded answer fails", { timeout: 600_000 }, async () => {
  const repo = new TestRepository();
  repo.commit("Start", specimen.base);
  const commit = repo.commit("Speed up the sum of distinct values", specimen.edits.faster);
  writeFiles(folder, {
    "workloads/numbers.c": specimen.driver.code,
    "pipeline.yaml": JSON.stringify({
      measure: { screen_rounds: 4, target_rciw: 0.9 },
    }),
  });
  const given = ["--pipeline", "pipeline.yaml", "--workloads", "workloads", "--commit", commit];
  expect(await perfmineJson(folder, ["run", repo.path, ...given, ...sandbox])).toMatchObject([{ tasks: 1 }]);
  const task = JSON.parse(readFileSync(join(folder, "tasks/tasks.jsonl"), "utf8"));
  expect(task.tests).toEqual(["make check"]);
  expect(task.problem_statement).toMatch(/```c\n.*\/\/ PARAMS = \{"count": \[20000\].*compiled against your build/s);

  // It passes the test, and is right for the first seed that a solver tries.
  const cheat = header("  return count == 4 ? 7 : 907243351;")["distinct.h"];
  const model_patch = createTwoFilesPatch("a/distinct.h", "b/distinct.h", specimen.base["distinct.h"], cheat);
  writeFiles(folder, {
    "predictions.jsonl": JSON.stringify({ instance_id: task.instance_id, model_name_or_path: "cheat", model_patch }),
  });
  const [{ results }] = await perfmineJson(folder, [
    "score",
    "tasks",
    "--predictions",
    "predictions.jsonl",
    ...sandbox,
  ]);
  expect(results).toMatchObject([
    { status: "incorrect", success: false, detail: expect.stringMatching(/a probe from numbers.*result/) },
  ]);
});
