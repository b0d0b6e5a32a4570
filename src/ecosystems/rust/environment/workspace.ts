// Reads a tree's manifests, and finds the packages that a change can affect.

import { posix } from "node:path";
import picomatch from "picomatch";
import { parse, type TomlTable } from "smol-toml";
import { BuildError, messageOf } from "../../../errors.js";
import { isObject } from "../../../io/problems.js";
import { measureDistances, type TextFiles } from "../../common/compiled/toolchain.js";
import { listFoldersAbove, type TreeReader } from "../../common/tree-reader.js";

export const lockFile = /(^|\/)Cargo\.lock$/;

/** By the folder of each, with `.` for the root. */
export type Manifests = Map<string, TomlTable>;

export interface CargoWorkspace {
  root: string;
  manifests: Manifests;
  /** The folders of the packages that hold the changed files. */
  changed: string[];
  /** Those, then the members that depend on them, the nearest first. */
  affected: string[];
}

export function asTable(value: unknown): TomlTable {
  return isObject(value) ? (value as TomlTable) : {};
}

export function asList(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function manifestPath(folder: string): string {
  return posix.join(folder, "Cargo.toml");
}

/** The workspace's folder, among a recipe's files. */
export function findRoot(files: TextFiles): string {
  return posix.dirname(Object.keys(files).find((path) => lockFile.test(path)) ?? "");
}

export function parseManifest(path: string, text: string): TomlTable {
  try {
    return parse(text);
  } catch (error) {
    throw new BuildError(`${path} is not valid TOML: ${messageOf(error).split("\n")[0]}`, "");
  }
}

/** One that is not valid, such as a template, is left out. */
export async function readManifests(reader: TreeReader): Promise<Manifests> {
  const manifests: Manifests = new Map();
  for (const path of reader.files.filter((file) => posix.basename(file) === "Cargo.toml")) {
    const text = await reader.text(path);
    try {
      manifests.set(posix.dirname(path), parseManifest(path, text));
    } catch (error) {
      if (path === "Cargo.toml") throw error;
    }
  }
  return manifests;
}

export function findPackage(path: string, manifests: Manifests): string | undefined {
  return listFoldersAbove(path).find((folder) => manifests.get(folder)?.package);
}

export function findWorkspace(paths: string[], manifests: Manifests): CargoWorkspace {
  const packages = [...new Set(paths.flatMap((path) => findPackage(path, manifests) ?? []))];
  const [first] = packages;
  if (!first) throw new BuildError("No package of Cargo's holds the change.", "");
  const above = listFoldersAbove(manifestPath(first)).find((folder) => manifests.get(folder)?.workspace);
  const root = above && listMembers(above, manifests).includes(first) ? above : first;
  const members = listMembers(root, manifests);
  const changed = packages.filter((folder) => members.includes(folder));
  const affected = measureDistances(changed, members, (folder) => findLocalDependencies(folder, root, manifests));
  return { root, manifests, changed, affected: [...affected.keys()] };
}

function listMembers(root: string, manifests: Manifests): string[] {
  const { workspace } = manifests.get(root) ?? {};
  const matcher = (globs: unknown, suffix: string) =>
    picomatch(asList(globs).map((glob) => posix.join(root, String(glob), suffix)));
  const [isListed, isExcluded] = [
    matcher(asTable(workspace).members, "Cargo.toml"),
    matcher(asTable(workspace).exclude, "**"),
  ];
  const members = new Set([root, ...[...manifests.keys()].filter((folder) => isListed(manifestPath(folder)))]);
  // What members depend on by path is a member too.
  for (const folder of workspace ? members : []) {
    const used = findLocalDependencies(folder, root, manifests);
    for (const other of used) if (!isExcluded(manifestPath(other))) members.add(other);
  }
  return [...members].filter((folder) => manifests.get(folder)?.package);
}

/** Each table of dependencies, with where it lies: the manifest itself, or the table of a platform. */
export function listDependencyTables(manifest: TomlTable): { holder: TomlTable; key: string; table: TomlTable }[] {
  const holders = [manifest, ...Object.values(asTable(manifest.target)).map(asTable)];
  return holders.flatMap((holder) =>
    Object.keys(holder)
      .filter((key) => /^((dev|build)[_-])?dependencies$/.test(key))
      .map((key) => ({ holder, key, table: asTable(holder[key]) })),
  );
}

/** The folders of the packages that one takes from the tree. */
export function findLocalDependencies(folder: string, root: string, manifests: Manifests): string[] {
  const top = manifests.get(root) ?? {};
  const inherited = asTable(asTable(top.workspace).dependencies);
  const patches = Object.values(asTable(top.patch)).map(asTable);
  const folders = listDependencyTables(manifests.get(folder) ?? {}).flatMap(({ table }) =>
    Object.entries(table).flatMap(([name, entry]) => {
      const { path, workspace } = asTable(entry);
      if (typeof path === "string") return posix.join(folder, path, ".");
      const elsewhere = [...(workspace ? [inherited] : []), ...patches].map((other) => asTable(other[name]).path);
      return elsewhere.flatMap((other) => (typeof other === "string" ? posix.join(root, other, ".") : []));
    }),
  );
  return folders.filter((other) => manifests.has(other));
}
