// All that perfmine asks of a language. CONTRIBUTING.md says how to add one.

import type { BuildError } from "../errors.js";
import type { FileChange, Source } from "../git/source.js";
import type { Engine, Image, Sandbox } from "../sandbox/contract.js";
import type { ImageLeak, ImagePlaces, ImagePlan, SolutionFingerprint } from "./image.js";
import type { ProposeMutants } from "./mutants.js";
import type { Prober } from "./probes.js";
import type { ProfileTarget } from "./profile.js";
import type { Recipe, RecipeOverride, Suggestion } from "./recipe.js";
import type { SamplerCommands } from "./sampling.js";
import type { EquipSolver, Profiler } from "./solver.js";
import type { Standalone } from "./standalone.js";
import type { StaticFlag } from "./static-flags.js";
import type { CoveringTests, Suite } from "./suite.js";
import type { Built, ChangedCode, ChangeTrees, SandboxCommand } from "./trees.js";
import type { Api, Driver, Proposals } from "./workload.js";

/**
 * `support` files (build configuration, package data) go into the expert patch but are no source edit by themselves.
 * `other` is for the likes of CI and editor settings.
 */
export type FileRole = "source" | "support" | "test" | "benchmark" | "doc" | "other";

export interface RecipeRequest {
  source: Source;
  commit: string;
  /** ISO 8601. */
  date: string;
  /** The change's source files, which tell what optional dependencies matter. */
  paths: string[];
  /** The commit after the change. The recipe also gets the dependencies that it adds. */
  after?: string;
  override?: RecipeOverride;
}

/** For a file of a change or of a scored patch. Those hold no tests, so one that is named like a test is source. */
export function isPatchedSource(ecosystem: Pick<Ecosystem, "findRole" | "testNames">, path: string): boolean {
  return ecosystem.findRole(path) === "source" || ecosystem.testNames?.isDoubtful(path) === true;
}

/** For any file of the commit whose change has the files `patched`. */
export function isChangedSource(ecosystem: Ecosystem, patched: { path: string }[], path: string): boolean {
  const isPatched = patched.some((file) => file.path === path);
  return isPatched ? isPatchedSource(ecosystem, path) : ecosystem.findRole(path) === "source";
}

/** Either a locked recipe to try, or why one way of making it failed. */
export type RecipeAttempt = { label: string; recipe: Recipe } | { label: string; error: string; log?: string };

/** Why a recipe was turned down: it did not build, none of the tests ran, or some of them did not load. */
export type RecipeRejection =
  { kind: "build"; error: BuildError; side?: "base" | "expert" } | { kind: "no_tests" | "some_tests"; log: string };

/** Passing a rejection to `next` lets the following attempt answer it. */
export type RecipeAttempts = AsyncGenerator<RecipeAttempt, void, RecipeRejection | undefined>;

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
  findDescribingFiles(files: string[], paths: string[]): string[];
  /** Another commit's recipe, with what belongs to that commit alone replaced. */
  adapt(hint: Recipe, request: RecipeRequest): Promise<Recipe>;
  /** Offline, with a writable copy of the commit, built as far as the recipe gets. The caller closes it. */
  openShell(engine: Engine, recipe: Recipe | null, request: RecipeRequest): Promise<Shell>;
  /** Why a model's recipe may not even be tried, in a sentence each. */
  objections(engine: Engine, draft: RecipeOverride, request: RecipeRequest): Promise<string[]>;
  /** How a build of `tree` alters its source or tests, or stands in for them, in a sentence each. */
  audit(built: Built, source: Source, tree: string): Promise<string[]>;
}

export interface ProposalRequest {
  base: Built;
  expert: Built;
  trees: ChangeTrees;
  changed: ChangedCode[];
  /** From `CoveringTests.reaching`. */
  tests: string[];
  /** The commit's message, and its pull request. */
  description?: string;
  /** Whether recorded inputs are grown. */
  grow: boolean;
  /** Roughly how long the search may take. */
  budgetSeconds: number;
}

/** Something that a patch's added lines do, which a reader of its score should know. */
export interface PatchFinding {
  flag: StaticFlag;
  /** It suggests a broken rule of the statement. */
  hack: boolean;
  /** It proves one. */
  proof?: true;
  path: string;
  line: string;
}

/** How build files and directives set the way that the code is compiled. */
export interface BuildFlags {
  /** Tried on a file's name, without its folder. */
  buildFile: RegExp;
  /** On a line of a build file, a setting of how the code is compiled. */
  flag: RegExp;
  /** In a build file, one whole setting that bears on speed, with its value. */
  setting: RegExp;
  /** In a source file, a whole line that sets how all of the file is compiled. */
  fileSetting?: RegExp;
  /** Such a setting in a source file, such as a pragma. */
  directive?: RegExp;
  /** A line of code that directives need, and that does nothing by itself. */
  inert?: RegExp;
}

/** `tree` is the base with a patch, which changes `files`. */
export interface TamperingRequest {
  source: Source;
  base: string;
  tree: string;
  files: FileChange[];
  recipe: Recipe;
  expertPaths: string[];
}

/** What one line of source can tell. No pattern may have the flag `g`. */
export interface Idioms {
  /** It does nothing by itself: a comment, an import or a version number. The line is trimmed. */
  inert: RegExp;
  /** It is of the kind that optimizations bring, such as a cache or a better container. */
  fast: RegExp;
  /** It starts threads or processes. */
  concurrent: RegExp;
}

/** Everything that depends on a language. */
export interface Ecosystem {
  readonly name: string;
  /** Its folders under docker/. Results of other ecosystems do not depend on them. */
  readonly harnessFolders: string[];
  /** The ending of a workload script's name, such as `.py`. */
  readonly workloadExtension: string;
  /** For compiled code, whose scripts only start a command: the languages in which a workload may be a driver instead. */
  readonly drivers?: Driver[];
  /** What the local sandbox needs on the PATH. */
  readonly hostProgram: string;
  /** For every change that it claims. If not, it gets only the changes that no other claims. */
  readonly derivesRecipes: boolean;
  /** If not: a recipe for the user to start from, or null where it derives one. `edited` are some of a tree's `files`. */
  readonly suggestRecipe?: (files: string[], edited: string[]) => Suggestion | null;
  readonly idioms: Idioms;
  findRole(path: string): FileRole;
  /** For a language in which a module of the library may be named like a test, and so has that role by its path. */
  readonly testNames?: {
    /** Only its name makes it a test, and not its folder. */
    isDoubtful(path: string): boolean;
    isLibrary(source: Source, tree: string, path: string): Promise<boolean>;
  };
  /** Whether a change to these source files is its to build. `read` gives a file of the base, or null. */
  claims(read: (path: string) => Promise<string | null>, paths: string[]): Promise<boolean>;

  /** For a language with tests inside source files: `after`, with those tests as `before` has them. */
  readonly restoreTests?: (path: string, before: string, after: string) => string;

  /** Ways to build a commit, best first. Each is worked out only when the one before it has been turned down. */
  recipes(engine: Engine, request: RecipeRequest): RecipeAttempts;
  /**
   * Builds a tree and checks that its code loads from the checkout. Throws BuildError or InfrastructureError.
   * A patched tree comes with its `base`, whose compiled files it may copy. Nothing passes back, or between patches.
   */
  build(engine: Engine, recipe: Recipe, source: Source, tree: string, base?: string): Promise<Image>;
  readonly repair: RecipeRepair;
  /** The same build as steps that need no perfmine. Throws BuildError for a recipe that is not valid. */
  planImage(recipe: Recipe, source: Source, tree: string, places: ImagePlaces): Promise<ImagePlan>;
  /** For each line of a file, the qualified name of the function that it is in, if any. No code runs. */
  findFunctionsByLine(path: string, text: string): (string | null)[];

  /** The names that a script uses although the language's custom makes them private. */
  findPrivateNames(script: string): string[];
  /**
   * Static flags over a patch as git writes it. `build_flags_only` and `adds_dependency` are among them.
   * `texts` has files as the patch leaves them, by path. Without it, only what the hunks show is read.
   */
  inspectPatch(patch: string, texts?: ReadonlyMap<string, string>): PatchFinding[];
  readonly buildFlags: BuildFlags;
  /** False when only comments, documentation, annotations or layout differ. No changed code does not imply that. */
  editsExecutableCode(base: Built, trees: ChangeTrees): Promise<boolean>;
  findChangedCode(base: Built, trees: ChangeTrees): Promise<ChangedCode[]>;
  findTests(base: Built, trees: ChangeTrees, changed: ChangedCode[], budgetSeconds: number): Promise<CoveringTests>;
  readonly suite: Suite;
  /**
   * Edits outside test files that could change how a patch is tested. Each path maps to the text to use
   * in its place, or to null for the base's.
   */
  findTestTampering(request: TamperingRequest): Promise<Map<string, string | null>>;

  /** The repository's own benchmarks that reach changed code, those that the change adds included. */
  proposeBenchmarks(request: ProposalRequest): Promise<Proposals>;
  /** Calls recorded from the tests, and grown. */
  proposeRecorded(request: ProposalRequest): Promise<Proposals>;
  /** Benchmarks that miss the change, in an order that the commit decides. */
  proposeNeighbours(
    request: Pick<ProposalRequest, "base" | "trees" | "changed" | "budgetSeconds">,
    count: number,
  ): Promise<Proposals>;
  /** What a script's `run` calls, where reading it tells. */
  findApi(script: string, modules: string[]): Api | null;

  /** Absent if other benchmarks' formats have no convention for the language. */
  readonly standalone?: Standalone;

  /** For a language whose recipes are fitted to the change, as with its benchmarks: one that tells less of it. */
  readonly hideChange?: (recipe: Recipe, keepsBenchmarks: boolean) => Recipe;
  /** Readies a writable sandbox for an agent, who can read the recipe. So give it that of `makeSolverRecipe`. */
  equipSolver: EquipSolver;
  /** Absent where workloads are commands. */
  readonly profiler?: Profiler;

  /** Wrong versions of the base, which show what a task's checks are worth. */
  proposeMutants: ProposeMutants;
  /** Tells whoever writes a workload why it gains or not. */
  readonly profile?: ProfileTarget;
  readonly prober: Prober;
  /** Where a solver with a shell in the base's image would find the change. Copies are also sought `elsewhere`. */
  searchImage(base: Built, answer: SolutionFingerprint, elsewhere?: string[]): Promise<ImageLeak[]>;

  /** Starts docker/supervisor.py without loading any of the repository's code. */
  supervisor(built: Built): SandboxCommand;
  /** Takes one sample under the supervisor, which appends the path of a request file. */
  sampler(built: Built): SamplerCommands;
}
