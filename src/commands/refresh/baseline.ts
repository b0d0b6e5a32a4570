// What a refresh starts from: the decisions of a release, of the workspace's last run, or of both.

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Settings } from "../../config/schema.js";
import { InputError } from "../../errors.js";
import type { Decision, RepoRecord } from "../../formats/release.js";
import { findRelease, type Release, readRelease } from "../../formats/release-folder.js";
import { parseHosted, withoutSuffix } from "../../git/location.js";
import { isObject } from "../../io/problems.js";
import { type ChangeState, changeId, lastStep, type StageStep } from "../../pipeline/change-state.js";
import type { ChangeRecord } from "../../pipeline/records.js";
import { hashJson } from "../../store/hash.js";
import { Workspace } from "../../store/workspace.js";
import { type LastInvocation, readLastInvocation } from "../run/invocation.js";

const DEFAULT_OUT = "tasks";
/** These cost nothing to work out again, and depend on changes or recipes that come and go. */
const PROVISIONAL = ["reverted", "duplicate_patch", "not_in_history", "needs_recipe"];

/** It has `steps` if this workspace has their outcomes. */
export type PreviousDecision = Decision & { steps?: StageStep[] };

export interface Baseline {
  release: Release | null;
  /** The workspace's last run, unless the user named a release. */
  invocation: LastInvocation | null;
  repositories: RepoRecord[];
  changes: PreviousDecision[];
  out: string;
}

/** The release that `from` names, or else the newest in `out` together with the workspace's last run. */
export async function readBaseline(given: { workspace: string; from?: string; out?: string }): Promise<Baseline> {
  const last = readLastRun(given.workspace);
  const invocation = given.from === undefined ? last.invocation : null;
  if (invocation?.isOutLeftBehind && given.out === undefined) {
    throw new InputError(
      `${given.workspace} may have been moved or copied without its task set, ${invocation.out}. Say with --out where to write.`,
    );
  }
  const out = given.out ?? invocation?.out ?? DEFAULT_OUT;
  const directory =
    given.from === undefined
      ? ((await findRelease(out)) ?? (invocation && (await findRelease(invocation.out))))
      : await findNamedRelease(given.from);
  const release = directory === null ? null : await readRelease(directory);

  // What a run decided while GitHub was down is worked out again, mostly from stored outcomes.
  const counts = invocation !== null && !invocation.lacked_github;
  const mined = (invocation?.repositories ?? []).map((record) => (counts ? record : { ...record, mined: null }));
  const changes = mergeDecisions(release?.changes ?? [], last.changes, counts);
  const repositories = mergeRepositories(release?.notes.repositories ?? [], mined);
  return { release, invocation, repositories, changes, out };
}

export function isUnfinished({ status, task }: Decision): boolean {
  return status !== "dropped" && task === undefined;
}

export function isDecided(decision: Decision): boolean {
  return !isUnfinished(decision) && !PROVISIONAL.includes(decision.reason ?? "");
}

export function toDecision(state: ChangeState): Decision {
  const { repo, commit, subject, date, score, parts, second_try, solution, veto, task } = state;
  const { stage, status, reason, detail } = lastStep(state);
  const change = { repo, commit, subject, date, score, parts };
  return { ...change, stage, status, reason, detail, second_try, solution, veto, task };
}

/** The reasons of the quotas that are gone, or higher than before. What they dropped is open again. */
export function listLiftedQuotas({ invocation, release }: Baseline, now: Pick<Settings, "limit" | "tasks">): string[] {
  const earlier = ([invocation?.settings, release?.manifest.settings] as unknown[]).filter(isObject);
  const isLifted = (key: "limit" | "tasks"): boolean =>
    now[key] === null || earlier.some((settings) => (now[key] ?? 0) > Number(settings[key] ?? Infinity));
  return [...(isLifted("limit") ? ["over_limit"] : []), ...(isLifted("tasks") ? ["enough_tasks"] : [])];
}

/** Where a repository is now: a path from another machine gives way to its URL. */
export function locateRepository({ name, path, url }: RepoRecord): string {
  return path !== null && existsSync(path) ? path : (url ?? path ?? name);
}

/** Whether a location, however it is spelled, names this repository. */
export function isAt({ name, path, url }: RepoRecord, location: string): boolean {
  const named = parseHosted(location)?.name ?? withoutSuffix(location);
  return [path, url].includes(location) || resolve(location) === path || named.toLowerCase() === name.toLowerCase();
}

/** Unless the run `counts`, it only lends its steps to the decisions that it shares with the release. */
function mergeDecisions(released: Decision[], run: PreviousDecision[], counts: boolean): PreviousDecision[] {
  const merged = new Map<string, PreviousDecision>(released.map((each) => [changeId(each.repo, each.commit), each]));
  for (const later of run) {
    const id = changeId(later.repo, later.commit);
    const first = merged.get(id);
    // A run since the release may have made a task of what that dropped.
    if (!first || !isDecided(first) || (later.task && !first.task)) {
      if (counts) merged.set(id, { ...later, second_try: isUnfinished(later) ? first?.second_try : undefined });
    } else if (first.stage === later.stage && first.status === later.status && first.reason === later.reason) {
      merged.set(id, { ...first, steps: later.steps });
    }
  }
  return [...merged.values()];
}

/** A run that the release has not seen may have mined another span, and then neither says what is covered. */
function mergeRepositories(released: RepoRecord[], run: RepoRecord[]): RepoRecord[] {
  const agreed = run.map((record) => {
    const spans = released.filter(({ name }) => name === record.name).map(({ mined }) => hashJson(mined));
    return spans.length === 0 || spans.includes(hashJson(record.mined)) ? record : { ...record, mined: null };
  });
  return [...released.filter(({ name }) => !run.some((record) => record.name === name)), ...agreed];
}

function readLastRun(workspace: string) {
  if (!Workspace.exists(workspace)) return { invocation: null, changes: [] };
  return Workspace.read(workspace, (store) => ({
    invocation: readLastInvocation(store, workspace),
    changes: Array.from(store.changesOfLastRun<ChangeRecord>(), ({ own, score, ...record }) => {
      const steps = own?.steps ?? record.steps;
      return { ...toDecision({ ...record, ...own, steps, score: score ?? undefined, seconds: undefined }), steps };
    }),
  }));
}

async function findNamedRelease(path: string): Promise<string> {
  const directory = await findRelease(path);
  if (directory !== null) return directory;
  throw new InputError(
    `--from ${path}: ${existsSync(path) ? "it holds no release" : "it does not exist"}. ` +
      'A release is a folder such as tasks/releases/2025-01-31, which "perfmine refresh" writes.',
  );
}
