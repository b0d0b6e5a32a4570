import { DRIVERS } from "../common/command-workloads.js";
import { makeCompiledEcosystem } from "../common/compiled/index.js";
import type { Ecosystem } from "../contract.js";
import { toolchain } from "./environment/toolchain.js";
import { buildFlags, inspectPatch } from "./inspection.js";
import { claims, findRole, idioms } from "./roles.js";
import { findTestTampering } from "./test-tampering.js";

export const go: Ecosystem = {
  ...makeCompiledEcosystem(toolchain, findRole),
  hostProgram: "go",
  drivers: [DRIVERS.go],
  // The compiler refuses other private names by itself.
  findPrivateNames: (script) => script.match(/(?<=")[\w.~/-]+\/internal(\/[\w.~/-]+)?(?=")/g) ?? [],
  claims,
  idioms,
  inspectPatch,
  buildFlags,
  findTestTampering,
};
