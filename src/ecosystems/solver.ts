// What an ecosystem gives an agent that attempts a task.

import type { Source } from "../git/source.js";
import type { Recipe } from "./recipe.js";
import type { Built, SandboxCommand } from "./trees.js";
import type { Workload } from "./workload.js";

/** The part of a task that a solver may see. */
export interface SolverRequest {
  source: Source;
  tree: string;
  /** A folder in the sandbox for whatever the commands need. The solver can read it. */
  directory: string;
  /** Tests and files that fail without any patch. No others are named, since they would show where the change lies. */
  failingTests: string[];
  testSeconds: number;
  /** The example workload's script, which is already in the sandbox, and the positions of its cases. */
  example: { script: string; cases: number[]; fixedInput: boolean } | null;
  sampleSeconds: number;
  cores: number;
  memoryCounts: boolean;
}

/** Each prints for a reader, and fails if what it tried did. */
export interface SolverTools {
  test: SandboxCommand;
  time: SandboxCommand;
  profile?: SandboxCommand;
}

/** A command that prints where a case spends its time. It takes the path of a file with `{script, case, seed}`. */
export type Profiler = (built: Built) => SandboxCommand;

/** What someone with a shell in a writable sandbox needs to work on its tree. */
export interface SolverKit extends SolverTools {
  /** Where the tree is. */
  tree: string;
  rebuild: SandboxCommand;
  /** The language's usual programs, by name, as they must be started to see the tree. */
  programs: Record<string, SandboxCommand>;
  /** Folders with the project's own programs. */
  path: string[];
  /** What building and testing leave in a tree, as lines of a .gitignore. */
  artefacts: string[];
  /**
   * Reads the tree with none of the repository's code. Paths are bytes, each written as one character.
   * `list OUT` writes `{files: [path, git mode, SHA-256, size][], staged: path[]}`, leaving out `.git`.
   * `read PATHS OUT` writes the contents of the files in a JSON list one after another. A link's is its target.
   */
  reader: SandboxCommand;
}

export type EquipSolver = (built: Built, request: SolverRequest) => Promise<SolverKit>;

/**
 * The recipe for any build that a solver can look into. The change's own benchmarks point at the answer, even once they
 * are compiled, so they are left out unless the example is one of them and could not run otherwise. So are its tests.
 */
export function makeSolverRecipe(
  { hideChange }: { name: string; hideChange?: (recipe: Recipe, keepsBenchmarks: boolean) => Recipe },
  { test_edits: _edits, ...recipe }: Recipe,
  example: Pick<Workload, "source"> | undefined,
): Recipe {
  return hideChange?.(recipe, example?.source === "benchmark") ?? recipe;
}
