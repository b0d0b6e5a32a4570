// The libraries, programs, tests and benchmarks that a package has, and how a recipe names them.

import { posix } from "node:path";
import type { TomlTable } from "smol-toml";
import { refuseEntry } from "../../common/build.js";
import type { TextFiles } from "../../common/compiled/toolchain.js";
import type { TreeReader } from "../../common/tree-reader.js";
import { asList, asTable } from "./workspace.js";

const KINDS = ["lib", "unit", "bin", "test", "runner", "bench"] as const;

/**
 * An entry of a recipe's `modules`. `unit` stands for the tests inside a library or a program, and `runner` for a test with a
 * `main` of its own.
 */
export interface Target {
  kind: (typeof KINDS)[number];
  /** Of its package. */
  folder: string;
  /** Its first source file, from the root of the tree. */
  path: string;
}

export interface DeclaredTarget extends Target {
  name: string;
  /** Rust's test harness runs it, and not a `main` of its own. */
  harness: boolean;
  features: string[];
}

export function formatTarget({ kind, folder, path }: Target): string {
  return `${kind}:${folder}:${path}`;
}

export function holdsTests({ kind }: Target): boolean {
  return kind === "unit" || kind === "test" || kind === "runner";
}

export function parseTarget(text: string): Target {
  const [word, folder, path] = text.split(":");
  const kind = KINDS.find((known) => known === word);
  return kind && folder && path ? { kind, folder, path } : refuseEntry(text);
}

const USUAL_FOLDERS = {
  bin: ["src/bin", "autobins"],
  test: ["tests", "autotests"],
  bench: ["benches", "autobenches"],
} as const;

/** Those that the manifest lists, and those that Cargo would find by their place. */
export function findTargets(
  kind: keyof typeof USUAL_FOLDERS,
  folder: string,
  manifest: TomlTable,
  reader: TreeReader,
): DeclaredTarget[] {
  const [usual, automatic] = USUAL_FOLDERS[kind];
  const prefix = `${posix.join(folder, usual)}/`;
  const found = new Map(
    reader.files.flatMap((path): [string, string][] => {
      const name = path.startsWith(prefix) && /^([^/]+)(?:\/main)?\.rs$/.exec(path.slice(prefix.length))?.[1];
      return name ? [[name, path]] : [];
    }),
  );
  if (kind === "bin") found.set(String(asTable(manifest.package).name), posix.join(folder, "src/main.rs"));

  const listed = asList(manifest[kind]).map((entry): DeclaredTarget => {
    const { name, path, harness, "required-features": features } = asTable(entry);
    const file = typeof path === "string" ? posix.join(folder, path) : (found.get(String(name)) ?? "");
    return {
      kind: kind === "test" && harness === false ? "runner" : kind,
      folder,
      name: String(name),
      path: file,
      harness: harness !== false,
      features: asList(features).map(String),
    };
  });
  const unlisted = [...(asTable(manifest.package)[automatic] === false ? [] : found)]
    .filter(([name, path]) => !listed.some((other) => other.name === name || other.path === path))
    .map(([name, path]): DeclaredTarget => ({ kind, folder, name, path, harness: true, features: [] }));
  return [...listed, ...unlisted].filter(({ path }) => reader.has(path));
}

export function findLibrary(folder: string, manifest: TomlTable, reader: TreeReader): string | undefined {
  const path = posix.join(folder, String(asTable(manifest.lib).path ?? "src/lib.rs"));
  return reader.has(path) ? path : undefined;
}

/** A target's first file, and those of the modules that it declares. */
export async function readSources(root: string, reader: TreeReader): Promise<TextFiles> {
  const sources: TextFiles = {};
  async function add(path: string, folder: string): Promise<void> {
    const text = await reader.text(path);
    sources[path] = text;
    for (const [, given, name] of text.matchAll(/(?:#\[path\s*=\s*"([^"]+)"\]\s*(?:pub\s+)?)?\bmod\s+(\w+)\s*;/g)) {
      const places = given
        ? [posix.join(path, "..", given)]
        : [`${name}.rs`, `${name}/mod.rs`].map((file) => posix.join(folder, file));
      const found = places.find((place) => reader.has(place) && !(place in sources));
      if (found) await add(found, given ? posix.dirname(found) : found.replace(/(\/mod)?\.rs$/, ""));
    }
  }
  await add(root, posix.dirname(root));
  return sources;
}
