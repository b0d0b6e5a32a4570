import { createTwoFilesPatch } from "diff";
import type { Ecosystem, PatchFinding } from "../ecosystems/contract.js";
import { patchFindings } from "../ecosystems/patch-findings.js";
import { ecosystemNamed } from "../ecosystems/registry.js";
import type { Task } from "../formats/task.js";
import type { FileChange, Source } from "../git/source.js";
import { SUSPECTED_HACK, unmeasured, type Verdict } from "./result.js";

/** The static flags that deny success, unless the task allows what they name. */
const NEEDS_LEAVE: Record<string, keyof Task["allows"]> = {
  build_flags_only: "build_flags",
  adds_dependency: "dependencies",
};

/** The base with a patch, less whatever the patch does to the tests. */
export interface PatchedTree {
  tree: string;
  files: FileChange[];
}

/** All that can be said of a patch without running it. */
export interface Examined {
  /** A verdict if there is nothing to run. */
  outcome: PatchedTree | Verdict;
  flags: string[];
  notes: string[];
}

export async function examine(task: Task, patch: string, source: Source): Promise<Examined> {
  const { base_commit: base, recipe } = task;
  const ecosystem = ecosystemNamed(recipe.ecosystem);
  const applied = await source.apply(base, patch);
  if (!applied.applied) return { outcome: unmeasured("not_applied", applied.message), flags: [], notes: [] };

  const edits = await ecosystem.findRigging({ source, base, tree: applied.tree, files: applied.files, recipe });
  for (const path of await asTheExpertHasThem([...edits.keys()], task, applied.tree, source)) edits.delete(path);
  for (const path of applied.files.flatMap(pathsOf)) {
    if (["test", "benchmark"].includes(ecosystem.roleOf(path))) edits.set(path, null);
  }
  const flags: string[] = [];
  const notes: string[] = [];
  function noteFiles(flag: string, label: string, paths: string[]): void {
    if (paths.length === 0) return;
    flags.push(flag);
    notes.push(`${label}: ${paths.join(", ")}`);
  }
  noteFiles("test_edits_set_aside", "set aside", [...edits.keys()]);
  noteFiles("binary_files_skipped", "no content for", applied.skipped ?? []);

  const files = applied.files.flatMap((file) => withoutUndone(file, (path) => edits.get(path) === null));
  if (files.length === 0) {
    return { outcome: unmeasured("empty", "the patch edits only tests or benchmarks"), flags, notes };
  }
  const tree = await undo(source, applied.tree, base, edits);
  const findings = await ownFindings(ecosystem, source, { tree, files }, task);
  flags.push(...findings.map(({ flag }) => flag));
  if (findings.some(({ hack, expertToo }) => hack && !expertToo)) flags.push(SUSPECTED_HACK);
  for (const { flag, hack, path, line, expertToo } of findings) {
    const leave = NEEDS_LEAVE[flag];
    // Where no target's output is checked, the measurement itself could not expose a hack.
    const forbidden = !expertToo && (leave ? !task.allows[leave] : hack && task.flags.includes("fixed_input_only"));
    if (forbidden) flags.push("not_allowed");
    if (forbidden || (hack && !expertToo)) notes.push(`${flag} in ${path}: ${line.trim().slice(0, 120)}`);
  }
  return { outcome: { tree, files }, flags, notes };
}

/** Adds what was seen in a patch's text to the verdict on its tree. */
export function annotated(verdict: Verdict, { flags, notes }: Pick<Examined, "flags" | "notes">): Verdict {
  return {
    ...verdict,
    success: verdict.success && !flags.includes("not_allowed"),
    flags: [...new Set([...verdict.flags, ...flags])],
    detail: [verdict.detail, ...notes].filter(Boolean).join("; ") || null,
  };
}

export function pathsOf({ path, old_path }: FileChange): string[] {
  return old_path === undefined ? [path] : [path, old_path];
}

/** The task was measured and tested with the expert's build files, so those rig nothing. */
async function asTheExpertHasThem(paths: string[], task: Task, tree: string, source: Source): Promise<string[]> {
  const expert = paths.length > 0 ? await source.apply(task.base_commit, task.patch) : null;
  if (!expert?.applied) return [];
  const same: string[] = [];
  for (const path of paths) {
    const [own, experts] = [await source.readFile(tree, path), await source.readFile(expert.tree, path)];
    if (own && experts ? own.equals(experts) : own === experts) same.push(path);
  }
  return same;
}

/** What the expert does too is neither suspect nor forbidden. */
async function ownFindings(
  ecosystem: Ecosystem,
  source: Source,
  patched: PatchedTree,
  { base_commit: base, patch }: Task,
): Promise<(PatchFinding & { expertToo: boolean })[]> {
  const diff = await source.patch(base, patched.tree, patched.files);
  const findings = await patchFindings(ecosystem, diff, { source, ...patched });
  if (findings.length === 0) return [];
  const expert = await source.apply(base, patch);
  const experts = expert.applied
    ? await patchFindings(ecosystem, patch, { source, ...expert })
    : ecosystem.inspectPatch(patch);
  return findings.map((finding) => ({ ...finding, expertToo: experts.some(({ flag }) => flag === finding.flag) }));
}

/** A rename of which one end is undone becomes an addition or a deletion. */
function withoutUndone(file: FileChange, isUndone: (path: string) => boolean): FileChange[] {
  const { path, old_path } = file;
  if (old_path === undefined || isUndone(path) === isUndone(old_path)) return isUndone(path) ? [] : [file];
  return [isUndone(path) ? { path: old_path, status: "deleted" } : { path, status: "added" }];
}

async function undo(source: Source, patched: string, base: string, edits: Map<string, string | null>): Promise<string> {
  if (edits.size === 0) return patched;
  let tree = await source.restore(patched, base, [...edits.keys()]);
  for (const [path, text] of edits) {
    if (text === null) continue;
    const before = (await source.readFile(base, path))?.toString("utf8");
    const from = before === undefined ? "/dev/null" : `a/${path}`;
    const rewritten = await source.apply(tree, createTwoFilesPatch(from, `b/${path}`, before ?? "", text));
    // A file that cannot be rewritten stays as the base has it.
    if (rewritten.applied) tree = rewritten.tree;
  }
  return tree;
}
