// What stages may read of a repository, and how that can fail.

import type { Readable } from "node:stream";
import { BuildError } from "../errors.js";

export interface FileChange {
  path: string;
  status: "added" | "modified" | "deleted" | "renamed";
  /** The path before a rename. */
  old_path?: string;
}

/** Both paths of a rename. */
export function listPaths({ path, old_path }: FileChange): string[] {
  return old_path === undefined ? [path] : [path, old_path];
}

/** `skipped` lists binary files that the patch mentions without their content. */
export type Applied =
  { applied: true; tree: string; files: FileChange[]; skipped?: string[] } | { applied: false; message: string };

export interface Submodule {
  /** From the outermost tree's root. */
  path: string;
  commit: string;
  /** Why its files cannot be had, or null. */
  absent: string | null;
}

/** What stages may read of one repository. A `tree` argument is a commit id or a tree id. */
export interface Source {
  listFiles(tree: string): Promise<string[]>;
  /** Null when the tree has no such file. */
  readFile(tree: string, path: string): Promise<Buffer | null>;
  /** The patch from one tree to another, for the given files. It is valid UTF-8 and rebuilds them byte for byte. */
  patch(from: string, to: string, files: FileChange[]): Promise<string>;
  /** Applies a patch whole or not at all, and never in reverse. A patch that changes nothing did not apply. */
  apply(tree: string, patch: string): Promise<Applied>;
  /** A tree like `tree`, with `paths` as they are in `from` (removed where `from` lacks them). */
  restore(tree: string, from: string, paths: string[]): Promise<string>;
  /** Fetches the tree's submodules, nested ones too, apart from those of its documentation. */
  submodules(tree: string): Promise<Submodule[]>;
  /** A tar of exactly the files of the tree and of its submodules, with no history. Export attributes are ignored. */
  archive(tree: string): Readable;
  /** The nearest tag at or before a commit, and how many commits lie between them. */
  describe(commit: string): Promise<{ tag: string; distance: number } | null>;
  /** When a commit was made, in ISO 8601 and UTC. Null for a tree id. */
  readDate(tree: string): Promise<string | null>;
}

/** The repository names an object that it does not hold, as partial clones and some mirrors do. */
export class MissingObjectError extends BuildError {
  override name = "MissingObjectError";

  constructor(what: string) {
    const message = `The repository lacks the content of ${what}. Use a full clone, made without --filter.`;
    super(message, message);
  }
}

/** A file or a diff is past the size that is read into memory. */
export class TooLargeError extends BuildError {
  override name = "TooLargeError";

  constructor(what: string, mostBytes: number) {
    const message = `${what} is over the limit of ${mostBytes / 2 ** 20} MiB.`;
    super(message, message);
  }
}
