import { type Declaration, parse } from "./parse.js";

export type Outlined = Declaration & { name: string };

/** A file's functions, in order. Closures belong to the function around them, and Rust's tests are left out. */
export function outline(path: string, text: string): Outlined[] {
  return (parse(path, text)?.declarations ?? []).filter(isFunction);
}

export function isFunction(declaration: Declaration): declaration is Outlined {
  return declaration.name !== null;
}

export function functionsByLine(path: string, text: string): (string | null)[] {
  const names = text.split("\n").map((): string | null => null);
  for (const { name, first_line, last_line } of outline(path, text)) names.fill(name, first_line - 1, last_line);
  return names;
}
