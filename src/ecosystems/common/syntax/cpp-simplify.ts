// Rewrites C and C++ that the parser cannot read, such as `local size_t f()`, where `local` is a macro. Left alone, one
// such declaration can take the rest of its file with it. Braces tell where each ends, and all that stays keeps its offset.

import { parser } from "@lezer/cpp";
import { descendants } from "./grammar.js";

const COMMENT = String.raw`\/\/(?:\\\n|.)*|\/\*[^]*?\*\/`;
const LITERAL = String.raw`R"(?<mark>[^\s()\\]{0,16})\([^]*?\)\k<mark>"|"(?:\\[^]|[^"\\\n])*"|(?<!\b\d[\w']*)'(?:\\.|[^'\\\n])+'`;
const DIRECTIVE = String.raw`^[ \t]*#(?:\\\n|\/\*[^]*?\*\/|\/\/.*|"(?:\\.|[^"\\\n])*"|.)*`;
const NO_CODE = new RegExp(`(?<directive>${DIRECTIVE})|(?<literal>${LITERAL})|${COMMENT}`, "gm");
const OPENS_SCOPE = /\bnamespace\b[\w\s:]*(\(\s*\)\s*)?$|\bextern\s+"+\s*$/;
const OPENS_CLASS = /\b(class|struct|union)\b[^()=]*$/;
const CALL = /(?:\w+::)*(?:operator\s*(?:\(\)|[^\w\s(]+)|~?\b\w+)(?=\s*\()/g;
const NO_FUNCTION = /^(noexcept|throw|decltype|requires|alignas|__attribute__|__declspec|asm|__asm__)$/;
/** As in `f(a, b) int a, b; {`. */
const OLD_STYLE_HEAD = /\w\s*\([\w\s,]+\)\s*\w/;
/** A declaration is harmless if this is still read after it. */
const SENTINEL = "\nint z(){}";

interface Declaration {
  from: number;
  to: number;
  /** Of a function or a class. `to` is where its closing brace is. */
  body?: { from: number; to: number; isClass: boolean };
}

export function simplify(original: string): string {
  // A directive cannot end in CRLF.
  const text = original.replaceAll("\r\n", "\n ");
  const draft = new Draft(text);
  for (const [from, to] of findSecondOpenings(text, draft.readCode())) draft.erase(from, to);
  simplifyScope(draft, draft.readCode(), 0, text.length, false);
  return draft.read(0, text.length);
}

/** A text whose code can be erased. Its comments, directives and line breaks always stay. */
class Draft {
  private readonly letters: string[];
  /** With blanks for comments and directives, and quotes all through literals. */
  private readonly code: string[];

  constructor(text: string) {
    this.letters = text.split("");
    this.code = text.split("");
    for (const { 0: found, index, groups } of text.matchAll(NO_CODE)) {
      this.code.fill(groups?.literal ? '"' : " ", index, index + found.length);
    }
  }

  readCode(): string {
    return this.code.join("");
  }

  read(from: number, to: number): string {
    return this.letters.slice(from, to).join("");
  }

  write(from: number, word: string): void {
    for (let at = 0; at < word.length; at++) this.letters[from + at] = word.charAt(at);
  }

  erase(from: number, to: number): void {
    for (let at = from; at < to; at++) {
      if (this.code[at] === " " || this.letters[at] === "\n") continue;
      this.letters[at] = " ";
      this.code[at] = " ";
    }
  }
}

/** The later branches of each `#if` whose first one leaves a bracket open or closes one, since they would do so again. */
function findSecondOpenings(text: string, code: string): [number, number][] {
  const spans: [number, number][] = [];
  const open: { from: number; second?: number }[] = [];
  for (const { index, groups } of text.matchAll(NO_CODE)) {
    const [, word] = /^\s*#\s*(if|el|endif)/.exec(groups?.directive ?? "") ?? [];
    const innermost = open.at(-1);
    if (word === "if") open.push({ from: index });
    else if (word === "el" && innermost) innermost.second ??= index;
    else if (word === "endif" && open.pop() && innermost?.second) {
      const first = code.slice(innermost.from, innermost.second);
      if (first.split(/[({]/).length !== first.split(/[)}]/).length) spans.push([innermost.second, index]);
    }
  }
  return spans;
}

function simplifyScope(draft: Draft, code: string, start: number, end: number, isInClass: boolean): void {
  for (const { from, to, body } of splitDeclarations(code, start, end)) {
    const isRead = (until: number): boolean => canRead(draft.read(from, to), until - from, isInClass);
    if (isRead(body?.isClass === false ? body.from : to)) continue;
    if (body?.isClass) {
      simplifyScope(draft, code, body.from + 1, body.to, true);
      if (isRead(from)) continue;
    } else if (body) {
      const name = findFunctionName(code.slice(from, body.from));
      draft.erase(from, body.from);
      if (name) writeHead(draft, from, name, "()");
      if (name && isRead(body.from)) continue;
      draft.erase(body.from + 1, body.to);
      if (name && isRead(body.from)) continue;
    }
    draft.erase(from, to);
    const name = /\w+(?=\s*[=[;])/.exec(hollow(code.slice(from, to)));
    if (body?.isClass === false || !name || name.index <= "int".length) continue;
    writeHead(draft, from, name, "");
    draft.write(to - 1, ";");
  }
}

/** The true type is still at the same place in the original. */
function writeHead(draft: Draft, from: number, { 0: name, index }: RegExpExecArray, ending: string): void {
  if (index > "int".length) draft.write(from, "int");
  draft.write(from + index, name + ending);
}

/** An error after `until` is tolerated if the parser gets over it. */
function canRead(declaration: string, until: number, isInClass: boolean): boolean {
  const [before, after] = isInClass ? ["struct s{", "};"] : ["", ""];
  const root = parser.parse(before + declaration + SENTINEL + after).topNode;
  const end = before.length + declaration.length;
  if (descendants(root, /^⚠$/).some(({ from, to }) => from < before.length + until || to >= end)) return false;
  const [sentinel, own] = descendants(root, /^FunctionDefinition$/).reverse();
  return sentinel?.from === end + 1 && (!declaration.endsWith("}") || own?.to === end);
}

/** Those in namespaces and in `extern "C"` too. */
function splitDeclarations(code: string, start: number, end: number): Declaration[] {
  const found: Declaration[] = [];
  let [from, body]: [number, Declaration["body"]] = [-1, undefined];
  for (let at = start; at < end; at++) {
    const letter = code.charAt(at);
    if (from < 0 && /\S/.test(letter)) from = at;
    if (letter === "(") at = findClosing(code, at);
    else if (letter === ";" || letter === "}") {
      if (letter === ";") found.push({ from, to: at + 1, body });
      [from, body] = [-1, undefined];
    } else if (letter === "{") {
      if (from === at) from = takeOldStyleHead(found, code) ?? from;
      const head = hollow(code.slice(from, at));
      if (OPENS_SCOPE.test(head)) {
        from = -1;
        continue;
      }
      const braces = { from: at, to: findClosing(code, at), isClass: !head.includes(";") && OPENS_CLASS.test(head) };
      at = braces.to;
      if (braces.isClass) body = braces;
      else if (opensFunction(head)) {
        found.push({ from, to: at + 1, body: braces });
        from = -1;
      }
    }
  }
  return found;
}

function takeOldStyleHead(found: Declaration[], code: string): number | undefined {
  const at = found.findLastIndex(({ from, to, body }) => body || OLD_STYLE_HEAD.test(code.slice(from, to)));
  return at < 0 || found[at]?.body ? undefined : found.splice(at)[0]?.from;
}

/** Not so the braces of a value, nor those in a constructor's list, as in `Box() : size{0} {`. */
function opensFunction(head: string): boolean {
  const isValue = /=[^>]*$/.test(head.replace(/\boperator\s*[^\w\s(]+/, ""));
  return head.includes("(") && !isValue && !/\)[\w\s]*:(?!:).*[\w>]\s*$/s.test(head);
}

/** A name in capitals is more likely a macro's. */
function findFunctionName(head: string): RegExpExecArray | undefined {
  const [signature = ""] = hollow(head).split(/(?<=\)[\w\s]*):(?!:)|;/);
  const calls = [...signature.matchAll(CALL)].filter(([name]) => !NO_FUNCTION.test(name));
  return calls.findLast(([name]) => /[a-z]/.test(name)) ?? calls.at(-1);
}

/** With blanks inside its parentheses and braces. */
function hollow(code: string): string {
  let result = "";
  for (let at = 0; at < code.length; at++) {
    const closing = "({".includes(code.charAt(at)) ? findClosing(code, at) : at;
    result += closing > at ? code.charAt(at).padEnd(closing - at) + code.charAt(closing) : code.charAt(at);
    at = closing;
  }
  return result;
}

/** Of the bracket at `from`. One that is never closed is passed over. */
function findClosing(code: string, from: number): number {
  const [open, close] = code[from] === "(" ? "()" : "{}";
  for (let [at, depth] = [from, 0]; at < code.length; at++) {
    if (code[at] === open) depth++;
    else if (code[at] === close && --depth === 0) return at;
  }
  return from;
}
