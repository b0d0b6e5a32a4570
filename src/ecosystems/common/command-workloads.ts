// The members of an ecosystem whose workloads are commands. docs/compiled.md gives their format.

import type { Ecosystem } from "../contract.js";
import type { SamplerCommands } from "../sampling.js";
import type { Built } from "../trees.js";
import type { Proposals, Workload } from "../workload.js";
import { moduleCommand, supervisor } from "./harness.js";
import { binPath, treePath } from "./layout.js";
import { proposeCompiledMutants } from "./mutation/compiled.js";
import { searchImage } from "./solver.js";

export async function noProposals(): Promise<Proposals> {
  return { proposals: [], notes: [] };
}

export const commandWorkloads = {
  workloadExtension: ".program",
  timesCommands: true,
  supervisor,
  sampler,
  searchImage,
  proposeMutants: proposeCompiledMutants,
  // A command line has no private names, and no call that could be read or recorded.
  findPrivateNames: () => [],
  findApi: () => null,
  proposeRecorded: noProposals,
} satisfies Partial<Ecosystem>;

/** The recipe's variables are for the command alone, so that they cannot change which Python takes the sample. */
function sampler({ sandbox, recipe }: Built): SamplerCommands {
  const { paths } = sandbox;
  const places = { tree: treePath(paths), build: paths.build, layer: paths.layer };
  const setting = JSON.stringify({ bin: [binPath(paths)], env: recipe.env, places });
  return { command: moduleCommand(sandbox, "program.sample", setting).command, env: {} };
}

interface Benchmark extends Pick<Workload, "name" | "api"> {
  /** It runs a fixed number of iterations, and sends the clock's marks around them. */
  command: string[];
  directory?: string;
  env?: Record<string, string>;
  files?: Record<string, string>;
}

/** One of the repository's own benchmarks, in a binary that the build has made. */
export function makeBenchmarkWorkload({ name, command, directory, env, files = {}, api }: Benchmark): Workload {
  // JSON's strings, and lists and objects of them, are Python's too.
  const lines = [
    `COMMAND = ${JSON.stringify(command)}`,
    ...(directory ? [`DIRECTORY = ${JSON.stringify(directory)}`] : []),
    ...(env ? [`ENV = ${JSON.stringify(env)}`] : []),
    "OUTPUTS = []",
    "MARKS = True",
  ];
  return { name, source: "benchmark", code: `${lines.join("\n")}\n`, files, fixed_input: true, ...(api && { api }) };
}
