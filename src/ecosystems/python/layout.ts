import type { SandboxPaths } from "../../sandbox/contract.js";
import { treePath, treeVariables } from "../common/layout.js";
import type { Built, Command } from "../contract.js";

export { treePath, treeVariables };

export function venvPath(paths: SandboxPaths): string {
  return `${paths.build}/venv`;
}

/** The interpreter that sees the built tree and the layer's dependencies. */
export function pythonPath(paths: SandboxPaths): string {
  return `${venvPath(paths)}/bin/python`;
}

/** The interpreter for what a patch must not control. In Docker a build cannot write to the layer. */
export function layerPythonPath(paths: SandboxPaths): string {
  return `${paths.layer}/venv/bin/python`;
}

/** Runs a module of docker/python/perfmine_harness in a built tree's interpreter. */
export function harnessCommand({ sandbox, recipe }: Built, module: string): Command {
  const { paths } = sandbox;
  return {
    command: [pythonPath(paths), `${paths.harness}/python/launch.py`, module],
    env: { ...recipe.env, ...treeVariables(treePath(paths)), PYTHONHASHSEED: "0", PYTHONDONTWRITEBYTECODE: "1" },
  };
}
