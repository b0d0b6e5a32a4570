// The declarations of Rust's tests, and what its compiler says of them.

import { posix } from "node:path";
import type { SyntaxNode } from "@lezer/common";
import type { CompileError, TestCode, TestItem } from "../../common/compiled/test-code.js";
import { listChildren, sliceText } from "../../common/syntax/grammar.js";
import { parse, parseTree } from "../../common/syntax/index.js";
import type { Recipe } from "../../recipe.js";
import { findRole } from "../roles.js";
import { restoreTests } from "../test-tampering.js";
import { holdsTests, parseTarget } from "./targets.js";
import { MARKED, splitEntries, withComments } from "./units.js";
import { wasPrivate } from "./visibility.js";
import { findRoot } from "./workspace.js";

const MISSING =
  /^error(?:\[\w+\])?: .*?\b(?:cannot find|could not find|use of (?:undeclared|unresolved)|no [\w ]+ named|no field|not have a field named)\b[^`]*`(\w+)`/;
/** A source file's own `use` of a trait reached its tests through `use super::*`. */
const TRAIT_OUT_OF_SCOPE = /implemented but not in scope[\s\S]*\buse (?:std|core|alloc)::/;

export const testCode: TestCode = {
  listItems,
  placeTests: (path, tests, source) => (findRole(path) === "source" ? restoreTests(path, tests, source) : null),
  readErrors,
  wasPrivate,
  holdsTests: (target) => holdsTests(parseTarget(target)),
};

function listItems(path: string, text: string): TestItem[] {
  const role = path.endsWith(".rs") && findRole(path);
  if (role !== "test" && role !== "source") return [];
  const items = listChildren(parseTree(path, text)?.root ?? null).flatMap((node) => readItems(node, text, ""));
  if (role === "test") return items;
  const tests = parse(path, text)?.declarations.filter(({ test }) => test) ?? [];
  return items.filter(({ to }) => tests.some((test) => test.from < to && to <= test.to));
}

function readItems(node: SyntaxNode, text: string, scope: string): TestItem[] {
  const bare = node.name === "AttributeItem" ? (node.lastChild ?? node) : node;
  if (!/Item$|^Macro|^(Use|ExternCrate)Declaration$/.test(bare.name)) return [];
  const whole = { from: withComments(node), to: node.to, scope, text: sliceText(node, text) };
  const body = bare.getChild("DeclarationList");
  if (bare.name === "UseDeclaration") {
    const tree = bare.getChild("use")?.nextSibling;
    return tree ? readImports(tree, text, { ...whole, text: text.slice(node.from, tree.from) }, "") : [];
  }
  if (bare.name === "MacroInvocation") {
    const name = `${sliceText(bare.firstChild, text)}!`;
    const entries = bare.lastChild?.name === "BracedTokens" ? splitEntries(bare, text) : null;
    // Calls of one macro are told apart by their first word, which often names the test that they make.
    const first = /\w+/.exec(text.slice(bare.from + name.length, bare.to))?.[0];
    if (!entries) return [{ ...whole, kind: "helper", name: `${name} ${first}` }];
    const inner = entries.map((entry): TestItem => {
      return { ...entry, kind: "test", scope: `${scope}${name}::`, text: text.slice(entry.from, entry.to) };
    });
    return [{ ...whole, kind: "module", name }, ...inner];
  }
  const own = bare.getChild("BoundIdentifier") ?? bare.getChild("TypeIdentifier") ?? bare.getChild("Identifier");
  const name = bare.name === "ImplItem" ? text.slice(bare.from, body?.from).trim() : sliceText(own, text);
  // A trait's methods cannot go one by one.
  if (body && (bare.name === "ModItem" || (bare.name === "ImplItem" && !bare.getChild("for")))) {
    const inner = listChildren(body).flatMap((child) => readItems(child, text, `${scope}${name}::`));
    return [{ ...whole, kind: "module", name }, ...inner];
  }
  return [{ ...whole, kind: MARKED.test(text.slice(node.from, bare.from)) ? "test" : "helper", name }];
}

/** Each name of a list is an item, so that the others can stay. `around` has the span to cut, and the text up to the path. */
function readImports(
  tree: SyntaxNode,
  text: string,
  around: Omit<TestItem, "kind" | "name">,
  prefix: string,
): TestItem[] {
  const list = tree.name === "UseList" ? tree : tree.getChild("UseList");
  if (!list) {
    const name = (prefix + sliceText(tree, text)).replace(/::self\b/, "");
    return [{ ...around, kind: "import", name, text: `${around.text}${name};` }];
  }
  return listChildren(list)
    .filter(({ name }) => !/^[{},]$|Comment$/.test(name))
    .flatMap((child) => {
      const { to } = child.nextSibling?.name === "," ? child.nextSibling : child;
      return readImports(child, text, { ...around, from: child.from, to }, prefix + text.slice(tree.from, list.from));
    });
}

/** A path is relative to the workspace. The places of a note are not where the error is. */
function readErrors(log: string, { files = {} }: Recipe): CompileError[] {
  const root = findRoot(files);
  return [...log.matchAll(/^error(?:\[\w+\])?: .*\n +--> .*(?:\n.+)*/gm)].map(([message]) => {
    const [own = ""] = message.split(/^(?:note|help)\b/m);
    return {
      message,
      places: [...own.matchAll(/^ *(?:-->|:::) (.+):(\d+):(\d+)$/gm)].map(([, file = "", line, column]) => ({
        path: posix.join(root, file),
        line: Number(line),
        column: Number(column),
      })),
      missing: listMissing(message),
    };
  });
}

function listMissing(message: string): CompileError["missing"] {
  if (TRAIT_OUT_OF_SCOPE.test(message)) return [null];
  const imports = /^.*?: unresolved imports? (.*)/.exec(message)?.[1];
  return imports?.match(/\w+(?=`)/g) ?? MISSING.exec(message)?.slice(1) ?? [];
}
