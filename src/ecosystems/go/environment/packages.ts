// Reads a project's modules and packages, and finds those that a change can affect.

import { posix } from "node:path";
import { measureDistances, type TextFiles } from "../../common/compiled/toolchain.js";
import { listFoldersAbove, type TreeReader } from "../../common/tree-reader.js";
import type { Recipe } from "../../recipe.js";

/** For a project that is older than modules, and never imports itself. */
const UNNAMED = "example.invalid/project";
const IGNORED_FOLDER = /(^|\/)(vendor|testdata|[._][^/]*)\//;
const OTHER_SYSTEM = /_(windows|plan9|js|wasm|wasip1|aix|solaris|zos)(_\w+)?\.go$/;
/** In a recipe's `modules`, it follows the folder of a package whose tests and benchmarks are built too. */
export const WITH_TESTS = ":test";

interface GoFile {
  path: string;
  /** Without `_test`. */
  package: string;
  imports: string[];
  isTest: boolean;
  hasBenchmarks: boolean;
}

export interface GoProject {
  /** The text of each go.mod, by its folder. The root is `.`. */
  modules: TextFiles;
  files: GoFile[];
}

export async function readProject(reader: TreeReader): Promise<GoProject> {
  const modules: TextFiles = {};
  const files: GoFile[] = [];
  for (const path of reader.files.filter((file) => !IGNORED_FOLDER.test(file))) {
    if (posix.basename(path) === "go.mod") modules[posix.dirname(path)] = await reader.text(path);
    if (!path.endsWith(".go") || OTHER_SYSTEM.test(path)) continue;
    const text = await reader.text(path);
    if (isUsuallyBuilt(text)) files.push(describe(path, text));
  }
  if (Object.keys(modules).length === 0) modules["."] = `module ${guessModuleName(files)}\n\ngo 1.16\n`;
  return { modules, files };
}

export function hasBenchmarks(path: string, text: string): boolean {
  return path.endsWith("_test.go") && /^func Benchmark/m.test(text);
}

function describe(path: string, text: string): GoFile {
  const head = (text.split(/^(?:func|type|var|const)\b/m, 1)[0] ?? "").replace(/\/\/.*|\/\*[\s\S]*?\*\//g, "");
  return {
    path,
    package: /\bpackage\s+(\w+?)(?:_test)?\b/.exec(head)?.[1] ?? "",
    imports: [...head.matchAll(/"(\w[\w.~/+-]*)"/g)].map(([, name = ""]) => name).filter((name) => name !== "C"),
    isTest: path.endsWith("_test.go"),
    hasBenchmarks: hasBenchmarks(path, text),
  };
}

/** False for a file that needs a tag of the project's own, such as `ignore` or `tools`, or another system. */
function isUsuallyBuilt(text: string): boolean {
  const condition = /^\/\/(?:go:build| ?\+build) (.*)/m.exec(text.split(/^package /m, 1)[0] ?? "")?.[1];
  return condition === undefined || /!|\b(linux|darwin|unix|amd64|arm64|cgo|gc|go1)\b/.test(condition);
}

/** The prefix under which the project's files most often import its own folders. */
function guessModuleName(files: GoFile[]): string {
  const folders = [...new Set(files.map(({ path }) => posix.dirname(path)))];
  const root = files.find(({ path, isTest }) => !path.includes("/") && !isTest)?.package;
  const votes = new Map<string, number>();
  for (const { path, imports, isTest } of files) {
    for (const name of imports.filter((imported) => /^[^/]+\.[^/]+\//.test(imported))) {
      const folder = folders.find((known) => name.endsWith(`/${known}`));
      const isRoot = root && posix.basename(name).includes(root) && (isTest || path.includes("/"));
      const prefix = folder ? name.slice(0, -folder.length - 1) : isRoot ? name : null;
      // A test may also import a rival of the same name, to compare the two.
      if (prefix) votes.set(prefix, (votes.get(prefix) ?? 0) + (isTest ? 1 : 10));
    }
  }
  return [...votes].sort((a, b) => b[1] - a[1])[0]?.[0] ?? UNNAMED;
}

export function readModuleName(manifest: string): string {
  return /^\s*module\s+"?([^\s"]+)/m.exec(manifest)?.[1] ?? UNNAMED;
}

export function parseModules(modules: string[]): { tested: string[]; others: string[] } {
  return {
    tested: modules.filter((name) => name.endsWith(WITH_TESTS)).map((name) => name.slice(0, -WITH_TESTS.length)),
    others: modules.filter((name) => !name.endsWith(WITH_TESTS)),
  };
}

export function listModules({ files = {} }: Recipe): TextFiles {
  const manifests = Object.entries(files).filter(([path]) => posix.basename(path) === "go.mod");
  return Object.fromEntries(manifests.map(([path, text]) => [posix.dirname(path), text]));
}

/** The folder of the module that holds a package's folder. */
export function findModule(folder: string, modules: TextFiles): string | undefined {
  return listFoldersAbove(`${folder}/file`).find((above) => above in modules);
}

/** The folder of an import, if it is one of the project's own. */
function findFolder(imported: string, modules: TextFiles): string | undefined {
  const [found] = Object.entries(modules)
    .map(([folder, manifest]) => ({ folder, name: readModuleName(manifest) }))
    .filter(({ name }) => `${imported}/`.startsWith(`${name}/`))
    .sort((a, b) => b.name.length - a.name.length);
  return found && posix.join(found.folder, `.${imported.slice(found.name.length)}`);
}

/** Each but a library costs a run of the linker in every build. */
const MOST = { withBenchmarks: 4, withTests: 24, programs: 4, libraries: 32 };

/** Which of a project's packages a change can affect, and what they import. */
export class Packages {
  private readonly byFolder = new Map<string, GoFile[]>();
  private readonly folders = new Map<string, string | undefined>();

  constructor(private readonly project: GoProject) {
    for (const file of project.files) {
      const folder = posix.dirname(file.path);
      if (findModule(folder, project.modules)) this.byFolder.set(folder, [...this.filesIn(folder), file]);
    }
  }

  /** All packages of a module of usual size. Of a larger one, those that are nearest to the change. */
  near(paths: string[]): { tested: string[]; others: string[] } {
    const all = [...this.byFolder.keys()];
    const changed = [...new Set(paths.map((path) => posix.dirname(path)))].filter((folder) =>
      this.byFolder.has(folder),
    );
    const distances = measureDistances(changed, all, (folder) => this.ownImports(folder, false));
    const measureDistance = (folder: string): number =>
      distances.get(folder) ??
      1 + Math.min(...this.ownImports(folder, true).map((used) => distances.get(used) ?? Infinity));
    const affected = all
      .filter((folder) => measureDistance(folder) < Infinity)
      .sort((a, b) => measureDistance(a) - measureDistance(b));
    // A patch may edit any package, most likely one that a workload runs on its way to the change.
    const used = affected.flatMap((folder) => this.closure(folder, false).own);
    const modules = changed.map((folder) => findModule(folder, this.project.modules));
    const siblings = all.filter((folder) => modules.includes(findModule(folder, this.project.modules)));
    const nearest = (among: string[], has: (file: GoFile) => boolean, count: number): string[] =>
      [...new Set(among)].filter((folder) => this.filesIn(folder).some(has)).slice(0, count);

    const ranked = [...affected, ...used, ...siblings];
    const withTests = nearest(ranked, (file) => file.isTest, Math.max(MOST.withTests, changed.length));
    const tested = [
      ...new Set([...withTests, ...nearest(affected, (file) => file.hasBenchmarks, MOST.withBenchmarks)]),
    ];
    const programs = nearest(affected, (file) => file.package === "main" && !file.isTest, MOST.programs);
    const libraries = nearest(ranked, (file) => file.package !== "main" && !file.isTest, MOST.libraries);
    const others = [...new Set([...changed, ...programs, ...libraries])];
    return { tested, others: others.filter((folder) => !tested.includes(folder)) };
  }

  /** All that building a package takes: the project's own folders, and the other imports. */
  closure(folder: string, withTests: boolean): { own: string[]; foreign: string[] } {
    const own = new Set([folder, ...this.ownImports(folder, withTests)]);
    for (const used of own) for (const next of this.ownImports(used, false)) own.add(next);
    const imports = [...own].flatMap((used) => this.imports(used, withTests && used === folder));
    return { own: [...own], foreign: imports.filter((name) => this.findFolder(name) === undefined) };
  }

  private ownImports(folder: string, withTests: boolean): string[] {
    return this.imports(folder, withTests).flatMap((name) => this.findFolder(name) ?? []);
  }

  private imports(folder: string, withTests: boolean): string[] {
    return [...new Set(this.filesIn(folder).flatMap(({ imports, isTest }) => (withTests || !isTest ? imports : [])))];
  }

  private findFolder(name: string): string | undefined {
    if (!this.folders.has(name)) {
      const folder = findFolder(name, this.project.modules);
      this.folders.set(name, folder !== undefined && this.byFolder.has(folder) ? folder : undefined);
    }
    return this.folders.get(name);
  }

  private filesIn(folder: string): GoFile[] {
    return this.byFolder.get(folder) ?? [];
  }
}
