import { messageOf } from "../errors.js";
import type { Problem } from "./problems.js";
import { lineAt } from "./text.js";

export interface JsonRecord {
  value: unknown;
  /** The line on which it starts. */
  line: number;
  /** Its key, if it is a member of an object. */
  key?: string;
}

/** One line of JSON Lines. Some readers also split at these three characters, which JSON leaves unescaped. */
export function jsonLine(value: unknown): string {
  const escaped = JSON.stringify(value).replace(
    /[\u0085\u2028\u2029]/g,
    (separator) => `\\u${separator.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  return `${escaped}\n`;
}

/** Reads a value from each line, or values spread over several lines as `jq` prints them. Only LF ends a line. */
export function parseJsonRecords(text: string): { records: JsonRecord[]; problems: Problem[] } {
  const records: JsonRecord[] = [];
  const problems: Problem[] = [];
  let line = 1;
  for (const piece of piecesOf(text)) {
    // Joining files leaves their byte order marks at the starts of lines, and these count as space here.
    const start = piece.search(/\S/);
    if (start !== -1) {
      const first = line + lineAt(piece, start) - 1;
      const json = piece.trim();
      try {
        records.push({ value: JSON.parse(json), line: first });
      } catch (error) {
        problems.push(syntaxProblem(json, first, messageOf(error)));
      }
    }
    line += lineAt(piece, piece.length);
  }
  return { records, problems };
}

function piecesOf(text: string): string[] {
  if (isJson(text.trim())) return [text];
  if (/^\s*\{[ \t\r]*\n/.test(text)) return text.split(/\n(?=\{)/);
  const lines = text.split("\n");
  const opening = lines.find((line) => line.trim() !== "")?.trim() ?? "";
  return opening.startsWith("[") && !isJson(opening) ? [text] : lines;
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function syntaxProblem(json: string, firstLine: number, message: string): Problem {
  const [, reason = message, position] = /^(.*?)(?: in JSON)? at position (\d+)/.exec(message) ?? [];
  const line = firstLine + lineAt(json, Number(position ?? 0)) - 1;
  return { line, message: `not valid JSON (${reason.replace(/\s+/g, " ").replace(/ is not valid JSON$/, "")})` };
}

/** The members of a valid JSON array or object. Unlike `JSON.parse`, it keeps their lines and any repeated keys. */
export function membersOf(json: string): JsonRecord[] {
  const members: JsonRecord[] = [];
  let depth = 0;
  let line = 1;
  let open: { line: number; start: number; key?: string } | undefined;
  for (let at = 0; at < json.length; at++) {
    const character = json.charAt(at);
    if (character === "\n") line++;
    if (character.trim() === "") continue;
    if (depth === 1 && ",]}".includes(character)) {
      if (open) members.push({ value: JSON.parse(json.slice(open.start, at)), line: open.line, key: open.key });
      open = undefined;
    } else if (depth === 1 && open && character === ":") {
      open = { line: open.line, start: at + 1, key: JSON.parse(json.slice(open.start, at)) };
    } else if (depth === 1) {
      open ??= { line, start: at };
    }
    if (character === '"') at = endOfString(json, at);
    else if ("[{".includes(character)) depth++;
    else if ("]}".includes(character)) depth--;
  }
  return members;
}

function endOfString(json: string, start: number): number {
  let at = start + 1;
  while (at < json.length && json[at] !== '"') at += json[at] === "\\" ? 2 : 1;
  return at;
}
