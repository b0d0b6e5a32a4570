// Derives the commands that build a package.

import { posix } from "node:path";
import { quote } from "shlex";
import type { TreeReader } from "../../common/tree-reader.js";
import { isTypeScript } from "../changes/syntax.js";
import type { Package } from "./project.js";
import { expandScript } from "./scripts.js";

/** A program of the layer, which makes a package's entry points from its sources with esbuild. */
export const BUNDLE = "perfmine-bundle";

/** By each package's own script without its types and manuals, or whole; by the root's; with esbuild; or not at all. */
export type BuildMethod = "code" | "scripts" | "root" | "bundle" | "none";

const buildScripts = [
  "build",
  "compile",
  "build:js",
  "build:lib",
  "build:node",
  "bundle",
  "prepare",
  "prepack",
  "prepublishOnly",
  "prepublish",
  "pretest",
];
/** These often take most of a build. A few projects make their code in them too, so the whole script is tried next. */
const besideCode = { script: /[:_-](types|typings|dts|declarations?|man)$/, step: /\btsc\b.*--emitDeclarationOnly\b/ };
const outputFolder = /^(dist|lib|build|out|cjs|esm|es|umd)\//;
const checking = /^(\w+=\S* +)*(jest|vitest|mocha|jasmine|tap|ava|nyc|c8|npm|node --test)\b/;

/** The ways worth trying for a change to `paths`, the likeliest first. */
export function listBuildMethods(reader: TreeReader, built: Package[], paths: string[]): BuildMethod[] {
  if (!built.some((each) => needsBuild(reader, each, paths))) return ["none", "scripts", "bundle"];
  const isShorter = built.some((each) => findOwnCommands(each, true).join() !== findOwnCommands(each).join());
  return [...(isShorter ? (["code"] as const) : []), "scripts", "bundle", "root"];
}

export function deriveBuildCommands(
  reader: TreeReader,
  way: BuildMethod,
  built: Package[],
  root: Package | undefined,
  paths: string[],
): string[] {
  if (way === "none") return [];
  if (way === "root") return root ? inFolder(root, findOwnCommands(root)) : [];
  const needy = built.filter((each) => needsBuild(reader, each, paths));
  return (needy.length > 0 ? needy : built).flatMap((each) => {
    const own =
      way !== "bundle" && !listEntryPoints(each).some(isTypeScript) ? findOwnCommands(each, way === "code") : [];
    return inFolder(each, own.length > 0 ? own : [BUNDLE]);
  });
}

function findOwnCommands({ manifest }: Package, onlyCode = false): string[] {
  const scripts = Object.fromEntries(
    Object.entries(manifest.scripts).map(([name, line]) => [
      name,
      onlyCode && besideCode.script.test(name) ? "" : line,
    ]),
  );
  const isWanted = (step: string): boolean => !checking.test(step) && !(onlyCode && besideCode.step.test(step));
  const ways = buildScripts.map((name) => expandScript(scripts, name).filter(isWanted));
  return ways.find((steps) => steps.length > 0) ?? [];
}

function inFolder({ folder }: Package, commands: string[]): string[] {
  const quoted = quote(folder.replace(/^-/, "./-"));
  return commands.map((command) => (folder ? `cd ${quoted} && ${command}` : command));
}

/** An entry point is absent or not JavaScript, or it is committed output, which an edit would leave stale. */
function needsBuild(reader: TreeReader, owner: Package, paths: string[]): boolean {
  const own = reader.within(owner.folder);
  const entries = listEntryPoints(owner);
  const exists = (path: string) => ["", ".js", ".json", "/index.js"].some((ending) => own.has(path + ending));
  if (entries.some((path) => isTypeScript(path) || !exists(path))) return true;
  const changed = paths.map((path) => posix.relative(`/${owner.folder}`, `/${path}`)).filter((path) => own.has(path));
  if (changed.some(isTypeScript)) return true;
  const isOutput = entries.some((path) => outputFolder.test(path)) && changed.some((path) => !outputFolder.test(path));
  return isOutput && findOwnCommands(owner).length > 0;
}

/** The files that Node loads for the package's name. */
function listEntryPoints({ manifest: { exports, main } }: Package): string[] {
  function targets(value: unknown): string[] {
    if (typeof value === "string") return [value];
    if (Array.isArray(value)) return targets(value[0]);
    const entries = Object.entries(value ?? {}).filter(([key]) => /^(\.|node|import|require|default)$/.test(key));
    return entries.flatMap(([, inner]) => targets(inner));
  }
  const found = exports ? targets(exports) : main ? [main] : [];
  return found.map((path) => posix.normalize(path).replace(/\/$/, "")).map((path) => (path === "." ? "index" : path));
}
