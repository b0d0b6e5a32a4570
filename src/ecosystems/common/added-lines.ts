import type { PatchFinding } from "../contract.js";
import type { DiffLine, FileDiff } from "./diff.js";

const LONGEST_SHOWN_LINE = 200;
/** Patterns are tried on pieces of this length, so that one huge line cannot stall them. */
const PIECE = 2_000;

export interface LineRule extends Pick<PatchFinding, "flag" | "hack"> {
  /** Tried on a line without its comments and with its strings emptied. */
  code?: RegExp;
  /** Tried on a line without its comments. */
  literal?: RegExp;
}

interface Line extends DiffLine {
  path: string;
  code: string;
  literal: string;
}

/** Applies rules to the lines that a patch adds, in a language whose comments are those of C. */
export function flagAddedLines(files: FileDiff[], rules: LineRule[]): PatchFinding[] {
  const lines = files.flatMap(({ path, hunks }) =>
    hunks.flatMap((hunk) => [...sideOf(path, hunk.lines, "-"), ...sideOf(path, hunk.lines, "+")]),
  );
  const found = lines.filter(newLineTest(lines)).flatMap(({ path, text, code, literal }) => {
    const [codePieces, literalPieces] = [piecesOf(code), piecesOf(literal)];
    return rules
      .filter((rule) => codePieces.some((p) => rule.code?.test(p)) || literalPieces.some((p) => rule.literal?.test(p)))
      .map(({ flag, hack }) => ({ flag, hack, path, line: text.trim() }));
  });
  return onceEach(found);
}

/** The first finding for each flag and file, with its line cut to a readable length. */
export function onceEach(findings: PatchFinding[]): PatchFinding[] {
  const first = new Map(findings.toReversed().map((finding) => [`${finding.flag} ${finding.path}`, finding]));
  return [...first.values()].reverse().map((found) => ({ ...found, line: found.line.slice(0, LONGEST_SHOWN_LINE) }));
}

/** Each removed line excuses one added line like it, which was only moved or laid out anew. */
export function newLineTest<T extends Pick<Line, "sign" | "literal">>(lines: T[]): (line: T) => boolean {
  const keyOf = ({ literal }: T): string => literal.replace(/\s/g, "");
  const removed = new Map<string, number>();
  for (const line of lines) if (line.sign === "-") removed.set(keyOf(line), (removed.get(keyOf(line)) ?? 0) + 1);
  return (line) => {
    if (line.sign !== "+") return false;
    const left = removed.get(keyOf(line)) ?? 0;
    removed.set(keyOf(line), left - 1);
    return left <= 0;
  };
}

export function piecesOf(text: string): string[] {
  const starts = Array.from({ length: Math.ceil(text.length / PIECE) }, (_, at) => at * PIECE);
  return starts.map((start) => text.slice(start, start + 2 * PIECE));
}

/** The lines with one sign, read with their context so that a comment may span several. */
function sideOf(path: string, lines: DiffLine[], sign: "+" | "-"): Line[] {
  let inComment = false;
  return lines
    .filter((line) => line.sign === sign || line.sign === " ")
    .map((line) => {
      const { code, literal, open } = scan(line.text, inComment);
      inComment = open;
      return { ...line, path, code, literal };
    })
    .filter((line) => line.sign === sign);
}

/** A quote with no partner on its line, such as Rust's in a lifetime, is code: a doubt must not hide anything. */
function scan(text: string, inComment: boolean): { code: string; literal: string; open: boolean } {
  let [code, literal, at, open] = ["", "", 0, inComment];
  const unpaired = new Set<string>();
  while (at < text.length) {
    if (open) {
      const end = text.indexOf("*/", at);
      if (end < 0) break;
      [at, open] = [end + 2, false];
    } else if (text.startsWith("//", at)) {
      break;
    } else if (text.startsWith("/*", at)) {
      [at, open] = [at + 2, true];
    } else {
      const character = text[at] as string;
      const isQuote = "\"'`".includes(character) && !unpaired.has(character);
      const end = isQuote ? closingQuote(text, at) : at;
      if (end < 0) unpaired.add(character);
      const piece = text.slice(at, Math.max(at, end) + 1);
      // A template's `${...}` is code.
      code += end > at && !(character === "`" && piece.includes("${")) ? character.repeat(2) : piece;
      literal += piece;
      at += piece.length;
    }
  }
  return { code, literal, open };
}

function closingQuote(text: string, start: number): number {
  for (let at = start + 1; at < text.length; at += text[at] === "\\" ? 2 : 1) if (text[at] === text[start]) return at;
  return -1;
}

export function anyOf(...patterns: (RegExp | string)[]): RegExp {
  return new RegExp(patterns.map((each) => (typeof each === "string" ? each : each.source)).join("|"));
}
