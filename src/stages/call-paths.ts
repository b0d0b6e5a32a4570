// How far from the change each workload enters, which decides what a solver is shown and told.

import type { CallPath } from "../ecosystems/mutants.js";
import type { Workload } from "../ecosystems/workload.js";
import type { Hardening, StoredCallPath } from "../formats/hardening.js";

const IDENTIFIER = /[\p{L}_][\p{L}\p{N}_]*/gu;
const BENCHMARK = /^(?:Benchmark|(?:bench|benchmark|test|time|mem|peakmem)_)/;

/** What hardening found of where the change lies. */
export type ChangePlace = Pick<Hardening, "call_paths" | "edited">;

/** Ends the name of an example that was cut from another workload. */
export const SHOWN_PART = "-example";

/** `paths` are by workload. */
export function storeCallPaths(paths: Map<string, CallPath>): StoredCallPath[] {
  const runs = ({ reached }: CallPath, { through }: CallPath): boolean => through.every((id) => reached.includes(id));
  // Under recursion, each may run the other.
  const isAbove = (own: CallPath, other: CallPath): boolean =>
    runs(own, other) && (!runs(other, own) || own.depth > other.depth);
  return Array.from(paths, ([workload, own]) => ({
    workload,
    depth: own.depth,
    spread: Math.round(10 * own.spread) / 10,
    above: [...paths].flatMap(([name, other]) => (isAbove(own, other) ? [name] : [])),
  }));
}

/** A part of a workload has the path of the whole. */
export function findCallPath(name: string, paths: StoredCallPath[] = []): StoredCallPath | undefined {
  return (
    paths.find(({ workload }) => workload === name) ?? paths.find(({ workload }) => workload + SHOWN_PART === name)
  );
}

interface Target extends Pick<Workload, "name" | "code" | "api"> {
  example: boolean;
  cases: { role: string }[];
}

/**
 * The workloads with a target, less the hidden ones whose APIs would point at the change: those that enter below another,
 * and those that call the only edited function, which the example must reach too. Of several, one may lie below no other
 * target, and a solver could not know otherwise that it counts.
 */
export function listEntryTargets<W extends Target>(workloads: W[], { call_paths, edited }: ChangePlace = {}): W[] {
  const targets = workloads.filter(({ cases }) => cases.some(({ role }) => role === "target"));
  const lower = new Set(targets.flatMap(({ name }) => findCallPath(name, call_paths)?.above ?? []));
  const shown = workloads.find(({ example }) => example);
  const known = findEditedNames(shown?.code ?? "", edited);
  function revealsEdit({ api }: W): boolean {
    if (!api || edited?.length !== 1) return false;
    const called = toCalledName(`${api.class ?? ""}.${api.function}`);
    return findEditedNames(called, edited).some((each) => !known.includes(each));
  }
  return targets.filter((target) => target.example || !(lower.has(target.name) || revealsEdit(target)));
}

/** The edited functions that a text names, as such or in a benchmark's name, as `BenchmarkMergeRuns` names `merge_runs`. */
export function findEditedNames(text: string, edited: string[] = []): string[] {
  const fold = (word: string): string => word.toLowerCase().replaceAll("_", "");
  const words = new Set(
    (text.match(IDENTIFIER) ?? []).flatMap((word) => [word, word.replace(BENCHMARK, "")]).map(fold),
  );
  return edited.filter((name) => words.has(fold(toCalledName(name))));
}

/** The last part of a qualified name. A constructor goes by its class. */
function toCalledName(qualified: string): string {
  return qualified.match(IDENTIFIER)?.findLast((part) => !/^(__init__|__new__|constructor)$/.test(part)) ?? qualified;
}
