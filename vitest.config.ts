import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

/** The one test of the quick tier that runs the whole product. */
const END_TO_END = "test/end-to-end.test.ts";
const SLOW_IMPORT = /\/(engines|redis|chromium)\.js$|^execa$/;
/** They start in this order before the rest of their tier, so that none is left running alone at the end. */
const LONGEST = [
  END_TO_END,
  "test/cli/sample.test.ts",
  "test/ecosystems/contract.test.ts",
  "test/stages/harden/checks.test.ts",
  "test/ecosystems/node/projects.test.ts",
  "test/faults/engine-restart.test.ts",
  "test/runner/redis/commands.test.ts",
  "test/ecosystems/python/native/build.test.ts",
  "test/export/verifier/verifier.test.ts",
  "test/cli/model.test.ts",
  "test/export/bundle/offline.test.ts",
  "test/faults/killed.test.ts",
  "test/faults/full-disk.test.ts",
  "test/ecosystems/program/mining.test.ts",
  "test/export/peer/docker.test.ts",
  "test/stages/harden/compiled.test.ts",
];

/** Whether a test file, or a helper of it, needs a sandbox, Redis, a browser or other programs. */
function isSlow(file: string, seen = new Set<string>()): boolean {
  if (seen.has(file) || !file.startsWith("test/") || !existsSync(file)) return false;
  seen.add(file);
  return [...readFileSync(file, "utf8").matchAll(/^(?:import(?! type )|\}).*"(.+)";$/gm)].some(
    ([, target = ""]) => SLOW_IMPORT.test(target) || isSlow(join(file, "..", target.replace(/\.js$/, ".ts")), seen),
  );
}

class LongestFirst extends BaseSequencer {
  override async sort(specifications: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification) => LONGEST.toReversed().findIndex((file) => moduleId.endsWith(file));
    const sorted = await super.sort(specifications);
    return sorted.sort((a, b) => a.project.name.localeCompare(b.project.name) || rank(b) - rank(a));
  }
}

/** A version manager's shim takes ten times as long to start as Python does. */
function putPythonOnPath(path = ""): string {
  const folder = dirname(execFileSync("python3", ["-c", "import sys; print(sys.executable)"], { encoding: "utf8" }));
  return path.split(delimiter).includes(folder) ? path : folder + delimiter + path;
}

const files = readdirSync("test", { recursive: true, encoding: "utf8" })
  .filter((name) => name.endsWith(".test.ts"))
  .map((name) => `test/${name}`);
const slow = files.filter((file) => file !== END_TO_END && isSlow(file));
const quick = files.filter((file) => !slow.includes(file));

const common = {
  env: {
    // No test may reach GitHub with the developer's token.
    ...{ GITHUB_TOKEN: "", GH_TOKEN: "", GH_ENTERPRISE_TOKEN: "", GITHUB_API_URL: "", GITHUB_SERVER_URL: "" },
    PATH: putPythonOnPath(process.env.PATH),
  },
  testTimeout: 300_000,
  hookTimeout: 300_000,
  expect: { poll: { timeout: 60_000 } },
};

export default defineConfig({
  test: {
    // Tests also wait, for a sleep, a download or the engine, so two cores need three workers.
    // A project that inherited this would ignore --maxWorkers.
    maxWorkers: Math.max(3, availableParallelism() - 1),
    sequence: { sequencer: LongestFirst },
    projects: [
      {
        test: {
          ...common,
          name: "quick",
          include: quick,
          isolate: false,
          setupFiles: ["test/support/fresh-modules.ts", "test/support/seeded-random.ts"],
        },
      },
      {
        test: {
          ...common,
          name: "slow",
          include: slow,
          globalSetup: ["test/support/find-docker.ts", "test/support/shared-workspaces.ts"],
        },
      },
    ],
  },
});
