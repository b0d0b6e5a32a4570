import { beforeAll, expect, it } from "vitest";
import { python } from "../../../src/ecosystems/python/index.js";
import type { Recipe } from "../../../src/ecosystems/recipe.js";
import { openRepository, type Repository } from "../../../src/git/repository.js";
import type { StageContext } from "../../../src/stages/contract.js";
import { hardenStage } from "../../../src/stages/harden/index.js";
import { type HardenSettings, hardenSettingsSchema } from "../../../src/stages/harden/settings.js";
import type { Change, Measurement } from "../../../src/stages/items.js";
import { describeEngine } from "../../support/engines.js";
import { firstRecipe, startPython } from "../../support/python.js";
import { scratchDirectory, TestRepository } from "../../support/repository.js";
import { library, measurementOf, tests, workloadOf } from "./fixture.js";

const addedLine = "_SQUARES_TABLE = {number: number * number for number in range(64)}";

describeEngine("local", "hardening", (engine) => {
  let source: Repository;
  let change: Change;
  let recipe: Recipe;

  beforeAll(async () => {
    const repository = new TestRepository();
    const base = repository.commit("Start", { "lib.py": library, "test_lib.py": tests });
    const commit = repository.commit("Hurry", {
      "lib.py": `${library.replace(/(def .*\n)( +)/g, "$1$2len([])\n$2")}\n${addedLine}\n`,
      "requirements.txt": "six\n",
    });
    const files: Change["files"] = [
      { path: "lib.py", status: "modified" },
      { path: "requirements.txt", status: "added" },
    ];
    change = { base, commit, date: "2024-06-01", ecosystem: "python", files };
    source = await openRepository(repository.path, scratchDirectory());
    recipe = await firstRecipe(engine(), source, base);
    return () => source.close();
  });

  async function harden(measurement: Measurement, settings: Partial<HardenSettings>, build: string[] = []) {
    const limits = { cores: 1, sample_seconds: 60, test_seconds: 60 };
    const outcome = await hardenStage.run(
      { change, recipe: { ...recipe, build }, changed: [], reaching_tests: [], measurement, limits },
      hardenSettingsSchema.parse({ probes: false, ...settings }),
      { source, engine: engine(), progress() {} } as unknown as StageContext,
    );
    if (outcome.status !== "kept" && outcome.status !== "dropped") throw new Error("No verdict");
    return { ...outcome, output: outcome.status === "kept" ? outcome.output : undefined };
  }

  it("removes a constant result despite its seeded inputs, and keeps work done in place", async () => {
    const workloads = [
      workloadOf("constant", "return len(squares(values))"),
      workloadOf("in place", "values[:] = squares(values)"),
    ];
    const { output } = await harden(measurementOf(workloads), { attacks: ["replay"] });
    expect(output?.evidence.hardening?.removed).toMatchObject([{ workload: "constant", weakness: "replayable" }]);
    expect(output?.allows).toEqual({ build_flags: false, dependencies: true });
  });

  it("removes workloads that would show the answer, and obeys the settings on what is allowed", async () => {
    const workloads = [
      workloadOf("id", `return 1  # since ${change.commit.slice(0, 9)}`),
      workloadOf("file", "return 1", { files: { "notes.py": `# ${addedLine.replace("_SQUARES", "_SQUARES ")}` } }),
      workloadOf("_SQUARES_TABLE", "return 1"),
      workloadOf("clean", "return squares(values)  # no cache, no regex"),
    ];
    const settings = { allow_build_flags: true, allow_dependencies: false };
    const { output } = await harden(measurementOf(workloads), { attacks: ["leaks"], ...settings });
    expect(output?.workloads.map(({ workload }) => workload.name)).toEqual(["clean"]);
    expect(output?.allows).toEqual({ build_flags: true, dependencies: false });
  });

  it("drops a task whose image holds the answer", async () => {
    const build = [`mkdir ../vendor && echo '${addedLine}' > ../vendor/lib.py`];
    expect(await harden(measurementOf([workloadOf("w", "return 1")]), { attacks: ["leaks"] }, build)).toMatchObject({
      reason: "answer_in_image",
      detail: "vendor/lib.py holds a copy of the changed code",
    });
  });

  it("finds history and the id of a change or its part in an image, but not an older copy", async () => {
    const build = [`mkdir .git ../old && cp lib.py ../old && echo 1.0+g${change.commit.slice(0, 8)} > VERSION`];
    const built = await startPython(engine(), { ...recipe, build }, source, change.base);
    const answer = {
      commit: "f".repeat(40),
      parts: [change.commit],
      lines: { "lib.py": [addedLine.replaceAll(" ", "")] },
    };
    expect(await python.searchImage(built, answer)).toEqual([
      { kind: "history", text: "repo/.git" },
      { kind: "commit", text: "repo/VERSION" },
    ]);
  });
});
