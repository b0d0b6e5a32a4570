import { appendFileSync, cpSync } from "node:fs";
import { expect, it } from "vitest";
import { assetPath } from "../../src/assets.js";
import { hashHarness } from "../../src/bench/harness-version.js";
import { ecosystems } from "../../src/ecosystems/registry.js";
import { scratchDirectory } from "../support/repository.js";

const names = ecosystems.map(({ name }) => name);

it.each([
  ["go/steps.py", ["go"]],
  ["python/perfmine_harness/sample.py", ["python"]],
  ["node/sampling/sample.cjs", ["node"]],
  ["compiled/suite.py", ["rust", "go"]],
  ["program/sample.py", ["rust", "go", "program"]],
  ["drivers/main.go.template", ["rust", "go", "program"]],
  ["verifier/confine.py", []],
  ["supervision/clock.py", names],
])("an edit to docker/%s gives a new version to %j alone", (path, expected) => {
  const root = scratchDirectory();
  cpSync(assetPath("docker"), root, { recursive: true, filter: (source) => !source.endsWith("__pycache__") });
  const hashAll = () => [...names, undefined].map((name) => hashHarness(name, root));
  const before = hashAll();
  appendFileSync(`${root}/${path}`, "\n");
  const after = hashAll();
  expect(names.filter((_, at) => before[at] !== after[at])).toEqual(expected);
  // A worker may be given any ecosystem's work.
  expect(after.at(-1)).not.toBe(before.at(-1));
});
