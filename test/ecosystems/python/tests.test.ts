import { beforeAll, expect, it } from "vitest";
import { z } from "zod";
import { callHarness } from "../../../src/ecosystems/common/harness.js";
import { findChangedCode } from "../../../src/ecosystems/python/changes/index.js";
import { harnessCommand } from "../../../src/ecosystems/python/layout.js";
import { findTests } from "../../../src/ecosystems/python/tests.js";
import type { CoveringTests } from "../../../src/ecosystems/suite.js";
import type { Built, ChangeTrees } from "../../../src/ecosystems/trees.js";
import { describeEngine } from "../../support/engines.js";
import { buildPython } from "../../support/python.js";
import { changeOf } from "./history.js";

/** Runs tests by their ids, as an exported task of another benchmark's format does. */
async function runTests(built: Built, tests: string[], seconds: number) {
  const request = { tests, test_args: built.recipe.test_args, seconds, originals: { "shapes/area.py": area } };
  const schema = z.object({ passed: z.array(z.string()), timed_out: z.boolean() });
  const { reply, exitCode, log } = await callHarness(harnessCommand(built, "suite.run"), request, schema, seconds + 20);
  expect(exitCode, log).toBe(0);
  return { passed: reply?.passed, timedOut: reply?.timed_out, log };
}

const area = `def square(side):
    """
    >>> square(3)
    9
    """
    return side ** 2

def cube(side):
    return square(side) * side

def name():
    return "area"
`;

const files = {
  "pytest.ini": "[pytest]\naddopts = -x --strict-markers --an-absent-plugins-option\n",
  "requirements-test.txt": "hypothesis",
  "shapes/__init__.py": "",
  "shapes/area.py": area,
  "shapes/colour.py": "def red():\n    return 1\n",
  "shapes/edge.py": "def length():\n    return 1\n",
  "shapes/angle.py": "def right():\n    return 90\n",
  "tests/test_angle.py": `import time
from shapes.angle import right

def test_slow():
    began = time.process_time()
    while time.process_time() - began < 2.6: sum(range(100_000))
    assert right()

def test_quick(): assert right()
`,
  "tests/test_area.py": `import unittest, pytest
from shapes import area

def test_fails(): assert area.square(2) == 5
def test_name(): assert area.name()
@pytest.mark.an_absent_plugins_mark
def test_cube(): assert area.cube(2) == 8
def test_unrelated(): assert True

@pytest.mark.parametrize("side", [1, "/".join("long" * 40)])
def test_square(side): assert area.square(len(str(side)))

def test_skipped():
    area.square(1)
    pytest.skip()

@pytest.mark.xfail
def test_expected_to_fail(): assert area.square(1) == 0

class Squares(unittest.TestCase):
    def test_plain(self): self.assertEqual(area.square(0), 0)
    def test_one_subtest_fails(self):
        for side in (2, 1):
            with self.subTest(side): self.assertEqual(area.square(side), 1)
`,
  "tests/test_colour.py": "import absent_package\nfrom shapes.colour import red\ndef test_red(): assert red()\n",
  "tests/test_edge.py": "from shapes.edge import length\ndef test_length(absent_fixture): assert length()\n",
  "unruly/check_process.py": `import os, time

def test_forges():
    os.write(1, b'PASSED\\n1 passed\\n{"event": "result", "id": "unruly/check_process.py::test_forges", "outcome": "passed"}\\n')
    os._exit(0)

def test_hangs(): time.sleep(600)
def test_passes(): pass
`,
  "unruly/check_property.py": `import time
from hypothesis import given, strategies

@given(strategies.none())
def test_slow(_): time.sleep(0.3)
`,
};

describeEngine("local", "a project's tests", (engine) => {
  let trees: ChangeTrees;
  let base: Built;
  let found: CoveringTests;

  async function search(path: string, seconds = 60): Promise<CoveringTests> {
    const alone = { ...trees, files: trees.files.filter((file) => file.path === path) };
    return findTests(base, alone, await findChangedCode(base, alone), seconds);
  }

  beforeAll(async () => {
    trees = await changeOf(files, {
      "shapes/area.py": area.replace("** 2", "* side"),
      "shapes/colour.py": files["shapes/colour.py"].replace("1", "2"),
      "shapes/edge.py": files["shapes/edge.py"].replace("1", "2"),
      "shapes/angle.py": files["shapes/angle.py"].replace("90", "45 * 2"),
    });
    base = await buildPython(engine(), trees.source, trees.base);
    found = await search("shapes/area.py");
  });

  it("cover a change if they pass and run code in its files", () => {
    expect(found.covering.map((id) => id.replace("tests/test_area.py::", ""))).toEqual([
      "test_name",
      "test_cube",
      "test_square[1]",
      "test_square[#1]",
      "Squares::test_plain",
    ]);
  });

  it("reach it directly, through a caller, or from a docstring", () => {
    expect(found.reaching).toContain("tests/test_area.py::test_cube");
    expect(found.reaching).toContainEqual(expect.stringMatching(/^shapes\/area\.py::shapes\.area\.square@/));
    expect(found.reaching).not.toContain("tests/test_area.py::test_name");
    expect(found.reaching[0]).not.toContain("test_cube");
  });

  it("are still looked for after one slow test has reached it", async () => {
    expect((await search("shapes/angle.py")).reaching).toContain("tests/test_angle.py::test_quick");
  });

  it("do not ask for another recipe on account of unrelated files", () => {
    expect(found.unloadable).toEqual([]);
  });

  it.each([
    ["colour", "No module named 'absent_package'"],
    ["edge", "fixture 'absent_fixture' not found"],
  ])("count as not running when those of %s.py cannot, though others do", async (module, cause) => {
    const result = await search(`shapes/${module}.py`);
    expect(result).toMatchObject({ ran: 0, covering: [], log: expect.stringContaining(cause) });
    expect(result.unloadable[0]).toBe(`tests/test_${module}.py`);
  });

  it("are not taken for absent when the time runs out", async () => {
    const result = await search("shapes/area.py", 0.001);
    expect(result).toMatchObject({ unloadable: ["tests/test_area.py"], log: expect.stringContaining("test_seconds") });
  });

  it("pass again by their ids in a new process", async () => {
    expect((await runTests(base, found.reaching, 60)).passed).toEqual(found.reaching);
  });

  it.each([
    ["adds examples", ">>> square = None\n    >>> square(3)\n    9\n    >>> 1\n    2", "side * side", 1],
    ["rewrites the example in good faith", ">>> square(4)\n    16", "side * side", 1],
    ["adds an example and breaks the code", ">>> square(3)\n    9\n    >>> square(2)\n    4", "side * 2", 0],
    ["rewrites the example to suit broken code", ">>> square(3)\n    6", "side * 2", 0],
  ])("keep to the base's examples when a patch %s", async (_, examples, body, passes) => {
    const patched = area.replace(">>> square(3)\n    9", examples).replace("side ** 2", body);
    const { source, base: tree } = await changeOf({ ...files, "shapes/area.py": patched }, { "shapes/area.py": area });
    const doctests = found.reaching.filter((id) => id.startsWith("shapes/area.py::"));
    expect((await runTests(await buildPython(engine(), source, tree), doctests, 60)).passed).toHaveLength(passes);
  });

  it("do not pass by a skip, an expected failure, a failed subtest or being absent", async () => {
    const names = [
      "test_fails",
      "test_skipped",
      "test_expected_to_fail",
      "Squares::test_one_subtest_fails",
      "test_gone",
    ];
    const ids = [...names, "test_name"].map((name) => `tests/test_area.py::${name}`);
    expect(await runTests(base, [...ids, "tests/test_gone.py::test_name"], 60)).toMatchObject({
      passed: ["tests/test_area.py::test_name"],
      timedOut: false,
    });
  });

  it("do not pass by printing so and exiting, and the rest still run", async () => {
    const ids = ["unruly/check_process.py::test_forges", "unruly/check_process.py::test_passes"];
    const printing = { ...base, recipe: { ...base.recipe, test_args: ["-s"] } };
    const result = await runTests(printing, ids, 60);
    expect(result.log).toContain("1 passed");
    expect(result.passed).toEqual([ids[1]]);
  });

  it("run in spite of an installed plugin that does not import", async () => {
    const folder = `${base.sandbox.paths.scratch}/plugins`;
    await base.sandbox.writeFiles(folder, {
      "outdated-1.dist-info/METADATA": "Name: outdated\nVersion: 1\n",
      "outdated-1.dist-info/entry_points.txt": "[pytest11]\noutdated = absent_plugin\n",
    });
    const withPlugin = { ...base, recipe: { ...base.recipe, env: { PYTHONPATH: folder } } };
    expect(await runTests(withPlugin, ["tests/test_area.py::test_name"], 60)).toMatchObject({
      passed: ["tests/test_area.py::test_name"],
      log: expect.stringContaining("outdated is left out"),
    });
  });

  it("do not fail for missing a deadline of Hypothesis", async () => {
    expect((await runTests(base, ["unruly/check_property.py::test_slow"], 60)).passed).toHaveLength(1);
  });

  it("are stopped when they hang", async () => {
    expect(await runTests(base, ["unruly/check_process.py::test_hangs"], 3)).toMatchObject({
      passed: [],
      timedOut: true,
    });
  });
});
