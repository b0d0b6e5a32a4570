// Passes a compiler's cache from a base to its patches, and from the first base of a month to the others.
// Each build gets a copy, and only a base's build is ever copied, so nothing that a patch writes reaches another build.

import { Readable } from "node:stream";
import { InfrastructureError } from "../../errors.js";
import { type Engine, type Image, type LayerSpec, type Sandbox, withSandbox } from "../../sandbox/contract.js";
import { hashJson } from "../../store/hash.js";
import type { Recipe } from "../recipe.js";
import type { SourceTree } from "../suite.js";
import { readHarnessFile } from "./harness.js";
import { treePath } from "./layout.js";

/** Under docker/. A build's compilers run behind it. */
export const CACHED_COMPILER = "common/cached-compiler.sh";

const COPY_SECONDS = 600;
/** In pieces, since a sandbox hands over only files of a limited size. */
const PACK = 'tar -C "$1" -cf "$2.tar" . && split -b 64m -a 3 "$2.tar" "$2-" && rm "$2.tar" && ls "$2"-*';
/** An entry gets a new date whenever it is used. */
const MARK_UNUSED = '[ ! -d "$1" ] || find "$1" -type f -exec touch -t 200001010000 {} +';
const REMOVE_UNUSED = String.raw`[ ! -d "$1" ] || find "$1" \( -type f -mtime +365 -o -type d -empty \) -delete`;

interface CachedBuild extends SourceTree {
  layer: Image;
  /** The one under `layer`. */
  baseImage: string;
  recipe: Recipe;
  /** The tree itself, unless that is a patched one. */
  base: string;
  /** The recipe's variables that differ from one commit to the next. */
  ownVariables?: string[];
}

/** Builds a tree that is already in place. `base` is the image of a patched tree's base. */
type Compile = (sandbox: Sandbox, tree: string, base: Image | null) => Promise<unknown>;

/** Like `buildImage`, but what was compiled before is not compiled again. */
export async function buildWithCache(engine: Engine, build: CachedBuild, compile: Compile): Promise<Image> {
  const { layer, recipe, source, tree } = build;
  const base = build.base === tree ? null : await buildWithCache(engine, { ...build, tree: build.base }, compile);
  const key = hashJson([layer.key, recipe, tree, ...(base ? [build.base] : [])]);
  return engine.image({ level: "build", key, layer }, async (sandbox) => {
    await sandbox.extract(treePath(sandbox.paths), source.archive(tree));
    if (!base) return shareWithNeighbours(engine, build, sandbox, () => compile(sandbox, tree, null));
    await withSandbox(engine, base, (from) => copyFolder(from, cachePath(from), sandbox, cachePath(sandbox)));
    await compile(sandbox, tree, base);
    await sandbox.exec(["rm", "-rf", cachePath(sandbox)], { timeoutSeconds: COPY_SECONDS });
  });
}

function cachePath({ paths }: Sandbox): string {
  return `${paths.build}/compiler-cache`;
}

/** The month's cache is kept as a layer on which nothing is built, so it outlasts the builds and is in no solver's image. */
async function shareWithNeighbours(
  engine: Engine,
  build: CachedBuild,
  sandbox: Sandbox,
  compile: () => Promise<unknown>,
): Promise<void> {
  // Only such an engine keeps repositories apart, and has the same paths in every layer.
  const spec = engine.capabilities.ownsSystem ? await describeMonth(build) : null;
  if (!spec) return void (await compile());
  // The rest is Cargo's, which goes by dates.
  const folder = `${cachePath(sandbox)}/by-content`;
  const kept = await engine.image(spec, () => Promise.reject(new Error("It is not there yet"))).catch(() => null);
  if (kept) {
    await withSandbox(engine, kept, (from) => copyFolder(from, from.paths.layer, sandbox, folder));
    await runScript(sandbox, MARK_UNUSED, folder);
    await compile();
    // The neighbour may be a later commit, which has this task's answer. What is left, this tree would have made too.
    await runScript(sandbox, REMOVE_UNUSED, folder);
    return;
  }
  await compile();
  async function keep(to: Sandbox): Promise<void> {
    if (!(await copyFolder(sandbox, folder, to, to.paths.layer))) throw new Error("There is nothing to keep");
  }
  // The next neighbour tries again.
  await engine.image(spec, keep).catch(() => {});
}

/** A recipe's commands can write anything into a cache, so those that were turned down share nothing with the next. */
async function describeMonth(build: CachedBuild): Promise<LayerSpec | null> {
  const { source, tree, recipe, baseImage, ownVariables = [] } = build;
  const date = await source.readDate(tree);
  if (date === null) return null;
  const env = Object.entries(recipe.env).filter(([name]) => !ownVariables.includes(name));
  const way = [recipe.ecosystem, recipe.toolchain, recipe.system_packages, recipe.build, Object.fromEntries(env)];
  return { level: "layer", key: hashJson([readHarnessFile(CACHED_COMPILER), date.slice(0, 7), way]), baseImage };
}

/** False if there is no such folder, or no room to pack it. A build then only takes longer. */
async function copyFolder(from: Sandbox, folder: string, to: Sandbox, target: string): Promise<boolean> {
  const command = ["sh", "-c", PACK, "pack", folder, `${from.paths.scratch}/compiler-cache`];
  const { exitCode, stdout } = await from.exec(command, { timeoutSeconds: COPY_SECONDS });
  if (exitCode === 0) await to.extract(target, Readable.from(readPieces(from, stdout.trim().split("\n"))));
  return exitCode === 0;
}

async function* readPieces(sandbox: Sandbox, paths: string[]): AsyncGenerator<Buffer> {
  for (const path of paths) yield (await sandbox.readFile(path)) ?? Buffer.alloc(0);
}

async function runScript(sandbox: Sandbox, script: string, folder: string): Promise<void> {
  const { exitCode, stderr } = await sandbox.exec(["sh", "-c", script, "sh", folder], { timeoutSeconds: COPY_SECONDS });
  if (exitCode !== 0) throw new InfrastructureError(`Could not sort out the compiler's cache: ${stderr.slice(-500)}`);
}
