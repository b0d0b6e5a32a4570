// The user's ways to leave candidates out: the lists under `exclude`, and a program's filter.

import { basename } from "node:path";
import { readKnownTasks } from "../formats/known-tasks.js";
import { type ChangeState, isKept, markDropped, PART_MARK } from "./change-state.js";

const SHORTEST_ID = 7;

/** For each mark of a solution that other benchmarks' lists name, the list. A commit's mark may be abbreviated. */
export type Exclusions = Map<string, string>;

/** A change that the classifier kept. */
export interface Candidate {
  repo: string;
  commit: string;
  /** The committer's date, ISO 8601. */
  date: string;
  message: string;
  /** The paths in the expert's patch. */
  files: string[];
  /** The classifier's. */
  score: number;
}

/** Whether to try a candidate. */
export type Filter = (candidate: Candidate) => boolean | Promise<boolean>;

export async function readExclusions(files: string[]): Promise<Exclusions> {
  const exclusions: Exclusions = new Map();
  for (const file of files) {
    const { commits, pullRequests } = await readKnownTasks(file);
    for (const commit of commits) exclusions.set(`commit:${commit}`, basename(file));
    for (const pullRequest of pullRequests) exclusions.set(`pull:${pullRequest}`, basename(file));
  }
  return exclusions;
}

/** Says which list names the change's solution, or that of one of its parts. */
export function findExclusion({ solution }: ChangeState, exclusions: Exclusions): string | undefined {
  const marks = solution?.marks.map((mark) => (mark.startsWith(PART_MARK) ? mark.slice(PART_MARK.length) : mark));
  const listed = marks?.flatMap(listSpellings).find((mark) => exclusions.has(mark));
  return listed && `${exclusions.get(listed)} lists ${listed.slice(listed.indexOf(":") + 1)}.`;
}

function listSpellings(mark: string): string[] {
  if (!mark.startsWith("commit:")) return [mark];
  const spare = mark.length - "commit:".length - SHORTEST_ID;
  return Array.from({ length: spare + 1 }, (_, cut) => mark.slice(0, mark.length - cut));
}

export function dropExcluded(states: ChangeState[], exclusions: Exclusions): void {
  for (const state of states.filter(isKept)) {
    const detail = findExclusion(state, exclusions);
    if (detail) markDropped(state, "known_task", detail);
  }
}

/** Nothing can tell whether a function has changed, so its answers are not stored. */
export async function dropFiltered(states: ChangeState[], filter: Filter): Promise<void> {
  for (const state of states.filter(isKept)) {
    const { repo, commit, date, change, classified, score } = state;
    if (!change || !classified || score === undefined) continue;
    const files = change.files.map(({ path }) => path);
    const keeps: unknown = await filter({ repo, commit, date, message: classified.message, files, score });
    if (typeof keeps !== "boolean") throw new TypeError(`The filter must return true or false, not ${typeof keeps}.`);
    if (!keeps) markDropped(state, "filtered");
  }
}
