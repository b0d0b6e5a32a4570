import { commandWorkloads, DRIVERS, noProposals } from "../common/command-workloads.js";
import { makeProber } from "../common/probes.js";
import { editsExecutableCode, findChangedCode } from "../common/syntax/changes.js";
import { findFunctionsByLine } from "../common/syntax/index.js";
import type { Ecosystem } from "../contract.js";
import { build, planImage } from "./environment/build.js";
import { recipes, suggestRecipe } from "./environment/recipes.js";
import { repair } from "./environment/repair.js";
import { buildFlags, inspectPatch } from "./inspection.js";
import { findRole, idioms } from "./roles.js";
import { equipSolver } from "./solver.js";
import { findTestTampering } from "./test-tampering.js";
import { findTests, suite } from "./tests.js";

const drivers = [DRIVERS.c, DRIVERS.cpp];

/** C and C++ projects, and whatever else a recipe's commands can build. */
export const program: Ecosystem = {
  ...commandWorkloads,
  name: "program",
  harnessFolders: ["program", "drivers"],
  drivers,
  prober: makeProber(drivers),
  hostProgram: "cc",
  derivesRecipes: false,
  suggestRecipe,
  idioms,
  findRole,
  claims: async () => true,
  recipes,
  build,
  repair,
  planImage,
  findFunctionsByLine,
  inspectPatch,
  buildFlags,
  editsExecutableCode: (_base, trees) => editsExecutableCode(trees),
  findChangedCode: (_base, trees) => findChangedCode(trees),
  findTests,
  suite,
  findTestTampering,
  proposeBenchmarks: noProposals,
  proposeNeighbours: noProposals,
  equipSolver,
};
