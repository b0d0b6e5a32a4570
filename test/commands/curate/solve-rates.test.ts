import { expect, it } from "vitest";
import { type CurationEdits, withCurator } from "../../../src/commands/curate.js";
import { settingsSchema } from "../../../src/config/schema.js";
import { readTaskSet, writeTaskSet } from "../../../src/formats/task-set.js";
import { summarize } from "../../../src/scoring/metrics/index.js";
import { type Result, unmeasured } from "../../../src/scoring/result.js";
import { writeScores } from "../../../src/tasks/scores-folder.js";
import { scratchDirectory } from "../../support/repository.js";
import { taskWith } from "./tasks.js";

const tasks = ["easy", "mixed", "hard", "faulty"].map((id) => taskWith(id, { f: 2 }));
const outcomes = {
  gold: { easy: ["won"], mixed: ["won"], hard: ["won"], faulty: ["won"] },
  "best-known": { hard: ["won"] },
  small: { easy: ["won", "won"], mixed: ["lost", "lost"], hard: ["lost", "lost"], faulty: ["error", "error"] },
  large: { easy: ["won", "won"], mixed: ["won", "lost"], hard: ["lost", "error"], faulty: ["error", "error"] },
};
const results = Object.entries(outcomes).flatMap(([model, byTask]) =>
  Object.entries(byTask).flatMap(([instance_id, attempts]) =>
    attempts.map(
      (outcome, at): Result => ({
        ...unmeasured(outcome === "error" ? "error" : "incorrect"),
        ...(outcome === "won" && { status: "measured", success: true }),
        ...{ instance_id, model, attempt: at + 1, cost_usd: null, reused: false },
      }),
    ),
  ),
);

it("keeps what solvers fail, remembers their rates, and takes no fault for a failure", async () => {
  const [set, scores] = [scratchDirectory(), scratchDirectory()];
  await writeTaskSet(set, tasks, { settings: null, machine: null });
  const summary = summarize({ results, tasks, setAside: [] });
  const about = { settings: settingsSchema.parse({}), checksums: ["0"] };
  await writeScores(scores, { ...summary, results, set_aside: [], machine: null }, about);
  async function curate(edits: CurationEdits): Promise<string[]> {
    await withCurator(set, async (curator) => {
      await curator.edit(edits);
      await curator.apply();
      expect(curator.warnings()).toEqual([expect.stringContaining("No solve rate is known for 1 ")]);
    });
    return (await readTaskSet(set)).tasks.map(({ instance_id }) => instance_id).sort();
  }

  expect(await curate({ scores: [scores], rule: ["max_solve_rate=0"] })).toEqual(["faulty", "hard"]);
  expect(await curate({ rule: ["min_solve_rate=0.1", "max_solve_rate=0.5"] })).toEqual(["faulty", "mixed"]);
  const failed = await curate({ scores: [scores], solver: ["small"], rule: ["min_solve_rate=", "max_solve_rate=0"] });
  expect(failed).toEqual(["faulty", "hard", "mixed"]);
  const ofTheRest = results.filter(({ instance_id }) => instance_id !== "easy");
  await writeScores(scores, { ...summary, results: ofTheRest, set_aside: [], machine: null }, about);
  expect(await curate({ scores: [scores] })).toEqual(["faulty", "hard"]);
  await expect(curate({ scores: [scores], solver: ["lage"] })).rejects.toThrow(
    'They have "gold", "best-known", "small", "large"',
  );
  await expect(curate({ scores: [set] })).rejects.toThrow("scores.json");
  await expect(curate({ rule: ["min_solve_rate=0.5"] })).rejects.toThrow("above max_solve_rate");
});
