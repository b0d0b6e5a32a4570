// Converts between git's paths, which are bytes, and strings or patterns.

import { isUtf8 } from "node:buffer";

/** Where a path is not UTF-8, each byte over 127 becomes a lone surrogate, so none is lost. */
export function decodePath(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString("utf8");
  return Array.from(bytes, (byte) => String.fromCharCode(byte < 0x80 ? byte : 0xdc00 + byte)).join("");
}

export function encodePath(path: string): Buffer {
  if (!/\p{Surrogate}/u.test(path)) return Buffer.from(path, "utf8");
  return Buffer.from(Array.from(path, (character) => character.charCodeAt(0) & 0xff));
}

/** The fields of NUL-terminated output. */
export function splitFields(output: Buffer): string[] {
  const fields: string[] = [];
  let start = 0;
  for (let end = output.indexOf(0); end !== -1; end = output.indexOf(0, start)) {
    fields.push(decodePath(output.subarray(start, end)));
    start = end + 1;
  }
  return fields;
}

/** The line of a .gitignore for this path from the tree's root, and no other. */
export function makeIgnorePattern(path: string): string {
  return `/${path.replace(/[[\]*?\\ ]/g, "\\$&")}`;
}
