import { beforeAll, expect, it } from "vitest";
import { findChangedCode } from "../../../../../src/ecosystems/python/changes/index.js";
import { pythonPath } from "../../../../../src/ecosystems/python/layout.js";
import { type RecordedCalls, recordCalls } from "../../../../../src/ecosystems/python/workloads/recording/index.js";
import type { Built } from "../../../../../src/ecosystems/trees.js";
import { describeEngine } from "../../../../support/engines.js";
import { buildPython } from "../../../../support/python.js";
import { changeOf } from "../../history.js";

const LIBRARY = `import functools
from dataclasses import dataclass

@dataclass
class Style:
    width: int = 80
    upper: bool = False

class Index:
    def __init__(self, items): self.items = list(items)
    def find(self, item): return self.items.count(item) + 0

class Record:
    def __init__(self, name): self.name, self.size = name, 0
    def __iter__(self): return iter(vars(self).items())
    def resize(self, size): self.size = size + 0

def render(text, style): return (text.upper() if style.upper else text) * (1 + 0)

def build(kind, items): return [(kind().scale + 0) * item for item in items]

def _scale(factor, items): return [(factor + 0) * item for item in items]
double = functools.partial(_scale, 2)

def tiles(shape, tile): return [(shape[0] + 0) // tile[0], shape[1] // tile[1]]

def fold(rows, columns, cells):
    assert len(cells) == rows * columns + 0
    return [len(cells[at::columns]) for at in range(columns)]

def flatten(items): return [x for item in items for x in (flatten(item) if type(item) is list else [item + 0])]
`;

const TESTS = `import dataclasses
from ..core import Index, Record, Style, build, double, flatten, fold, render, tiles

def test_queries():
    index = Index([7, 3, 9, 12])
    for item in (3, 4, 9): assert index.find(item) < 2

def test_options(): render("a = [1, 2]\\nb = 3\\n", dataclasses.replace(Style(), upper=True))

def test_tiles(): tiles((8, 24), (1, 1))

def test_fold(): fold(2, 3, [9, 4, 7, 1, 8, 2])

def test_partial(): double([5, 2, 8])

def test_setter():
    class Book(Record):
        pages = 1
    book = Book("volume 12")
    book.resize(3)
    assert book.size == 3

def test_own_class():
    class Double:
        scale = 2
    build(Double, [4, 1, 6])
`;

const PACKAGE = "src/space/notes";
const FILES = {
  "pyproject.toml": `[build-system]\nrequires = ["setuptools>=61"]\nbuild-backend = "setuptools.build_meta"
[project]\nname = "space-notes"\nversion = "1.0"\n`,
  [`${PACKAGE}/__init__.py`]: "",
  [`${PACKAGE}/core.py`]: LIBRARY,
  [`${PACKAGE}/tests/__init__.py`]: "",
  [`${PACKAGE}/tests/test_core.py`]: TESTS,
};
const EDITS = {
  [`${PACKAGE}/core.py`]: LIBRARY.replaceAll(" + 0", ""),
  [`${PACKAGE}/tests/test_core.py`]: `${TESTS}\ndef test_added(): flatten([1, [2, 3]])\nLONG = "<" + "-=" * 5000\n`,
  [`${PACKAGE}/tests/data/marked.py`]: "x = 1  # fmt: skip\n",
  [`${PACKAGE}/tests/test_data.py`]: `import pathlib
from ..core import Index
def test_marked(): Index((pathlib.Path(__file__).parent / "data/marked.py").read_text().split()).find("x")
`,
};

describeEngine("local", "recording in a namespace package that holds its tests", (engine) => {
  let base: Built;
  let grown: RecordedCalls["grown"];
  beforeAll(async () => {
    const trees = await changeOf(FILES, EDITS);
    base = await buildPython(engine(), trees.source, trees.base);
    const changed = await findChangedCode(base, trees);
    const tests = ["queries", "options", "own_class", "partial", "setter", "tiles", "fold"].map(
      (name) => `${PACKAGE}/tests/test_core.py::test_${name}`,
    );
    const { reply, log } = await recordCalls({
      base,
      expert: base,
      trees,
      changed,
      tests,
      grow: true,
      budgetSeconds: 100,
    });
    if (!reply?.summary) throw new Error(log);
    grown = reply.grown;
  });

  function find(api: string, move: string, text = ""): string {
    const found = grown.find((each) => each.api === api && each.growth === move && each.code.includes(text));
    if (!found) throw new Error(`No ${move} ${api} in\n${grown.map((each) => each.growth + each.code).join("\n")}`);
    return found.code;
  }

  async function evaluate(scripts: string[], expression: string): Promise<unknown[]> {
    const { sandbox } = base;
    const cwd = `${sandbox.paths.scratch}/scripts`;
    await sandbox.writeFiles(cwd, { "scripts.json": JSON.stringify(scripts) });
    const code = `import json
def evaluate(code):
    scope = {}
    exec(code, scope)
    return eval(${JSON.stringify(expression)}, scope)
print(json.dumps([evaluate(code) for code in json.load(open("scripts.json"))]))`;
    const { stdout, stderr } = await sandbox.exec([pythonPath(sandbox.paths), "-c", code], { cwd, timeoutSeconds: 60 });
    expect(stderr).toBe("");
    return JSON.parse(stdout);
  }

  it("writes scripts that run, by the package's full name", async () => {
    // The other moves break the rules that these two have for their arguments.
    const fitting = grown.filter(({ api, growth }) => !["fold", "tiles"].includes(api) || growth === "dimensions");
    const scripts = fitting.flatMap(({ code, varied }) => [code, ...varied]);
    expect(await evaluate(scripts, "run(setup(1, 20)) is not None")).not.toContain(false);
    for (const code of scripts) expect(code).toContain("from space.notes.core import");
  });

  it("builds an object in setup alone, where its constructor is unchanged", () => {
    const scripts = grown.filter(({ api }) => api === "Index.find").map(({ code }) => code.split("def run"));
    expect(scripts.length).toBeGreaterThan(2);
    for (const halves of scripts) expect(halves.map((half) => half.includes("Index("))).toEqual([true, false]);
  });

  it("keeps a test's queries on one object", async () => {
    const scripts = [
      find("Index.find", "larger", "index.find(item) for"),
      find("Index.find", "larger", "in [3, 4, 9]"),
    ];
    expect(await evaluate(scripts, "len(run(setup(1, 40)))")).toEqual([30, 3]);
  });

  it("grows data with the dimensions whose product is its length", async () => {
    expect(await evaluate([find("fold", "dimensions")], "sum(run(setup(1, 30)))")).toEqual([600]);
  });

  it("knows a function that the library makes as a partial", () => {
    expect(find("double", "larger")).toContain("return double(");
  });

  it("writes out an options object and a test's own class", () => {
    expect(find("render", "larger")).toContain("Style(upper=True)");
    expect(find("build", "larger")).toContain("class Double:");
  });

  it("defines a test's class once for all cases, and returns what the test read of a changed object", async () => {
    const script = find("Book.resize", "many", ".size");
    const expression = "[len({type(book) for book in setup(1, 4)}), run(setup(1, 4))]";
    expect(await evaluate([script], expression)).toEqual([[1, [3, 3, 3, 3]]]);
  });

  it("records a test that the commit adds", () => {
    expect(grown.find(({ api }) => api === "flatten")?.origin).toBe(`${PACKAGE}/tests/test_core.py::test_added`);
  });

  it("leaves the comments in a file of data that the commit adds", () => {
    expect(grown.some(({ origin, code }) => origin.endsWith("test_marked") && code.includes("fmt:"))).toBe(true);
  });

  it.each([
    ["render", "line", /^(A\d+ = \[1, 2\]\n){3}A = \[1, 2\]\nB = 3\n$/],
    ["render", "element", /^A = \[(1\d+, ){3}1, 2\]/],
    ["render", "opener", /^A = (\[1){3}\[1\d+, 2\]\n/],
    ["render", "nest", /^A = \[{4}1\d+, 2\]{4}\n/],
    ["render", "shown", /^<-=-=-= W\d+$/],
    ["flatten", "nest", /^\[\d, \d, \d\]$/],
    ["tiles", "dimensions", /^\[1, 3\]$/],
    ["build", "type", /^\['\d+', '\d+', '\d+'\]$/],
  ])("grows %s by the move %s", async (api, move, expected) => {
    expect((await evaluate([find(api, move)], "str(run(setup(1, 3)))"))[0]).toMatch(expected);
  });
});
