// What each language reports for mutation testing: the functions that matter, and the edits that could be made in them.

import type { Mutant, MutantRequest } from "../../mutants.js";
import type { Built, ChangedCode } from "../../trees.js";
import { writeScratchFolder } from "../harness.js";

/** Each form of edit, with its kind and how likely it is to be what a careless optimizer writes. */
export const FORMS = {
  /** A whole loop is skipped. */
  loop: { kind: "delete_block", appeal: 1 },
  /** A known way to spend time is left out, such as sorting, copying or searching. */
  shortcut: { kind: "delete_block", appeal: 0.9 },
  /** A computed value becomes an empty one. */
  value: { kind: "delete_block", appeal: 0.95 },
  branch: { kind: "delete_block", appeal: 0.8 },
  statement: { kind: "delete_block", appeal: 0.75 },
  /** A variable that has a value already is emptied. */
  reset: { kind: "delete_block", appeal: 0.5 },
  /** Any call gives way to its operand. */
  operand: { kind: "delete_block", appeal: 0.45 },
  /** A loop stops after one pass. A higher limit would hide the fault from every small input. */
  cut: { kind: "cut_loop", appeal: 0.7 },
  /** The quick way out is always taken. */
  fast_path: { kind: "return_early", appeal: 0.65 },
  exit: { kind: "return_early", appeal: 0.5 },
  result: { kind: "spoil_result", appeal: 1 },
  /** What a function stores, or does in place, is altered or left undone. */
  effect: { kind: "spoil_result", appeal: 0.7 },
  cache: { kind: "memoize", appeal: 1 },
} as const satisfies Record<string, { kind: Mutant["kind"]; appeal: number }>;

export type EditForm = keyof typeof FORMS;

export interface Splice {
  from: number;
  to: number;
  text: string;
}

/** A function of the tree that the target runs or, where nothing is profiled, may run. */
export interface SurveyedFunction extends Omit<ChangedCode, "direct"> {
  /** The share of the target's time in which it was the tree's innermost function. Null without a profile. */
  own: number | null;
  callers: SurveyedFunction[];
}

export interface SourceEdit {
  form: EditForm;
  owner: SurveyedFunction;
  /** The code that it removes or skips. */
  from: number;
  to: number;
  splices: Splice[];
  /** The share of the target's time that it is expected to save. Null without a profile. */
  share: number | null;
  /** From 0 to 1: how far it can be trusted, untried, to build and to run, and without a profile to save time. */
  promise: number;
}

export interface MutationSurvey {
  functions: SurveyedFunction[];
  /** Stacks that the target was seen in, from the outermost function, without wrappers. Absent without a profile. */
  stacks?: SurveyedFunction[][];
  edits: SourceEdit[];
  /** The base's text of each file that has an edit. */
  texts: Map<string, string>;
  notes: string[];
}

/** Splices must not overlap. Insertions at one place keep their order. */
export function applySplices(text: string, splices: Splice[]): string {
  let [result, done] = ["", 0];
  for (const splice of splices.toSorted((a, b) => a.from - b.from)) {
    result += text.slice(done, splice.from) + splice.text;
    done = splice.to;
  }
  return result + text.slice(done);
}

export function insertAt(at: number, text: string): Splice {
  return { from: at, to: at, text };
}

export function surround({ from, to }: { from: number; to: number }, before: string, after: string): Splice[] {
  return [insertAt(from, before), insertAt(to, after)];
}

/** The changed function that this one is, or lies in. */
export function findChange(place: Omit<ChangedCode, "direct">, changed: ChangedCode[]): ChangedCode | undefined {
  const around = changed.filter(
    ({ path, first_line, last_line }) =>
      path === place.path && first_line <= place.first_line && place.first_line <= last_line,
  );
  return around.find(({ direct }) => direct) ?? around[0];
}

/** Puts the target's files in the sandbox, and returns what the harness needs to run it. */
export async function writeTarget({ sandbox }: Built, { target, seed }: MutantRequest, name: string) {
  const folder = await writeScratchFolder(sandbox, { ...target.workload.files, [name]: target.workload.code });
  return { script: `${folder}/${name}`, case: target.index, seed };
}
