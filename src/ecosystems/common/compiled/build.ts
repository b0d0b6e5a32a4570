// Builds layers and trees with docker/NAME/steps.py, in an engine or in an exported image.

import type { Source } from "../../../git/source.js";
import type { Engine, Image, Sandbox, SandboxPaths } from "../../../sandbox/contract.js";
import { hashJson } from "../../../store/hash.js";
import type { ImagePlaces, ImagePlan } from "../../image.js";
import type { Recipe } from "../../recipe.js";
import { buildImage, installSystemPackages, planStep, planSystemStep, refuseEntry, runStep } from "../build.js";
import { moduleCommand, readHarnessFile, readHarnessFiles, SYSTEM_PYTHON } from "../harness.js";
import { binPath, treePath, treeVariables } from "../layout.js";
import { withoutComments } from "../syntax/index.js";
import { TreeReader } from "../tree-reader.js";
import type { TextFiles, Toolchain } from "./toolchain.js";

export async function build(tools: Toolchain, engine: Engine, recipe: Recipe, source: Source, tree: string) {
  const layer = await buildLayer(tools, engine, recipe);
  return buildImage(engine, { layer, recipe, source, tree }, async (sandbox) => {
    const request = makeTreeRequest(tools, recipe, sandbox.paths);
    const { files, unit_files } = await placeEditedTests(tools, recipe, await TreeReader.open(source, tree));
    return takeStep(tools, sandbox, "tree", { ...request, files: { ...request.files, ...files }, unit_files });
  });
}

/** `unit_files` are the tree's source files with other tests inside. Nothing that is measured is compiled from them. */
async function placeEditedTests({ testCode }: Toolchain, { test_edits }: Recipe, tree: TreeReader) {
  const placed: Record<"files" | "unit_files", TextFiles> = { files: {}, unit_files: {} };
  for (const [path, text] of Object.entries(test_edits?.files ?? {})) {
    const source = testCode.placeTests?.(path, text, await tree.text(path)) ?? null;
    if (source === null) placed.files[path] = text;
    else if (tree.has(path)) placed.unit_files[path] = source;
  }
  return placed;
}

export function buildLayer(tools: Toolchain, engine: Engine, recipe: Recipe): Promise<Image> {
  const request = makeLayerRequest(tools, recipe);
  const contents = [tools.name, recipe.toolchain, recipe.system_packages, request];
  const spec = { key: hashJson([contents, readStepFiles(tools)]), contentKey: hashJson(contents) };
  return engine.image({ level: "layer", baseImage: nameBaseImage(tools, recipe), ...spec }, async (sandbox) => {
    await installSystemPackages(engine, sandbox, recipe.system_packages);
    await takeStep(tools, sandbox, "layer", { ...request, layer: sandbox.paths.layer, cache: sandbox.paths.cache });
  });
}

export function nameBaseImage(tools: Toolchain, { toolchain }: Pick<Recipe, "toolchain">): string {
  return /^\d+\.\d+(\.\d+)?$/.test(toolchain) ? tools.baseImage(toolchain) : refuseEntry(toolchain);
}

const SUBJECTS = { resolve: "Resolving the dependencies", layer: "Building the dependencies", tree: "The build" };

export function takeStep(tools: Toolchain, sandbox: Sandbox, step: keyof typeof SUBJECTS, request: object) {
  const { command } = moduleCommand(sandbox, `${tools.name}.steps`, step);
  return runStep(sandbox, { what: SUBJECTS[step], command, online: step !== "tree" }, request);
}

export function makeLayerRequest(tools: Toolchain, recipe: Recipe) {
  return { ...tools.skeleton(recipe), env: recipe.env, flags: recipe.test_args };
}

export interface SolverRecipe extends Recipe {
  /** The tree's own files have taken the place of some that admission compiled, and may not compile themselves. */
  has_untried_tests?: true;
}

export function makeTreeRequest(tools: Toolchain, recipe: SolverRecipe, paths: SandboxPaths, tree = treePath(paths)) {
  return {
    ...tools.makeTreeRequest(recipe),
    tree,
    build: paths.build,
    layer: paths.layer,
    env: { ...recipe.env, ...treeVariables(tree) },
    flags: recipe.test_args,
    commands: recipe.build,
    has_untried_tests: recipe.has_untried_tests,
  };
}

/** For a build that a solver can read. The benchmarks that stay may have comments on the change. */
export function hideChange(tools: Toolchain, recipe: Recipe, keepsBenchmarks: boolean): SolverRecipe {
  const kept = tools.listForSolver(recipe.files ?? {}, keepsBenchmarks);
  const files = Object.fromEntries(kept.map(([path, text]) => [path, withoutComments(path, text)]));
  const isUntried = kept.length < Object.keys(recipe.files ?? {}).length;
  // A benchmark's command names its binary by its place in this list.
  const modules = keepsBenchmarks || tools.needsOrder ? recipe.modules : recipe.modules.toSorted();
  return { ...recipe, modules, files, ...(isUntried && { has_untried_tests: true }) };
}

/** The project's programs, and the language's own tool as docker/compiled/building.py wraps it. */
export function listShellFolders(paths: SandboxPaths): string[] {
  return [binPath(paths), `${paths.build}/tools`];
}

export function planImage(tools: Toolchain, recipe: Recipe, { paths, builder, tree }: ImagePlaces): ImagePlan {
  const steps = [...SYSTEM_PYTHON, `${builder}/run_module.py`, `${tools.name}.steps`];
  const step = (name: string, request: object) => planStep(builder, name, [...steps, name], request);
  return {
    baseImage: nameBaseImage(tools, recipe),
    system: { ...planSystemStep(recipe.system_packages), files: readStepFiles(tools) },
    layer: step("layer", { ...makeLayerRequest(tools, recipe), layer: paths.layer, cache: "/tmp/perfmine-cache" }),
    indexVariables: tools.indexVariables,
    build: step("tree", makeTreeRequest(tools, recipe, paths, tree)),
    bin: listShellFolders(paths),
    env: { ...recipe.env, ...treeVariables(tree) },
    ignorePatterns: tools.ignorePatterns,
  };
}

/** The code that builds, by its paths under docker/. Layers outlive upgrades of perfmine, so their keys cover it. */
function readStepFiles({ name }: Toolchain): TextFiles {
  const own = Object.keys(readHarnessFiles(name)).flatMap((path) => (path === "binaries.py" ? [] : `${name}/${path}`));
  const paths = ["run_module.py", "compiled/__init__.py", "compiled/building.py", ...own];
  return Object.fromEntries(paths.map((path) => [path, readHarnessFile(path)]));
}
