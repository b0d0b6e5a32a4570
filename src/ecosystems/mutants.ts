// What an ecosystem does for mutation testing: wrong versions of the base, made by editing its source.
// The edits of each kind are in common/mutation/edits.ts, and their ranking in choose.ts beside it.

import { z } from "zod";
import type { Source } from "../git/source.js";
import type { Built, ChangedCode } from "./trees.js";
import type { Workload } from "./workload.js";

export const mutantKindSchema = z.enum(["delete_block", "cut_loop", "return_early", "spoil_result", "memoize"]);

export interface Mutant {
  kind: z.infer<typeof mutantKindSchema>;
  path: string;
  /** Qualified within its file. */
  function: string;
  /** The lines of the base that it removes or skips, from 1. */
  first_line: number;
  last_line: number;
  /** The share of the target's time that it should save, or null if that is not known. */
  share: number | null;
  /** The whole file after the edit. Lines keep their numbers where the language allows. */
  text: string;
}

export interface MutantRequest {
  source: Source;
  /** The base. */
  tree: string;
  changed: ChangedCode[];
  /** The change's source files, as the base names them. In compiled code they are edited if `changed` names none. */
  paths?: string[];
  /** The expert's. Where nothing is profiled, what it takes out is the best guess at what is slow. */
  patch?: string;
  /** A case with a gain. */
  target: { workload: Workload; index: number };
  /** Whether the target runs any of this code, where no profile tells. True if that cannot be told either. */
  runs?(code: ChangedCode[]): Promise<boolean>;
  seed: number;
  timeoutSeconds: number;
}

/** How a target gets to the changed code. Functions are named `PATH:NAME`. */
export interface CallPath {
  /** The fewest calls from a function that the workload calls to a changed one. Recursion and wrappers add none. */
  depth: number;
  /** The number of changed functions that share its time: 1 if one has it all, and N if N have equal parts. */
  spread: number;
  /** The functions on the shortest way from each of those that the workload calls. */
  through: string[];
  /** All of the tree's functions that it ran. */
  reached: string[];
}

export interface MutantProposals {
  /** The most tempting first: those that save most. Later ones replace any that do not build. None is a `memoize`. */
  mutants: Mutant[];
  /** Of the kind `spoil_result`, nearest the change first: they save nothing, and should give wrong values, not crashes. */
  spoilers: Mutant[];
  /** A cache around the tree's outermost function that the target calls. Null unless it repeats a call's arguments. */
  memoized: Mutant | null;
  /** The tree's functions in which the target spends its time, the costliest first. */
  hot: ChangedCode[];
  callPath: CallPath | null;
  notes: string[];
}

export type ProposeMutants = (base: Built, request: MutantRequest) => Promise<MutantProposals>;
