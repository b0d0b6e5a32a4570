import { expect, it } from "vitest";
import { TestCheck } from "../../../src/bench/tests/check.js";
import { node } from "../../../src/ecosystems/node/index.js";
import { openRepository } from "../../../src/git/repository.js";
import { withSandbox } from "../../../src/sandbox/contract.js";
import { searchRecipes } from "../../../src/stages/environment/search.js";
import { makeTrees } from "../../../src/stages/sides.js";
import { contextFor } from "../../stages/workloads/fixture.js";
import { describeEngine } from "../../support/engines.js";
import { scratchDirectory, TestRepository } from "../../support/repository.js";

const DATE = "2024-06-01T12:00:00Z";
const SLOW = "values.filter((value, at) => values.indexOf(value) === at)";
const commonJs = (code) => ({ "index.js": `exports.distinct = (values) => ${code};\nexports.one = () => 1;\n` });
const typeScript = (code) => ({
  "packages/core/src/index.ts": `export const distinct = (values: number[]): number[] => ${code};\nexport const one = () => 1;\n`,
});

function tests(head, name, same) {
  const body = (title, call, value) =>
    `${name}("${title}", async (${name === "tap.test" ? "t" : ""}) => { ${same}(${call}, ${value}); });`;
  return [head, body("keeps the first", "distinct([4, 2, 4, 1])", "[4, 2, 1]"), body("is one", "one()", "1")].join(
    "\n",
  );
}

function plain(runner, range, name, same) {
  const head = `const assert = require("assert");\nconst { distinct, one } = require("..");\n${runner === "tap" ? 'const tap = require("tap");' : ""}`;
  const manifest = {
    name: "distinct",
    version: "1.0.0",
    scripts: { test: runner },
    devDependencies: { [runner]: range },
  };
  return {
    source: commonJs,
    files: { "package.json": JSON.stringify(manifest), "test/index.test.js": tests(head, name, same) },
  };
}

const projects = {
  mocha: plain("mocha", "^10", "it", "assert.deepStrictEqual"),
  jest: plain("jest", "^29", "test", "assert.deepStrictEqual"),
  jasmine: plain("jasmine", "^5", "it", "assert.deepStrictEqual"),
  tap: plain("tap", "^14", "tap.test", "t.strictSame"),
  "vitest, in a TypeScript workspace": {
    source: typeScript,
    files: {
      "package.json": JSON.stringify({
        private: true,
        workspaces: ["packages/*"],
        scripts: { test: "vitest run" },
        devDependencies: { vitest: "^1" },
      }),
      "packages/core/package.json": JSON.stringify({
        name: "distinct",
        version: "1.0.0",
        type: "module",
        main: "dist/index.js",
      }),
      "packages/core/src/index.test.ts": tests(
        'import assert from "assert";\nimport { it } from "vitest";\nimport { distinct, one } from "./index";',
        "it",
        "assert.deepStrictEqual",
      ),
    },
  },
};
const workspace = projects["vitest, in a TypeScript workspace"];
projects["vitest, whose workspace starts only from the root"] = {
  ...workspace,
  files: {
    ...workspace.files,
    "vitest.config.mjs": "export default {};",
    "packages/core/vitest.config.mjs": 'throw new Error("No projects were found");',
  },
};

describeEngine("local", "a Node project", (engine) => {
  it.for(Object.keys(projects))(
    "under %s has its covering test found, judged and recorded",
    { timeout: 600_000 },
    async (name) => {
      const { files, source: sourceWith } = projects[name];
      const repo = new TestRepository();
      const base = repo.commit("Start", { ...files, ...sourceWith(SLOW) });
      const [fast, wrong] = ["[...new Set(values)]", "values"].map((code) => repo.commit("Edit", sourceWith(code)));
      const source = await openRepository(repo.path, scratchDirectory());
      const edited = Object.keys(sourceWith("")).map((path) => ({ path, status: "modified" }));
      const changeTo = (commit) => ({ commit, base, date: DATE, ecosystem: "node", files: edited });
      try {
        const trees = await makeTrees(source, changeTo(fast));
        const found = await searchRecipes(changeTo(fast), undefined, trees, 120, contextFor(engine(), source));
        expect(found.fault).toBeUndefined();
        const { recipe, changed, reaching_tests } = found.environment;
        // tap does not tell which test is running, so its file's tests count together.
        const titles = reaching_tests.map((id) => id.split("::")[1]);
        expect(titles).toEqual(name === "tap" ? ["keeps the first", "is one"] : ["keeps the first"]);

        const build = (tree) => node.build(engine(), recipe, source, tree, base);
        const broken = await build((await makeTrees(source, changeTo(wrong))).expert);
        const images = [await build(base), await build(trees.expert)];
        const paths = edited.map(({ path }) => path);
        const check = new TestCheck({
          ...{ engine: engine(), source, recipe, baseCommit: base, expertPaths: paths, tests: [], testSeconds: 120 },
          images: { base: images[0], expert: images[1] },
        });
        const failure = await check.findFirstFailure({ image: broken, paths });
        expect(failure).toMatchObject({ test: reaching_tests[0], kind: "assertion" });

        const { proposals } = await withSandbox(engine(), images[0], (before) =>
          withSandbox(engine(), images[1], (after) => {
            const sides = { base: { sandbox: before, recipe }, expert: { sandbox: after, recipe } };
            return node.proposeRecorded({
              ...sides,
              trees,
              changed,
              tests: reaching_tests,
              grow: true,
              budgetSeconds: 30,
            });
          }),
        );
        expect(proposals[0].workload).toMatchObject({
          api: { function: "distinct" },
          code: expect.stringContaining("PARAMS"),
        });
      } finally {
        await source.close();
      }
    },
  );
});

describeEngine("local", "a Node package whose build makes only its entry point for require", (engine) => {
  it("can be imported by a script", async () => {
    const repo = new TestRepository();
    const exports = { ".": { import: "./lib/esm/index.mjs", require: "./lib/index.js" } };
    const commit = repo.commit("Start", {
      "package.json": JSON.stringify({ name: "distinct", version: "1.0.0", exports }),
      ...commonJs(SLOW),
    });
    const recipe = {
      ...{ ecosystem: "node", toolchain: process.versions.node.slice(0, 2), resolved_as_of: null, env: {} },
      ...{ system_packages: [], dependencies: [], build_dependencies: [], test_args: [] },
      build: ["mkdir lib && cp index.js lib"],
      modules: ["distinct"],
    };
    const source = await openRepository(repo.path, scratchDirectory());
    const image = await node.build(engine(), recipe, source, commit).finally(() => source.close());
    const code = 'import all, { one } from "distinct"; export const run = (x) => all.distinct(x).length + one();';
    const request = { probes: [{ code }], calls: [{ probe: 0, input: [4, 4] }], callSeconds: 5, variant: 0 };
    const answers = await withSandbox(engine(), image, (sandbox) =>
      node.prober.answer({ sandbox, recipe }, { ...request, effects: false }),
    );
    expect(answers).toMatchObject([{ outputs: { result: { preview: "2" } } }]);
  });
});
