// Images that solvers get: how an export builds one, and what in one would give the change away.

import { posix } from "node:path";
import { z } from "zod";
import type { SandboxPaths } from "../sandbox/contract.js";
import { sha256 } from "../store/hash.js";

/** Absolute paths in an exported image. `builder` gets the files of the plan's steps. */
export interface ImagePlaces {
  paths: SandboxPaths;
  tree: string;
  builder: string;
}

export interface ImageStep {
  command: string[];
  /** By their paths under `builder`. They are there for the later steps too, except for those of `layer`. */
  files: Record<string, string>;
}

/** How `docker build` makes what an engine would. It holds nothing that measures, and nothing of the change. */
export interface ImagePlan {
  baseImage: string;
  /** As root, with the network: system packages. */
  system: ImageStep;
  /**
   * As root, with the network, in a stage of which only `paths.layer` is kept. The certificates that it should
   * also trust are in the variable CA_CERTIFICATES and in any `ca.pem` under `builder`.
   */
  layer: ImageStep;
  /** The variables that point `layer` at another package index. */
  indexVariables: string[];
  /** As the tree's owner, with no need of a network. It can be repeated after the tree was edited. */
  build: ImageStep;
  /** What a shell needs to run the built tree: folders for the front of the PATH, and other variables. */
  bin: string[];
  env: Record<string, string>;
  /** Patterns, as in `.gitignore`, for what running the code leaves in the tree. */
  ignorePatterns: string[];
}

/** What would give a change away. */
export interface SolutionFingerprint {
  commit: string;
  /** The commits of a series. */
  parts?: string[];
  /** The distinctive lines that it adds to each file, without their white space. */
  lines: Record<string, string[]>;
}

/** The changed files as docker/common/image_search.py takes them, in a form that gives no line away. */
export function hashChangedFiles(lines: SolutionFingerprint["lines"]) {
  return Object.entries(lines).map(([path, added]) => {
    const folder = posix.basename(posix.dirname(path));
    return {
      name: sha256(posix.basename(path)),
      // A file from the top of a tree is installed under any name.
      folder: [".", "src"].includes(folder) ? null : sha256(folder),
      lines: added.map((line) => sha256(line)),
    };
  });
}

export const imageLeakSchema = z.object({
  kind: z.enum(["history", "commit", "copy"]),
  /** Where in the image it lies. */
  text: z.string(),
  /** The package around a copy, if the task can do without it. */
  spare: z.object({ path: z.string(), installer: z.boolean() }).optional(),
});
export type ImageLeak = z.infer<typeof imageLeakSchema>;
