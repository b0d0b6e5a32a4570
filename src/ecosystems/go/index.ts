import { DRIVERS } from "../common/command-workloads.js";
import { makeCompiledEcosystem } from "../common/compiled/index.js";
import { makeProber } from "../common/probes.js";
import type { Ecosystem } from "../contract.js";
import { toolchain } from "./environment/toolchain.js";
import { buildFlags, inspectPatch } from "./inspection.js";
import { claims, findRole, idioms } from "./roles.js";
import { findTestTampering } from "./test-tampering.js";

const drivers = [DRIVERS.go];

export const go: Ecosystem = {
  ...makeCompiledEcosystem(toolchain, findRole),
  hostProgram: "go",
  drivers,
  prober: makeProber(drivers),
  // The compiler refuses other private names by itself.
  findPrivateNames: (script) => script.match(/(?<=")[\w.~/-]+\/internal(\/[\w.~/-]+)?(?=")/g) ?? [],
  claims,
  idioms,
  inspectPatch,
  buildFlags,
  findTestTampering,
};
