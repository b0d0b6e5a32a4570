import { DRIVERS } from "../common/command-workloads.js";
import { makeCompiledEcosystem } from "../common/compiled/index.js";
import { makeProber } from "../common/probes.js";
import type { Ecosystem } from "../contract.js";
import { toolchain } from "./environment/toolchain.js";
import { buildFlags, inspectPatch } from "./inspection.js";
import { claims, findRole, idioms } from "./roles.js";
import { findTestTampering, restoreTests } from "./test-tampering.js";

const drivers = [DRIVERS.rust];

export const rust: Ecosystem = {
  ...makeCompiledEcosystem(toolchain, findRole),
  hostProgram: "cargo",
  drivers,
  prober: makeProber(drivers),
  claims,
  idioms,
  inspectPatch,
  buildFlags,
  restoreTests,
  findTestTampering,
};
