import { resolve } from "node:path";
import PQueue from "p-queue";
import { InputError } from "../errors.js";
import { parseDate } from "../formats/dates.js";
import { checkWritable, writeTaskSet } from "../formats/task-set.js";
import { SAMPLE_LOCATION } from "../git/bundled.js";
import { redact } from "../git/location.js";
import type { Repository } from "../git/repository.js";
import { type StageName, stageNames } from "../stages/contract.js";
import { readUserWorkloads } from "../stages/workloads/user-workloads.js";
import { advance, type Course } from "./advance.js";
import { findCandidates } from "./candidates.js";
import { changeId, type Entry, Ledger } from "./ledger.js";
import type { RunSummary } from "./records.js";
import { createRunner } from "./runner.js";
import { queueCandidates } from "./selection.js";
import { type Session, withSession } from "./session.js";
import type { Settings } from "./settings.js";
import { lastStep, overrule, type RunStage, type Step, type Trail } from "./trail.js";

/** So many failures in a row mean that the engine or the index is down, and the rest would fail too. */
const MAX_FAILURES_IN_A_ROW = 3;

export interface RunOptions {
  settings: Settings;
  commits: string[];
  stopAfter: StageName;
  workloadsDirectory?: string;
  out: string;
  workspace: string;
  signal: AbortSignal;
  onEvent(event: RunEvent): void;
}

export type RunEvent =
  | { type: "note" | "warning"; text: string }
  | { type: "mined"; changes: number; candidates: number; queued: number; capped: boolean }
  | { type: "activity"; id: string; subject: string; stage: StageName; activity: string }
  | { type: "settled"; id: string; subject: string; step: Step; speedup?: number; seconds?: number };

interface Mined {
  repository: Repository;
  repo: Parameters<typeof advance>[1];
  runStage: RunStage;
}
type Candidate = Mined & { entry: Entry; trail: Trail };

/** Runs the pipeline. Repeating it resumes: kept and dropped outcomes are reused, and the others are tried again. */
export async function runPipeline(options: RunOptions): Promise<RunSummary> {
  const { settings, stopAfter, onEvent } = options;
  const locations = settings.repos.length > 0 ? [...new Set(settings.repos)] : [SAMPLE_LOCATION];
  const dates = dateRange(settings);
  if (stopAfter === "curate") await checkWritable(options.out);
  const user = options.workloadsDirectory === undefined ? null : await readUserWorkloads(options.workloadsDirectory);
  for (const text of user?.warnings ?? []) onEvent({ type: "warning", text });

  const onlySample = locations.every((location) => location === SAMPLE_LOCATION);
  return withSession({ ...options, sandbox: settings.sandbox, onlySample }, async (session) => {
    const { workspace, engine } = session;
    const halt = new AbortController();
    const signal = AbortSignal.any([options.signal, halt.signal]);
    const sources: Mined[] = [];
    for (const location of locations) sources.push(await openSource(location, session, signal, onEvent));
    const commits = await resolveCommits(options.commits, sources);

    const runsCode = stageNames.indexOf(stopAfter) >= stageNames.indexOf("environment");
    const machine = runsCode ? await engine.inspect() : null;
    if (runsCode) await engine.clean(false);

    const ledger = new Ledger(workspace.store, stopAfter, engine.kind);
    const found: Candidate[][] = [];
    for (const source of sources) {
      const { repository, runStage } = source;
      const named = commits?.get(repository);
      if (named?.length === 0) continue;
      onEvent({ type: "note", text: `Mining ${repository.name}` });
      const stopAfterMine = stopAfter === "mine";
      const trails = await findCandidates(repository, { ...dates, commits: named }, settings, runStage, {
        stopAfterMine,
      });
      found.push(ledger.add(repository.name, trails).map((entry) => ({ ...source, entry, trail: entry.trail })));
      options.signal.throwIfAborted();
    }

    const candidates = found.flat().filter(({ trail }) => lastStep(trail).status === "kept").length;
    const queue = stopAfter === "mine" ? [] : queueCandidates(found, settings.limit);
    if (runsCode) {
      const capped = settings.limit !== null || settings.tasks !== null;
      onEvent({ type: "mined", changes: found.flat().length, candidates, queued: queue.length, capped });
      ledger.save();
      const course = { settings, stopAfter, userWorkloads: user?.workloads ?? [] };
      await workThrough(queue, course, { session, ledger, halt, signal, onEvent });
    }

    if (stopAfter !== "curate") return ledger.save(undefined, { out: null });
    await writeTaskSet(options.out, ledger.tasks(), {
      settings: { ...settings, repos: locations.map(redact) },
      machine,
    });
    return ledger.save(
      queue.map(({ entry }) => entry),
      { out: resolve(options.out) },
    );
  });
}

function dateRange(settings: Settings): { since?: Date; until?: Date } {
  const since = settings.since === null ? undefined : parseDate(settings.since, "start");
  const until = settings.until === null ? undefined : parseDate(settings.until, "end");
  if (since && until && since > until) {
    throw new InputError(`--since ${settings.since} is later than --until ${settings.until}.`);
  }
  return { since, until };
}

async function openSource(
  location: string,
  { open, workspace, engine, runtime }: Session,
  signal: AbortSignal,
  onEvent: RunOptions["onEvent"],
): Promise<Mined> {
  const repository = await open(location);
  for (const text of repository.warnings) onEvent({ type: "warning", text });
  const { url, path } = location === SAMPLE_LOCATION ? { url: location, path: null } : repository.origin;
  const onActivity = ({ commit, subject }: Trail, stage: StageName, activity: string): void =>
    onEvent({ type: "activity", id: changeId(repository.name, commit), subject, stage, activity });
  return {
    repository,
    repo: { repo: repository.name, repo_url: url, repo_path: path },
    runStage: createRunner({ store: workspace.store, engine, runtime, signal, onActivity }, repository),
  };
}

/** Each revision counts in every repository that has it, and must be in at least one. */
async function resolveCommits(revisions: string[], sources: Mined[]): Promise<Map<Repository, string[]> | null> {
  if (revisions.length === 0) return null;
  const commits = new Map(sources.map(({ repository }) => [repository, [] as string[]]));
  for (const revision of revisions) {
    const holders: Repository[] = [];
    for (const repository of commits.keys()) {
      if (sources.length === 1 || (await repository.hasCommit(revision))) holders.push(repository);
    }
    if (holders.length === 0) throw new InputError(`Unknown commit ${JSON.stringify(revision)}: no repository has it.`);
    for (const repository of holders) commits.get(repository)?.push(await repository.resolveCommit(revision));
  }
  return commits;
}

interface Work {
  session: Session;
  ledger: Ledger;
  halt: AbortController;
  signal: AbortSignal;
  onEvent: RunOptions["onEvent"];
}

async function workThrough(candidates: Candidate[], course: Course, work: Work): Promise<void> {
  const { session, ledger, halt, signal, onEvent } = work;
  let tasks = 0;
  let failuresInARow = 0;

  async function settle({ entry, trail, repo, runStage }: Candidate): Promise<void> {
    if (tasks === course.settings.tasks) return overrule(trail, "enough_tasks");
    const started = performance.now();
    const earlierSteps = trail.steps.length;
    entry.task = (await advance(trail, repo, runStage, course)) ?? undefined;
    if (entry.task) tasks++;
    if (signal.aborted) return;

    const steps = trail.steps.slice(earlierSteps);
    if (steps.every(({ reused }) => !reused)) entry.seconds = Math.round(performance.now() - started) / 1_000;
    const step = lastStep(trail);
    onEvent({
      type: "settled",
      id: entry.id,
      subject: trail.subject,
      step,
      speedup: entry.task?.speedup,
      seconds: entry.seconds,
    });
    if (steps.every(({ reused }) => reused)) return;

    ledger.save([entry]);
    // If the engine has gone, the next candidate says so, and the next run clears these away.
    await session.engine.discardBuilds().catch(() => {});
    failuresInARow = step.status === "failed" ? failuresInARow + 1 : 0;
    if (failuresInARow === MAX_FAILURES_IN_A_ROW) {
      onEvent({ type: "warning", text: `Stopping after ${failuresInARow} failures in a row.` });
      halt.abort();
    }
  }

  // One candidate at a time: timing must have the cores to itself.
  const queue = new PQueue({ concurrency: 1 });
  try {
    await queue.addAll(candidates.map((candidate) => () => settle(candidate)));
  } finally {
    queue.clear();
    await queue.onIdle();
  }
}
