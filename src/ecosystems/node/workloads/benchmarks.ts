// Proposes the calls of a repository's benchmarks. They are recorded as tests are, so that they follow a seed.

import { posix } from "node:path";
import { readCommitInputs } from "../../common/commit-inputs.js";
import type { ProposalRequest } from "../../contract.js";
import { readText } from "../../trees.js";
import type { Proposals } from "../../workload.js";
import { findRole, scriptFile } from "../roles.js";
import { proposeFrom } from "./recording/index.js";

const MAX_FILES = { read: 1_000, recorded: 4 };
/** Most changes have no benchmark, and the tests' calls are still to be searched. */
const BUDGET_SHARE = 0.5;
const USES_FRAMEWORK = /(?:from|require\()\s*["'](?:vitest|tinybench|mitata|benchmark)["']/;

export async function proposeBenchmarks(request: ProposalRequest): Promise<Proposals> {
  const { trees, changed } = request;
  const own = await readCommitInputs(request, findRole);
  const names = new Set([
    ...changed.flatMap(({ name }) => name.split(".")),
    ...trees.files.map(({ path }) => posix.parse(path).name),
  ]);
  const paths = (await trees.source.listFiles(trees.commit)).filter(
    (path) => scriptFile.test(path) && (findRole(path) === "benchmark" || /\.bench(mark)?\.\w+$/.test(path)),
  );
  const suites: { path: string; score: number }[] = [];
  for (const path of paths.slice(0, MAX_FILES.read)) {
    const text = await readText(trees.source, trees.commit, path);
    if (!USES_FRAMEWORK.test(text)) continue;
    const mentions = (words: string) => Number(words.split(/[^\w$]+/).some((word) => names.has(word)));
    suites.push({ path, score: 4 * Number(path in own.edits) + 2 * mentions(posix.basename(path)) + mentions(text) });
  }
  if (suites.length === 0) {
    return { proposals: [], notes: ["the repository has no suite for vitest, tinybench, mitata or Benchmark.js"] };
  }
  const files = suites.sort((a, b) => b.score - a.score).slice(0, MAX_FILES.recorded);
  const tests = files.map(({ path }) => path);
  return proposeFrom("benchmark", { ...request, tests, budgetSeconds: BUDGET_SHARE * request.budgetSeconds }, own);
}
