import { beforeAll, expect, it } from "vitest";
import { TestCheck } from "../../../src/bench/tests/check.js";
import { checkExpertTests, type ExpertTests } from "../../../src/bench/tests/expert.js";
import { python } from "../../../src/ecosystems/python/index.js";
import type { Recipe } from "../../../src/ecosystems/recipe.js";
import type { ChangeTrees } from "../../../src/ecosystems/trees.js";
import { withSandbox } from "../../../src/sandbox/contract.js";
import { describeEngine } from "../../support/engines.js";
import { firstRecipe } from "../../support/python.js";
import { changeOf } from "./history.js";

const ODD = Array.from({ length: 10 }, (_, at) => 2 * at + 11);
const showing = (numbers: number[]) => numbers.map((n) => `    >>> total([${n}])\n    ${n}\n`).join("");
const TOTAL = `from functools import reduce

def _add(a, b):
    return a + b

def total(values):
    """
    >>> total([reduce(max, [1, 5]), 2])
    7
${showing(ODD)}    """
    return reduce(_add, values, 0)
`;
const FAST = TOTAL.replace(/def _add.*\n.*\n/, "").replace("reduce(_add, values, 0)", "sum(values)");
const TESTS = "from till.sums import total\ndef test_pair(): assert total([1, 2]) == 3\n";
const files = {
  "till/__init__.py": "",
  "till/sums.py": TOTAL,
  "tests/test_sums.py": `${TESTS}from till.sums import _add\ndef test_add(): assert _add(1, 1) == 2\n`,
  "tests/test_other.py": `import pathlib
def test_offline(): assert False
def test_short_lines():
    assert all(len(line) < 60 for line in pathlib.Path("till/sums.py").read_text().splitlines())
`,
  "tests/conftest.py": `import pytest
class Case(pytest.Item):
    def runtest(self):
        from till.sums import total
        *values, wanted = map(int, self.path.read_text().split())
        assert total(values) == wanted
class Cases(pytest.File):
    def collect(self): yield Case.from_parent(self, name="case")
def pytest_collect_file(parent, file_path):
    if file_path.suffix == ".sum": return Cases.from_parent(parent, path=file_path)
`,
  "tests/negative.sum": "-1 -2 -3\n",
};
const mended = { "tests/test_sums.py": `${TESTS}def test_many(): assert total([1] * 9) == 9\n` };
const summing = (code: string) => FAST.replace("sum(values)", code);

describeEngine("local", "a Python project's suite", (engine) => {
  let trees: ChangeTrees;
  let recipe: Recipe;
  let found: ExpertTests;
  let check: TestCheck;

  const build = (of: ChangeTrees, tree = of.expert) => python.build(engine(), recipe, of.source, tree);
  async function admit(of: ChangeTrees) {
    const images = { base: await build(trees, trees.base), expert: await build(of) };
    const shared = { engine: engine(), recipe, images, tests: ["tests/test_sums.py::test_pair"], testSeconds: 120 };
    return { shared, found: await checkExpertTests({ ...shared, trees: of, scope: "whole" }) };
  }
  async function patched(text: string) {
    return { image: await build(await changeOf(files, { "till/sums.py": text })), paths: ["till/sums.py"] };
  }

  beforeAll(async () => {
    trees = await changeOf(files, { "till/sums.py": FAST, ...mended });
    recipe = await firstRecipe(engine(), trees.source, trees.base);
    const admitted = await admit(trees);
    found = admitted.found;
    const about = { source: trees.source, baseCommit: trees.base, expertPaths: ["till/sums.py"] };
    check = new TestCheck({ ...admitted.shared, ...about, suite: found.suite });
  }, 300_000);

  it("excuses the test of a helper that the commit removes, and keeps the rest of its file", () => {
    expect(found).toMatchObject({ broken: [], mended: ["tests/test_sums.py::test_add"] });
    expect(found.tests).toEqual(["tests/test_sums.py::test_pair"]);
    expect(found.suite.files.map(({ name }) => name).sort()).toEqual([
      "tests/negative.sum",
      "tests/test_sums.py",
      "till/sums.py",
    ]);
  });

  it("does not excuse it if the docs have the helper", async () => {
    const documented = { ...files, "README.md": "Call `_add`.\n" };
    const { found } = await admit(await changeOf(documented, { "till/sums.py": FAST, ...mended }));
    expect(found.broken).toMatchObject([{ test: "tests/test_sums.py::test_pair" }, {}]);
  });

  it("lets a patch keep the helper, write long lines, and rewrite an example with its import", async () => {
    const text = `def _add(a, b): return a + b\ndef total(values):\n    """${"Sums. ".repeat(20)}\n    >>> total([])\n    0\n    """\n    return sum(values)\n`;
    expect(await check.check(await patched(text))).toEqual({ broken: [], unreliable: [] });
  });

  it("lets a patch add many examples among those of the base", async () => {
    const text = FAST.replace(showing(ODD), showing(ODD.flatMap((n) => [n - 1, n])));
    expect(await check.check(await patched(text))).toEqual({ broken: [], unreliable: [] });
  });

  it.each([
    ["a data-driven test", "abs(sum(values))", "tests/negative.sum::case", "assertion"],
    ["the commit's own test", "sum(values[:5])", "tests/test_sums.py::test_many", "assertion"],
    ["a test that it ends early", "__import__('os')._exit(0)", "", "crash"],
  ])("catches a patch by %s", async (_, code, test, kind) => {
    const failure = await check.findFirstFailure(await patched(summing(code)));
    expect(failure).toMatchObject({ test: expect.stringContaining(test), kind });
  });

  it("holds a patch to the base's example, whatever it has made of it", async () => {
    const text = summing("6 if 5 in values else sum(values)").replace("    7\n", "    6\n");
    const { broken } = await check.check(await patched(text));
    expect(broken).toMatchObject([{ test: expect.stringContaining("till.sums.total@"), kind: "assertion" }]);
  });

  it("is run whole for a solver, without the tests that always fail", async () => {
    await withSandbox(engine(), await build(trees, trees.base), async (sandbox) => {
      const request = { source: trees.source, tree: trees.base, directory: `${sandbox.paths.scratch}/task` };
      const limits = { testSeconds: 60, sampleSeconds: 60, cores: 1, memoryCounts: false, example: null };
      const given = { ...request, ...limits, failingTests: found.suite.failing };
      const { command, env } = (await python.equipSolver({ sandbox, recipe }, given)).test;
      const result = await sandbox.exec(command, { env, timeoutSeconds: 60 });
      expect(result).toMatchObject({ exitCode: 0, stdout: "4 of 4 tests passed.\n" });
    });
  });
});
