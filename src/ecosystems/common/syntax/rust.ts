import type { SyntaxNode } from "@lezer/common";
import { parser } from "@lezer/rust";
import { childrenOf, descendants, type Grammar, type Item, textOf } from "./grammar.js";

const FOR_TESTS = /^#\[\s*(cfg\(\s*(all\(\s*)?(doc)?test\s*[,)]|([\w:]+::)?(test|bench)\s*[\](])/;

interface Scope {
  prefix: string;
  owner?: string;
  overrides?: boolean;
}

export const rust: Grammar = { parser, items: (root, text) => itemsIn(root, text, { prefix: "" }) };

function itemsIn(parent: SyntaxNode | null, text: string, scope: Scope): Item[] {
  return childrenOf(parent).flatMap((node) => itemsOf(node, text, scope));
}

function itemsOf(node: SyntaxNode, text: string, { prefix, ...scope }: Scope): Item[] {
  const bare = node.name === "AttributeItem" ? (node.lastChild ?? node) : node;
  const own = textOf(bare.getChild("BoundIdentifier") ?? bare.getChild("TypeIdentifier"), text);
  if (node.getChildren("Attribute").some((attribute) => FOR_TESTS.test(textOf(attribute, text)))) {
    return [{ node, name: null, defines: own ? [own] : [], owner: prefix, test: true }];
  }
  const body = bare.getChild("DeclarationList");
  switch (bare.name) {
    case "FunctionItem":
      return bare.getChild("Block") ? [{ node, name: prefix + own, defines: [], ...scope }] : [];
    case "ModItem":
    case "TraitItem":
      return itemsIn(body, text, { prefix: `${prefix}${own}::` });
    case "ImplItem": {
      const type = bare.getChildren("Type").at(-1);
      const owner = textOf(type && (descendants(type, /^TypeIdentifier$/)[0] ?? type), text);
      return itemsIn(body, text, { prefix: `${prefix}${owner}::`, owner, overrides: bare.getChild("for") !== null });
    }
    case "MacroDefinition":
    case "MacroInvocation": {
      // The functions inside a macro are only tokens to the parser, so the whole stands for them.
      const macro = textOf(bare.getChild("Identifier"), text);
      const isDefinition = bare.name === "MacroDefinition";
      const holdsCode = isDefinition || /\bfn\b/.test(textOf(bare, text));
      const defines = isDefinition ? [macro] : descendants(bare, /^Identifier$/).map((word) => textOf(word, text));
      return [{ node, name: holdsCode ? `${prefix}${macro}!` : null, defines: holdsCode ? [macro] : defines }];
    }
    default:
      return own ? [{ node, name: null, defines: [own] }] : [];
  }
}
