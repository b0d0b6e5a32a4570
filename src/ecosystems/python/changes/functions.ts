// Names the function that each line of a file is in, without running or compiling it.

import { findFunctionsByLine as compiledFunctionsByLine } from "../../common/syntax/index.js";

/** Comments and strings, whose lines may begin anywhere. */
export const INERT = /#.*|("""|''')(?:\\[\s\S]|[^\\])*?\1|(["'])(?:\\[\s\S]|[^\\\n])*?\2/g;
const DEFINITION = /^\s*(?:async\s+)?(def|class|cp?def)\s+(?:[^(:=]*[\s*&])?([\p{ID_Continue}]+)\s*[(:[]/u;

interface Scope {
  indent: number;
  name: string;
  isClass: boolean;
}

export function findFunctionsByLine(path: string, text: string): (string | null)[] {
  if (/\.(py|pyx|pxd|pxi)$/.test(path)) return findByIndentation(text);
  return compiledFunctionsByLine(path, text);
}

/** This reads any version of Python, and Cython. A nested function counts as the one around it. */
function findByIndentation(text: string): (string | null)[] {
  // A string becomes brackets, which keep its lines within one statement.
  const code = text.replace(INERT, (found) => (found.startsWith("#") ? "" : `(${found.replace(/[^\n]+/g, "")})`));
  const names: (string | null)[] = [];
  const scopes: Scope[] = [];
  let current: string | null = null;
  let depth = 0;
  let continued = false;
  let decoratedFrom: number | null = null;
  for (const line of code.split("\n")) {
    const indent = line.search(/\S/);
    const begins = indent >= 0 && depth === 0 && !continued;
    if (begins) {
      const before = scopes.length;
      while ((scopes.at(-1)?.indent ?? -1) >= indent) scopes.pop();
      const [, kind, name] = DEFINITION.exec(line) ?? [];
      if (name) scopes.push({ indent, name, isClass: kind === "class" || /^\s*cdef\s+class\b/.test(line) });
      if (name || scopes.length < before) current = joinScopes(scopes);
    }
    names.push(current);
    if (begins && line[indent] === "@") decoratedFrom ??= names.length - 1;
    else if (begins && decoratedFrom !== null) {
      names.fill(current, decoratedFrom);
      decoratedFrom = null;
    }
    depth = Math.max(0, depth + countOpenBrackets(line));
    continued = line.trimEnd().endsWith("\\");
  }
  return names;
}

/** Negative if the line closes more than it opens. */
function countOpenBrackets(line: string): number {
  let count = 0;
  for (let at = 0; at < line.length; at++) {
    const character = line[at];
    if (character === "(" || character === "[" || character === "{") count++;
    else if (character === ")" || character === "]" || character === "}") count--;
  }
  return count;
}

function joinScopes(scopes: Scope[]): string | null {
  const outermost = scopes.findIndex(({ isClass }) => !isClass);
  const names = scopes.slice(0, outermost + 1).map(({ name }) => name);
  return names.length > 0 ? names.join(".") : null;
}
