// `perfmine refresh`: a run that takes over all that was decided before, and ends in a release however far it got.

import { basename, dirname, join } from "node:path";
import { CurationFile } from "../../config/curation-file.js";
import { CURATION_FILE, type Curation } from "../../formats/curation.js";
import { ANSWERS, ignoreInGit } from "../../formats/git-ignore.js";
import { RELEASES } from "../../formats/release.js";
import type { Task } from "../../formats/task.js";
import { count } from "../../io/text.js";
import type { ChangeState } from "../../pipeline/change-state.js";
import { withRun } from "../../pipeline/context.js";
import { findExclusion } from "../../pipeline/filters.js";
import { chooseFinalTasks, type FinalTasks } from "../../pipeline/final-tasks.js";
import type { RunSummary } from "../../pipeline/records.js";
import { type RunPlan, selectCandidates } from "../../pipeline/selection.js";
import { hashJson } from "../../store/hash.js";
import { readEarlierSet } from "../../tasks/replaced-set.js";
import { withTaskSetLock } from "../../tasks/set-lock.js";
import { keepBaseTrees } from "../run/base-trees.js";
import {
  beginRun,
  describeProvenance,
  endRun,
  executePlan,
  type RunRequest,
  readSetRepositories,
} from "../run/index.js";
import type { Baseline } from "./baseline.js";
import { mineSince } from "./previous-run.js";
import { publish } from "./release.js";
import { reverify } from "./reverify.js";

export interface RefreshOptions extends RunRequest {
  baseline: Baseline;
  /** Ends the costly work like `signal`, but lets mining finish, so that what is left is known. */
  deadline?: AbortSignal;
  /** The earlier tasks are measured again. */
  verify?: boolean;
}

export function refresh(options: RefreshOptions): Promise<RunSummary> {
  return withTaskSetLock(options.out, () => runAndRelease({ ...options, decidesForGood: true }));
}

async function runAndRelease({ baseline, deadline, verify, out, ...options }: RefreshOptions): Promise<RunSummary> {
  const { release: previous } = baseline;
  const inSet = await readSetRepositories(out, true);
  const earlierTasks = baseline.changes.flatMap(({ task }) => task ?? []);
  return withRun({ ...options, earlierTasks, curation: await findCuration(baseline, out) }, async (run) => {
    run.session.workspace.markLiveRun(run.state.startedAt);
    whenAborted(deadline, () => run.halt("the time of --max-time ran out."));
    const plan = await selectCandidates(await mineSince(baseline, run, inSet));
    // A refresh may well have nothing to run, and then needs no engine.
    if (verify || (plan.runsCode && plan.candidates.length > 0)) {
      plan.machine = await run.session.executor.prepare();
      whenAborted(deadline, () => void run.session.engine.close().catch(() => {}));
    }
    const earlier = plan.state.changes.filter(({ task }) => task);
    retireExcluded(earlier, plan);
    for (const change of earlier) adoptTask(change, plan);
    beginRun(plan, out);
    if (plan.runsCode && plan.found.changes > 0) await executePlan(plan);

    const trees = await keepBaseTrees(plan, previous?.trees);
    if (verify) {
      await reverify(earlier, plan, trees);
      // A task that holds again may have been listed since it was retired.
      retireExcluded(earlier, plan);
    }
    const inFolder = await readEarlierSet(out);
    const final = await chooseFinalTasks(plan, inFolder);
    const tasks = listReleasable(final, plan);
    const machine = plan.machine ?? previous?.manifest.machine ?? tasks.at(-1)?.evidence.machine ?? null;
    const about = { ...describeProvenance(plan), machine };
    // A refresh that stops before `curate` writes a release and no task set.
    await ignoreInGit(out, ANSWERS);
    const release = await publish(plan, { tasks, about, trees }, previous, out);
    const released = [...(previous?.changes ?? []), ...plan.state.changes].flatMap(({ task }) => task ?? []);
    return endRun(plan, out, { ...final, earlier: inFolder, about, release, released });
  });
}

/** A release has the record and the trees of all its tasks, and this refresh has neither for other repositories. */
function listReleasable({ tasks, others }: FinalTasks, { onEvent }: RunPlan): Task[] {
  if (others.length > 0) {
    const repos = [...new Set(others.map(({ repo }) => repo))].join(", ");
    const text = `The release lacks the set's ${count(others.length, "task")} of ${repos}. To add them, name all repositories in one run, and refresh.`;
    onEvent({ type: "warning", text });
  }
  const ids = new Set(others.map(({ instance_id }) => instance_id));
  return tasks.filter(({ instance_id }) => !ids.has(instance_id));
}

function whenAborted(signal: AbortSignal | undefined, act: () => void): void {
  if (signal?.aborted) act();
  else signal?.addEventListener("abort", act);
}

/** The newest that can be found. A release records its own, for a machine that has nothing else. */
async function findCuration({ invocation, release }: Baseline, out: string): Promise<Curation | undefined> {
  const above = release && dirname(release.directory);
  for (const folder of [out, invocation?.out, above && basename(above) === RELEASES && dirname(above)]) {
    const file = folder ? await CurationFile.read(join(folder, CURATION_FILE)) : null;
    if (file) return file.curation;
  }
  return release?.manifest.curation;
}

function retireExcluded(earlier: ChangeState[], { exclusions }: RunPlan): void {
  for (const change of earlier) {
    const detail = findExclusion(change, exclusions);
    if (detail) change.veto ??= { stage: "classify", reason: "known_task", detail };
  }
}

/** Gives an earlier task its repository's present place, and this workspace what it can learn from the task. */
function adoptTask(state: ChangeState, { sources, store, candidates }: RunPlan): void {
  const clones = sources.filter(({ origin }) => origin.repo === state.repo);
  const source = clones.find(({ origin }) => origin.repo_path === state.task?.repo_path) ?? clones[0];
  const last = state.steps.at(-1);
  if (!state.task || !last) return;
  const task = { ...state.task, ...source?.origin };
  state.task = task;
  if (last.key === undefined) {
    // So that `show` can tell it.
    last.key = hashJson(["released task", task]);
    store.putLater(last.key, "curate", { status: "kept", output: task });
  }
  const { change } = state;
  if (candidates.length === 0 || !source || !change || source.hints.findOrigin(change)) return;
  source.hints.add(change, task.recipe, { by: task.flags.includes("model_written_recipe") ? "agent" : "derivation" });
}
