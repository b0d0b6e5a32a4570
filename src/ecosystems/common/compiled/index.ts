// An ecosystem for a language whose tool builds the repository's tests and benchmarks into binaries.

import { z } from "zod";
import type { Ecosystem } from "../../contract.js";
import type { SolverKit, SolverRequest } from "../../solver.js";
import type { Built } from "../../trees.js";
import { commandWorkloads } from "../command-workloads.js";
import { callHarness, moduleCommand, requireReply } from "../harness.js";
import { binPath } from "../layout.js";
import { makeSolverKit } from "../solver.js";
import { editsExecutableCode, findChangedCode } from "../syntax/changes.js";
import { findFunctionsByLine } from "../syntax/index.js";
import { findTests, proposeBenchmarks, proposeNeighbours, suite } from "./binaries.js";
import { build, makeTreeRequest, planImage, withoutBenchmarks } from "./build.js";
import { makeRepair, recipes } from "./recipes.js";
import type { Toolchain } from "./toolchain.js";

const LOCATE_SECONDS = 60;

/** The members that follow from a toolchain. */
export function makeCompiledEcosystem(tools: Toolchain, findRole: Ecosystem["findRole"]) {
  return {
    ...commandWorkloads,
    name: tools.name,
    harnessFolders: [tools.name, "compiled", "program"],
    derivesRecipes: true,
    findRole,
    recipes: (engine, request) => recipes(tools, engine, request),
    build: (engine, recipe, source, tree) => build(tools, engine, recipe, source, tree),
    planImage: async (recipe, _source, _tree, places) => planImage(tools, recipe, places),
    repair: makeRepair(tools, findRole),
    findFunctionsByLine,
    editsExecutableCode: (_base, trees) =>
      editsExecutableCode({ ...trees, files: trees.files.filter(({ path }) => findRole(path) === "source") }),
    findChangedCode: (_base, trees) => findChangedCode(trees),
    findTests,
    suite,
    proposeBenchmarks,
    proposeNeighbours,
    withoutBenchmarks: (recipe) => withoutBenchmarks(tools, recipe),
    equipSolver: (built, request) => equipSolver(tools, built, request),
  } satisfies Partial<Ecosystem>;
}

async function equipSolver(tools: Toolchain, built: Built, request: SolverRequest): Promise<SolverKit> {
  const { sandbox, recipe } = built;
  const { paths } = sandbox;
  // A benchmark that is the example has to be built, and its source is shown with it anyway.
  const shown = request.example?.fixedInput ? recipe : withoutBenchmarks(tools, recipe);
  const rebuild = makeTreeRequest(tools, shown, paths);
  const steps = (step: string) => moduleCommand(sandbox, `${tools.name}.steps`, step);
  const env = { ...recipe.env, ...tools.shellVariables(paths.layer, `${paths.scratch}/compiled`) };
  const located = await callHarness(
    steps("locate"),
    rebuild,
    z.record(z.string(), z.array(z.string())),
    LOCATE_SECONDS,
  );
  const programs = Object.entries(requireReply(located, "find the compiler"));
  return makeSolverKit(built, request, {
    rebuild: { ...steps("tree"), request: rebuild },
    suite,
    sampler: commandWorkloads.sampler,
    programs: Object.fromEntries(programs.map(([name, command]) => [name, { command, env }])),
    path: [binPath(paths)],
    artefacts: tools.ignorePatterns,
  });
}
