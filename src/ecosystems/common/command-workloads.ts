// The members of an ecosystem whose workloads are commands and drivers. docs/compiled.md gives their format.

import type { Ecosystem } from "../contract.js";
import { COMPILE_SECONDS, type SamplerCommands } from "../sampling.js";
import type { Built } from "../trees.js";
import type { Driver, Proposals, Workload } from "../workload.js";
import { moduleCommand, supervisor } from "./harness.js";
import { binPath, treePath } from "./layout.js";
import { proposeCompiledMutants } from "./mutation/compiled.js";
import { searchImage } from "./solver.js";

export async function noProposals(): Promise<Proposals> {
  return { proposals: [], notes: [] };
}

/** docker/drivers has a part for each. */
export const DRIVERS = {
  go: { extension: ".go", language: "go" },
  rust: { extension: ".rs", language: "rust" },
  c: { extension: ".c", language: "c", matches: isPlainC },
  cpp: { extension: ".cpp", language: "cpp" },
} satisfies Record<string, Driver>;

/** Its `run` returns nothing, and outside its texts and comments it has no sign of C++. */
function isPlainC(code: string): boolean {
  const bare = code.replace(/"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|\/\/.*|\/\*[\s\S]*?\*\//g, "");
  const isCpp =
    /::|\b(?:namespace|auto)\b|\brun\s*\([^)]*&/.test(bare) || /^#include (<\w+>|.*\.(hpp|hh|hxx)\b)/m.test(code);
  return /\bvoid\s+run\s*\(/.test(bare) && !isCpp;
}

export const commandWorkloads = {
  workloadExtension: ".program",
  supervisor,
  sampler,
  searchImage,
  proposeMutants: proposeCompiledMutants,
  findPrivateNames: () => [],
  findApi: () => null,
  proposeRecorded: noProposals,
} satisfies Partial<Ecosystem>;

/** A module of docker/drivers. The recipe's variables are for the command alone, so that they cannot change which Python runs. */
export function makeDriverCommand({ sandbox, recipe }: Built, step: string): string[] {
  const { paths } = sandbox;
  const places = { tree: treePath(paths), build: paths.build, layer: paths.layer };
  const setting = JSON.stringify({ bin: [binPath(paths)], env: recipe.env, places });
  return moduleCommand(sandbox, `drivers.${step}`, setting).command;
}

function sampler(built: Built): SamplerCommands {
  const start = (step: string): string[] => makeDriverCommand(built, step);
  const endings = Object.values(DRIVERS).map(({ extension }) => extension);
  const compiler = { command: start("compile"), endings, seconds: COMPILE_SECONDS };
  return { command: start("sample"), env: {}, reader: start("report"), compiler };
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
  const code = `${lines.join("\n")}\n`;
  // To run one, a solver's build must have all the change's benchmarks.
  return { name, source: "benchmark", code, files, fixed_input: true, from_commit: true, ...(api && { api }) };
}
