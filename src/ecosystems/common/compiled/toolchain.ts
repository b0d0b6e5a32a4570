// What a language supplies so that common/compiled makes an ecosystem of it.

import type { RecipeRepair, RecipeRequest } from "../../contract.js";
import type { Recipe } from "../../recipe.js";
import type { TreeReader } from "../tree-reader.js";
import type { TestCode } from "./test-code.js";

export type TextFiles = Record<string, string>;

/** What a step of docker/NAME/steps.py is told, besides where things are. */
export interface StepRequest {
  files: TextFiles;
  [field: string]: unknown;
}

/** How one change is to be built, before its dependencies are locked. */
export interface BuildDraft {
  label: string;
  /** A recipe's `modules`, and its `files` with the manifests as the trees have them. */
  modules: string[];
  files: TextFiles;
  /** Versions are fixed already, so the date does not matter. */
  locked: boolean;
  /** What is left to try after a build failed with this log. Null if no test or benchmark is to blame. */
  retreat(log: string): BuildDraft | null;
}

/** A language whose tool builds the repository's tests and benchmarks into binaries. */
export interface Toolchain extends Pick<RecipeRepair, "guide" | "findDescribingFiles"> {
  /** Also its folder under docker/. */
  name: string;
  /** Any version builds older code, so one serves all commits. */
  version: string;
  baseImage(version: string): string;
  /** What points its downloads elsewhere. */
  indexVariables: string[];
  /**
   * The first has the base's versions of dependencies. `later` is the commit after the change. Throws BuildError if the
   * project cannot be read.
   */
  drafts(request: RecipeRequest, base: TreeReader, later: TreeReader): Promise<BuildDraft[]>;
  testCode: TestCode;
  /** The recipe's manifests, with stubs for its code. It is the same for commits that can share a layer. */
  skeleton(recipe: Recipe): StepRequest;
  makeTreeRequest(recipe: Recipe): StepRequest;
  /** As `name@version`, where the step that resolves them does not list them. */
  listLocked(files: TextFiles): string[];
  /** Tried on a path: the files that fix versions. */
  lockFile: RegExp;
  /** Which of a recipe's files a solver's build has. For the others, it uses the tree's. */
  listForSolver(files: TextFiles, keepsBenchmarks: boolean): [path: string, text: string][];
  /** Whether the order of a recipe's `modules`, which is from the change outwards, shapes what is built. */
  needsOrder: boolean;
  /** With these, the usual tool works offline in the shell of a recipe's agent, and writes only to `cache`. */
  shellVariables(layer: string, cache: string): Record<string, string>;
  /** What that tool leaves in a tree, as lines of a .gitignore. */
  ignorePatterns: string[];
  /** The variables that a model's recipe may not set, and the entries that its `test_args` may have. */
  reservedVariable: RegExp;
  testOption: RegExp;
}

/** The targets that a build's log says could not be built. */
export function findFailedTargets(log: string): string[] {
  return [...log.matchAll(/^error: could not build (.+)$/gm)].map(([, name = ""]) => name);
}

/** For each node that leads to one of `starts`, in how few steps. `uses` gives the nodes that one leads to. */
export function measureDistances<T>(starts: T[], nodes: T[], uses: (node: T) => T[]): Map<T, number> {
  const distances = new Map(starts.map((start) => [start, 0]));
  for (let distance = 1; ; distance++) {
    const next = nodes.filter((node) => !distances.has(node) && uses(node).some((used) => distances.has(used)));
    if (next.length === 0) return distances;
    for (const node of next) distances.set(node, distance);
  }
}
