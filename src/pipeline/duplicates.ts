// One solution can land many times: as a backport, a cherry-pick, after a rebase, or in a fork. Only the first is a
// task, and the earliest of them all gives its date.

import { isChangedSource } from "../ecosystems/contract.js";
import { getEcosystem } from "../ecosystems/registry.js";
import type { Solution } from "../formats/release.js";
import { describeMessage } from "../git/commits.js";
import type { Repository } from "../git/repository.js";
import { type FileChange, listPaths, MissingObjectError, TooLargeError } from "../git/source.js";
import { earliest } from "../io/dates.js";
import { computePatchId, findDuplicates, listFileNames } from "../stages/classify/duplicates.js";
import type { Change } from "../stages/items.js";
import { hashJson } from "../store/hash.js";
import type { Store } from "../store/store.js";
import { type ChangeState, changeId, isKept, markDropped } from "./change-state.js";

const PICKED = /\b(?:cherry[ -]picked from(?: commit)?|backport of(?: commit)?) ([\da-f]{40,64})\b/gi;
const BACKPORTED = /\bbackport(?:s|ed)?(?: of)?(?: PR)? (?:#|gh-)(\d+)/gi;

/** The earliest sign of a change in public. Every source of such a date belongs in this list. */
export function findPublicDate({ date, authorship, pull_request }: ChangeState): string {
  const branch = authorship?.branch.map(({ authored }) => authored) ?? [];
  return earliest(date, authorship?.authored, ...branch, pull_request?.opened_at);
}

/** Within one history, whose order says which came first whatever the dates are. */
export function dropRepeatedPatches(oldestFirst: ChangeState[]): void {
  const originals = findDuplicates(
    oldestFirst.flatMap(({ commit, classified }) => (classified ? [{ commit, patchId: classified.patch_id }] : [])),
  );
  for (const state of oldestFirst) {
    const original = originals.get(state.commit);
    if (original !== undefined) markDropped(state, "duplicate_patch", `It repeats ${original.slice(0, 12)}.`);
  }
}

/**
 * Gives each new candidate its `solution`, and drops those that repeat another's. One that has its solution already
 * wins, so that a task keeps its id. Otherwise the earliest does, and of equals the repository that was named first.
 */
export function dropRepeatedSolutions(states: ChangeState[]): void {
  const holders = new Map<string, ChangeState>();
  function hold(state: ChangeState): void {
    for (const mark of state.solution?.marks ?? []) if (!holders.has(mark)) holders.set(mark, state);
  }

  const fresh = states.filter(({ classified, solution }) => classified && !solution);
  for (const state of states) if (state.veto?.reason !== "reverted") hold(state);
  for (const state of fresh.sort((a, b) => Date.parse(a.date) - Date.parse(b.date))) {
    const { marks, claims } = listMarks(state);
    const solution = { marks, public_at: findPublicDate(state) };
    const original = claims.map((mark) => holders.get(mark)).find(Boolean);
    if (original?.solution) {
      markDropped(state, "duplicate_patch", `It repeats ${original.id}.`);
      // A merge may bring the original among much else, whose dates and commits say nothing about it.
      if (state.authorship?.branch.length && !hasPatch(original.solution, state.classified?.patch_id)) continue;
      original.solution = joinSolutions(original.solution, solution);
      hold(original);
    } else if (isKept(state)) {
      state.solution = solution;
      hold(state);
    }
  }
}

function hasPatch({ marks }: Solution, id: string | undefined): boolean {
  return marks.includes(`patch:${id}`);
}

function joinSolutions(first: Solution, second: Solution): Solution {
  return {
    marks: [...new Set([...first.marks, ...second.marks])],
    public_at: earliest(first.public_at, second.public_at),
  };
}

/** `marks` name this change. It repeats whichever change has one of its `claims` as a mark. */
function listMarks(state: ChangeState): { marks: string[]; claims: string[] } {
  const { repo, commit, date, authorship, pull_request, change } = state;
  const { patch_id, message = "", branch = [] } = state.classified ?? {};
  const { title, pullRequest } = describeMessage(message);
  const picked = Array.from([message, ...branch].join("\n").matchAll(PICKED), ([, id = ""]) => id.toLowerCase());
  const merged = authorship?.branch.map(({ commit }) => commit) ?? [];
  const shared = [`patch:${patch_id}`, ...[commit, ...picked, ...merged].map((id) => `commit:${id}`)];
  const pullMark = (number: unknown, name = repo): string => `pull:${name.toLowerCase()}#${number}`;
  // A rebase or a cherry-pick keeps these even where a conflict changes the edits.
  const authored = authorship?.authored ?? date;
  const authorMark = `authored:${hashJson([repo, authored, title, listFileNames(change?.files ?? [])])}`;
  const pulls = [
    ...(pullRequest === null ? [] : [pullMark(pullRequest)]),
    ...(pull_request ? [pullMark(pull_request.number, pull_request.repo)] : []),
  ];
  const backported = Array.from(title.matchAll(BACKPORTED), ([, number]) => pullMark(number));
  return {
    marks: [...new Set([...shared, authorMark, ...pulls])],
    claims: [...shared, ...(authored === date ? [] : [authorMark]), ...backported],
  };
}

/**
 * Dates each task back to any change with the same edits, even one that was reverted or never looked like an
 * optimization. Only the diffs of earlier changes to files of the same names are read. A series is as early as its parts.
 */
export async function backdateSolutions(
  states: ChangeState[],
  repositories: Map<string, Repository>,
  store: Store,
): Promise<void> {
  const series = states.filter(({ task, parts }) => task && parts);
  const partIds = new Set(series.flatMap(({ repo, parts = [] }) => parts.map((commit) => changeId(repo, commit))));
  const tasks = states.flatMap(({ id, task, change, solution }) =>
    (task || partIds.has(id)) && change && solution ? { change, solution } : [],
  );
  if (tasks.length === 0) return;
  const alike = new Map(tasks.map(({ change }) => [joinSourceNames(change), new Map<ChangeState, Change>()]));
  for (const state of states) {
    const change = state.change ?? store.get<{ output?: Change }>(state.steps[0]?.key ?? "")?.output;
    if (change) alike.get(joinSourceNames(change))?.set(state, change);
  }

  for (const { change, solution } of tasks) {
    for (const [state, other] of alike.get(joinSourceNames(change)) ?? []) {
      const repository = repositories.get(state.repo);
      const sooner = earliest(solution.public_at, findPublicDate(state));
      if (!repository || sooner === solution.public_at) continue;
      if (hasPatch(solution, await readPatchId(other, repository, store))) solution.public_at = sooner;
    }
  }
  for (const { solution, parts } of series) {
    const dates = tasks.flatMap((part) => (parts?.includes(part.change.commit) ? [part.solution.public_at] : []));
    if (solution) solution.public_at = earliest(solution.public_at, ...dates);
  }
}

function isSource({ ecosystem, files }: Change, file: FileChange): boolean {
  return listPaths(file).some((path) => isChangedSource(getEcosystem(ecosystem), files, path));
}

function joinSourceNames(change: Change): string {
  return listFileNames(change.files.filter((file) => isSource(change, file))).join("/");
}

async function readPatchId(change: Change, repository: Repository, store: Store): Promise<string | undefined> {
  const key = hashJson(["edits", change.base, change.commit, change.ecosystem]);
  const stored = store.get<string>(key);
  if (stored !== undefined) return stored;
  try {
    const diffs = await repository.diff(change.base, change.commit);
    const id = computePatchId(diffs.filter(({ file }) => isSource(change, file)));
    store.putLater(key, "edits", id);
    return id;
  } catch (error) {
    if (error instanceof MissingObjectError || error instanceof TooLargeError) return undefined;
    throw error;
  }
}
