// The declarations of Go's tests, and what its compiler says of them.

import { posix } from "node:path";
import type { SyntaxNode } from "@lezer/common";
import type { ChangeReaders, CompileError, TestCode, TestItem } from "../../common/compiled/test-code.js";
import { findFailedTargets } from "../../common/compiled/toolchain.js";
import { applySplices } from "../../common/mutation/edits.js";
import { descendants, listChildren, sliceText } from "../../common/syntax/grammar.js";
import { parse, parseTree } from "../../common/syntax/index.js";
import type { Recipe } from "../../recipe.js";
import { findRole } from "../roles.js";
import { findModule, listModules, parseModules } from "./packages.js";

const MISSING = /(?:: undefined: (?:\w+\.)?|has no field or method |\(missing method |: unknown field )(\w+)/;

export const testCode = {
  listItems,
  findImportsStart: (text) => parseTree("a.go", text)?.root.getChild("PackageClause")?.to ?? 0,
  dropUnusedImports(path, text, earlier) {
    const [used, known] = [listQualifiers(path, text), earlier.flatMap((each) => listQualifiers(path, each))];
    // A package's name is only guessed from its path, so it counts only if it was seen in use.
    const unused = listItems(path, text).filter(({ kind, name }) => {
      const [, alias, last] = /^(?:(\w+)\s*".*|".*?(\w+)(?:[./]v\d+)?)"$/.exec(name) ?? [];
      const qualifier = alias ?? last ?? "";
      return kind === "import" && known.includes(qualifier) && !used.includes(qualifier);
    });
    return applySplices(
      text,
      unused.map(({ from, to }) => ({ from, to, text: "" })),
    );
  },
  readErrors,
  wasPrivate,
  holdsTests: (target, { modules }) => parseModules(modules).tested.includes(target),
} satisfies TestCode;

function listItems(path: string, text: string): TestItem[] {
  const isTests = path.endsWith("_test.go") || (path.endsWith(".go") && findRole(path) === "test");
  return listChildren((isTests && parseTree(path, text)?.root) || null).flatMap((node) => readItems(node, text));
}

function readItems(node: SyntaxNode, text: string): TestItem[] {
  const whole = { from: node.from, to: node.to, scope: "", text: sliceText(node, text) };
  if (node.name === "ImportDecl") {
    return descendants(node, /^ImportSpec$/).map((spec) => {
      const { from, to } = node.getChild("SpecList") ? spec : node;
      return {
        from,
        to,
        kind: "import",
        scope: "",
        name: sliceText(spec, text),
        text: `import ${sliceText(spec, text)}`,
      };
    });
  }
  if (!node.name.endsWith("Decl")) return [];
  const name =
    node.name === "MethodDecl"
      ? `${sliceText(descendants(node, /^TypeName$/)[0], text)}.${sliceText(node.getChild("FieldName"), text)}`
      : sliceText(descendants(node, /^DefName$/)[0], text);
  const isBenchmark = /\btesting\.B\b/.test(sliceText(node.getChildren("Parameters").at(-1), text));
  const isTest = node.name === "FunctionDecl" && /^(Test|Example|Fuzz)/.test(name) && name !== "TestMain";
  return [{ ...whole, name, kind: isBenchmark ? "benchmark" : isTest ? "test" : "helper" }];
}

function listQualifiers(path: string, text: string): string[] {
  return [...(parse(path, text)?.code ?? "").matchAll(/(?<!\. )\b(\w+) \. [A-Z]/g)].map(([, name = ""]) => name);
}

/** A path is relative to the module in which the compiler ran. */
function readErrors(log: string, recipe: Recipe): CompileError[] {
  const modules = listModules(recipe);
  const roots = [...new Set(findFailedTargets(log).flatMap((folder) => findModule(folder, modules) ?? []))];
  return [...log.matchAll(/^\S+\.go:\d+:\d+: .*(?:\n\t.*)*/gm)].map(([message]) => ({
    message,
    places: [...message.matchAll(/^\t?(\S+\.go):(\d+):(\d+): /gm)].flatMap(([, file = "", line, column]) =>
      roots.map((root) => ({ path: posix.join(root, file), line: Number(line), column: Number(column) })),
    ),
    missing: MISSING.exec(message)?.slice(1) ?? [],
  }));
}

/** Other modules can use only a capitalized name of a capitalized type, and none of an internal package or a program. */
async function wasPrivate(name: string, { base, paths }: ChangeReaders): Promise<boolean> {
  const isExported = (word: string): boolean => /^\p{Lu}/u.test(word);
  if (!isExported(name)) return true;
  const arePublic: boolean[] = [];
  for (const path of paths.filter((file) => file.endsWith(".go"))) {
    const text = await base.text(path);
    const canBeImported = !/(^|\/)internal\//.test(path) && !/^package main\b/m.test(text);
    for (const { name: own, owner, defines, code, words } of parse(path, text)?.declarations ?? []) {
      const hasMember = own === null && /^\w+ (\[.*?\] )?(struct|interface) /.test(code) && words.has(name);
      if (own?.split(".").at(-1) !== name && !defines.includes(name) && !hasMember) continue;
      arePublic.push(canBeImported && isExported(owner ?? (hasMember ? code : name)));
    }
  }
  return arePublic.length > 0 && !arePublic.includes(true);
}
