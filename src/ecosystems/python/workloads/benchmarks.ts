// Proposes the repository's own ASV and pytest-benchmark benchmarks as workloads.

import { randomUUID } from "node:crypto";
import { posix } from "node:path";
import { z } from "zod";
import type { Source } from "../../../git/source.js";
import { callHarness, findLastLine } from "../../common/harness.js";
import { listFolders, listFoldersAbove } from "../../common/tree-reader.js";
import type { ProposalRequest } from "../../contract.js";
import { readText } from "../../trees.js";
import { apiSchema, type Proposal, type Proposals } from "../../workload.js";
import { listSourcePaths } from "../changes/index.js";
import { harnessCommand } from "../layout.js";
import { findRole } from "../roles.js";

/** The harness keeps to the budget by itself. This much later it is taken to be stuck. */
const GRACE_SECONDS = 20;

const replySchema = z.object({
  proposals: z.array(
    z.object({
      name: z.string(),
      origin: z.string(),
      code: z.string(),
      files: z.record(z.string(), z.string()),
      /** Its files come on top of the others. */
      variant: z.object({ code: z.string(), files: z.record(z.string(), z.string()) }),
      api: apiSchema,
      long_call: z.boolean().optional(),
      from_commit: z.boolean().optional(),
    }),
  ),
  notes: z.array(z.string()),
});

type SurveyRequest = Pick<ProposalRequest, "base" | "trees" | "changed" | "budgetSeconds">;

export function proposeBenchmarks(request: ProposalRequest): Promise<Proposals> {
  return survey("benchmarks.propose", request, {});
}

/** Up to `count` benchmarks that miss the change, with one case each, in an order that the commit decides. */
export function proposeNeighbours(request: SurveyRequest, count: number): Promise<Proposals> {
  return survey("benchmarks.neighbours", request, { count, seed: request.trees.commit });
}

async function survey(program: string, asked: SurveyRequest, more: object): Promise<Proposals> {
  const { base, trees, changed, budgetSeconds } = asked;
  const suites = await readBenchmarkSuites(trees.source, trees.commit);
  if (!suites) return { proposals: [], notes: ["the repository has no ASV or pytest-benchmark suite"] };

  const incoming = `${base.sandbox.paths.scratch}/benchmarks-${randomUUID()}/incoming`;
  await base.sandbox.writeFiles(incoming, suites.files);
  const request = {
    incoming,
    asv_folders: suites.asvFolders,
    tests: suites.tests,
    test_support: suites.testSupport,
    source_folders: suites.sourceFolders,
    modules: base.recipe.modules,
    changed,
    paths: listSourcePaths(trees),
    seconds: budgetSeconds,
    ...more,
  };
  const result = await callHarness(harnessCommand(base, program), request, replySchema, budgetSeconds + GRACE_SECONDS);

  const failure = result.timedOut ? "it took too long" : findLastLine(result.log);
  const notes = result.reply?.notes ?? [`the benchmarks could not be examined: ${failure}`];
  const [firstLarge] = suites.tooLarge;
  if (firstLarge)
    notes.push(`files too large for a workload to carry: ${suites.tooLarge.length}, such as ${firstLarge}`);
  const proposals = (result.reply?.proposals ?? []).map(
    ({ origin, variant, ...workload }): Proposal => ({
      origin,
      workload: { ...workload, source: "benchmark", fixed_input: true },
      varied: (factor) =>
        [factor, "None"].map((value) => ({
          ...workload,
          source: "benchmark",
          code: variant.code.replace(/^VARIANT = .*$/m, `VARIANT = Variant(factor=${value})`),
          files: { ...workload.files, ...variant.files },
          fixed_input: false,
        })),
    }),
  );
  return { proposals, notes };
}

/** A workload carries its files in the task set. */
const MAX_FILE_BYTES = 2 * 1024 * 1024;
const MAX_TOTAL_BYTES = 32 * 1024 * 1024;

const asvConfiguration = /(^|\/)asv[^/]*\.conf\.jsonc?$/;
// The configuration is JSON with comments, and ASV's template has this key in one.
const benchmarkDirectory = /^(?:(?!\/\/).)*"benchmark_dir"\s*:\s*"([^"]+)"/m;
const usesFixtureOrMark = /^\s*(?:async )?def \w+\((?:[^()]*,)?\s*benchmark\s*[,:)]|\bmark\.benchmark\b/m;

interface BenchmarkSuites {
  asvFolders: string[];
  /** Files with tests that take the `benchmark` fixture, or have that mark. */
  tests: string[];
  /** Those files, and the ones around them that they may need. */
  testSupport: string[];
  /** The folders of the repository's packages, and those above them. */
  sourceFolders: string[];
  files: Record<string, Buffer>;
  tooLarge: string[];
}

/** Null if the commit has no benchmarks. */
export async function readBenchmarkSuites(source: Source, commit: string): Promise<BenchmarkSuites | null> {
  const paths = await source.listFiles(commit);
  const asvFolders = await findAsvFolders(source, commit, paths);
  const inAsvFolder = (path: string) => asvFolders.some((folder) => path.startsWith(`${folder}/`));
  const testFiles = paths.filter((path) => ["test", "benchmark"].includes(findRole(path)));
  const tests = await findBenchmarkTests(source, commit, testFiles);
  if (asvFolders.length === 0 && tests.length === 0) return null;

  const modules = paths.filter((path) => path.endsWith(".py") && findRole(path) === "source");
  const sourceFolders = new Set(modules.flatMap(listFolders));
  const testFolders = tests.map((path) => listFolders(path).find((folder) => !sourceFolders.has(folder)));
  const testSupport = testFiles.filter(
    (path) =>
      tests.includes(path) ||
      testFolders.some((folder) => folder !== undefined && path.startsWith(`${folder}/`)) ||
      (posix.basename(path) === "conftest.py" && tests.some((test) => governs(path, test))),
  );
  const read = await readWithinLimits(source, commit, [...tests, ...paths.filter(inAsvFolder), ...testSupport]);
  return {
    asvFolders,
    tests: tests.filter((path) => path in read.files),
    testSupport: testSupport.filter((path) => path in read.files),
    sourceFolders: [...sourceFolders],
    ...read,
  };
}

async function findAsvFolders(source: Source, commit: string, paths: string[]): Promise<string[]> {
  const folders = new Set<string>();
  for (const path of paths.filter((path) => asvConfiguration.test(path))) {
    const text = await readText(source, commit, path);
    folders.add(posix.join(posix.dirname(path), benchmarkDirectory.exec(text)?.[1] ?? "benchmarks", "."));
  }
  return [...folders].filter((folder) => paths.some((path) => path.startsWith(`${folder}/`) && path.endsWith(".py")));
}

async function findBenchmarkTests(source: Source, commit: string, testFiles: string[]): Promise<string[]> {
  const found: string[] = [];
  for (const path of testFiles.filter((path) => path.endsWith(".py") && posix.basename(path) !== "conftest.py")) {
    const content = await source.readFile(commit, path);
    if (content?.includes("benchmark") && usesFixtureOrMark.test(content.toString("utf8"))) found.push(path);
  }
  return found;
}

async function readWithinLimits(
  source: Source,
  commit: string,
  paths: string[],
): Promise<Pick<BenchmarkSuites, "files" | "tooLarge">> {
  const files: Record<string, Buffer> = {};
  const tooLarge: string[] = [];
  let total = 0;
  for (const path of new Set([...paths.filter((path) => path.endsWith(".py")), ...paths])) {
    const content = await source.readFile(commit, path);
    if (content === null) continue;
    if (content.length > MAX_FILE_BYTES || total + content.length > MAX_TOTAL_BYTES) {
      tooLarge.push(path);
    } else {
      files[path] = content;
      total += content.length;
    }
  }
  return { files, tooLarge };
}

function governs(conftest: string, test: string): boolean {
  return listFoldersAbove(test).includes(posix.dirname(conftest));
}
