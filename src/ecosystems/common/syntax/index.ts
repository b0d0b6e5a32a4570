// Reads the declarations in a file of Go, Rust, C or C++.

import type { SyntaxNode } from "@lezer/common";
import { cpp } from "./cpp.js";
import { go } from "./go.js";
import { descendants, type Grammar, type Item } from "./grammar.js";
import { rust } from "./rust.js";

export type Language = "cpp" | "rust" | "go";

const GRAMMARS: Record<Language, Grammar> = { cpp, rust, go };
const OPAQUE = /^(LineComment|BlockComment|String|RawString|Char|CharLiteral|Rune)$/;
const TOKEN = /[\p{ID_Continue}]+|[-+&|]+|\S/gu;
/** Parsing takes about a second a megabyte. */
const MAX_CHARACTERS = 4_000_000;

export interface Span {
  from: number;
  to: number;
}

export interface Declaration extends Omit<Item, "node">, Span {
  first_line: number;
  last_line: number;
  /** Its text without comments or layout. */
  code: string;
  /** The identifiers that it mentions. */
  words: Set<string>;
}

interface Parsed {
  declarations: Declaration[];
  /** Without directives to the compiler. */
  comments: Span[];
  /** The whole text without comments, layout or tests. */
  code: string;
}

/** C counts as C++. */
export function findLanguage(path: string): Language | null {
  if (path.endsWith(".rs")) return "rust";
  if (path.endsWith(".go")) return "go";
  return /\.([ch](c|h|pp|xx|\+\+)?|inl|ipp|tpp|tcc)(\.src|\.in)?$/i.test(path) ? "cpp" : null;
}

/** Null for another language, or a file too large to be written by hand. Syntax errors are passed over. */
export function parseTree(
  path: string,
  text: string,
): { language: Language; grammar: Grammar; root: SyntaxNode } | null {
  const language = findLanguage(path);
  if (!language || text.length > MAX_CHARACTERS) return null;
  const grammar = GRAMMARS[language];
  return { language, grammar, root: grammar.parser.parse(grammar.prepare?.(text) ?? text).topNode };
}

/** Null where `parseTree` is. */
export function parse(path: string, text: string): Parsed | null {
  const tree = parseTree(path, text);
  if (!tree) return null;
  const { grammar, root } = tree;

  const tokens: { at: number; text: string }[] = [];
  const comments: Span[] = [];
  let read = 0;
  const readUpTo = (end: number): void => {
    for (const match of text.slice(read, end).matchAll(TOKEN)) tokens.push({ at: read + match.index, text: match[0] });
  };
  for (const { name, from, to } of descendants(root, OPAQUE)) {
    readUpTo(from);
    read = to;
    const whole = text.slice(from, to);
    if (name.endsWith("Comment") && !grammar.directive?.test(whole)) comments.push({ from, to });
    else tokens.push({ at: from, text: whole });
  }
  readUpTo(text.length);

  const starts = tokens.map(({ at }) => at);
  const breaks = [...text.matchAll(/\n/g)].map(({ index }) => index);
  const declarations = grammar.items(root, text).map(({ node: { from, to }, ...item }): Declaration => {
    const own = tokens.slice(countBelow(starts, from), countBelow(starts, to)).map((token) => token.text);
    const lines = { first_line: countBelow(breaks, from) + 1, last_line: countBelow(breaks, to - 1) + 1 };
    return { ...item, from, to, ...lines, code: own.join(" "), words: new Set(own) };
  });
  const tests = declarations.filter(({ test }) => test);
  const kept = tokens.filter(({ at }) => !tests.some(({ from, to }) => from <= at && at < to));
  return { declarations, comments, code: kept.map((token) => token.text).join(" ") };
}

/** Directives stay, and so does all of a text that `parse` cannot read. */
export function withoutComments(path: string, text: string): string {
  const comments = parse(path, text)?.comments ?? [];
  return comments.reduceRight((rest, { from, to }) => `${rest.slice(0, from)} ${rest.slice(to)}`, text);
}

function countBelow(sorted: number[], limit: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((sorted[middle] ?? limit) < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

type Outlined = Declaration & { name: string };

/** A file's functions, in order. Closures belong to the function around them, and Rust's tests are left out. */
export function outline(path: string, text: string): Outlined[] {
  return (parse(path, text)?.declarations ?? []).filter(isFunction);
}

export function isFunction(declaration: Declaration): declaration is Outlined {
  return declaration.name !== null;
}

export function findFunctionsByLine(path: string, text: string): (string | null)[] {
  const names = text.split("\n").map((): string | null => null);
  for (const { name, first_line, last_line } of outline(path, text)) names.fill(name, first_line - 1, last_line);
  return names;
}
