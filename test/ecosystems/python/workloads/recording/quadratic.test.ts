import { expect, it } from "vitest";
import { findChangedCode } from "../../../../../src/ecosystems/python/changes/index.js";
import { proposeRecorded, recordCalls } from "../../../../../src/ecosystems/python/workloads/recording/index.js";
import { describeEngine } from "../../../../support/engines.js";
import { buildPython } from "../../../../support/python.js";
import { changeOf } from "../../history.js";

/** Only a run of quoted words between braces is scanned again for each of them. */
const LIBRARY = `import re

def count_quoted(words):
    total = 0
    for word in words:
        if word.startswith('"'):
            for other in words:
                total += len(other) + 0
    return total

def measure(text):
    return [count_quoted(inner.split()) for inner in re.findall(r"{([^{}]*)}", text)], text.upper()
`;
const TESTS = `import pathlib
from den import measure

def test_plain(): measure((pathlib.Path(__file__).parent / "data/plain.txt").read_text())
`;
const FILES = {
  "pyproject.toml": `[build-system]\nrequires = ["setuptools>=61"]\nbuild-backend = "setuptools.build_meta"
[project]\nname = "den"\nversion = "1.0"\n[tool.setuptools]\npackages = ["den"]\n`,
  "den/__init__.py": LIBRARY,
  "tests/test_den.py": TESTS,
  "tests/data/plain.txt": "some words {and more of them}\n",
};

describeEngine("local", "the search for texts that make work quadratic", (engine) => {
  async function findScripts(files, added = {}) {
    const trees = await changeOf({ ...FILES, ...files }, { "den/__init__.py": LIBRARY.replace(" + 0", ""), ...added });
    const base = await buildPython(engine(), trees.source, trees.base);
    const changed = await findChangedCode(base, trees);
    const tests = ["tests/test_den.py::test_plain"];
    const request = { base, expert: base, trees, changed, tests, grow: true, budgetSeconds: 100 };
    const { reply, log } = await recordCalls(request, "quadratic");
    if (!reply?.summary) throw new Error(log);
    return reply.grown.map(({ code }) => code);
  }

  it("finds the part to repeat, in a data file that no recorded test read", async () => {
    const scripts = await findScripts({ "tests/data/other.txt": 'a list, of "things" {"inside" too}\n' });
    expect(scripts.length).toBeGreaterThan(0);
    for (const code of scripts) expect(code).toMatch(/map\(.*inside|inside.*\* size/);
  });

  it("starts from the other tests of a file, if the chosen one gives no script", async () => {
    const indirect = `${TESTS}\ndef test_indirect(tmp_path): exec("measure(str(tmp_path) + '{a}')")\n`;
    const files = { ...FILES, "tests/test_den.py": indirect, "tests/data/other.txt": 'a {"inside" too}\n' };
    const trees = await changeOf(files, { "den/__init__.py": LIBRARY.replace(" + 0", "") });
    const base = await buildPython(engine(), trees.source, trees.base);
    const changed = await findChangedCode(base, trees);
    const tests = ["tests/test_den.py::test_indirect"];
    const { proposals } = await proposeRecorded({
      base,
      expert: base,
      trees,
      changed,
      tests,
      grow: false,
      budgetSeconds: 20,
    });
    expect(proposals.map(({ origin }) => origin)).toEqual(["tests/test_den.py::test_plain"]);
  });

  it("quotes no file that the commit adds and no test reads", async () => {
    expect(await findScripts({}, { "tests/data/why.txt": 'the fix {"stops" rescanning}\n' })).toEqual([]);
  });

  it("finds none where the work grows as the text does", async () => {
    expect(await findScripts({ "tests/data/other.txt": 'a list, of "things" {inside too}\n' })).toEqual([]);
  });
});
