// The one place that decides which tasks `run` and `refresh` write, and in what form.

import type { Curation } from "../formats/curation.js";
import type { Task } from "../formats/task.js";
import { sortByCreation } from "../formats/uncurated.js";
import { carryUserKeys, withUserKeys } from "../formats/user-keys.js";
import { SAMPLE_LOCATION } from "../git/sample.js";
import { quoted } from "../io/problems.js";
import { choose, normalizeLicence } from "../stages/curate/choose.js";
import { licenceIds } from "../stages/curate/licences.js";
import { rememberOwnSample } from "../tasks/own-sample.js";
import type { EarlierSet } from "../tasks/replaced-set.js";
import { withTasks } from "./change-state.js";
import { backdateSolutions } from "./duplicates.js";
import type { MinedRun } from "./mining.js";

const MOST_NAMED = 3;

export interface FinalTasks {
  tasks: Task[];
  /** Before curation. */
  measured: Task[];
  /** Those of `measured` that stay from the earlier set, since their repositories are not in this run. */
  others: Task[];
}

/** Dates the tasks and applies the curation. What that leaves out gets a veto, and is kept for a change of mind. */
export async function chooseFinalTasks(run: MinedRun, earlier?: EarlierSet): Promise<FinalTasks> {
  const { curation, state, sources } = run;
  const repositories = new Map(sources.map(({ origin, repository }) => [origin.repo, repository]));
  await backdateSolutions(state.changes, repositories, run.store);
  for (const change of state.changes) {
    if (change.task && change.solution) change.task = { ...change.task, public_at: change.solution.public_at };
  }
  const others = earlier ? await carryOver(earlier, run) : [];
  const inSet = withTasks(state.changes);
  const own = inSet.map(({ task }) => task);
  if (run.onlySample) rememberOwnSample(own, run.store);
  const measured = others.length > 0 ? sortByCreation([...others, ...own]) : own;
  if (!curation) return { tasks: measured, measured, others };

  const { tasks, omitted } = choose(measured, curation);
  const curated = new Map(tasks.map((task) => [task.instance_id, task]));
  for (const change of inSet) {
    const omission = omitted.get(change.task.instance_id);
    change.veto = omission && { stage: "curate", ...omission };
    change.curated = curated.get(change.task.instance_id);
  }
  if (run.stopAfter === "curate") {
    const known = [...others, ...state.changes.flatMap(({ task }) => task ?? [])];
    for (const text of describeIdleChoices(curation, known)) run.onEvent({ type: "warning", text });
  }
  return { tasks, measured, others };
}

/** Gives the run's tasks the keys that a user added to their rows, and returns the tasks of other repositories. */
async function carryOver(
  { measured, edited }: EarlierSet,
  { state, repositories, sources }: MinedRun,
): Promise<Task[]> {
  const rows = new Map(measured.map((task) => [task.instance_id, task]));
  // A repository that was renamed has its commits under other ids.
  const byCommit = new Map(measured.map((task) => [task.expert_commit, task]));
  for (const change of state.changes) {
    const row = change.task && (rows.get(change.task.instance_id) ?? byCommit.get(change.commit));
    if (!change.task || !row) continue;
    // A key that the user has removed must not return from a release.
    change.task = carryUserKeys(row, edited ? withUserKeys(change.task, undefined) : change.task);
    rows.delete(row.instance_id);
  }
  const places = new Set(repositories.flatMap(({ url, path }) => [url ?? [], path ?? []].flat()));
  // The sample is a toy, and has no place beside a real repository.
  places.add(SAMPLE_LOCATION);
  for (const [id, { repo, repo_url, repo_path, expert_commit, series }] of rows) {
    let isReplaced = places.has(repo_url ?? "") || places.has(repo_path ?? "");
    // One that has moved keeps its name. The first release also gave one name to unrelated repositories.
    for (const { origin, repository } of sources) {
      isReplaced ||= origin.repo === repo && (await repository.hasCommit(series?.[0]?.commit ?? expert_commit));
    }
    if (isReplaced) rows.delete(id);
  }
  return [...rows.values()];
}

/** What has no effect, and so may be a slip. It is no error, since one file may serve several sets. */
export function describeIdleChoices({ rules, tasks: choices }: Curation, tasks: Task[]): string[] {
  const byId = new Map(tasks.map((task) => [task.instance_id.toLowerCase(), task]));
  const workloads = Object.entries(choices).flatMap(([id, { rejected_workloads = [] }]) => {
    const own = byId.get(id.toLowerCase())?.workloads.map(({ name }) => name);
    return rejected_workloads.filter((name) => own && !own.includes(name)).map((name) => `${id}:${name}`);
  });
  const known = new Set(
    [...licenceIds, "unknown", ...tasks.flatMap(({ licences = [] }) => licences)].map(normalizeLicence),
  );
  const flags = [...(rules.with_flags ?? []), ...(rules.without_flags ?? [])];
  const idle: [string, string[]][] = [
    ["tasks that are not in this set", Object.keys(choices).filter((id) => !byId.has(id.toLowerCase()))],
    ["workloads that their tasks lack", workloads],
    ["flags that no task has", flags.filter((flag) => !tasks.some((task) => task.flags.includes(flag)))],
    [
      "licences that perfmine does not recognise",
      rules.licences?.filter((id) => !known.has(normalizeLicence(id))) ?? [],
    ],
  ];
  return idle.flatMap(([what, names]) => {
    const rest = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "";
    const listed = names.slice(0, MOST_NAMED).map(quoted).join(", ");
    return names.length > 0 ? [`The curation names ${what}: ${listed}${rest}.`] : [];
  });
}
