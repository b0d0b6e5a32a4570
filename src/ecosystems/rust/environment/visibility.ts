// Tells whether a name that a change removed could be used, and seen in the docs, from outside its crate.

import type { SyntaxNode } from "@lezer/common";
import type { ChangeReaders } from "../../common/compiled/test-code.js";
import { descendants, listChildren, sliceText } from "../../common/syntax/grammar.js";
import { parseTree } from "../../common/syntax/index.js";
import type { TreeReader } from "../../common/tree-reader.js";

const HIDDEN = /#\[doc\(hidden\)\]/;

/** A name that a file declares or imports. */
interface Binding {
  name: string;
  /** The type or trait that it is a member of. */
  owner?: string;
  /** It is `pub`, or a member that needs no `pub`, and is not hidden from the docs. */
  isOpen: boolean;
  /** Those around it in its file. */
  modules: string[];
}

/** False for a name that no edited file lost, such as a derived method. */
export async function wasPrivate(name: string, { base, later, paths }: ChangeReaders): Promise<boolean> {
  let isFound = false;
  for (const path of paths.filter((file) => file.endsWith(".rs"))) {
    const kept = listBindings(path, await later.text(path)).map((binding) => JSON.stringify(binding));
    for (const binding of listBindings(path, await base.text(path))) {
      if (binding.name !== name || kept.includes(JSON.stringify(binding))) continue;
      if (binding.isOpen && (await isExported(binding, path, base))) return false;
      isFound = true;
    }
  }
  return isFound;
}

function listBindings(path: string, text: string): Binding[] {
  function visit(node: SyntaxNode, around: Pick<Binding, "owner" | "modules">, needsPub: boolean): Binding[] {
    const bare = node.name === "AttributeItem" ? (node.lastChild ?? node) : node;
    const attributes = text.slice(node.from, bare.from);
    const isPub = sliceText(bare.getChild("Vis"), text) === "pub" || attributes.includes("macro_export");
    const isOpen = (isPub || !needsPub) && !HIDDEN.test(attributes);
    const bind = (word: SyntaxNode): Binding => ({ ...around, name: sliceText(word, text), isOpen });
    if (bare.name === "UseDeclaration") return descendants(bare, /^BoundIdentifier$/).map(bind);
    const members = listChildren(
      listChildren(bare).find(({ name }) => /(Declaration|Variant)List$/.test(name)) ?? null,
    );
    if (bare.name === "ImplItem") {
      const type = bare.getChildren("Type").at(-1);
      const owner = sliceText(type && (descendants(type, /^TypeIdentifier$/)[0] ?? type), text);
      return members.flatMap((member) => visit(member, { ...around, owner }, !bare.getChild("for")));
    }
    const word = listChildren(bare).find(({ name }) => /^(Bound|Type|Field)?Identifier$/.test(name));
    if (!word || bare.name === "MacroInvocation") return [];
    const own = bind(word);
    const inside =
      bare.name === "ModItem" ? { modules: [...around.modules, own.name] } : { ...around, owner: own.name };
    return [own, ...members.flatMap((member) => visit(member, inside, !/^(Enum|Trait)Item$/.test(bare.name)))];
  }
  return listChildren(parseTree(path, text)?.root ?? null).flatMap((node) => visit(node, { modules: [] }, true));
}

/** Names are not resolved, so a namesake that is exported counts too. */
async function isExported({ name, owner, modules }: Binding, path: string, base: TreeReader): Promise<boolean> {
  const [, folder = "", file = ""] = /^(.*\bsrc\/)(.*)\.rs$/.exec(path) ?? [];
  if (!folder) return true;
  let crate = "";
  for (const other of base.files)
    if (other.startsWith(folder) && other.endsWith(".rs")) crate += await base.text(other);
  const shown = crate.replace(/#\[doc\(hidden\)\]\s*(?:#\[.*\]\s*)*pub\b/g, "");
  const has = (pattern: string): boolean => new RegExp(String.raw`\bpub ${pattern}\b`).test(shown);
  if (owner && !has(`(?:unsafe )?(?:struct|enum|union|trait|type) ${owner}`)) return false;
  if (has(String.raw`use [^;]*\b${owner ?? name}`) || new RegExp(String.raw`macro_rules! ${name}\b`).test(crate))
    return true;
  const around = [...file.split("/").filter((part) => part !== "lib" && part !== "mod"), ...modules];
  // What lies above a module that is exported again does not matter.
  const again = around.findLastIndex((module) =>
    new RegExp(String.raw`\bpub use [^;]*\b${module}\b(?:::\*|(?!::))`).test(shown),
  );
  return around.slice(again + 1).every((module) => has(`mod ${module}`));
}
