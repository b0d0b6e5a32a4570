import type { SandboxPaths } from "../../sandbox/contract.js";
import type { Built, Command } from "../contract.js";

export function treePath(paths: SandboxPaths): string {
  return `${paths.build}/repo`;
}

/** The interpreter that sees the built tree and the layer's dependencies. */
export function pythonPath(paths: SandboxPaths): string {
  return `${paths.build}/venv/bin/python`;
}

/** Runs a module of docker/python/perfmine_harness in a built tree's interpreter. */
export function harnessCommand({ sandbox, recipe }: Built, module: string): Command {
  const { paths } = sandbox;
  return {
    command: [pythonPath(paths), `${paths.harness}/python/launch.py`, module],
    env: { ...recipe.env, PERFMINE_TREE: treePath(paths), PYTHONHASHSEED: "0", PYTHONDONTWRITEBYTECODE: "1" },
  };
}
