import { InputError } from "../errors.js";
import type { Ecosystem } from "./contract.js";
import { go } from "./go/index.js";
import { node } from "./node/index.js";
import { program } from "./program/index.js";
import { python } from "./python/index.js";
import { rust } from "./rust/index.js";

// An exported image needs these, which are the same for every language.
export { FIT_BUILD, fitToMemory, planSystemStep } from "./common/build.js";
export { planSolverTools } from "./common/solver.js";

export const ecosystems: readonly Ecosystem[] = [python, node, rust, go, program];

export function getEcosystem(name: string): Ecosystem {
  const found = ecosystems.find((ecosystem) => ecosystem.name === name);
  if (found) return found;
  const known = ecosystems.map((ecosystem) => ecosystem.name).join(", ");
  throw new InputError(`This version of perfmine has no ecosystem "${name}". It has: ${known}.`);
}
