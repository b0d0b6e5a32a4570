import { posix } from "node:path";
import type { SandboxPaths } from "../../sandbox/contract.js";

export function treePath(paths: SandboxPaths): string {
  return `${paths.build}/repo`;
}

/** A local workspace may lie inside a git repository, which the tree's code must not take for its own. */
export function treeVariables(tree: string): Record<string, string> {
  return { PERFMINE_TREE: tree, GIT_CEILING_DIRECTORIES: posix.dirname(tree) };
}

/**
 * The image's own Python, which a build cannot write to. It is sought on the PATH, so it must never be started with a
 * recipe's variables.
 */
export const SYSTEM_PYTHON = ["python3", "-I", "-S"];

/** Runs `main(arguments)` of a module under docker/, such as `common.image_search`, on SYSTEM_PYTHON. */
export function moduleCommand(paths: SandboxPaths, module: string, ...words: string[]): string[] {
  return [...SYSTEM_PYTHON, `${paths.harness}/run_module.py`, module, ...words];
}
