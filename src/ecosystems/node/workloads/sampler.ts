import type { Built } from "../../contract.js";
import type { SamplerCommands } from "../../sampling.js";
import { harnessCommand, modulesPath, nodePath } from "../layout.js";

/** On one core, V8's background compiler and collector would interrupt the call at moments that vary. */
export const V8_FLAGS = ["--single-threaded", "--expose-gc"];

/** The same build, in which the harness can let a script import the checkout's packages. */
export function withPackages({ sandbox, recipe }: Built): Built {
  return { sandbox, recipe: { ...recipe, env: { ...recipe.env, PERFMINE_MODULES: modulesPath(sandbox.paths) } } };
}

export function samplerCommands(built: Built): SamplerCommands {
  const { paths } = built.sandbox;
  const { command, env } = harnessCommand(withPackages(built), "sampling/sample.cjs");
  return {
    command: command.toSpliced(1, 0, ...V8_FLAGS),
    env,
    // NODE_OPTIONS could load the tree's code.
    reader: ["env", "-u", "NODE_OPTIONS", nodePath(paths), `${paths.harness}/node/sampling/reader.cjs`],
  };
}
