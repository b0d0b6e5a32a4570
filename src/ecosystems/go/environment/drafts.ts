// Chooses the packages and tests to build for a change, and what to give up if some do not compile.

import { posix } from "node:path";
import { BuildError } from "../../../errors.js";
import { addItems, findNamesake, type TestItem } from "../../common/compiled/test-code.js";
import { type BuildDraft, findFailedTargets, type TextFiles } from "../../common/compiled/toolchain.js";
import { applySplices } from "../../common/mutation/edits.js";
import { outline } from "../../common/syntax/index.js";
import type { TreeReader } from "../../common/tree-reader.js";
import type { RecipeRequest } from "../../contract.js";
import { mergeRequirements, STUB, withoutOutsiders, withSiblings, writeStub } from "./manifests.js";
import {
  findModule,
  type GoProject,
  hasBenchmarks,
  Packages,
  parseModules,
  readProject,
  WITH_TESTS,
} from "./packages.js";
import { testCode } from "./test-code.js";

interface Choice {
  label: string;
  tested: string[];
  others: string[];
  /** Packages without which the recipe is of no use. */
  changed: string[];
  manifests: TextFiles;
  /** Test files that take the place of the base's. */
  tests: TextFiles;
  base: TreeReader;
}

export async function drafts({ paths, override }: RecipeRequest, base: TreeReader, later: TreeReader) {
  const [before, current] = [await readProject(base), await readProject(later)];
  const edited = paths.filter((path) => /\.(go|s)$/.test(path));
  const changed = edited.map((path) => posix.dirname(path));
  // Either side's imports may be needed, and the change may add the only benchmarks.
  const files = [...before.files, ...current.files.filter((file) => !file.isTest || file.hasBenchmarks)];
  const packages = new Packages({ modules: before.modules, files });
  const near = override?.modules ? parseModules(override.modules) : packages.near(edited);
  if (near.tested.length + near.others.length === 0)
    throw new BuildError("No package of a module holds the change.", "");
  const tests = await findEditedBenchmarks(near.tested, base, later);

  const variants: [string, TextFiles, TextFiles][] = [["go.mod", before.modules, current.modules]];
  if (Object.entries(before.modules).some(([folder, text]) => (current.modules[folder] ?? text) !== text)) {
    variants.push(["the change's go.mod", current.modules, before.modules]);
  }
  const all: BuildDraft[] = [];
  for (const [label, first, second] of variants) {
    const merged = Object.entries(before.modules).map(([folder, text]) => [
      folder,
      mergeRequirements(first[folder] ?? text, second[folder] ?? ""),
    ]);
    const manifests = await makeManifests(near, packages, Object.fromEntries(merged), [base, later]);
    all.push(makeDraft({ label, ...near, changed, manifests, tests, base }));
  }
  return all;
}

/** Test files in which the change adds or edits a benchmark. */
async function findEditedBenchmarks(folders: string[], base: TreeReader, later: TreeReader): Promise<TextFiles> {
  const edited: TextFiles = {};
  for (const path of later.files.filter((file) => file.endsWith("_test.go") && folders.includes(posix.dirname(file)))) {
    const [before, after] = [await base.text(path), await later.text(path)];
    if (before === after || !hasBenchmarks(path, after)) continue;
    const known = outline(path, before).map(({ code }) => code);
    if (outline(path, after).some(({ words, code }) => words.has("B") && !known.includes(code))) {
      edited[path] = keepBaseTests(path, before, after);
    }
  }
  return edited;
}

/** The base's file with the commit's benchmarks. The commit's own would hide the tests and tables that it changes. */
export function keepBaseTests(path: string, before: string, after: string): string {
  const [older, newer] = [testCode.listItems(path, before), testCode.listItems(path, after)];
  const listWords = (items: TestItem[]): string[] => items.flatMap(({ text }) => text.match(/\w+/g) ?? []);
  const fresh = newer.filter((item) => item.kind !== "test" && !findNamesake(older, item));
  const wanted = listWords([...fresh, ...newer.filter(({ kind }) => kind === "benchmark")]);
  /** A benchmark needs it, and either no test does, or it takes other parameters now, such as `testing.TB`. */
  function givesWay(helper: TestItem): boolean {
    const name = helper.name.split(".").at(-1) ?? "";
    const users = older.filter((item) => item !== helper && item.kind !== "benchmark");
    const [was, is] = [helper, findNamesake(newer, helper)].map((item) => /^func [^{]*/.exec(item?.text ?? "")?.[0]);
    return wanted.includes(name) && (was !== is || !listWords(users).includes(name));
  }
  const replaced = older
    .filter((item) => item.kind === "benchmark" || (item.kind === "helper" && givesWay(item)))
    .map((item) => ({ ...item, text: findNamesake(newer, item)?.text ?? (item.kind === "helper" ? item.text : "") }));
  const text = addItems(testCode, path, applySplices(before, replaced), fresh);
  return testCode.dropUnusedImports(path, text, [before, after]);
}

async function makeManifests(
  { tested, others }: Pick<Choice, "tested" | "others">,
  packages: Packages,
  modules: GoProject["modules"],
  trees: [TreeReader, TreeReader],
): Promise<TextFiles> {
  const manifests: TextFiles = {};
  for (const [module, text] of Object.entries(modules)) {
    const inModule = (name: string): string => posix.join(module, name);
    const built = [...tested, ...others].filter((folder) => findModule(folder, modules) === module);
    // Another module's go.mod may name this one as a replacement.
    manifests[inModule("go.mod")] = text;
    if (built.length === 0) continue;
    const closures = built.map((folder) => packages.closure(folder, tested.includes(folder)));
    const foreign = closures.flatMap((closure) => closure.foreign);
    if (trees[0].has(inModule("vendor/modules.txt"))) {
      // The tree has its dependencies, and its go.mod has to agree with them.
      manifests[inModule(STUB)] = writeStub(foreign.filter((name) => !/^[^/]*\./.test(name)));
      continue;
    }
    const siblings = new Set(closures.flatMap(({ own }) => own.flatMap((folder) => findModule(folder, modules) ?? [])));
    const sums = `${await trees[0].text(inModule("go.sum"))}\n${await trees[1].text(inModule("go.sum"))}`;
    // The tests that import those then fail to compile, and are left out like any others that do.
    const { manifest, outsiders } = withoutOutsiders(module, withSiblings(module, [...siblings], modules));
    const isOutside = (name: string): boolean => outsiders.some((outsider) => `${name}/`.startsWith(`${outsider}/`));
    manifests[inModule("go.mod")] = manifest;
    manifests[inModule("go.sum")] = [...new Set(sums.split("\n"))]
      .flatMap((line) => (line ? `${line}\n` : []))
      .join("");
    manifests[inModule(STUB)] = writeStub(foreign.filter((name) => !isOutside(name)));
  }
  return manifests;
}

function makeDraft(choice: Choice): BuildDraft {
  const { label, tested, others, manifests, tests } = choice;
  return {
    label,
    modules: [...others, ...tested.map((folder) => folder + WITH_TESTS)],
    files: { ...manifests, ...tests },
    locked: true,
    retreat(log) {
      const next = findFailedTargets(log).reduce<Choice | null>(
        (left, folder) => left && without(left, folder, log),
        choice,
      );
      return next && next !== choice ? makeDraft(next) : null;
    },
  };
}

/** A test file that the compiler names goes back to the base's, or else goes. With none named, the package goes. */
function without(choice: Choice, folder: string, log: string): Choice | null {
  const named = [...log.matchAll(/^(?:\S*\/)?([^\s/]+_test\.go):\d+/gm)].map(([, name = ""]) =>
    posix.join(folder, name),
  );
  const blamed = named.filter(
    (path) => (choice.tests[path] ?? choice.base.has(path)) && choice.tested.includes(folder),
  );
  if (blamed.length > 0) {
    const tests = { ...choice.tests };
    const replaced = Object.keys(tests).filter((path) => posix.dirname(path) === folder && tests[path]);
    for (const path of replaced) delete tests[path];
    if (replaced.length === 0) for (const path of blamed) tests[path] = "";
    return { ...choice, tests };
  }
  if (choice.changed.includes(folder)) return null;
  const rest = (folders: string[]): string[] => folders.filter((other) => other !== folder);
  return { ...choice, tested: rest(choice.tested), others: rest(choice.others) };
}
