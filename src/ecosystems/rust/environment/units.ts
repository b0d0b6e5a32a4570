// Finds the single tests and benchmarks in a file, and rewrites it without some of them, or for a stable compiler.

import type { SyntaxNode } from "@lezer/common";
import { parser } from "@lezer/rust";
import { applySplices, type Splice } from "../../common/mutation/edits.js";
import { descendants, listChildren, sliceText } from "../../common/syntax/grammar.js";
import type { Span } from "../../common/syntax/index.js";

export const MARKED = /#\[\s*(?:\w+::)*(?:r?test|bench|quickcheck|test_case)\b/;
const TAKES_CRITERION = /^\(\s*(?:mut\s+)?\w+\s*:\s*&\s*mut\s+[\w:]*Criterion(?:<[^,]*>)?\s*,?\s*\)$/;

/** A test, a benchmark or a group of them, in a file that has only such things and their helpers. */
export interface Unit {
  words: Set<string>;
  /** How to leave it out, if it can be. */
  cut?: Splice;
}

export function findUnits(text: string): Unit[] {
  function unit(from: number, to: number, name: string, cut: Splice): Unit {
    const isUsed = new RegExp(`(?<![\\w.:]|fn )${name}\\s*\\(`).test(text.slice(0, from) + text.slice(to));
    return { words: listWords(text.slice(from, to)), ...(!isUsed && { cut }) };
  }

  function visitItem(node: SyntaxNode): Unit[] {
    const bare = node.name === "AttributeItem" ? (node.lastChild ?? node) : node;
    if (bare.name === "ModItem") return listChildren(bare.getChild("DeclarationList")).flatMap(visitItem);
    if (bare.name === "MacroInvocation") {
      if (/^criterion_(group|main)$/.test(sliceText(bare.getChild("Identifier"), text))) return [];
      const entries = splitEntries(bare, text);
      if (!entries) return [{ words: listWords(sliceText(bare, text)) }];
      return entries.map(({ from, to, name }) => unit(from, to, name, { from, to, text: "" }));
    }
    const body = bare.name === "FunctionItem" ? bare.getChild("Block") : null;
    if (!body) return [];
    const name = sliceText(bare.getChild("BoundIdentifier"), text);
    if (MARKED.test(text.slice(node.from, bare.from))) {
      return [unit(node.from, node.to, name, { from: withComments(node), to: node.to, text: "" })];
    }
    // `criterion_group!` names it, so it has to stay.
    const isGroup = TAKES_CRITERION.test(sliceText(bare.getChild("ParamList"), text));
    return isGroup ? [unit(node.from, node.to, name, { from: body.from, to: body.to, text: "{}" })] : [];
  }
  return listChildren(parser.parse(text).topNode).flatMap(visitItem);
}

export function without(units: Unit[], text: string): string {
  const cuts = units.flatMap(({ cut }) => cut ?? []);
  // An empty text would remove the file.
  return cuts.length > 0 ? `${applySplices(text, cuts).trimEnd()}\n` : text;
}

/** The parts of a macro's input, if it is a list of functions or of `name { ... }`. */
export function splitEntries(invocation: SyntaxNode, text: string): (Span & { name: string })[] | null {
  const [tokens] = descendants(invocation, /^(Braced|Parenthesized)Tokens$/);
  if (!tokens) return null;
  const entries: (Span & { name: string })[] = [];
  let from = tokens.from + 1;
  for (const body of tokens.getChildren("BracedTokens")) {
    const head = text
      .slice(from, body.from)
      .replace(/\/\/.*|#\[.*\]/g, "")
      .trim();
    const [, plain, name = plain] = /^(?:(\w+)|(?:pub )?fn (\w+)\s*[(<][\s\S]*)$/.exec(head) ?? [];
    if (!name) return null;
    entries.push({ from, to: body.to, name });
    from = body.to;
  }
  return entries.length > 0 &&
    text
      .slice(from, tokens.to - 1)
      .replace(/\/\/.*/g, "")
      .trim() === ""
    ? entries
    : null;
}

export function withComments(node: SyntaxNode): number {
  return node.prevSibling?.name.endsWith("Comment") ? withComments(node.prevSibling) : node.from;
}

function listWords(code: string): Set<string> {
  return new Set(code.replace(/"(?:\\.|[^"\\\n])*"|\/\/.*/g, "").match(/\w+/g));
}

/** As docker/rust/binaries.py expects it. */
export const LAUNCHER = "perfmine_benchmark";

/** `#[bench]` needs a nightly compiler. Each becomes a test that calls it with the stand-in for criterion. */
export function withoutNightly(text: string): string {
  return text
    .replace(/#!\[(?:cfg_attr\(.*,\s*)?feature\(test\)\)?\]/g, "")
    .replace(/\bextern crate test\b( as \w+)?/g, (_, alias = " as test") => `extern crate criterion${alias}`)
    .replace(/#\[bench\]((?:\s*#\[[^\]]*\])*\s*(?:pub\s+)?fn\s+(\$?\w+))/g, (_, rest: string, name: string) => {
      const conditions = rest.match(/#\[cfg\([^\]]*\]/g)?.join(" ") ?? "";
      return `${conditions} mod ${name} { #[test] fn ${LAUNCHER}() { super::${name}(&mut Default::default()); } }${rest}`;
    });
}
