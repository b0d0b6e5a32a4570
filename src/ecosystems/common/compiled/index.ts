// An ecosystem for a language whose tool builds the repository's tests and benchmarks into binaries.

import type { Ecosystem } from "../../contract.js";
import type { SolverKit, SolverRequest } from "../../solver.js";
import type { Built } from "../../trees.js";
import { commandWorkloads } from "../command-workloads.js";
import { moduleCommand } from "../harness.js";
import { makeSolverKit } from "../solver.js";
import { editsExecutableCode, findChangedCode } from "../syntax/changes.js";
import { findFunctionsByLine } from "../syntax/index.js";
import { findTests, proposeBenchmarks, proposeNeighbours, suite } from "./binaries.js";
import { build, hideChange, listShellFolders, makeTreeRequest, planImage } from "./build.js";
import { makeRepair, recipes } from "./recipes.js";
import type { Toolchain } from "./toolchain.js";

/** The members that follow from a toolchain. */
export function makeCompiledEcosystem(tools: Toolchain, findRole: Ecosystem["findRole"]) {
  return {
    ...commandWorkloads,
    name: tools.name,
    harnessFolders: [tools.name, "compiled", "program", "drivers"],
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
    hideChange: (recipe, keepsBenchmarks) => hideChange(tools, recipe, keepsBenchmarks),
    equipSolver: (built, request) => equipSolver(tools, built, request),
  } satisfies Partial<Ecosystem>;
}

async function equipSolver(tools: Toolchain, built: Built, request: SolverRequest): Promise<SolverKit> {
  const { sandbox, recipe } = built;
  const { paths } = sandbox;
  const rebuild = makeTreeRequest(tools, recipe, paths);
  return makeSolverKit(built, request, {
    rebuild: { ...moduleCommand(sandbox, `${tools.name}.steps`, "tree"), request: rebuild },
    suite,
    sampler: commandWorkloads.sampler,
    programs: {},
    path: listShellFolders(paths),
    artefacts: tools.ignorePatterns,
  });
}
