import { spawnSync } from "node:child_process";
import { beforeAll, describe, expect, it } from "vitest";
import { python } from "../../../../src/ecosystems/python/index.js";
import { pythonPath } from "../../../../src/ecosystems/python/layout.js";
import type { Recipe } from "../../../../src/ecosystems/recipe.js";
import type { ChangeTrees } from "../../../../src/ecosystems/trees.js";
import { type Engine, engineKindSchema, type Image, withSandbox } from "../../../../src/sandbox/contract.js";
import { describeEngine } from "../../../support/engines.js";
import { firstRecipe } from "../../../support/python.js";
import { commitProject, mutantRequest, treeWith } from "../../mutation.js";
import { changeOf } from "../history.js";
import * as projects from "./projects.js";

// In Docker the compilers would be installed anew, which takes minutes.
const kind = engineKindSchema.parse(process.env.PERFMINE_TEST_NATIVE_SANDBOX ?? "local");
const lacks = (program: string) => kind === "local" && spawnSync(program, ["--version"]).status !== 0;

function printed(engine: Engine, image: Image, code: string): Promise<string> {
  return withSandbox(engine, image, async (sandbox) => {
    const { stdout, stderr } = await sandbox.exec([pythonPath(sandbox.paths), "-c", code], { timeoutSeconds: 60 });
    return (stdout + stderr).trim();
  });
}

describeEngine(kind, "a project with compiled code", (engine) => {
  for (const [name, { files, edit }] of Object.entries(projects)) {
    const changedName = name === "cython" ? "factor" : "scale";
    it.skipIf(lacks(name === "maturin" ? "cargo" : "cc"))(
      `${name}: an edit of a constant takes effect, and the tests that reach it are found`,
      async () => {
        const trees = await changeOf(files, edit);
        const recipe = await firstRecipe(engine(), trees.source, trees.base, undefined, Object.keys(edit));
        const expert = await python.build(engine(), recipe, trees.source, trees.expert, trees.base);
        const base = await python.build(engine(), recipe, trees.source, trees.base);
        const code = "import scales; print(scales.scaled(5))";
        expect([await printed(engine(), base, code), await printed(engine(), expert, code)]).toEqual(["10", "15"]);
        await withSandbox(engine(), base, async (sandbox) => {
          const changed = await python.findChangedCode({ sandbox, recipe }, trees);
          expect(changed).toMatchObject([{ name: changedName, direct: false }]);
          const { reaching } = await python.findTests({ sandbox, recipe }, trees, changed, 30);
          expect(reaching).toEqual(["tests/test_scales.py::test_one"]);
        });
      },
      600_000,
    );
  }

  it.skipIf(lacks("cc"))(
    "cython: a mutant and a spoiler build, and give wrong values",
    async () => {
      const path = "scales/_core.pyx";
      const looping = `cdef long scale(long number):
    """By adding."""
    cdef long total = 0, step
    for step in range(2):  # Twice.
        total += number
    return total

def same(number):
    return number

def scaled(number):
    return scale(number)
`;
      const project = await commitProject({ ...projects.cython.files, [path]: looping });
      const { source, tree } = project;
      const recipe = await firstRecipe(engine(), source, tree, undefined, [path]);
      const code = "import scales\nsetup = lambda seed: 5\nrun = lambda number: scales.scaled(number)\n";
      const { mutants, spoilers } = await withSandbox(
        engine(),
        await python.build(engine(), recipe, source, tree),
        (sandbox) => python.proposeMutants({ sandbox, recipe }, mutantRequest(python, project, path, ["scale"], code)),
      );
      const answers = [];
      for (const mutant of [mutants[0], spoilers[0]]) {
        const image = await python.build(engine(), recipe, source, await treeWith(source, tree, mutant), tree);
        answers.push(await printed(engine(), image, "import scales; print(scales.scaled(5))"));
      }
      expect(answers).toEqual(["0", "11"]);
    },
    600_000,
  );

  describe.skipIf(lacks("cc"))("whose extension is optional", () => {
    const { files, edit } = projects.optional;
    let trees: ChangeTrees;
    let recipe: Recipe;
    beforeAll(async () => {
      trees = await changeOf(files, edit);
      recipe = await firstRecipe(engine(), trees.source, trees.base);
    }, 600_000);

    async function buildWith(edits: Record<string, string>): Promise<Image> {
      const { source, base, expert } = await changeOf(files, edits);
      return python.build(engine(), recipe, source, expert, base);
    }

    it.each([
      ["does not compile", { "scales/factor.h": "#define FACTOR (\n" }, /does not build .*error/],
      ["lacks a symbol", { "scales/factor.h": "long lost(void);\n#define FACTOR lost()\n" }, /does not load .*lost/],
      [
        "is left out",
        { "setup.py": "from setuptools import setup\nsetup(name='scales', packages=['scales'])\n" },
        /scales._core was not built/,
      ],
    ])("fails to build if it %s", async (_, edits, message) => {
      await expect(buildWith(edits)).rejects.toThrow(message);
    });

    it.skipIf(lacks("ccache"))("compiles only what changed, and nothing for a change to Python", async () => {
      // gcc itself notes each program that it starts.
      const noting = { ...recipe, env: { ...recipe.env, CFLAGS: "-time=started.txt" } };
      const read = `import scales
lines = open(scales.__path__[0] + "/../started.txt")
print(sum("cc1" in line and " -E " not in line for line in lines))`;
      const counts = [];
      for (const edits of [edit, { "scales/more.py": "MORE = 1\n" }]) {
        const { source, base, expert } = await changeOf(files, edits);
        counts.push(await printed(engine(), await python.build(engine(), noting, source, expert, base), read));
      }
      expect(counts).toEqual(["1", "0"]);
    });
  });

  it("translates a Cython file again only if a file that it read, or looked for, has changed", async () => {
    const { "scales/factor.pxi": _, ...rest } = projects.cython.files;
    const files = { ...rest, "scales/_core.pyx": 'include "factor.pxi"\n', "include/factor.pxi": "FACTOR = 2\n" };
    const build = ["cython -v -3 -I include scales/_core.pyx 2>said.txt"];
    const read = `import pathlib, re, scales
tree = pathlib.Path(scales.__path__[0]).parent
print("Compiling" in (tree / "said.txt").read_text(), *set(re.findall("FACTOR = .", (tree / "scales/_core.c").read_text())))`;
    const seen = [];
    let recipe: Recipe | undefined;
    for (const edits of [
      { "scales/__init__.py": "" },
      { "include/factor.pxi": "FACTOR = 3\n" },
      { "scales/factor.pxi": "FACTOR = 4\n" },
    ]) {
      const { source, base, expert } = await changeOf(files, edits);
      recipe ??= await firstRecipe(engine(), source, base, { build });
      seen.push(await printed(engine(), await python.build(engine(), recipe, source, expert, base), read));
    }
    expect(seen).toEqual(["False FACTOR = 2", "True FACTOR = 3", "True FACTOR = 4"]);
  }, 600_000);
});
