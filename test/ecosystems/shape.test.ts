import { existsSync, readdirSync, readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { assetPath } from "../../src/assets.js";
import type { Ecosystem } from "../../src/ecosystems/contract.js";
import { ecosystems } from "../../src/ecosystems/registry.js";

/** Each job is a file or a folder, and no other defines its members. */
const JOBS: Record<string, (keyof Ecosystem)[]> = {
  index: [],
  roles: ["findRole", "claims", "idioms"],
  layout: ["sampler"],
  changes: ["findFunctionsByLine", "editsExecutableCode", "findChangedCode"],
  environment: ["recipes", "suggestRecipe", "build", "planImage", "repair"],
  tests: ["suite", "findTests"],
  "test-tampering": ["findTestTampering", "restoreTests"],
  workloads: ["proposeBenchmarks", "proposeRecorded", "proposeNeighbours", "findApi", "findPrivateNames"],
  mutation: ["proposeMutants"],
  probes: [],
  inspection: ["inspectPatch", "buildFlags"],
  solver: ["equipSolver", "profiler"],
  standalone: ["standalone"],
  gso: [],
};
const REQUIRED = ["index", "roles", "environment", "test-tampering", "inspection"];

it("every folder beside common/ is in the registry", () => {
  const folders = readdirSync(assetPath("src/ecosystems")).filter((name) => !name.endsWith(".ts"));
  expect(folders.sort()).toEqual(["common", ...ecosystems.map(({ name }) => name)].sort());
});

it("CONTRIBUTING.md names every job", () => {
  const page = readFileSync(assetPath("CONTRIBUTING.md"), "utf8");
  expect(Object.keys(JOBS).filter((job) => !page.includes(`| \`${job}\``))).toEqual([]);
});

describe.each(ecosystems)("the folder of $name", (ecosystem) => {
  const folder = assetPath(`src/ecosystems/${ecosystem.name}`);
  const files = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((path) => path.endsWith(".ts"));
  const findJob = (path: string): string => path.replace(/(\/.*|\.ts)$/, "");

  it("has the jobs that all have, and none under a name of its own", () => {
    expect(files.map(findJob)).toEqual(expect.arrayContaining(REQUIRED));
    expect(Object.keys(JOBS)).toEqual(expect.arrayContaining(files.map(findJob)));
    expect(ecosystem.harnessFolders.filter((name) => !existsSync(assetPath(`docker/${name}`)))).toEqual([]);
  });

  it("defines each member in the place of its job", async () => {
    const places = new Map<unknown, string>();
    for (const path of files) {
      for (const value of Object.values(await import(`${folder}/${path}`))) places.set(value, findJob(path));
    }
    const own = Object.entries(JOBS).flatMap(([job, members]) =>
      members.filter((member) => places.has(ecosystem[member])).map((member) => ({ member, job })),
    );
    expect(own.length).toBeGreaterThanOrEqual(REQUIRED.length);
    expect(own.map(({ member }) => ({ member, job: places.get(ecosystem[member]) }))).toEqual(own);
  });
});
