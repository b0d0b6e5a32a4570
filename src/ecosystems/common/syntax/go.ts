import type { SyntaxNode } from "@lezer/common";
import { parser } from "@lezer/go";
import { childrenOf, descendants, type Grammar, type Item, textOf } from "./grammar.js";

export const go: Grammar = {
  parser,
  items: (root, text) => childrenOf(root).flatMap((node) => itemsOf(node, text)),
  directive: /^\/\/(go:(?!generate)|export )|#(include|cgo)\b/,
};

function itemsOf(node: SyntaxNode, text: string): Item[] {
  if (node.name === "FunctionDecl") return [{ node, name: textOf(node.getChild("DefName"), text), defines: [] }];
  if (node.name === "MethodDecl") {
    const owner = textOf(descendants(node, /^TypeName$/)[0], text);
    return [{ node, name: `${owner}.${textOf(node.getChild("FieldName"), text)}`, defines: [], owner }];
  }
  if (!/^(Var|Const|Type)Decl$/.test(node.name)) return [];
  return descendants(node, /^(Var|Const|Type)Spec$/).map((spec) => {
    const defines = spec.getChildren("DefName").map((name) => textOf(name, text));
    return { node: spec, name: spec.getChild("FunctionLiteral") ? (defines[0] ?? null) : null, defines };
  });
}
