// The trees of a change, in git and built in a sandbox. Every other part of the contract speaks of them.

import { z } from "zod";
import type { FileChange, Source } from "../git/source.js";
import type { Sandbox } from "../sandbox/contract.js";
import type { Recipe } from "./recipe.js";

export interface ChangeTrees {
  source: Source;
  base: string;
  /** The base with the change's source edits. */
  expert: string;
  /** The change's own commit, which also has its tests and benchmarks. */
  commit: string;
  /** The change's source files. */
  files: FileChange[];
}

/** A function of the base that a change edits, or that uses a value or belongs to a class that it edits. */
export const changedCodeSchema = z.object({
  path: z.string(),
  /** Qualified within its file, such as `Version.__init__`. */
  name: z.string(),
  /** The first line is that of the first decorator, if there is one. */
  first_line: z.number(),
  last_line: z.number(),
  /** Its own text was edited. */
  direct: z.boolean(),
});
export type ChangedCode = z.infer<typeof changedCodeSchema>;

/** A running sandbox of a built tree. */
export interface Built {
  sandbox: Sandbox;
  recipe: Recipe;
}

export interface SandboxCommand {
  command: string[];
  env: Record<string, string>;
}

/** Empty if the tree has no such file. */
export async function readText(source: Source, tree: string, path: string): Promise<string> {
  return String((await source.readFile(tree, path)) ?? "");
}

/** A file's text in the base and in the expert. */
export async function readVersions(
  { source, base, expert }: Pick<ChangeTrees, "source" | "base" | "expert">,
  file: FileChange,
): Promise<[string, string]> {
  return [await readText(source, base, file.old_path ?? file.path), await readText(source, expert, file.path)];
}
