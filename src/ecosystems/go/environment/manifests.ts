// Rewrites go.mod so that base and expert build from one layer.

import { posix } from "node:path";
import type { TextFiles } from "../../common/compiled/toolchain.js";
import { readModuleName } from "./packages.js";

/** A package that imports all that a build needs from outside, so that the layer needs none of the tree. */
export const STUB = "perfmine_imports/imports.go";
/** What a test binary has besides its tests' imports. */
const TEST_IMPORTS = ["os", "reflect", "strconv", "syscall", "testing", "testing/internal/testdeps"];

/** What a driver may import besides what the project does. The layer has only the standard packages that are named. */
const DRIVER_IMPORTS = `bufio bytes cmp context encoding/base64 encoding/binary encoding/hex encoding/json errors fmt \
hash/fnv io maps math math/big math/bits math/rand math/rand/v2 regexp runtime/debug slices sort strings sync time \
unicode unicode/utf8`.split(" ");

export function writeStub(imports: string[]): string {
  const lines = [...new Set([...imports, ...TEST_IMPORTS, ...DRIVER_IMPORTS])].sort().map((name) => `\t_ "${name}"\n`);
  return `package imports\n\nimport (\n${lines.join("")})\n`;
}

/** The module and version on a line of a go.mod that requires one. */
export function parseRequirement(line: string): [string, string] | undefined {
  const [, name, version] = /^\s*(?:require\s+)?"?([\w.~/-]+\.[\w.~/-]+)"?\s+(v\d\S*)\s*(?:\/\/.*)?$/.exec(line) ?? [];
  return name && version ? [name, version] : undefined;
}

/** A go.mod that also requires what only `other` does, so that both sides of a change build with it. */
export function mergeRequirements(manifest: string, other: string): string {
  const required = (text: string) =>
    text
      .replace(/^\s*(exclude|retract|replace)\s*\([^)]*\)/gm, "")
      .split("\n")
      .map(parseRequirement)
      .filter((found) => found !== undefined);
  const known = new Map(required(manifest));
  const missing = required(other).filter(([name]) => !known.has(name));
  return manifest + missing.map((pair) => `\nrequire ${pair.join(" ")}\n`).join("");
}

/** A go.mod that takes the tree's own `siblings`, as a go.work would, and not their published versions. */
export function withSiblings(folder: string, siblings: string[], modules: TextFiles): string {
  const manifest = modules[folder] ?? "";
  const lines = siblings.flatMap((sibling) => {
    const name = readModuleName(modules[sibling] ?? "");
    const isReplaced = manifest.split("\n").some((line) => line.includes("=>") && line.split(/\s+/).includes(name));
    const path = JSON.stringify(`./${posix.relative(`/${folder}`, `/${sibling}`)}`);
    return sibling === folder || isReplaced ? [] : [`\nreplace ${name} => ${path}\n`];
  });
  return manifest + lines.join("");
}

/** A go.mod without the modules that it takes from a folder on its author's machine, and their names. */
export function withoutOutsiders(folder: string, manifest: string): { manifest: string; outsiders: string[] } {
  function findOutsider(line: string): string | undefined {
    const [, name, path = ""] = /^\s*(?:replace\s+)?"?([\w.~/-]+)"?(?:\s+v\S+)?\s*=>\s*"?([^\s"]+)/.exec(line) ?? [];
    const leaves =
      /^(\/|[A-Za-z]:[/\\])/.test(path) || (path.startsWith(".") && posix.join(folder, path).startsWith(".."));
    return leaves ? name : undefined;
  }
  const lines = manifest.split("\n");
  const outsiders = lines.flatMap((line) => findOutsider(line) ?? []);
  const kept = lines.filter((line) => !findOutsider(line) && !outsiders.includes(parseRequirement(line)?.[0] ?? ""));
  return { manifest: kept.join("\n"), outsiders };
}
