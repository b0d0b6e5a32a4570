import type { Specimen } from "../specimen.js";

function source(body: string): Record<string, string> {
  return { "src/distinct.js": `export function distinct(values) {\n${body}\n}\n` };
}

const SEARCHING = "  return values.filter((value, index) => values.indexOf(value) === index);";

/** Its entry point is made by a build, so a stale copy would hide every edit. */
export const specimen: Specimen = {
  base: {
    "package.json": JSON.stringify({
      name: "distinct",
      version: "1.0.0",
      type: "module",
      exports: "./dist/distinct.js",
      scripts: { build: "mkdir -p dist && cp src/*.js dist", test: "node --test" },
    }),
    ...source(SEARCHING),
    "test/distinct.test.js": `import assert from "node:assert/strict";
import { test } from "node:test";
import { distinct } from "../src/distinct.js";

test("keeps the first of each", () => assert.deepEqual(distinct([4, 2, 4, 1]), [4, 2, 1]));
`,
  },
  edits: {
    faster: source("  return [...new Set(values)];"),
    wrong: source("  return [...new Set(values)].sort();"),
    broken: source("  return [...new Set(values);"),
    comment: source(`  // The first of each stays.\n${SEARCHING}`),
  },
  changed: "distinct",
  workload: {
    code: `import { distinct } from "distinct";

export const setup = () => Array.from({ length: 2000 }, () => Math.floor(Math.random() * 5000));
export const run = (values) => distinct(values);
`,
  },
  paths: {
    source: "packages/core/src/parse.ts",
    support: "tsconfig.json",
    test: "src/parse.test.ts",
    benchmark: "benchmarks/parse.js",
    doc: "README.md",
  },
};
