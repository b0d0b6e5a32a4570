// What passes from one stage to the next.

import type { Recipe } from "../ecosystems/recipe.js";
import type { ChangedCode } from "../ecosystems/trees.js";
import type { Workload } from "../ecosystems/workload.js";
import type { Task } from "../formats/task.js";
import type { FileChange } from "../git/source.js";

/** What later stages need of a change. It has no score or message, so that tuning the classifier rebuilds nothing. */
export interface Change {
  commit: string;
  base: string;
  /** The committer's date, ISO 8601. */
  date: string;
  ecosystem: string;
  /** The source and support files, which make up the expert patch. */
  files: FileChange[];
  /** How many first-parent commits it spans, if it is a pull request that was rebased. */
  span?: number;
  /** If it is a series. Its `commit` is then one that perfmine made. */
  parts?: SeriesPart[];
}

export interface SeriesPart {
  commit: string;
  date: string;
  /** The commit with the series' edits up to and with this part's. */
  joined: string;
}

/** The environment stage's output. */
export interface Environment {
  recipe: Recipe;
  base_image: { name: string; digest: string } | null;
  /** How many cores each sample gets. */
  cores: number;
  changed: ChangedCode[];
  /** Tests that passed on the base and ran code in a changed file. */
  covering_tests: string[];
  /** Those of them that reached changed code, the most direct first. */
  reaching_tests: string[];
}

export interface ValidWorkload {
  workload: Workload;
  /** The cases that passed every check. */
  cases: { index: number; params: Record<string, unknown> }[];
}

/** A reason that both the workloads stage and measuring give. */
export const behaviourChanged = {
  meaning: "The change gives another result, or an error, on a workload that gains or a call that the tests make.",
};

interface Disagreement {
  workload: string;
  detail: string;
}

/** The workloads stage's output. */
export interface Workloads {
  valid: ValidWorkload[];
  disagreements: Disagreement[];
  /** The scripts of probes that their author wrote. */
  probes?: string[];
}

/** Why a later stage dropped a set of workloads, for their author to mend. */
export interface LaterDrop {
  /** The hash of the `Workloads`. */
  workloads: string;
  reason: string;
  meaning: string;
  detail: string;
  /** Each workload that hardening took out, with the cause. */
  removed: string[];
  /** Those that no check caught, as patches of the base. */
  mutants: string[];
}

/** The measure stage's output: the parts of a task that come from running it. */
export interface Measurement extends Pick<Task, "tests" | "suite" | "probes" | "evidence"> {
  workloads: ValidWorkload[];
  /** The metrics in which a gain counts, if not all: a rule may turn one down for the task as a whole. */
  improves?: Task["improves"];
  allows?: Task["allows"];
}
