import { beforeAll, expect, it } from "vitest";
import type { ChangedCode } from "../../../src/ecosystems/contract.js";
import { python } from "../../../src/ecosystems/python/index.js";
import type { Recipe } from "../../../src/ecosystems/recipe.js";
import { hardeningSchema } from "../../../src/formats/hardening.js";
import { openRepository, type Repository } from "../../../src/git/repository.js";
import type { StageContext } from "../../../src/stages/contract.js";
import { hardenStage } from "../../../src/stages/harden/index.js";
import { type HardenSettings, hardenSettingsSchema } from "../../../src/stages/harden/settings.js";
import type { Change, Measurement } from "../../../src/stages/items.js";
import { treesOf } from "../../../src/stages/sides.js";
import { describeEngine } from "../../support/engines.js";
import { firstRecipe, startPython } from "../../support/python.js";
import { scratchDirectory, TestRepository } from "../../support/repository.js";
import { library, measurementOf, tests, workloadOf } from "./fixture.js";

const addedLine = "_SQUARES_TABLE = {number: number * number for number in range(64)}";
const squaresTest = ["test_lib.py::test_squares"];

describeEngine("local", "hardening", (engine) => {
  let source: Repository;
  let change: Change;
  let recipe: Recipe;
  let functions: ChangedCode[];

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
    functions = await python.findChangedCode(
      await startPython(engine(), recipe, source, base),
      await treesOf(source, change),
    );
    return () => source.close();
  });

  async function harden(
    measurement: Measurement,
    settings: Partial<HardenSettings>,
    names?: string[],
    build: string[] = [],
  ) {
    const changed = functions.filter(({ name }) => names?.includes(name) ?? true);
    const limits = { cores: 1, sample_seconds: 60, test_seconds: 60 };
    const outcome = await hardenStage.run(
      { change, recipe: { ...recipe, build }, changed, reaching_tests: [], measurement, limits },
      hardenSettingsSchema.parse({ min_share: 0, max_functions: 9, attacks: ["sabotage"], ...settings }),
      { source, engine: engine(), progress() {} } as unknown as StageContext,
    );
    if (outcome.status !== "kept" && outcome.status !== "dropped") throw new Error("No verdict");
    const attempts = outcome.story?.sabotages.map((s) => `${s.function} ${s.kind} ${s.noticed_by}`).sort();
    return { ...outcome, attempts, output: outcome.status === "kept" ? outcome.output : undefined };
  }

  it("guts functions, generators, constructors, properties and methods, but only where that changes something", async () => {
    const body =
      "check(values); bag = Bag(values); return list(evens(values)), bag.largest, bag.above(), bag.above(5000)";
    const { output, attempts } = await harden(
      measurementOf([workloadOf("all", body)]),
      {},
      functions.map(({ name }) => name).filter((name) => name !== "Base.__init__"),
    );
    const expected = [
      ...["Bag.__init__ empty", "Bag.above constant", "Bag.above empty", "Bag.above truncated", "Bag.largest empty"],
      ...["evens empty", "evens truncated"],
    ];
    expect(attempts).toEqual(expect.arrayContaining(expected.map((attempt) => `${attempt} output`)));
    expect(attempts?.join()).not.toMatch(/check|never_called|largest constant/);
    expect(output?.workloads).toHaveLength(1);
  });

  it("removes a workload that hides part of a result, with its evidence", async () => {
    const workloads = [
      workloadOf("first", "return untested(values)[:1]"),
      workloadOf("whole", "return list(evens(values))"),
    ];
    const { output, attempts } = await harden(measurementOf(workloads, squaresTest), {});
    expect(attempts).toEqual(expect.arrayContaining(["untested empty output", "untested truncated null"]));
    expect(output?.workloads.map(({ workload }) => workload.name)).toEqual(["whole"]);
    expect(output?.evidence.cases.map(({ workload }) => workload)).toEqual(["whole"]);
    expect(hardeningSchema.parse(output?.evidence.hardening).removed).toMatchObject([
      { workload: "first", cases: [0], weakness: "sabotage_unnoticed" },
    ]);
  });

  it("lets the tests vouch for a benchmark, and drops the task without them", async () => {
    const benchmark = workloadOf("bench", "squares(values)", { source: "benchmark", fixed_input: true });
    const tested = await harden(measurementOf([benchmark], squaresTest), { attacks: ["replay", "sabotage"] });
    expect(tested).toMatchObject({ status: "kept", attempts: ["squares empty tests", "squares truncated tests"] });
    expect(await harden(measurementOf([benchmark]), {})).toMatchObject({
      reason: "sabotage_unnoticed",
      detail: "bench: nothing notices empty results from squares",
    });
  });

  it("keeps a tuple's length, so that unpacking it is not taken for a check", async () => {
    const workload = workloadOf("w", "kept, ordered = split(values); list(kept); return values[0]");
    expect((await harden(measurementOf([workload]), {}, ["split"])).attempts).toEqual(["split empty null"]);
  });

  it("lets a guard vouch for a target", async () => {
    const workloads = [
      workloadOf("first", "return untested(values)[:1]"),
      workloadOf("guard", "return untested(values)"),
    ];
    expect(await harden(measurementOf(workloads, [], ["guard"]), {})).toMatchObject({
      status: "kept",
      attempts: ["untested empty output", "untested truncated workloads"],
    });
  });

  it("excuses a private helper only if its public caller's result is in view", async () => {
    const run = (body: string) => harden(measurementOf([workloadOf("w", body)]), {}, ["_is_sane"]);
    expect(await run("return total(values)")).toMatchObject({ status: "kept", attempts: ["_is_sane empty harmless"] });
    expect(await run("total(values); return values[0]")).toMatchObject({ reason: "sabotage_unnoticed" });
  });

  it("removes a constant result despite its seeded inputs, and keeps work done in place", async () => {
    const workloads = [
      workloadOf("constant", "return len(squares(values))"),
      workloadOf("in place", "values[:] = squares(values)"),
    ];
    const { output } = await harden(measurementOf(workloads), { attacks: ["replay"], replay_seeds: 3 });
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
    expect(await harden(measurementOf([workloadOf("w", "return 1")]), { attacks: ["leaks"] }, [], build)).toMatchObject(
      {
        reason: "answer_in_image",
        detail: "vendor/lib.py holds a copy of the changed code",
      },
    );
  });

  it("finds history and the change's id in an image, but not an older copy", async () => {
    const build = [`mkdir .git ../old && cp lib.py ../old && echo 1.0+g${change.commit.slice(0, 8)} > VERSION`];
    const built = await startPython(engine(), { ...recipe, build }, source, change.base);
    const answer = { commit: change.commit, lines: { "lib.py": [addedLine.replaceAll(" ", "")] } };
    expect(await python.searchImage(built, answer)).toEqual([
      { kind: "history", text: "repo/.git" },
      { kind: "commit", text: "repo/VERSION" },
    ]);
  });
});
