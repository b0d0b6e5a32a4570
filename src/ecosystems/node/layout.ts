import { posix } from "node:path";
import type { SandboxPaths } from "../../sandbox/contract.js";
import type { Built, Command } from "../contract.js";
import type { Recipe } from "../recipe.js";

/** The built tree. Its node_modules folders hold links into the layer, and to the tree's own workspaces. */
export function treePath(paths: SandboxPaths): string {
  return `${paths.build}/repo`;
}

/**
 * A node_modules folder with the checkout's packages under their own names, and what they depend on.
 * A script imports them once a link named `node_modules` beside it leads here.
 */
export function modulesPath(paths: SandboxPaths): string {
  return `${paths.build}/node_modules`;
}

/** The Node that the layer was made with. In Docker a build cannot replace it. */
export function nodePath(paths: SandboxPaths): string {
  return `${paths.layer}/bin/node`;
}

/** The folder of the package that the change edits, from the tree's root. Empty for the root itself. */
export function packageFolder(recipe: Recipe): string {
  return recipe.env.PERFMINE_PROJECT ?? "";
}

/** A local workspace may lie inside a git repository, which the tree's code must not take for its own. */
export function treeVariables(tree: string): Record<string, string> {
  return { PERFMINE_TREE: tree, GIT_CEILING_DIRECTORIES: posix.dirname(tree) };
}

/** Runs a script of docker/node, named from there. */
export function harnessCommand({ sandbox: { paths }, recipe }: Built, script: string): Command {
  return {
    command: [nodePath(paths), `${paths.harness}/node/${script}`],
    env: { ...recipe.env, ...treeVariables(treePath(paths)) },
  };
}
