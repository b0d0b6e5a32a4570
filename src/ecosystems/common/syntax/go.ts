import type { SyntaxNode } from "@lezer/common";
import { parser } from "@lezer/go";
import { descendants, type Grammar, type Item, listChildren, sliceText } from "./grammar.js";

export const go: Grammar = {
  parser,
  // The parser ends a statement at a line's break after a name, but not after these.
  prepare: (text) => text.replace(/\b(true|false|nil)(?=[ \t]*(\/\/|$))/gm, (word) => word.toUpperCase()),
  items: (root, text) => listChildren(root).flatMap((node) => readItems(node, text)),
  directive: /^\/\/(go:(?!generate)|export | *\+build )|#(include|cgo)\b/,
};

function readItems(node: SyntaxNode, text: string): Item[] {
  if (node.name === "FunctionDecl") return [{ node, name: sliceText(node.getChild("DefName"), text), defines: [] }];
  if (node.name === "MethodDecl") {
    const owner = sliceText(descendants(node, /^TypeName$/)[0], text);
    return [{ node, name: `${owner}.${sliceText(node.getChild("FieldName"), text)}`, defines: [], owner }];
  }
  if (!/^(Var|Const|Type)Decl$/.test(node.name)) return [];
  return descendants(node, /^(Var|Const|Type)Spec$/).map((spec) => {
    const defines = spec.getChildren("DefName").map((name) => sliceText(name, text));
    return { node: spec, name: spec.getChild("FunctionLiteral") ? (defines[0] ?? null) : null, defines };
  });
}
