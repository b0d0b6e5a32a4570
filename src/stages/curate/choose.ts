// Choices over the whole set. They cost nothing, so they are made afresh each time and can always be taken back.

import { type Curation, type CurationRules, choicesById } from "../../formats/curation.js";
import { publicDate, type Task } from "../../formats/task.js";
import type { ReasonHelp } from "../contract.js";
import { listEditedLines } from "../similarity.js";
import { withoutWorkloads } from "./reduce.js";
import { SimilarPatches } from "./similar-patches.js";
import { targetReasons } from "./targets.js";

const remedy = "Change the rule with curate --rule, or keep the task with curate --accept.";
const UNKNOWN_LICENCE = "unknown";

export const curationReasons = {
  rejected: { meaning: "The curation file rejects it.", remedy: "Take that back with curate --forget." },
  small_gain: { meaning: "Its largest gain is under the curation's `min_speedup`.", remedy },
  patch_size: { meaning: "Its patch has fewer or more lines than the curation allows.", remedy },
  low_difficulty: {
    meaning: "Its measured difficulty is under one of the curation's bounds, or is not known.",
    remedy,
  },
  flags: { meaning: "It lacks one of the curation's `with_flags`, or has one of its `without_flags`.", remedy },
  solve_rate: { meaning: "It was solved more or less often than the curation allows.", remedy },
  licence: { meaning: "Its repository has none of the curation's `licences`.", remedy },
  near_duplicate: { meaning: "Its patch is much like that of an earlier or an accepted task.", remedy },
  api_cap: { meaning: "Its API has the curation's `per_api` tasks already.", remedy },
  repo_cap: { meaning: "Its repository has the curation's `per_repo` tasks already.", remedy },
  ...targetReasons,
} satisfies Record<string, ReasonHelp>;

interface Omission {
  reason: keyof typeof curationReasons;
  detail?: string;
}

/** One of the curation's rules. It judges tasks in turn, each after those that were kept so far. */
interface Rule {
  judge(task: Task): Omission | null;
  keep?(task: Task): void;
}

export interface CuratedTasks {
  /** In the given order, without their rejected workloads. */
  tasks: Task[];
  /** By task id. */
  omitted: Map<string, Omission>;
}

/** An accepted task is exempt from the rules, but takes up room under a cap. */
export function choose(tasks: Task[], curation: Curation): CuratedTasks {
  const { rules } = curation;
  const findChoice = choicesById(curation);
  const omitted = new Map<string, Omission>();
  const isAccepted = ({ instance_id }: Task): boolean => findChoice(instance_id).decision === "accept";
  const isKept = ({ instance_id }: Task): boolean => !omitted.has(instance_id);

  const reduced = tasks.flatMap((task) => {
    const { decision, note, rejected_workloads = [] } = findChoice(task.instance_id);
    if (decision !== "reject" && rejected_workloads.length === 0) return [task];
    const result: Task | Omission =
      decision === "reject" ? { reason: "rejected", detail: note } : withoutWorkloads(task, rejected_workloads);
    if ("instance_id" in result) return [result];
    omitted.set(task.instance_id, result);
    return [];
  });

  function sift(order: (a: Task, b: Task) => number, rule: Rule): void {
    const ranked = reduced
      .filter(isKept)
      .sort((a, b) => +isAccepted(b) - +isAccepted(a) || order(a, b) || (a.instance_id < b.instance_id ? -1 : 1));
    for (const task of ranked) {
      const omission = isAccepted(task) ? null : rule.judge(task);
      if (omission) omitted.set(task.instance_id, omission);
      else rule.keep?.(task);
    }
  }

  sift(earliestFirst, {
    judge: (task) =>
      findBreach(task, rules) ??
      judgeDifficulty(task, rules) ??
      judgeFlags(task, rules) ??
      judgeSolveRate(task, curation),
  });
  const { max_similarity, per_api, per_repo } = rules;
  if (max_similarity !== undefined) sift(earliestFirst, limitSimilarity(max_similarity, reduced.filter(isKept)));
  if (per_api !== undefined) sift(largestFirst, cap("api_cap", per_api, nameApi));
  if (per_repo !== undefined) sift(largestFirst, cap("repo_cap", per_repo, nameRepository));
  return { tasks: reduced.filter(isKept), omitted };
}

function findBreach(task: Task, rules: CurationRules): Omission | null {
  const { min_speedup = 0, min_patch_lines = 0, max_patch_lines = Infinity, licences } = rules;
  const gain = findLargestGain(task);
  if (gain < min_speedup) return { reason: "small_gain", detail: `It gains ${Math.floor(gain * 100) / 100}×.` };
  const lines = min_patch_lines > 0 || max_patch_lines < Infinity ? listEditedLines(task.patch).length : 0;
  if (lines < min_patch_lines || lines > max_patch_lines) {
    return { reason: "patch_size", detail: `Its patch adds and removes ${lines} lines.` };
  }
  const own = task.licences?.length ? task.licences : [UNKNOWN_LICENCE];
  if (licences && !own.some((id) => licences.some((allowed) => normalizeLicence(allowed) === normalizeLicence(id)))) {
    return { reason: "licence", detail: `Its licence is ${own.join(", ")}.` };
  }
  return null;
}

function judgeDifficulty({ difficulty }: Task, rules: CurationRules): Omission | null {
  for (const figure of ["call_depth", "functions", "files", "spread"] as const) {
    const [least, value] = [rules[`min_${figure}`], difficulty?.[figure] ?? null];
    if (least === undefined || (value !== null && value >= least)) continue;
    return { reason: "low_difficulty", detail: `Its difficulty.${figure} is ${value ?? "not known"}.` };
  }
  return null;
}

function judgeFlags({ flags }: Task, { with_flags = [], without_flags = [] }: CurationRules): Omission | null {
  const lacking = with_flags.find((flag) => !flags.includes(flag));
  const unwanted = without_flags.find((flag) => flags.includes(flag));
  if (lacking) return { reason: "flags", detail: `It lacks the flag ${lacking}.` };
  return unwanted ? { reason: "flags", detail: `It has the flag ${unwanted}.` } : null;
}

/** A task that has no rate stays, or a new one could never be tried. */
function judgeSolveRate({ instance_id }: Task, { rules, solve_rates }: Curation): Omission | null {
  const { min_solve_rate = 0, max_solve_rate = 1 } = rules;
  const rate = solve_rates?.[instance_id];
  if (typeof rate !== "number" || (rate >= min_solve_rate && rate <= max_solve_rate)) return null;
  return { reason: "solve_rate", detail: `It was solved in ${Math.round(100 * rate)}% of the attempts.` };
}

/** A licence's text does not say whether later versions may be chosen. */
export function normalizeLicence(id: string): string {
  return id
    .toLowerCase()
    .replace(/[\s_]+/g, "-")
    .replace(/(-only|-or-later|\+)$/, "");
}

function limitSimilarity(most: number, tasks: Task[]): Rule {
  const patches = new SimilarPatches(tasks, most);
  return {
    judge(task) {
      const found = patches.findTwins(task, (twin) => !isPartOf(task, twin) && !isPartOf(twin, task)).next().value;
      if (!found) return null;
      const detail = `It is ${Math.round(found.likeness * 100)}% like ${found.twin.instance_id}.`;
      return { reason: "near_duplicate", detail };
    },
    keep: (task) => patches.add(task),
  };
}

function isPartOf({ expert_commit }: Task, { series = [] }: Task): boolean {
  return series.some(({ commit }) => commit === expert_commit);
}

function cap(reason: Omission["reason"], most: number, toGroup: (task: Task) => string): Rule {
  const counts = new Map<string, number>();
  return {
    judge(task) {
      const group = toGroup(task);
      const rivals = counts.get(group) ?? 0;
      return rivals < most ? null : { reason, detail: `${group} has ${rivals} already.` };
    },
    keep(task) {
      const group = toGroup(task);
      counts.set(group, (counts.get(group) ?? 0) + 1);
    },
  };
}

function nameRepository({ repo }: Task): string {
  return repo;
}

/** What the target with the largest gain calls. A benchmark that names no API stands for itself. */
function nameApi({ repo, workloads, evidence }: Task): string {
  const findGain = ({ name }: { name: string }): number =>
    Math.max(
      0,
      ...evidence.cases.flatMap((entry) =>
        entry.workload === name && entry.verdict === "improved" ? [entry.ratio] : [],
      ),
    );
  const [best] = workloads
    .filter(({ cases }) => cases.some(({ role }) => role === "target"))
    .sort((a, b) => findGain(b) - findGain(a));
  const api = best?.api && [best.api.module, best.api.class, best.api.function].filter(Boolean).join(".");
  return `${api ?? best?.name} in ${repo}`;
}

function findLargestGain({ gains }: Task): number {
  return Math.max(...Object.values(gains));
}

function largestFirst(a: Task, b: Task): number {
  return findLargestGain(b) - findLargestGain(a);
}

function earliestFirst(a: Task, b: Task): number {
  return Date.parse(publicDate(a)) - Date.parse(publicDate(b));
}
