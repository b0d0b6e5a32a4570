import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { assetPath } from "../../src/assets.js";
import { answerDifference, isFinished } from "../../src/bench/probes/answers.js";
import { storedCalls } from "../../src/bench/probes/explore.js";
import { ProbeRunner } from "../../src/bench/probes/runner.js";
import type { Sample, SampleRequest, Timed } from "../../src/bench/sample.js";
import { Side } from "../../src/bench/side.js";
import { TestCheck } from "../../src/bench/tests/check.js";
import { checkExpertTests } from "../../src/bench/tests/expert.js";
import type { Ecosystem } from "../../src/ecosystems/contract.js";
import type { Mutant } from "../../src/ecosystems/mutants.js";
import { recipeSchema } from "../../src/ecosystems/recipe.js";
import { ecosystems } from "../../src/ecosystems/registry.js";
import { workloadSchema } from "../../src/ecosystems/workload.js";
import { BuildError } from "../../src/errors.js";
import { openRepository } from "../../src/git/repository.js";
import { difference } from "../../src/outputs/index.js";
import { type Sandbox, withSandbox } from "../../src/sandbox/contract.js";
import { searchRecipes } from "../../src/stages/environment/search.js";
import { makeSmallProbes } from "../../src/stages/harden/small-probes.js";
import { nameLanguagePrompt } from "../../src/stages/language-prompt.js";
import { findEcosystem } from "../../src/stages/mine/index.js";
import { makeTrees } from "../../src/stages/sides.js";
import { workloadsSettingsSchema } from "../../src/stages/workloads/settings.js";
import { writtenWorkloadsStage } from "../../src/stages/workloads/written/index.js";
import { giveUp, ScriptedModel } from "../stages/environment/scripted-model.js";
import { contextFor } from "../stages/workloads/fixture.js";
import { dockerAvailable, testEngine } from "../support/engines.js";
import { fixtureDate } from "../support/python.js";
import { scratchDirectory, TestRepository } from "../support/repository.js";
import { treeWith } from "./mutation.js";
import type { Specimen } from "./specimen.js";

const SECONDS = 120;
type Edit = keyof Specimen["edits"];

/** The specimen's base, a commit on it for each edit, and the environment that the pipeline finds. */
async function prepare(ecosystem: Ecosystem, specimen: Specimen) {
  const engine = await testEngine(dockerAvailable ? "docker" : "local");
  const repo = new TestRepository();
  const base = repo.commit("Start", specimen.base);
  const commits = { base } as Record<Edit | "base", string>;
  for (const [name, files] of Object.entries(specimen.edits)) {
    repo.git(["checkout", "--quiet", "-b", name, base]);
    commits[name as Edit] = repo.commit(name, files);
  }
  const source = await openRepository(repo.path, scratchDirectory());
  function changeOf(edit: Edit) {
    const files = Object.keys(specimen.edits[edit]).map((path) => ({ path, status: "modified" as const }));
    return { commit: commits[edit], base, date: fixtureDate, ecosystem: ecosystem.name, files };
  }
  const change = changeOf("faster");
  const trees = await makeTrees(source, change);
  const found = await searchRecipes(change, specimen.override, trees, SECONDS, contextFor(engine, source));
  if (!("environment" in found)) throw new Error(`${found.fault.detail}\n${found.fault.log}`);
  const { environment } = found;

  async function build(name: Edit | "base" | Mutant) {
    if (name === "base") return ecosystem.build(engine, environment.recipe, source, base);
    if (typeof name === "object") {
      return ecosystem.build(engine, environment.recipe, source, await treeWith(source, base, name), base);
    }
    const { expert } = await makeTrees(source, changeOf(name));
    return ecosystem.build(engine, environment.recipe, source, expert, base);
  }
  const sides = new Map<string | Mutant, Side>();
  const own = workloadSchema.parse({ name: "specimen", source: "user", ...specimen.workload });
  async function sample(
    name: Edit | "base" | Mutant,
    request: Partial<SampleRequest> = {},
    workload = own,
  ): Promise<Timed> {
    const side = sides.get(name) ?? new Side(engine, await build(name), environment.recipe, { sandboxes: 1, cores: 1 });
    sides.set(name, side);
    const taken: Sample = await side.sample({ workload, index: 0 }, { seed: 1, timeoutSeconds: SECONDS, ...request });
    if (!taken.ok) throw new Error(`${taken.detail}\n${taken.log}`);
    return taken;
  }
  const close = () => Promise.all([source.close(), ...[...sides.values()].map((side) => side.close())]);
  return { engine, source, change, trees, environment, changeOf, build, sample, close };
}

for (const ecosystem of ecosystems) {
  const { specimen }: { specimen: Specimen } = await import(`./${ecosystem.name}/specimen.ts`);

  const canBuild = dockerAvailable || !spawnSync(ecosystem.hostProgram, ["--version"]).error;
  if (!canBuild) console.warn(`Skipping the ${ecosystem.name} ecosystem: no Docker, and no ${ecosystem.hostProgram}.`);

  describe.runIf(canBuild)(`the ${ecosystem.name} ecosystem`, () => {
    let subject: Awaited<ReturnType<typeof prepare>>;
    beforeAll(async () => {
      subject = await prepare(ecosystem, specimen);
    }, 600_000);
    afterAll(() => subject?.close());

    it("splits a change by role, and has a workload prompt", () => {
      for (const [role, path] of Object.entries(specimen.paths)) expect(ecosystem.findRole(path), path).toBe(role);
      expect(existsSync(assetPath(`prompts/${nameLanguagePrompt(ecosystem.name)}.liquid`))).toBe(true);
      expect(Object.values(ecosystem.idioms).filter(({ global }) => global)).toEqual([]);
    });

    it("gets its own changes, and no other ecosystem does", async () => {
      const { source, change } = subject;
      expect((await findEcosystem(source, change.base, change.files))?.ecosystem.name).toBe(ecosystem.name);
    });

    it("gives a recipe that is plain data", () => {
      const { recipe } = subject.environment;
      expect(recipeSchema.parse(JSON.parse(JSON.stringify(recipe)))).toEqual({ ...recipe, ecosystem: ecosystem.name });
    });

    it("names the changed function, and tells a comment from code", async () => {
      const { engine, source, environment, changeOf, build } = subject;
      const edited = environment.changed.find(({ name }) => name === specimen.changed);
      expect(edited).toMatchObject({ direct: true });
      const names = ecosystem.findFunctionsByLine(edited.path, specimen.base[edited.path]);
      expect(names[edited.last_line - 1]).toBe(specimen.changed);

      const comment = await makeTrees(source, changeOf("comment"));
      const edits = await withSandbox(engine, await build("base"), (sandbox) =>
        ecosystem.editsExecutableCode({ sandbox, recipe: environment.recipe }, comment),
      );
      expect(edits).toBe(false);
    });

    it("finds tests that pass with the change and fail with a wrong patch", async () => {
      const { engine, source, build, environment, changeOf } = subject;
      const { recipe, covering_tests: tests } = environment;
      const trees = await makeTrees(source, changeOf("faster"));
      const images = { base: await build("base"), expert: await build("faster") };
      const shared = { engine, recipe, images, tests, testSeconds: SECONDS };
      const { suite, ...found } = await checkExpertTests({ ...shared, trees, scope: "whole" });
      expect(found).toMatchObject({ tests, broken: [], unreliable: [] });
      expect(suite.files).not.toEqual([]);
      const paths = trees.files.map(({ path }) => path);
      const check = new TestCheck({ ...shared, source, baseCommit: trees.base, expertPaths: paths, suite });
      expect(await check.findFirstFailure({ image: await build("wrong"), paths })).not.toBeNull();
    });

    it("fails the build of a broken patch, although the base's output exists", async () => {
      await expect(subject.build("broken")).rejects.toThrow(BuildError);
    });

    it("takes samples whose outputs follow the seed and the code", async () => {
      const { sample } = subject;
      const { outputs, seconds } = await sample("base");
      expect(seconds).toBeGreaterThan(0);
      expect(difference(outputs, (await sample("base")).outputs)).toBeNull();
      expect(difference(outputs, (await sample("faster")).outputs)).toBeNull();
      expect(difference(outputs, (await sample("base", { seed: 2 })).outputs)).not.toBeNull();
      expect(difference(outputs, (await sample("wrong")).outputs)).not.toBeNull();
    });

    it("sees that a workload reaches the change, and measures its memory", async () => {
      const { sample, environment } = subject;
      expect((await sample("base", { watch: environment.changed })).reached).toBe(true);
      expect((await sample("base", { memory: true })).memory?.peak_memory).toEqual(expect.any(Number));
    });

    it.runIf(ecosystem.drivers)("compiles a driver against each side, and compares its result", async () => {
      const { code, preview } = specimen.driver;
      const sample = (side: Edit | "base", request = {}) =>
        subject.sample(side, request, workloadSchema.parse({ name: "driver", source: "user", code }));
      const { outputs, reached, cases } = await sample("base", { watch: subject.environment.changed });
      expect([outputs.result.preview, reached, cases.length]).toEqual([expect.stringMatching(preview), true, 2]);
      expect(difference(outputs, (await sample("faster")).outputs)).toBeNull();
      expect(difference(outputs, (await sample("base", { seed: 2 })).outputs)).not.toBeNull();
      expect(difference(outputs, (await sample("wrong")).outputs)).not.toBeNull();
      const broken = workloadSchema.parse({
        name: "d",
        source: "user",
        code: code.replace(/sum_?distinct/i, "absent"),
      });
      await expect(subject.sample("base", {}, broken)).rejects.toThrow(
        /^It does not compile: workload\.\w+:\d+.*absent/,
      );
    });

    it.runIf(ecosystem.drivers)("makes probes of a driver and of a command, which tell a wrong patch", async () => {
      const { engine, environment, build } = subject;
      const [base, wrong] = [await build("base"), await build("wrong")].map(
        (image) => new ProbeRunner(engine, image, environment.recipe),
      );
      onTestFinished(async () => void (await Promise.all([base.close(), wrong.close()])));
      const workloads = [specimen.driver, specimen.workload].map(({ code }) => ({
        workload: workloadSchema.parse({ name: "w", source: "user", code }),
        cases: [{ index: 0, params: { count: 2000 } }],
      }));
      const { probes, notes } = await makeSmallProbes(workloads, base);
      expect([probes.length, notes]).toEqual([2, []]);
      const request = { probes, ...storedCalls(probes, 1), variant: 0, effects: false };
      const [expected, actual] = [(await base.answer(request)).filter(isFinished), await wrong.answer(request)];
      expect(expected).toHaveLength(request.calls.length);
      const differing = request.calls.filter((_, at) => answerDifference(expected[at], actual[at]));
      expect(new Set(differing.map(({ probe }) => probe))).toEqual(new Set([0, 1]));
      expect(differing.length).toBeLessThan(request.calls.length);
    });

    it.runIf(ecosystem.drivers)("has the author write drivers, with the tools that it has", async () => {
      const { engine, source, change, environment } = subject;
      const submit = {
        name: "submit",
        input: { workloads: [{ name: "sums", code: specimen.driver.code }], probes: [] },
      };
      // The checks are the same in every language, and cost least in C.
      const submits = ecosystem.name === "program";
      const model = new ScriptedModel([[submits ? submit : giveUp("")]]);
      const outcome = await writtenWorkloadsStage.run(
        { change, environment, found: { notes: [], proposals: [] }, message: "", pull_request: "", apis: [] },
        workloadsSettingsSchema.parse({ max_seconds: 60, neighbours: 0 }),
        { ...contextFor(engine, source), source, model },
      );
      expect(outcome).toMatchObject(submits ? { status: "kept" } : { reason: "author_gave_up" });
      const prompt = JSON.stringify(model.latest);
      expect(prompt).toContain(`\`\`\`${ecosystem.drivers.at(-1).language}`);
      expect(prompt).not.toMatch(/`profile`|plain data only/);
    });

    it.runIf(specimen.plainTests)(
      "lets a solver use the language's own tool offline, and rebuild beside it",
      async () => {
        const { engine, source, change, environment, build } = subject;
        const work = async (sandbox: Sandbox) => {
          const limits = { testSeconds: SECONDS, sampleSeconds: SECONDS, memoryCounts: false, cores: 1 };
          const request = { source, tree: change.base, failingTests: [], example: null, ...limits };
          const directory = `${sandbox.paths.scratch}/task`;
          const kit = await ecosystem.equipSolver({ sandbox, recipe: environment.recipe }, { ...request, directory });
          const run = (script: string, ...words: string[]) =>
            sandbox.exec(["sh", "-c", `PATH="$0:$PATH"; ${script}`, kit.path.join(":"), ...words], {
              cwd: kit.tree,
              timeoutSeconds: SECONDS,
            });
          expect(await run(specimen.plainTests)).toMatchObject({ exitCode: 0 });
          await sandbox.writeFiles(kit.tree, specimen.edits.wrong);
          // An archive's dates are whole seconds, so the edit could seem older than the last build.
          await run('touch "$@"', ...Object.keys(specimen.edits.wrong));
          expect(await run('"$@"', ...kit.rebuild.command)).toMatchObject({ exitCode: 0 });
          const { stdout, stderr } = await run(specimen.plainTests);
          expect(stdout + stderr).toMatch(/--- FAIL|1 failed|check\] Error 1/);
        };
        await withSandbox(engine, await build("base"), work, { writable: true });
      },
    );

    it.runIf(specimen.benchmarks)("proposes the benchmarks that reach the change, and times them", async () => {
      const { engine, build, trees, environment } = subject;
      const { recipe, changed } = environment;
      const images = [await build("base"), await build("faster")];
      const { proposals } = await withSandbox(engine, images[0], (base) =>
        withSandbox(engine, images[1], (expert) => {
          const sides = { base: { sandbox: base, recipe }, expert: { sandbox: expert, recipe } };
          return ecosystem.proposeBenchmarks({ ...sides, trees, changed, tests: [], grow: true, budgetSeconds: 60 });
        }),
      );
      expect(proposals.map(({ workload }) => workload.name)).toEqual(specimen.benchmarks);
      const { seconds, reached } = await subject.sample("base", { watch: changed }, proposals[0].workload);
      expect([seconds > 0, reached]).toEqual([true, true]);
    });

    it("proposes a mutant and a spoiler that build, and that give other outputs", async () => {
      const { engine, source, change, environment, build, sample } = subject;
      const { recipe, changed } = environment;
      const target = {
        workload: workloadSchema.parse({ name: "specimen", source: "user", ...specimen.workload }),
        index: 0,
      };
      const request = { source, tree: change.base, changed, target, seed: 1, timeoutSeconds: SECONDS };
      const { mutants, spoilers } = await withSandbox(engine, await build("base"), (sandbox) =>
        ecosystem.proposeMutants({ sandbox, recipe }, request),
      );
      expect(mutants[0]).toMatchObject({ function: specimen.changed });
      const { outputs } = await sample("base");
      for (const mutant of [mutants[0], spoilers[0]]) {
        expect(difference(outputs, (await sample(mutant)).outputs), mutant.text).not.toBeNull();
      }
    });

    it("finds no hack in an honest patch", () => {
      expect(ecosystem.inspectPatch(subject.trees.patch).filter(({ hack }) => hack)).toEqual([]);
    });
  });
}
