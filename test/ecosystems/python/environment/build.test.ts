import { beforeAll, expect, it } from "vitest";
import { treePath } from "../../../../src/ecosystems/common/layout.js";
import { build } from "../../../../src/ecosystems/python/environment/build.js";
import { pythonPath } from "../../../../src/ecosystems/python/layout.js";
import type { Recipe } from "../../../../src/ecosystems/recipe.js";
import type { Built, ChangeTrees } from "../../../../src/ecosystems/trees.js";
import { describeEachEngine, describeEngine } from "../../../support/engines.js";
import { firstRecipe, fixtureDate, keepsFixtureDate, startPython } from "../../../support/python.js";
import { changeOf } from "../history.js";

async function output({ sandbox }: Built, command: string[]): Promise<string> {
  const result = await sandbox.exec(command, { cwd: sandbox.paths.scratch, timeoutSeconds: 60 });
  return (result.stdout + result.stderr).trim();
}

function evaluate(built: Built, code: string): Promise<string> {
  return output(built, [pythonPath(built.sandbox.paths), "-B", "-c", code]);
}

const tagVersioned = {
  "pyproject.toml": `[build-system]
requires = ["setuptools>=64", "setuptools-scm"]
build-backend = "setuptools.build_meta"
[project]
name = "shapes"
dynamic = ["version"]
dependencies = ["six"]
[project.scripts]
shapes-level = "shapes:main"
[tool.setuptools_scm]
`,
  "src/shapes/__init__.py": "LEVEL = 'plain-answer'\ndef main(): print(LEVEL)\n",
};

/** These name the versions of that day. */
const datedIt = it.runIf(keepsFixtureDate);

describeEachEngine("a src layout that takes its version from tags", (engine) => {
  let trees: ChangeTrees;
  let base: Built;
  let expert: Built;

  beforeAll(async () => {
    // Equal in length, and git's archives give both files one time stamp.
    const edited = tagVersioned["src/shapes/__init__.py"].replace("plain-answer", "later-answer");
    trees = await changeOf(tagVersioned, { "src/shapes/__init__.py": edited });
    const recipe = await firstRecipe(engine(), trees.source, trees.base);
    base = await startPython(engine(), recipe, trees.source, trees.base);
    expert = await startPython(engine(), recipe, trees.source, trees.expert);
  });

  datedIt("locks packages and build tools as they were on the commit's date", () => {
    const { recipe } = base;
    expect(recipe.resolved_as_of).toBe(fixtureDate);
    expect(recipe.dependencies).toEqual(expect.arrayContaining(["six==1.16.0", "pytest==8.2.1"]));
    expect(recipe.build_dependencies).toContain("setuptools-scm==8.1.0");
  });

  datedIt("installs the locked versions, in one layer for both sides", async () => {
    expect(await evaluate(expert, "import six; print(six.__version__)")).toBe("1.16.0");
    const where = "import six; print(six.__file__)";
    expect(await evaluate(expert, where)).toBe(await evaluate(base, where));
  });

  it("runs each side's own code, through its scripts too", async () => {
    expect(await evaluate(base, "import shapes; print(shapes.LEVEL)")).toBe("plain-answer");
    expect(await output(expert, [`${expert.sandbox.paths.build}/venv/bin/shapes-level`])).toBe("later-answer");
  });

  it("gives both sides the version of the base's last tag", async () => {
    const version = "from importlib.metadata import version; print(version('shapes'))";
    expect([await evaluate(base, version), await evaluate(expert, version)]).toEqual(["1.4.0.post1", "1.4.0.post1"]);
  });

  it("holds no history, and nothing of the change", async () => {
    const { build, layer } = base.sandbox.paths;
    expect(await output(base, ["find", build, "-name", ".git"])).toBe("");
    expect(await output(base, ["grep", "-rlE", `later-answer|${trees.commit}`, build, layer])).toBe("");
    expect(await output(expert, ["grep", "-rl", "later-answer", expert.sandbox.paths.build])).toContain("__init__.py");
  });

  it("leaves the tree as git has it, but for bytecode", async () => {
    const tree = treePath(base.sandbox.paths);
    const found = await output(base, ["find", tree, "-type", "f", "!", "-path", "*/__pycache__/*"]);
    expect(found.replaceAll(`${tree}/`, "").split("\n").sort()).toEqual(Object.keys(tagVersioned).sort());
  });

  it("ignores its bytecode after an edit that keeps the length and the time stamp", async () => {
    const code = `
import os, pathlib, shutil, sys
shutil.copytree(${JSON.stringify(`${treePath(base.sandbox.paths)}/src`)}, "copy")
file = pathlib.Path("copy/shapes/__init__.py")
before = file.stat()
file.write_text(file.read_text().replace("plain", "other"))
os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
sys.path.insert(0, "copy")
import shapes
print(shapes.LEVEL, os.path.exists(shapes.__cached__))`;
    expect(await evaluate(base, code)).toBe("other-answer True");
  });
});

describeEngine("local", "a flat layout with no packaging", (engine) => {
  let trees: ChangeTrees;
  let recipe: Recipe;

  beforeAll(async () => {
    // pytest depends on a package of this name.
    const files = { "iniconfig/__init__.py": "SIDE = 'base'\n", "iniconfig/table.txt": "1" };
    trees = await changeOf(files, { "iniconfig/__init__.py": "SIDE = 'expert'\n", "iniconfig/table.txt": "oops" });
    recipe = await firstRecipe(engine(), trees.source, trees.base);
  });

  it("locks no other copy of the project", () => {
    expect(recipe.modules).toEqual(["iniconfig"]);
    expect(recipe.dependencies.join()).not.toContain("iniconfig");
  });

  it("imports the checkout even where the layer has a copy", async () => {
    const withCopy = { ...recipe, dependencies: ["iniconfig==2.0.0"] };
    const expert = await startPython(engine(), withCopy, trees.source, trees.expert);
    expect(await evaluate(expert, "import iniconfig; print(iniconfig.SIDE)")).toBe("expert");
  });

  it("refuses a build whose module comes from outside the tree", async () => {
    await expect(build(engine(), { ...recipe, modules: ["pluggy"] }, trees.source, trees.base)).rejects.toThrow(
      /does not load from the checkout \(pluggy is loaded from/,
    );
  });

  it("names the exception that keeps the code from loading", async () => {
    const raising = {
      ...recipe,
      build: [`echo 'raise OSError("no library\\\\nSee the manual")' > iniconfig/__init__.py`],
    };
    await expect(build(engine(), raising, trees.source, trees.base)).rejects.toThrow("(OSError: no library)");
  });

  it("gives no verdict on a build whose compiler was killed", async () => {
    const killed = { ...recipe, build: ["echo 'g++: fatal error: Killed signal terminated program cc1plus'; exit 1"] };
    await expect(build(engine(), killed, trees.source, trees.base)).rejects.toThrow(/killed.*sandbox.memory_mb/);
  });

  it("builds each side afresh, so that a failed rebuild is a failure though the code would import", async () => {
    const generating = {
      ...recipe,
      build: ['test "$(cat iniconfig/table.txt)" = 1', "cp iniconfig/table.txt iniconfig/made.txt"],
    };
    const base = await startPython(engine(), generating, trees.source, trees.base);
    expect(String(await base.sandbox.readFile(`${treePath(base.sandbox.paths)}/iniconfig/made.txt`))).toBe("1");
    await expect(build(engine(), generating, trees.source, trees.expert)).rejects.toThrow(/The build command `test/);
  });

  it.each([
    { dependencies: ["--index-url=https://index.invalid"] },
    { build_dependencies: ["six @ https://index.invalid/six.whl"] },
    { system_packages: ["-oDebug=1"] },
    { toolchain: "2.7" },
  ])("refuses a recipe with %j", async (entry) => {
    await expect(build(engine(), { ...recipe, ...entry }, trees.source, trees.base)).rejects.toThrow(/invalid entry/);
  });
});
