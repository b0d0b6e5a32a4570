// Has docker/compiled find and run the tests and benchmarks that a build made into binaries.

import { posix } from "node:path";
import { z } from "zod";
import type { Ecosystem, ProposalRequest } from "../../contract.js";
import type { Recipe } from "../../recipe.js";
import { coveringTestsSchema, makeBuiltSuite } from "../../suite.js";
import { type Built, type ChangeTrees, readVersions } from "../../trees.js";
import type { Proposal, Proposals } from "../../workload.js";
import { makeBenchmarkWorkload } from "../command-workloads.js";
import { callHarness, moduleCommand, requireReply } from "../harness.js";
import { treePath, treeVariables } from "../layout.js";
import { findLanguage, outline, withoutComments } from "../syntax/index.js";

/** Of the search's time. The expert needs less, since it has nothing to list or calibrate. */
const BASE_SHARE = 0.7;
const MOST_ITERATIONS = 1e9;
/** Beyond a step's own limit, for listing tests and reading line tables. */
const GRACE_SECONDS = 300;

const foundSchema = z.object({
  /** Of its binary: a package's folder, or a source file. */
  name: z.string(),
  directory: z.string(),
  binary: z.string(),
  benchmark: z.string(),
  words: z.array(z.string()),
  iterations: z.number(),
  seconds: z.number(),
});
type Found = z.infer<typeof foundSchema>;

const surveySchema = z.object({
  found: z.array(foundSchema),
  failed: z.array(z.string()),
  tried: z.number(),
  complete: z.boolean(),
});

export const suite = makeBuiltSuite(async (built) => ({
  ...moduleCommand(built.sandbox, "compiled.suite", "check"),
  setting: describeBuild(built),
}));

/** The recipe builds only tests that can reach the change, so all that pass count as covering it. */
export const findTests: Ecosystem["findTests"] = (base, _trees, changed, seconds) =>
  askHarness(base, ["suite", "find"], { changed, seconds }, coveringTestsSchema.extend({ log: z.string() }));

/** What docker/compiled/targets.py needs to run a build's binaries. */
function describeBuild({ sandbox: { paths }, recipe }: Built) {
  const tree = treePath(paths);
  return { language: recipe.ecosystem, tree, build: paths.build, env: { ...recipe.env, ...treeVariables(tree) } };
}

async function askHarness<T>(
  built: Built,
  [module, step]: [string, string],
  request: { seconds: number; [field: string]: unknown },
  schema: z.ZodType<T>,
): Promise<T> {
  const program = moduleCommand(built.sandbox, `compiled.${module}`, step);
  const seconds = 2 * request.seconds + GRACE_SECONDS;
  const result = await callHarness(program, { ...describeBuild(built), ...request }, schema, seconds);
  return requireReply(result, `run the ${module}`);
}

/** Those that reach changed code, by their rough gain. */
export async function proposeBenchmarks(request: ProposalRequest): Promise<Proposals> {
  const { base, expert, trees, changed, budgetSeconds } = request;
  const asked = { changed, hints: await findAddedFunctions(trees), seconds: BASE_SHARE * budgetSeconds };
  const { found, failed, tried, complete } = await askHarness(base, ["benchmarks", "survey"], asked, surveySchema);
  const timesSchema = z.array(z.number().nullable());
  const times = await askHarness(expert, ["benchmarks", "time"], { found, seconds: budgetSeconds }, timesSchema);
  const ranked = found
    .map((benchmark, at) => ({ benchmark, gain: benchmark.seconds / (times[at] ?? Number.POSITIVE_INFINITY) }))
    .sort((a, b) => b.gain - a.gain);
  const notes = [
    `${found.length} of ${tried} benchmarks reach the change${complete ? "" : ", and time ran out before the rest"}`,
    ...failed.map((name) => `${name} fails, is skipped or takes too long`),
  ];
  return { proposals: ranked.map(({ benchmark }) => makeProposal(benchmark, base.recipe)), notes };
}

export const proposeNeighbours: Ecosystem["proposeNeighbours"] = async (request, count) => {
  const asked = { changed: request.changed, count, salt: request.trees.commit, seconds: request.budgetSeconds };
  const { found } = await askHarness(request.base, ["benchmarks", "survey"], asked, surveySchema);
  return { proposals: found.map((benchmark) => makeProposal(benchmark, request.base.recipe)), notes: [] };
};

function makeProposal(found: Found, recipe: Recipe): Proposal {
  const { name, directory, binary, benchmark, words } = found;
  const iterations = String(found.iterations);
  return {
    origin: `${name}::${benchmark}`,
    workload: makeBenchmarkWorkload({
      name:
        benchmark
          .replace(/[^\w.-]+/g, "-")
          .replace(/^[-.]+|-$/g, "")
          .slice(0, 80) || "benchmark",
      command: [`{build}/${binary}`, ...words.map((word) => word.replace("{iterations}", iterations))],
      directory: posix.join("{tree}", directory),
      env: { PERFMINE_ITERATIONS: iterations },
      files: listSources(name, recipe),
    }),
    resized: (factor) =>
      makeProposal({ ...found, iterations: Math.min(MOST_ITERATIONS, Math.ceil(found.iterations * factor)) }, recipe),
  };
}

/** Only for a reader, and only where the tree does not have them. The build takes them from the recipe. */
function listSources(binary: string, { files = {} }: Recipe): Record<string, string> {
  const sources = Object.entries(files).filter(
    ([path, text]) => text !== "" && findLanguage(path) && [path, posix.dirname(path)].includes(binary),
  );
  return Object.fromEntries(sources.map(([path, text]) => [posix.basename(path), withoutComments(path, text)]));
}

/** A new method, such as `fold`, often gives its name to the benchmark that it speeds up. */
async function findAddedFunctions(trees: ChangeTrees): Promise<string[]> {
  const added: string[] = [];
  for (const file of trees.files) {
    const versions = await readVersions(trees, file);
    const [known = [], names = []] = versions.map((text) => outline(file.path, text).map(({ name }) => name));
    added.push(...names.filter((name) => !known.includes(name)));
  }
  return added;
}
