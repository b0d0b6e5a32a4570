import { beforeAll, expect, it } from "vitest";
import { findChangedCode } from "../../../../src/ecosystems/python/changes/index.js";
import { harnessCommand, pythonPath } from "../../../../src/ecosystems/python/layout.js";
import {
  proposeBenchmarks,
  proposeNeighbours,
  readBenchmarkSuites,
} from "../../../../src/ecosystems/python/workloads/benchmarks.js";
import type { Built } from "../../../../src/ecosystems/trees.js";
import type { Proposals } from "../../../../src/ecosystems/workload.js";
import { describeEngine } from "../../../support/engines.js";
import { buildPython } from "../../../support/python.js";
import { changeOf } from "../history.js";

const library = `calls = []

def total(count):
    calls.append(count)
    return sum([number for number in range(count)])

def other(count):
    return sum(range(count))
`;

const TINY = `import shapes
class Tiny:
    params = [1, 2, 3]
    number = 2
    def setup(self, count): self.count = count
    def time_total(self, count): shapes.total(self.count)
`;

const CACHED = `import shapes
def setup(*_): shapes.calls.append("module")
class Cached:
    def setup_cache(self): return len(shapes.calls)
    def setup(self, *_): shapes.calls.append("class")
    def time_total(self, count): shapes.total(count)
`;

const files = {
  "shapes/__init__.py": library,
  "requirements-test.txt": "pytest-benchmark",
  "speed/asv.conf.json": '{\n  // "benchmark_dir": "benchmarks",\n  "benchmark_dir": "suite"\n}',
  "speed/suite/__init__.py": "",
  "speed/suite/size.txt": "1000",
  "speed/suite/common.py":
    'import pathlib\nimport absent_tables as tables\nUNIT = int(pathlib.Path(__file__).with_name("size.txt").read_text())\n',
  "speed/suite/sums.py": `import shapes
from .common import UNIT

class Totals:
    params = [200, 300]
    param_names = ["thousands"]
    def setup(self, thousands):
        if thousands == 200: raise NotImplementedError
        self.count = thousands * UNIT
    def time_total(self, thousands): shapes.total(self.count)

def time_other(): shapes.other(200_000)
`,
  "tests/conftest.py":
    "import pytest\n@pytest.fixture\ndef unit(): return 1000\ndef pytest_benchmark_update_json(config): pass\n",
  "tests/test_speed.py": `import pytest, shapes  # An old remark
from absent_plugin import (
    Fixture,
)

@pytest.mark.parametrize("thousands", [400])
def test_total(benchmark, unit: Fixture, thousands):
    assert benchmark.params == dict(thousands=thousands) and "test_total" in benchmark.fullname
    assert benchmark(shapes.total, thousands * unit)

@pytest.mark.benchmark
def test_whole_total(unit): shapes.total(600 * unit)

@pytest.mark.benchmark
async def test_awaited_total(unit): shapes.total(800 * unit)

class Sums:
    @staticmethod
    def total(count): return shapes.total(count)

async def test_inner_total(benchmark, unit):
    benchmark.weave(Sums.total, lazy=True)
    Sums().total(900 * unit)

def test_plain_total(): shapes.total(700_000)
`,
};

const edits = {
  "shapes/__init__.py": `${library.replace("[number for number in range(count)]", "range(count)")}def quick_total(): pass\n`,
  "speed/suite/added.py":
    'import shapes\ndef time_added_total():\n    """Was\n    quadratic."""\n    shapes.total(500_000)  # Was quadratic\ndef time_new_api(): shapes.quick_total(); shapes.total(1)\n',
  "tests/test_speed.py": `# Was quadratic\n${files["tests/test_speed.py"]}\ndef test_is_not_quadratic(): pass\n`,
};

describeEngine("local", "a repository's benchmarks", (engine) => {
  let base: Built;
  let result: Proposals;
  let neighbours: Proposals;

  beforeAll(async () => {
    const trees = await changeOf(files, edits);
    base = await buildPython(engine(), trees.source, trees.base);
    const changed = await findChangedCode(base, trees);
    result = await proposeBenchmarks({ base, expert: base, trees, changed, tests: [], grow: false, budgetSeconds: 60 });
    neighbours = await proposeNeighbours({ base, trees, changed, budgetSeconds: 60 }, 2);
  });

  it("are proposed only if they run on the base and reach the change", () => {
    expect(result.proposals).toHaveLength(6);
    expect(result.notes).toContainEqual(expect.stringMatching(/fails on the base .*quick_total.*time_new_api/));
  });

  it("that the commit adds come first, though others take longer", () => {
    expect(result.proposals[0]?.origin).toBe("speed/suite/added.py::time_added_total");
  });

  it("lose the comments and tests that the commit adds to their files, and are marked for having had them", () => {
    const workloads = result.proposals.map(({ workload }) => workload);
    expect(JSON.stringify(workloads)).not.toContain("quadratic");
    expect(JSON.stringify(workloads)).toContain("# An old remark");
    expect(workloads.filter(({ from_commit }) => !from_commit)).toMatchObject([{ name: "Totals-time_total" }]);
  });

  it("are not taken for the commit's own because their class has a set-up", async () => {
    const { sandbox, recipe } = base;
    const code = `
from perfmine_harness.benchmarks.propose import _list_new_names
from perfmine_harness.benchmarks.units import Unit
print(_list_new_names(Unit("asv", "", "speed/suite/sums.py", "Totals", "", {"": 0, "time_total": 0, "time_more": 0}, 0)))`;
    const { env } = harnessCommand({ sandbox, recipe }, "benchmarks.propose");
    const options = { env, cwd: `${sandbox.paths.harness}/python`, timeoutSeconds: 60 };
    const { stdout, stderr } = await sandbox.exec([pythonPath(sandbox.paths), "-c", code], options);
    expect(stdout.trim() + stderr).toBe("{'time_more'}");
  });

  it("that miss the change are its neighbours", () => {
    expect(neighbours.proposals.map(({ workload }) => workload.api)).toEqual([
      { module: "speed.suite.sums", class: null, function: "time_other" },
    ]);
  });

  /** The library's calls, once an ASV benchmark has been prepared by this function of the adapter, and run. */
  async function listCalls(prepare: string, suite: string, name: string): Promise<string> {
    const { files } = result.proposals.find(({ origin }) => origin.includes("Totals"))?.workload ?? {};
    const { sandbox } = base;
    const cwd = `${sandbox.paths.scratch}/${name}`;
    await sandbox.writeFiles(cwd, { ...files, "suite/suite/own.py": suite });
    const code = `
import shapes
from benchmark_adapter import asv
asv.${prepare}("workload.py", "suite/own.py", "${name}", {})()
print(shapes.calls)`;
    const { stdout, stderr } = await sandbox.exec([pythonPath(sandbox.paths), "-c", code], { cwd, timeoutSeconds: 60 });
    return stdout.trim() + stderr;
  }

  it("batch every case of a tiny one, as often as its own number says", async () => {
    expect(await listCalls("prepare_batch", TINY, "Tiny.time_total")).toBe("[1, 1, 2, 2, 3, 3]");
  });

  it("have their module's set-up run before setup_cache too, and their class's only after it", async () => {
    expect(await listCalls("prepare", CACHED, "Cached.time_total")).toBe("['module', 'module', 'class', 1]");
  });

  it("load without the packages that they import and do not use", () => {
    expect(result.notes).toContainEqual(expect.stringMatching(/^not installed.*: absent_plugin, absent_tables$/));
  });

  it.each([
    ["speed/suite/sums.py::Totals.time_total", 300_000],
    ["speed/suite/added.py::time_added_total", 500_000],
    ["tests/test_speed.py::test_total", 400_000],
    ["tests/test_speed.py::test_whole_total", 600_000],
  ])("have a variant of another size, which the seed moves and whose result is kept: %s", async (origin, count) => {
    const [workload] = result.proposals.find((proposal) => proposal.origin === origin)?.varied?.(0.5) ?? [];
    const { sandbox } = base;
    const cwd = `${sandbox.paths.scratch}/varied-${count}`;
    await sandbox.writeFiles(cwd, { ...workload?.files, "workload.py": workload?.code ?? "" });
    const code = `
import shapes, sys, workload
inputs = workload.setup(int(sys.argv[1]), **{name: value for name, (value,) in getattr(workload, "PARAMS", {}).items()})
print([*workload.run(inputs), *shapes.calls], file=sys.stderr)`;
    const sizes = [];
    for (const seed of ["1", "2"]) {
      const { stderr } = await sandbox.exec([pythonPath(sandbox.paths), "-c", code, seed], { cwd, timeoutSeconds: 60 });
      const [total, size] = JSON.parse(stderr);
      expect([total, size / count]).toEqual([(size * (size - 1)) / 2, expect.closeTo(0.5, 1)]);
      sizes.push(size);
    }
    expect(new Set(sizes).size).toBe(2);
  });

  it.each([
    ["an ASV class, without its skipped case", "speed/suite/sums.py::Totals.time_total", 300_000],
    ["a function that the commit adds", "speed/suite/added.py::time_added_total", 500_000],
    ["a pytest-benchmark test with fixtures", "tests/test_speed.py::test_total", 400_000],
    ["a test that has only the mark", "tests/test_speed.py::test_whole_total", 600_000],
    ["a coroutine that has the mark", "tests/test_speed.py::test_awaited_total", 800_000],
    ["a coroutine that takes the fixture", "tests/test_speed.py::test_inner_total", 900_000],
  ])("give a workload that stands alone for %s", async (_, origin, count) => {
    const workload = result.proposals.find((proposal) => proposal.origin === origin)?.workload;
    expect(workload).toMatchObject({ source: "benchmark", fixed_input: true });
    const { sandbox } = base;
    const cwd = `${sandbox.paths.scratch}/${count}`;
    await sandbox.writeFiles(cwd, { ...workload?.files, "workload.py": workload?.code ?? "" });
    const code = `
import shapes, sys, workload
inputs = workload.setup(0, **{name: value for name, (value,) in getattr(workload, "PARAMS", {}).items()})
before = list(shapes.calls)
workload.run(inputs)
print(before, shapes.calls, file=sys.stderr)`;
    const { stderr } = await sandbox.exec([pythonPath(sandbox.paths), "-c", code], { cwd, timeoutSeconds: 60 });
    expect(stderr.trim()).toBe(`[] [${count}]`);
  });
});

it("finds no suite where tests only mention benchmarks", async () => {
  const { source, commit } = await changeOf(
    { "tests/test_a.py": "def test_a(no_benchmark): pass" },
    { "a.py": "A = 1" },
  );
  expect(await readBenchmarkSuites(source, commit)).toBeNull();
});
