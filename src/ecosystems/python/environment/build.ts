// Builds layers and trees, in an engine or in an exported image.

import { posix } from "node:path";
import { z } from "zod";
import type { Source } from "../../../git/source.js";
import { type Engine, type Image, type Sandbox, type SandboxPaths, withSandbox } from "../../../sandbox/contract.js";
import { hashJson } from "../../../store/hash.js";
import { buildImage, checkPackageNames, planStep, refuseEntry } from "../../common/build.js";
import { buildWithCache, CACHED_COMPILER } from "../../common/compiler-cache.js";
import { readHarnessFile, readHarnessFiles } from "../../common/harness.js";
import { treePath, treeVariables } from "../../common/layout.js";
import { TreeReader } from "../../common/tree-reader.js";
import type { ImagePlaces, ImagePlan } from "../../image.js";
import type { Recipe } from "../../recipe.js";
import { layerPythonPath, venvPath } from "../layout.js";
import { isCrate } from "./crates.js";
import { locateModules, openProject } from "./modules.js";
import { readProject } from "./project/index.js";
import { formatRequirement, parseRequirement } from "./project/requirements.js";
import { locateSiblings, SIBLINGS } from "./siblings.js";
import { runModule, uvVariables } from "./steps.js";
import { DJANGO_SETTINGS, findImportRoot } from "./test-setup.js";
import { nameBaseImage, nearestFirst } from "./toolchain.js";

/** A large extension takes most of an hour on one core. */
const NATIVE_SECONDS = 3600;
const HARNESS = "python/perfmine_harness";
const COMPILED_SOURCE = /\.(c|cc|cpp|cxx|pyx|rs|f|f90)$/i;

export async function build(engine: Engine, recipe: Recipe, source: Source, tree: string, base = tree): Promise<Image> {
  const layer = await buildLayer(engine, recipe);
  async function install(sandbox: Sandbox, built: string, baseBuild: Image | null): Promise<void> {
    const step = await prepareStep(sandbox.paths, treePath(sandbox.paths), recipe, source, built);
    const fromBase = baseBuild && {
      native: true,
      base_extensions: await withSandbox(engine, baseBuild, readExtensions),
      drops_sources: await dropsSources(source, base, built),
    };
    const request = { ...step.request, ...fromBase };
    const limit = request.native && { timeoutSeconds: NATIVE_SECONDS };
    await runModule(sandbox, { ...step, ...limit, request, module: "install", schema: z.null() });
  }

  const { native } = await readProject(await openProject(recipe, source, base));
  if (!native) return buildImage(engine, { layer, recipe, source, tree }, (sandbox) => install(sandbox, tree, null));
  const ownVariables = Object.keys(recipe.env).filter((name) => recipe.env[name] === recipe.env.PERFMINE_VERSION);
  const baseImage = nameBaseImage(recipe.toolchain);
  return buildWithCache(engine, { layer, baseImage, recipe, source, tree, base, ownVariables }, install);
}

/** For each extension module of a build, why it does not load, or null. See environment/extensions.py in the harness. */
async function readExtensions(sandbox: Sandbox): Promise<Record<string, string | null>> {
  const listed = await sandbox.readFile(`${sandbox.paths.build}/native/extensions.json`);
  return listed ? z.record(z.string(), z.string().nullable()).parse(JSON.parse(listed.toString("utf8"))) : {};
}

/** A patch that removes or moves compiled source may be meant to do away with an extension. */
async function dropsSources(source: Source, base: string, tree: string): Promise<boolean> {
  const kept = new Set(await source.listFiles(tree));
  return (await source.listFiles(base)).some((path) => COMPILED_SOURCE.test(path) && !kept.has(path));
}

const metadataSchema = z.object({ name: z.string().nullable(), requires: z.array(z.string()) });

/** Asks the build backend, offline, for the project's requirements. */
export async function readMetadata(engine: Engine, recipe: Recipe, source: Source, tree: string) {
  return withSandbox(engine, await buildLayer(engine, recipe), async (sandbox) => {
    const directory = `${sandbox.paths.scratch}/repo`;
    await sandbox.extract(directory, source.archive(tree));
    const step = await prepareStep(sandbox.paths, directory, recipe, source, tree);
    return runModule(sandbox, { ...step, module: "metadata", schema: metadataSchema });
  });
}

export async function buildLayer(engine: Engine, recipe: Recipe): Promise<Image> {
  const contents = describeLayer(recipe);
  // Layers outlive upgrades of perfmine, so their keys cover the code that makes them.
  const key = hashJson([contents, readHarnessFiles(`${HARNESS}/environment`)]);
  const baseImage = nameBaseImage(recipe.toolchain);
  return engine.image({ level: "layer", key, contentKey: hashJson(contents), baseImage }, async (sandbox) => {
    const { layer, cache } = sandbox.paths;
    const owns_system = engine.capabilities.ownsSystem;
    const request = { ...contents, layer, cache, as_of: recipe.resolved_as_of, owns_system };
    await runModule(sandbox, { module: "layer", python: "python3", request, schema: z.null(), env: uvVariables() });
  });
}

function describeLayer(recipe: Recipe) {
  checkRecipe(recipe);
  return {
    pythons: nearestFirst(recipe.toolchain),
    system_packages: recipe.system_packages,
    dependencies: recipe.dependencies,
    build_dependencies: recipe.build_dependencies,
  };
}

/** A recipe may come from someone else's task set, and its lists end up in installers' arguments. */
function checkRecipe(recipe: Recipe): void {
  function isPlain(text: string) {
    const requirement = parseRequirement(text);
    return requirement !== null && formatRequirement(requirement).toLowerCase() === text.toLowerCase();
  }
  const [wrong] = [
    ...[recipe.toolchain].filter((version) => !/^3\.([89]|\d\d)$/.test(version)),
    ...recipe.dependencies.filter((text) => !isPlain(text)),
    ...recipe.build_dependencies.filter((text) => !isPlain(text) && !isCrate(text)),
  ];
  if (wrong !== undefined) refuseEntry(wrong);
  checkPackageNames(recipe.system_packages);
}

/** What a step needs to work on a tree that lies in `directory`. */
export async function prepareStep(
  paths: SandboxPaths,
  directory: string,
  recipe: Recipe,
  source: Source,
  tree: string,
) {
  const reader = await openProject(recipe, source, tree);
  const project = await readProject(reader);
  const places = locateModules(reader, recipe.modules);
  const inTree = (path: string) => posix.join(reader.directory, path);
  const siblings = SIBLINGS in recipe.env ? await locateSiblings(await TreeReader.open(source, tree), recipe.env) : [];
  const settings = recipe.env[DJANGO_SETTINGS] && findImportRoot(reader, recipe.env[DJANGO_SETTINGS]);
  return {
    python: layerPythonPath(paths),
    env: { ...recipe.env, ...treeVariables(directory) },
    request: {
      layer: paths.layer,
      venv: venvPath(paths),
      tree: directory,
      directory: reader.directory,
      name: project.name,
      backend: recipe.env.PERFMINE_INSTALL === "path" ? null : project.backend,
      native: project.native !== null,
      launcher: `${paths.harness}/${CACHED_COMPILER}`,
      from_wheel: project.native?.fromWheel ?? false,
      backend_path: project.backendPath,
      commands: recipe.build,
      modules: recipe.modules,
      roots: [...new Set(places.map((place) => inTree(place.root)))],
      // These come after the layer, so that nothing in them can stand in for a dependency.
      later_roots: [...new Set([...siblings.flatMap(({ roots }) => roots), ...(settings ? [settings] : [])])],
      siblings: Object.fromEntries(siblings.map(({ name, version }) => [name, version])),
      code: [...places.map((place) => inTree(place.path)), ...siblings.flatMap(({ code }) => code)],
      version_files: reader.files.filter((path) => posix.basename(path) === "_version.py").map(inTree),
    },
  };
}

export async function planImage(recipe: Recipe, source: Source, tree: string, places: ImagePlaces): Promise<ImagePlan> {
  const { paths, builder } = places;
  const { system_packages, ...contents } = describeLayer(recipe);
  const { python, env, request } = await prepareStep({ ...paths, harness: builder }, places.tree, recipe, source, tree);

  const step = (name: string, interpreter: string, data: unknown) =>
    planStep(builder, name, [interpreter, "-I", "-B", `${builder}/launch.py`, "image", name], data);

  const system = step("system", "python3", { toolchain: recipe.toolchain, system_packages });
  return {
    baseImage: nameBaseImage(recipe.toolchain),
    system: { ...system, files: { ...readBuildSteps(), ...system.files } },
    layer: step("layer", "python3", { ...contents, layer: paths.layer, as_of: recipe.resolved_as_of }),
    indexVariables: ["PIP_INDEX_URL", "UV_INDEX", "UV_PYTHON_INSTALL_MIRROR", "UV_PYTHON_DOWNLOADS"],
    build: step("build", python, { ...request, env }),
    bin: [`${venvPath(paths)}/bin`],
    env: { ...env, VIRTUAL_ENV: venvPath(paths) },
    ignorePatterns: ["__pycache__/", "*.pyc", ".pytest_cache/", ".hypothesis/", "*.egg-info/"],
  };
}

/** The part of the harness that builds, as a package of its own, so that nothing that measures is in the image. */
function readBuildSteps(): Record<string, string> {
  const environment = Object.keys(readHarnessFiles(`${HARNESS}/environment`));
  const names = ["exchange.py", "image.py", ...environment.map((name) => `environment/${name}`)];
  return {
    "launch.py": readHarnessFile("image/launch_step.py"),
    [CACHED_COMPILER]: readHarnessFile(CACHED_COMPILER),
    "steps/__init__.py": "",
    ...Object.fromEntries(names.map((name) => [`steps/${name}`, readHarnessFile(`${HARNESS}/${name}`)])),
  };
}
