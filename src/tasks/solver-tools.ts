// What a solver with a shell gets of a task, alike in `attempt` and in an exported image.

import { join as shellJoin } from "shlex";
import { isCompared } from "../bench/side.js";
import { getEcosystem } from "../ecosystems/registry.js";
import type { SolverRequest } from "../ecosystems/solver.js";
import type { SandboxCommand } from "../ecosystems/trees.js";
import { nameScript } from "../ecosystems/workload.js";
import type { Task } from "../formats/task.js";
import type { Source } from "../git/source.js";

/** `files` are the example's, and go into `home`. */
export function makeSolverRequest(
  task: Task,
  source: Source,
  home: string,
): { request: SolverRequest; files: Record<string, string> } {
  const { recipe, limits, suite } = task;
  const example = task.workloads.find((workload) => workload.example);
  const name = nameScript(getEcosystem(recipe.ecosystem), example?.code ?? "");
  const script = `${home}/example/${name}`;
  return {
    files: example ? { ...example.files, [name]: example.code } : {},
    request: {
      source,
      tree: task.base_commit,
      directory: `${home}/data`,
      // Of a long suite, only the files near the change have been run.
      failingTests: suite && !suite.partial ? suite.failing : [],
      testSeconds: limits.test_seconds,
      example: example
        ? { script, cases: example.cases.map(({ index }) => index), fixedInput: !isCompared(example) }
        : null,
      sampleSeconds: limits.sample_seconds,
      cores: limits.cores,
      memoryCounts: task.improves.some((metric) => metric !== "time"),
    },
  };
}

/** By name, the scripts that start a solver's commands. */
export function writeToolLaunchers(tools: Partial<Record<"rebuild" | "test" | "time" | "profile", SandboxCommand>>) {
  const { rebuild, test, time, profile } = tools;
  const named = Object.entries({ rebuild, test, time, profile });
  return writeLaunchers(
    Object.fromEntries(named.flatMap(([name, tool]) => (tool ? [[`perfmine-${name}`, tool]] : []))),
  );
}

/** The task's variables go to its own programs only, so that they cannot redirect the agent. */
export function writeLaunchers(commands: Record<string, SandboxCommand>): Record<string, string> {
  const scripts = Object.entries(commands).map(([name, { command, env }]) => {
    const words = [...Object.entries(env).map(([variable, value]) => `${variable}=${value}`), ...command];
    return [name, `#!/bin/sh\nexec env -- ${shellJoin(words)} "$@"\n`];
  });
  return Object.fromEntries(scripts);
}

/** For the end of a statement. */
export function describeTools({ recipe }: Pick<Task, "recipe">): string {
  const lines = [
    "`perfmine-time` runs the workload above on your code and on the code as you got it, and compares their times and outputs. Its script is at `$PERFMINE_WORKLOAD_FILE`.",
    ...(getEcosystem(recipe.ecosystem).profiler
      ? ["`perfmine-profile` shows where that workload spends its time."]
      : []),
    "`perfmine-test` runs the repository's tests, which must pass. `perfmine-test TEXT` runs the files whose name holds the text, or the test with that id.",
    "`perfmine-rebuild` builds the repository again, which an edit of compiled code or build files needs.",
  ];
  return `You have these commands:\n\n${lines.map((line) => `- ${line}\n`).join("")}`;
}
