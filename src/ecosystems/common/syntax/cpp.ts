import type { SyntaxNode } from "@lezer/common";
import { parser } from "@lezer/cpp";
import { simplify } from "./cpp-simplify.js";
import { descendants, type Grammar, type Item, listChildren, sliceText } from "./grammar.js";

const NAMES = /^(Identifier|TypeIdentifier)$/;
const BODIES = /^(CompoundStatement|FieldDeclarationList|ParameterList|InitializerList|ArgumentList)$/;

export const cpp: Grammar = { parser, prepare: simplify, items: (root, text) => readChildItems(root, text, "") };

function readChildItems(parent: SyntaxNode | null, text: string, prefix: string): Item[] {
  return listChildren(parent).flatMap((node) => readItems(node, text, prefix));
}

function readItems(node: SyntaxNode, text: string, prefix: string): Item[] {
  switch (node.name) {
    case "FunctionDefinition": {
      const declarator = descendants(node, /^FunctionDeclarator$/, BODIES)[0];
      const own = sliceText(declarator?.firstChild, text).replace(/\s+/g, "");
      if (!own) return [];
      const name = prefix + own;
      const whole = node.parent?.name === "TemplateDeclaration" ? node.parent : node;
      return [{ node: whole, name, defines: [], owner: name.split("::").at(-2) }];
    }
    case "NamespaceDefinition": {
      const own = sliceText(node.getChild("Identifier"), text);
      return readChildItems(node.getChild("CompoundStatement"), text, own ? `${prefix}${own}::` : prefix);
    }
    case "ClassSpecifier":
    case "StructSpecifier":
    case "UnionSpecifier": {
      const own = sliceText(node.getChild("TypeIdentifier"), text);
      const members = readChildItems(node.getChild("FieldDeclarationList"), text, `${prefix}${own}::`);
      return members.map((member) => (member.name ? member : { ...member, defines: [own] }));
    }
    case "PreprocDirective": {
      const isMacro = /^#\s*define\b/.test(sliceText(node, text));
      return isMacro ? [{ node, name: null, defines: [sliceText(node.getChild("Identifier"), text)] }] : [];
    }
    case "Declaration":
    case "FieldDeclaration":
    case "TypeDefinition":
    case "AliasDeclaration":
    case "EnumSpecifier": {
      const names = descendants(node, node.name === "Declaration" ? /^Identifier$/ : NAMES, BODIES);
      return [{ node, name: null, defines: names.map((name) => sliceText(name, text)) }];
    }
    default:
      // Templates, `extern "C"`, and what the parser made of macros that it does not know.
      return readChildItems(node, text, prefix);
  }
}
