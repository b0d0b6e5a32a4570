import type { SandboxPaths } from "../../sandbox/contract.js";
import type { Built, Command } from "../contract.js";
import type { SamplerCommands } from "../sampling.js";
import type { SolverKit, SolverRequest } from "../solver.js";
import { moduleCommand, treePath, treeVariables } from "./layout.js";

export interface KitParts extends Pick<SolverKit, "rebuild" | "test" | "artefacts"> {
  sampler: SamplerCommands;
  programs?: SolverKit["programs"];
  path?: string[];
}

/** Completes a kit with the tree's reader, and a `time` that takes the ecosystem's own samples. */
export async function solverKit({ sandbox }: Built, request: SolverRequest, parts: KitParts): Promise<SolverKit> {
  const { sampler, programs = {}, path = [], ...given } = parts;
  const { directory, example, sampleSeconds: seconds, memoryCounts: memory, cores } = request;
  await sandbox.writeFiles(directory, { "timing.json": JSON.stringify({ sampler, example, seconds, memory, cores }) });
  return {
    ...given,
    tree: treePath(sandbox.paths),
    time: { command: moduleCommand(sandbox.paths, "common.solver_timing", `${directory}/timing.json`), env: {} },
    programs,
    path,
    reader: solverTreeReader(sandbox.paths),
  };
}

export function solverTreeReader(paths: SandboxPaths): Command {
  return { command: moduleCommand(paths, "common.solver_tree"), env: treeVariables(treePath(paths)) };
}
