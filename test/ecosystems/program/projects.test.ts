import { spawnSync } from "node:child_process";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { Side } from "../../../src/bench/side.js";
import { program } from "../../../src/ecosystems/program/index.js";
import { callSuite } from "../../../src/ecosystems/suite-run.js";
import type { SandboxCommand } from "../../../src/ecosystems/trees.js";
import { workloadSchema } from "../../../src/ecosystems/workload.js";
import { withSandbox } from "../../../src/sandbox/contract.js";
import { dockerAvailable, testEngine } from "../../support/engines.js";
import { type BuiltProject, builtProject } from "./built.js";
import { specimen } from "./specimen.js";

const SECONDS = 120;

describe("a Make project", () => {
  let project: BuiltProject;
  beforeAll(async () => {
    project = await builtProject(await testEngine(dockerAvailable ? "docker" : "local"), specimen.base, {
      build: ["make"],
    });
  });
  afterAll(() => project?.source.close());

  it("gives a solver commands that see an edit to a header alone", async () => {
    const { engine, image, recipe, source, commit } = project;
    const sandbox = await engine.start(image, { writable: true });
    try {
      const directory = `${sandbox.paths.scratch}/task`;
      await sandbox.writeFiles(`${directory}/example`, { "workload.c": specimen.driver.code });
      const example = { script: `${directory}/example/workload.c`, cases: [0], fixedInput: false };
      const limits = { testSeconds: SECONDS, sampleSeconds: SECONDS, memoryCounts: true, cores: 1 };
      const request = { source, tree: commit, directory, failingTests: [], example, ...limits };
      const kit = await program.equipSolver({ sandbox, recipe }, request);
      const run = ({ command, env }: SandboxCommand, ...words: string[]) =>
        sandbox.exec([...command, ...words], { env, timeoutSeconds: SECONDS });
      const answer = { command: ["sh", "-c", `echo 5 5 | "$0/distinct"`, kit.path[0]], env: {} };

      expect(kit.artefacts).toContain("/distinct");
      expect((await run(kit.time, "--runs=1")).stdout).toMatch(
        /^count=20000, label=a: median [\d.]+ ms.*outputs: the same/s,
      );
      expect((await run(kit.test)).stdout).toContain("1 of 1 tests passed");
      expect((await run(answer)).stdout).toBe("5\n");
      await sandbox.writeFiles(kit.tree, specimen.edits.wrong);
      expect((await run(kit.rebuild)).exitCode).toBe(0);
      expect((await run(answer)).stdout).toBe("10\n");
      expect(await run(kit.time, "--runs=1")).toMatchObject({
        exitCode: 1,
        stdout: expect.stringContaining("outputs: WRONG"),
      });
      expect((await run(kit.test)).exitCode).toBe(1);
      expect(await run(kit.time, "--runs=1")).toMatchObject({ exitCode: 1, stdout: expect.stringContaining("result") });
    } finally {
      await sandbox.close();
    }
  });

  it("fails a build that does not make a named program", async () => {
    const { engine, recipe, source, commit } = project;
    const building = program.build(engine, { ...recipe, modules: ["out/distinct"] }, source, commit);
    await expect(building).rejects.toThrow(/made no program out\/distinct/);
  });

  it("objects to a model's build that edits the source", async () => {
    const { engine, source, commit } = project;
    const recipe = { ...project.recipe, build: ["echo >> main.c", "make"] };
    const objections = await withSandbox(engine, await program.build(engine, recipe, source, commit), (sandbox) =>
      program.repair.audit({ sandbox, recipe }, source, commit),
    );
    expect(objections).toEqual(["The build changes main.c, a tracked file."]);
  });

  it("opens a shell in a built copy", async () => {
    const { sandbox, ...place } = await program.repair.openShell(project.engine, project.recipe, project.request);
    const listed = await sandbox.exec(["ls"], { ...place, timeoutSeconds: SECONDS }).finally(() => sandbox.close());
    expect(listed.stdout.split("\n")).toContain("distinct");
  });
});

// On the host, since installing CMake in an image would take longer than all the rest.
it.skipIf(spawnSync("cmake", ["--version"]).status !== 0)(
  "derives a CMake recipe, tells ctest's tests apart, and gives a driver the library's flags",
  async () => {
    const lists = `cmake_minimum_required(VERSION 3.21)
project(p CXX)
add_library(scale SHARED lib/scale.cpp)
target_include_directories(scale PUBLIC api)
target_compile_definitions(scale PUBLIC FACTOR=3)
target_compile_options(scale PRIVATE -Wall -Werror)
option(P_CUDA_TESTS "" OFF)
option(P_TESTS "" OFF)
if(P_TESTS)
  enable_testing()
endif()
add_test(NAME writes COMMAND touch written)
add_test(NAME fails COMMAND false)
add_test(NAME passes COMMAND true)
add_test(NAME skips COMMAND false)
set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 1)
`;
    const engine = await testEngine("local");
    const { image, recipe, source, commit } = await builtProject(engine, {
      "CMakeLists.txt": lists,
      "api/scale.h": "double scale(double x);\nconstexpr int factor = FACTOR;\n",
      "lib/scale.cpp": '#include "scale.h"\ndouble scale(double x) { int unused; return factor * x; }\n',
    });
    await source.close();
    const code = `#include "scale.h"
double setup(uint64_t seed) { return seed; }
auto run(double x) {
  return std::tuple(std::map<std::string, double>{{"x", scale(x)}}, std::vector<bool>{true}, factor, __OPTIMIZE__);
}`;
    const side = new Side(engine, image, recipe, { sandboxes: 1, cores: 1 });
    const workload = workloadSchema.parse({ name: "w", source: "user", code });
    const sample = await side
      .sample({ workload, index: 0 }, { seed: 5, timeoutSeconds: SECONDS })
      .finally(() => side.close());
    expect(sample).toMatchObject({ outputs: { result: { preview: '[[["x"1 15 ] ] [1 ] 3 1 ] ' } } });
    await withSandbox(engine, image, async (sandbox) => {
      const trees = { source, base: commit, expert: commit, commit, files: [] };
      expect((await program.findTests({ sandbox, recipe }, trees, [], SECONDS)).covering).toEqual(["writes", "passes"]);
      const files = [{ name: "tests", only: ["fails", "passes", "gone"], seconds: SECONDS }];
      const limits = { test_seconds: SECONDS, seconds: SECONDS };
      const request = { ...limits, files, left_out: [], edits: {}, originals: {}, optional_names: [] };
      const run = await callSuite(program.suite, { sandbox, recipe }, { source, tree: commit }, request);
      expect(run.files).toMatchObject([{ passed: ["passes"], failed: [{ test: "fails" }] }]);
      expect(run.log).not.toContain("writes");
      const cut = (limit: object, file: object = {}) =>
        callSuite(
          program.suite,
          { sandbox, recipe },
          { source, tree: commit },
          {
            ...request,
            files: [{ name: "tests", seconds: SECONDS, ...file }],
            ...limit,
          },
        );
      expect(await cut({ budget: 1e-9 })).toMatchObject({ ended: "budget", files: [{ passed: ["writes"] }] });
      expect(await cut({}, { first: 2 })).toMatchObject({
        files: [{ passed: ["writes"], failed: [{ test: "fails" }] }],
      });
      expect(await sandbox.readFile(`${sandbox.paths.build}/repo/build-release/written`)).toBeNull();
    });
  },
);

/** The tests that pass in a project that is built on the host. */
async function listPassing(files: Record<string, string>): Promise<string[]> {
  const engine = await testEngine("local");
  const { image, recipe, source, commit } = await builtProject(engine, { "a.c": "int a;\n", ...files });
  await source.close();
  const trees = { source, base: commit, expert: commit, commit, files: [] };
  return withSandbox(engine, image, async (sandbox) => {
    return (await program.findTests({ sandbox, recipe }, trees, [], SECONDS)).covering;
  });
}

it.skipIf(spawnSync("meson", ["--version"]).status !== 0)("tells Meson's tests apart", async () => {
  const build = `project('p')
test('passes', find_program('true'))
test('fails', find_program('false'))
test('skips', find_program('sh'), args: ['-c', 'exit 77'])
`;
  expect(await listPassing({ "meson.build": build })).toEqual([expect.stringContaining("passes")]);
});

it.skipIf(spawnSync("automake", ["--version"]).status !== 0)("tells Automake's tests apart", async () => {
  const passing = await listPassing({
    "configure.ac": "AC_INIT([p], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
    "Makefile.am": "LOG_COMPILER = sh\nTESTS = passes fails\n",
    passes: "exit 0\n",
    fails: "exit 1\n",
    "stale.trs": ":test-result: PASS\n",
  });
  expect(passing).toEqual(["passes"]);
});
