import type { SyntaxNode } from "@lezer/common";
import { parser } from "@lezer/cpp";
import { childrenOf, descendants, type Grammar, type Item, textOf } from "./grammar.js";

const NAMES = /^(Identifier|TypeIdentifier)$/;
const BODIES = /^(CompoundStatement|FieldDeclarationList|ParameterList|InitializerList|ArgumentList)$/;

export const cpp: Grammar = { parser, items: (root, text) => itemsIn(root, text, "") };

function itemsIn(parent: SyntaxNode | null, text: string, prefix: string): Item[] {
  return childrenOf(parent).flatMap((node) => itemsOf(node, text, prefix));
}

function itemsOf(node: SyntaxNode, text: string, prefix: string): Item[] {
  switch (node.name) {
    case "FunctionDefinition": {
      const declarator = descendants(node, /^FunctionDeclarator$/, BODIES)[0];
      const own = textOf(declarator?.firstChild, text).replace(/\s+/g, "");
      if (!own) return [];
      const name = prefix + own;
      const whole = node.parent?.name === "TemplateDeclaration" ? node.parent : node;
      return [{ node: whole, name, defines: [], owner: name.split("::").at(-2) }];
    }
    case "NamespaceDefinition": {
      const own = textOf(node.getChild("Identifier"), text);
      return itemsIn(node.getChild("CompoundStatement"), text, own ? `${prefix}${own}::` : prefix);
    }
    case "ClassSpecifier":
    case "StructSpecifier":
    case "UnionSpecifier": {
      const own = textOf(node.getChild("TypeIdentifier"), text);
      const members = itemsIn(node.getChild("FieldDeclarationList"), text, `${prefix}${own}::`);
      return members.map((member) => (member.name ? member : { ...member, defines: [own] }));
    }
    case "PreprocDirective": {
      const isMacro = /^#\s*define\b/.test(textOf(node, text));
      return isMacro ? [{ node, name: null, defines: [textOf(node.getChild("Identifier"), text)] }] : [];
    }
    case "Declaration":
    case "FieldDeclaration":
    case "TypeDefinition":
    case "AliasDeclaration":
    case "EnumSpecifier": {
      const names = descendants(node, node.name === "Declaration" ? /^Identifier$/ : NAMES, BODIES);
      return [{ node, name: null, defines: names.map((name) => textOf(name, text)) }];
    }
    default:
      // Templates, `extern "C"`, and what the parser made of macros that it does not know.
      return itemsIn(node, text, prefix);
  }
}
