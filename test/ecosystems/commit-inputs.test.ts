import { expect, it } from "vitest";
import { readCommitInputs } from "../../src/ecosystems/common/commit-inputs.js";
import { steer } from "../../src/ecosystems/common/moves.js";
import { TreeReader } from "../../src/ecosystems/common/tree-reader.js";
import { readProject } from "../../src/ecosystems/python/environment/project/index.js";
import { findBenchmarkImports, selectRequirements } from "../../src/ecosystems/python/environment/selection.js";
import { findRole } from "../../src/ecosystems/python/roles.js";
import { changeOf } from "./python/history.js";

it("reads the tests that a commit edits, and the texts that their new lines repeat", async () => {
  const old = 'OLD = "z" * 900\n';
  const added = String.raw`A = "[" + "a\n" * 5000 + "]"; B = '\\.'.repeat(size); RULE = "-" * 3`;
  const trees = await changeOf(
    { "a.py": "", "tests/test_a.py": old, "tests/test_b.py": old },
    { "a.py": 'A = "y" * 900', "tests/test_a.py": old + added },
  );
  expect(await readCommitInputs({ trees }, findRole)).toEqual({
    edits: { "tests/test_a.py": old + added },
    repeats: [
      { head: "[", part: "a\n", tail: "]" },
      { head: "", part: "\\.", tail: "" },
    ],
  });
});

it("reads the inputs that a message, a changelog or a comment sketches", async () => {
  const trees = await changeOf(
    { "a.py": "# Once `x, y, ...`\n", "CHANGES.md": "" },
    {
      "a.py": "# Once `x, y, ...`\n# Slow on `f(a, b, ...)`.\n",
      "CHANGES.md": "A long `a + b +\n...` chain, and so `on ...`",
    },
  );
  const description = 'Make `f` linear on `![a[a[a…]`, and on "<" * 8000';
  expect((await readCommitInputs({ trees, description }, findRole)).repeats).toEqual([
    { head: "", part: "<", tail: "" },
    { head: "!", part: "[a", tail: "]" },
    { head: "a + ", part: "b + ", tail: "b" },
    { head: "f(a, ", part: "b, ", tail: "b)" },
  ]);
});

it("tries first the calls that have gained, then the moves, until the calls have enough", () => {
  const draft = (outline: number, growth: string) => ({ outline, growth });
  const waiting = [draft(0, "many"), draft(1, "line"), draft(2, "nest")];
  const tried = (gain: number) => ({ draft: draft(2, "line"), gain });
  expect(steer(waiting, [tried(1.05)])).toEqual(waiting);
  expect(steer(waiting, [tried(1.5)])).toEqual(waiting.toReversed());
  expect(steer(waiting, [tried(3), tried(3)]).map(({ outline }) => outline)).toEqual([1, 0, 2]);
});

it("installs what a commit's new benchmark imports, if ASV's matrix lists it", async () => {
  const matrix = '{\n// "matrix": {"six": []},\n"matrix": {"req": {"pip+tables": [], "pandas": [""]}, "env": {}}}';
  const { source, base, commit } = await changeOf(
    { "a.py": "", "asv.conf.json": matrix, "benchmarks/old.py": "import pandas" },
    { "a.py": "A = 1", "benchmarks/new.py": "import tables\nimport unlisted" },
  );
  const [before, after] = [await TreeReader.open(source, base), await TreeReader.open(source, commit)];
  const needs = { imported: await findBenchmarkImports(before, after), missing: new Set<string>(), wide: false };
  expect(selectRequirements(await readProject(before), needs).optional.map(({ name }) => name)).toEqual(["tables"]);
});
