// The declarations in files of tests, and how those of two versions of a file are combined.

import type { Recipe } from "../../recipe.js";
import { applySplices, insertAt } from "../mutation/edits.js";
import type { Span } from "../syntax/index.js";
import type { TreeReader } from "../tree-reader.js";

/** The smallest part that can be left out, which is done by cutting its span. */
export interface TestItem extends Span {
  /** A `module` is anything that holds other items, and ends with a brace. */
  kind: "test" | "benchmark" | "helper" | "import" | "module";
  /** The modules around it within its file, each followed by `::`. */
  scope: string;
  /** The same in every version of the file. */
  name: string;
  /** As it would stand by itself. */
  text: string;
}

export interface CompileError {
  message: string;
  /** Where it may have to be mended, the likeliest first. Lines and columns start at 1. */
  places: { path: string; line: number; column: number }[];
  /** The names that were not found. There are none in an error of another kind, and null stands for an import. */
  missing: (string | null)[];
}

export interface ChangeReaders {
  base: TreeReader;
  /** The commit after the change. */
  later: TreeReader;
  /** The change's source files. */
  paths: string[];
}

/** What a language knows of its tests' source. */
export interface TestCode {
  /** In order, a module before its contents. Of a source file, only what is compiled for tests alone. */
  listItems(path: string, text: string): TestItem[];
  /** Where imports go, if they cannot follow other items. */
  findImportsStart?(text: string): number;
  /** Where an unused import is an error: the text without those that only its `earlier` versions used. */
  dropUnusedImports?(path: string, text: string, earlier: string[]): string;
  /** Where tests lie inside source files: the `source` with the tests of another version. Null for a file of tests alone. */
  placeTests?(path: string, tests: string, source: string): string | null;
  readErrors(log: string, recipe: Recipe): CompileError[];
  /** Whether a name that the change took away was no part of the public API. */
  wasPrivate(name: string, change: ChangeReaders): Promise<boolean>;
  /** For a target as a build's log names it. */
  holdsTests(target: string, recipe: Recipe): boolean;
}

export function findNamesake(items: TestItem[], { scope, name }: TestItem): TestItem | undefined {
  return items.find((item) => item.scope === scope && item.name === name);
}

export function findTwin(items: TestItem[], { scope, text }: TestItem): TestItem | undefined {
  return items.find((item) => item.scope === scope && item.text === text);
}

/** The text with items of another version, each at the end of its module. One whose module is absent is passed over. */
export function addItems(code: TestCode, path: string, text: string, added: TestItem[]): string {
  const modules = code.listItems(path, text).filter(({ kind }) => kind === "module");
  const splices = added.flatMap((item) => {
    const holder = modules.find(({ scope, name }) => `${scope}${name}::` === item.scope);
    if (item.scope !== "" && !holder) return [];
    const end = holder ? holder.to - 1 : text.length;
    return insertAt(item.kind === "import" ? (code.findImportsStart?.(text) ?? end) : end, `\n${item.text}\n`);
  });
  return applySplices(text, splices);
}
