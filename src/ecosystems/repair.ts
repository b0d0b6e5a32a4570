import type { Source } from "../git/source.js";
import type { Engine, Sandbox } from "../sandbox/contract.js";
import type { Built, RecipeRequest } from "./contract.js";
import type { Recipe, RecipeOverride } from "./recipe.js";

/** A sandbox to experiment in, and how to run a command there. */
export interface Shell {
  sandbox: Sandbox;
  cwd: string;
  env: Record<string, string>;
}

/** What it takes to use recipes that were not derived for the commit: a nearby commit's, or a model's. */
export interface RecipeRepair {
  /** Tells a model how a build goes, what a recipe's fields mean, and what is refused. */
  readonly guide: string;
  /** Of a tree's files, those that say how to build and test `paths`, the most telling first. */
  describingFiles(files: string[], paths: string[]): string[];
  /** Another commit's recipe, with what belongs to that commit alone replaced. */
  adapt(hint: Recipe, request: RecipeRequest): Promise<Recipe>;
  /** Offline, with a writable copy of the commit, built as far as the recipe gets. The caller closes it. */
  openShell(engine: Engine, recipe: Recipe | null, request: RecipeRequest): Promise<Shell>;
  /** Why a model's recipe may not even be tried, in a sentence each. */
  objections(engine: Engine, draft: RecipeOverride, request: RecipeRequest): Promise<string[]>;
  /** How a build of `tree` alters its source or tests, or stands in for them, in a sentence each. */
  audit(built: Built, source: Source, tree: string): Promise<string[]>;
}
