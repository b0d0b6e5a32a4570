// Runs a recipe's commands on a tree, in an engine or in an exported image.

import { posix } from "node:path";
import { BuildError } from "../../../errors.js";
import type { Source } from "../../../git/source.js";
import type { Engine, Image, Sandbox } from "../../../sandbox/contract.js";
import { hashJson } from "../../../store/hash.js";
import { installSystemPackages, planStep, planSystemStep, runStep } from "../../common/build.js";
import { buildWithCache, CACHED_COMPILER } from "../../common/compiler-cache.js";
import { moduleCommand, readHarnessFile, SYSTEM_PYTHON } from "../../common/harness.js";
import { binPath, treePath } from "../../common/layout.js";
import type { ImagePlaces, ImagePlan } from "../../image.js";
import type { Recipe } from "../../recipe.js";

/** It has gcc, g++, make, the autotools and the usual libraries' headers, but no CMake. */
const BASE_IMAGE = "buildpack-deps:bookworm";

export const IGNORE_PATTERNS = ["*.o", "*.lo", "*.gcda", "*.gcno", "gmon.out", "perf.data*", "CMakeFiles/", "Testing/"];

export function buildLayer(engine: Engine, packages: string[]): Promise<Image> {
  const key = hashJson(["program", packages.toSorted()]);
  return engine.image({ level: "layer", key, baseImage: BASE_IMAGE }, (sandbox) =>
    installSystemPackages(engine, sandbox, packages),
  );
}

/** Always from a clean tree, so that an edit to a header counts whatever the project's rules know of it. */
export async function build(engine: Engine, recipe: Recipe, source: Source, tree: string, base = tree): Promise<Image> {
  const layer = await buildLayer(engine, recipe.system_packages);
  return buildWithCache(engine, { layer, baseImage: BASE_IMAGE, recipe, source, tree, base }, (sandbox) =>
    runBuild(sandbox, recipe, treePath(sandbox.paths), sandbox.paths.build),
  );
}

export async function runBuild(sandbox: Sandbox, recipe: Recipe, tree: string, home: string): Promise<void> {
  const { command } = moduleCommand(sandbox, "program.build");
  await runStep(sandbox, { what: "The build", command }, makeBuildRequest(recipe, tree, home, sandbox.paths.harness));
}

/** For docker/program/build.py. `home` gets the links to the programs, the list of what was made, and the cache. */
export function makeBuildRequest(recipe: Recipe, tree: string, home: string, harness: string) {
  const [problem] = findProblems(recipe);
  if (problem) throw new BuildError(problem, "");
  const launcher = `${harness}/${CACHED_COMPILER}`;
  return { tree, home, launcher, commands: recipe.build, programs: recipe.modules, env: recipe.env };
}

export function findProblems(recipe: Partial<Recipe>): string[] {
  const { build = [], dependencies = [], build_dependencies = [], modules = [] } = recipe;
  const outside = modules.filter((path) => posix.isAbsolute(path) || path.split("/").includes(".."));
  return [
    ...(build.length === 0 ? ["`build` must give the commands that build the project."] : []),
    ...(dependencies.length + build_dependencies.length > 0
      ? ["A program's dependencies are Debian packages, and belong in `system_packages`."]
      : []),
    ...outside.map((path) => `\`modules\` must name programs inside the checkout, unlike ${JSON.stringify(path)}.`),
  ];
}

export async function planImage(recipe: Recipe, _: Source, _tree: string, places: ImagePlaces): Promise<ImagePlan> {
  const { paths, builder, tree } = places;
  const script = [...SYSTEM_PYTHON, `${builder}/build.py`];
  const { command, files } = planStep(builder, "build", script, makeBuildRequest(recipe, tree, paths.build, builder));
  const code = { "build.py": readHarnessFile("program/build.py"), [CACHED_COMPILER]: readHarnessFile(CACHED_COMPILER) };
  return {
    baseImage: BASE_IMAGE,
    system: planSystemStep(recipe.system_packages),
    layer: { command: ["mkdir", "-p", paths.layer], files: {} },
    indexVariables: [],
    build: { command, files: { ...code, ...files } },
    bin: [binPath(paths)],
    env: recipe.env,
    ignorePatterns: IGNORE_PATTERNS,
  };
}
