// What each language's grammar supplies, and ways to walk its syntax tree.

import type { Parser, SyntaxNode } from "@lezer/common";

/** What a grammar tells of one declaration. */
export interface Item {
  /** With its attributes. */
  node: SyntaxNode;
  /** Qualified within its file. Null for anything but a function. */
  name: string | null;
  /** The names by which other code uses it. */
  defines: string[];
  /** The type that it is a method of. For a test, the scope that it lies in. */
  owner?: string;
  /** By being there, it replaces an inherited method, so that no caller has to change. */
  overrides?: boolean;
  /** It is compiled only for tests. */
  test?: boolean;
}

export interface Grammar {
  parser: Parser;
  /** Rewrites what the parser cannot read. All code keeps its offsets. */
  prepare?(text: string): string;
  items(root: SyntaxNode, text: string): Item[];
  /** Comments that the compiler reads. */
  directive?: RegExp;
}

export function listChildren(node: SyntaxNode | null): SyntaxNode[] {
  const children: SyntaxNode[] = [];
  for (let child = node?.firstChild; child; child = child.nextSibling) children.push(child);
  return children;
}

export function sliceText(node: SyntaxNode | null | undefined, text: string): string {
  return node ? text.slice(node.from, node.to) : "";
}

/** The nodes of the given types under `node`, in order, without looking inside those of the types `closed`. */
export function descendants(node: SyntaxNode, wanted: RegExp, closed?: RegExp): SyntaxNode[] {
  const found: SyntaxNode[] = [];
  node.cursor().iterate((inner) => {
    if (!wanted.test(inner.name)) return !closed?.test(inner.name);
    found.push(inner.node);
    return false;
  });
  return found;
}
