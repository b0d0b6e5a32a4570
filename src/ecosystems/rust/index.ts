import { DRIVERS } from "../common/command-workloads.js";
import { makeCompiledEcosystem } from "../common/compiled/index.js";
import type { Ecosystem } from "../contract.js";
import { toolchain } from "./environment/toolchain.js";
import { buildFlags, inspectPatch } from "./inspection.js";
import { claims, findRole, idioms } from "./roles.js";
import { findTestTampering, restoreTests } from "./test-tampering.js";

export const rust: Ecosystem = {
  ...makeCompiledEcosystem(toolchain, findRole),
  hostProgram: "cargo",
  drivers: [DRIVERS.rust],
  claims,
  idioms,
  inspectPatch,
  buildFlags,
  restoreTests,
  findTestTampering,
};
