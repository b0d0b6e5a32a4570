// `perfmine run`: mines, selects and tries candidates, and writes the task set. `refresh` and `ablate` share its steps.

import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { PARTIAL_MEMORY } from "../../bench/memory.js";
import { CurationFile } from "../../config/curation-file.js";
import { InputError } from "../../errors.js";
import { CURATION_FILE } from "../../formats/curation.js";
import type { Provenance } from "../../formats/manifest.js";
import type { Task } from "../../formats/task.js";
import { writeCurated } from "../../formats/uncurated.js";
import { redact } from "../../git/location.js";
import { count } from "../../io/text.js";
import { tryCandidates } from "../../pipeline/candidate-loop.js";
import { type PipelineOptions, type RunContext, reachesStage, withRun } from "../../pipeline/context.js";
import { chooseFinalTasks, type FinalTasks } from "../../pipeline/final-tasks.js";
import { mineRepositories } from "../../pipeline/mining.js";
import type { ReleaseSummary, RunSummary } from "../../pipeline/records.js";
import { listTaskRepositories, type NamedRepository } from "../../pipeline/repository-names.js";
import { type RunPlan, selectCandidates } from "../../pipeline/selection.js";
import { type EarlierSet, keepReplacedSet, readEarlierSet } from "../../tasks/replaced-set.js";
import { withTaskSetLock } from "../../tasks/set-lock.js";
import { keepBaseTrees } from "./base-trees.js";
import { rememberInvocation } from "./invocation.js";

/** More candidates than this take a quarter of an hour or so. */
const LONG_RUN_CANDIDATES = 20;

export interface RunRequest extends PipelineOptions {
  /** The task set's folder. */
  out: string;
}

/** Repeating it resumes: kept and dropped outcomes are reused, and the others are tried again. */
export function runPipeline(request: RunRequest): Promise<RunSummary> {
  const work = () => runAndWrite(request);
  return request.stopAfter === "curate" ? withTaskSetLock(request.out, work) : work();
}

async function runAndWrite({ out, ...options }: RunRequest): Promise<RunSummary> {
  const writesTasks = options.stopAfter === "curate";
  const published = await readSetRepositories(out, writesTasks);
  const curation = (await CurationFile.read(join(out, CURATION_FILE)))?.curation;
  return withRun({ ...options, curation }, async (run) => {
    run.session.workspace.markLiveRun(run.state.startedAt);
    const plan = await planRun(run, published);
    beginRun(plan, out);
    if (plan.runsCode) await executePlan(plan);
    // It may have been edited during the run.
    const earlier = writesTasks ? await readEarlierSet(out) : undefined;
    const final = await chooseFinalTasks(plan, earlier);
    const summary = await endRun(plan, out, { ...final, earlier, about: describeProvenance(plan) });
    await keepBaseTrees(plan);
    return summary;
  });
}

/** Those whose names the set in `out` has given away. Only a run that writes there refuses a set that it cannot read. */
export async function readSetRepositories(out: string, writesTasks: boolean): Promise<NamedRepository[]> {
  try {
    return listTaskRepositories((await readEarlierSet(out)).measured);
  } catch (error) {
    if (writesTasks || !(error instanceof InputError)) throw error;
    return [];
  }
}

export async function planRun(run: RunContext, published?: NamedRepository[]): Promise<RunPlan> {
  const plan = await selectCandidates(await mineRepositories(run, published));
  const commits = plan.candidates.flatMap(({ commit, parts = [] }) => [commit, ...parts]);
  for (const prefix of new Set(run.userWorkloads.map(({ commit_prefix }) => commit_prefix))) {
    if (prefix === "" || commits.some((commit) => commit.startsWith(prefix))) continue;
    const text = `The workloads in ${prefix}/ are for no candidate of this run. To try them, add --commit ${prefix}.`;
    run.onEvent({ type: "warning", text });
  }
  return plan;
}

/** Makes this the workspace's last run. */
export function beginRun(plan: RunPlan, out: string): void {
  rememberInvocation(plan, out);
  plan.state.begin();
}

export async function executePlan(plan: RunPlan): Promise<void> {
  const { settings, candidates, found, onEvent } = plan;
  const chosen = candidates.length < found.candidates ? `; trying the best ${candidates.length}` : "";
  onEvent({ type: "note", text: `${describeFound(plan)}${chosen}.` });
  if (settings.limit === null && settings.tasks === null && candidates.length > LONG_RUN_CANDIDATES) {
    const text = "Each can take a minute. For a quicker result use --limit 10 or --tasks 3; Ctrl-C keeps what is done.";
    onEvent({ type: "note", text });
  }
  const runsHere = !plan.session.engine.capabilities.isolated && !plan.queue;
  const measuresMemory = reachesStage(plan.stopAfter, "measure") && settings.measure.metrics.length > 1;
  if (runsHere && measuresMemory && !existsSync("/proc/self")) onEvent({ type: "warning", text: PARTIAL_MEMORY });
  await tryCandidates(candidates, plan);
}

export function describeFound({ found }: RunPlan): string {
  return `${count(found.candidates, "candidate")} among ${count(found.changes, "change")}`;
}

export function describeProvenance({ settings, locations, machine, state, curation }: RunPlan): Provenance {
  return { settings: { ...settings, repos: locations.map(redact) }, machine, funnel: state.countFunnel(), curation };
}

interface RunEnding extends FinalTasks {
  about: Provenance;
  /** What is in the task set's folder. */
  earlier: EarlierSet | undefined;
  release?: ReleaseSummary;
  /** Versions of tasks that releases hold, and of which no further copy is needed. */
  released?: Task[];
}

/** Writes the task set, if the run went as far as tasks, and closes the run's accounts. */
export async function endRun(
  { stopAfter, models, state, onEvent }: RunPlan,
  out: string,
  { tasks, measured, others, earlier, about, release, released = [] }: RunEnding,
): Promise<RunSummary> {
  if (stopAfter === "curate" && earlier) {
    const text = await keepReplacedSet(earlier, [...measured, ...released]);
    if (text !== null) onEvent({ type: "warning", text });
    await writeCurated(out, tasks, measured, about);
    if (others.length > 0) {
      onEvent({ type: "note", text: `${out} also keeps ${count(others.length, "task")} of other repositories.` });
    }
  }
  const summary = state.end({ out: stopAfter === "curate" ? resolve(out) : null, release });
  if (summary.finished) models.closeAccount();
  return summary;
}
