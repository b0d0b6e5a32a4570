import type { FileRole } from "../../src/ecosystems/contract.js";
import type { RecipeOverride } from "../../src/ecosystems/recipe.js";
import type { Workload } from "../../src/ecosystems/workload.js";

type Texts = Record<string, string>;

/** What contract.test.ts needs of an ecosystem: test/ecosystems/NAME/specimen.ts exports one as `specimen`. */
export interface Specimen {
  /** A tiny project, quick to build, with a test of the function that changes. */
  base: Texts;
  /** Source edits to the base, each in place of the files that it names. */
  edits: {
    /** The same results, by other code. */
    faster: Texts;
    /** It builds, and gives other results, which a test notices. */
    wrong: Texts;
    /** It does not build, or does not load. */
    broken: Texts;
    /** Only a comment. */
    comment: Texts;
  };
  /** The function that `faster` edits, as `ChangedCode.name` has it. */
  changed: string;
  /** It reaches that function, and its result follows the seed. */
  workload: Pick<Workload, "code"> & Partial<Pick<Workload, "files">>;
  /** For compiled code: a driver that does the same, with two cases. Its result begins as `preview` says. */
  driver?: { code: string; preview: RegExp };
  /** For compiled code: how a person would run the tests in a shell. */
  plainTests?: string;
  /** The names of the workloads that its benchmarks give, if it has some. One more must miss the change. */
  benchmarks?: string[];
  /** Only where no recipe is derived. */
  override?: RecipeOverride;
  /** A path for each role that a change is split by. */
  paths: Record<Extract<FileRole, "source" | "support" | "test" | "benchmark" | "doc">, string>;
}
