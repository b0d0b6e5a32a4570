import PQueue from "p-queue";
import type { Curation } from "../formats/curation.js";
import type { Engine } from "../sandbox/contract.js";
import { choose } from "../stages/curate/choose.js";
import { isRepairable } from "../stages/environment/index.js";
import { hashOf } from "../store/hash.js";
import { advance, type Course } from "./advance.js";
import type { RunEvent } from "./events.js";
import type { Entry, Ledger } from "./ledger.js";
import type { OpenSource } from "./sources.js";
import { lastStep, overrule, type Step, type Trail, triesOf, wasReused } from "./trail.js";

/** So many failures in a row mean that the engine or the index is down, and the rest would fail too. */
const MAX_FAILURES_IN_A_ROW = 3;

export interface Queued {
  source: OpenSource;
  entry: Entry;
  trail: Trail;
}

export interface Work {
  engine: Engine;
  ledger: Ledger;
  signal: AbortSignal;
  halt(cause: string): void;
  onEvent(event: RunEvent): void;
}

/** Advances each candidate, and then again those that a recipe found since might build. */
export async function workThrough(candidates: Queued[], course: Course, work: Work): Promise<void> {
  const { engine, ledger, signal, onEvent } = work;
  const hintsSeen = new Map<Queued, string>();
  const hintsNow = ({ source, trail }: Queued): string =>
    hashOf(trail.change ? source.hints.near(trail.change, course.settings.environment.nearby) : []);
  let tasks = 0;
  let failuresInARow = 0;

  async function settle(candidate: Queued): Promise<void> {
    const { source, entry, trail } = candidate;
    if (tasks >= (course.settings.tasks ?? Infinity)) return overrule(trail, "enough_tasks");
    const started = performance.now();
    const earlierSteps = trail.steps.length;
    entry.task = (await advance(trail, source, course)) ?? undefined;
    const step = lastStep(trail);
    if (step.status === "kept")
      tasks = entry.task && course.curation ? curatedAmong(candidates, course.curation, ledger) : tasks + 1;
    if (signal.aborted) return;

    if (isUnbuilt(step)) hintsSeen.set(candidate, hintsNow(candidate));
    const reused = trail.steps.slice(earlierSteps).map(wasReused);
    if (!reused.includes(true)) entry.seconds = Math.round(performance.now() - started) / 1_000;
    const { id, task, seconds } = entry;
    onEvent({ type: "settled", id, subject: trail.subject, step, gains: task?.gains, seconds });

    ledger.save([entry]);
    // If the engine has gone, the next candidate says so, and the next run clears these away.
    if (!reused.every(Boolean)) await engine.discardBuilds().catch(() => {});
    // Neither a model's bad answer nor a candidate that always fails says anything about the next one.
    failuresInARow = step.status === "failed" && !step.model && !step.failed_before ? failuresInARow + 1 : 0;
    if (failuresInARow === MAX_FAILURES_IN_A_ROW) work.halt(`${failuresInARow} candidates failed in a row.`);
  }

  await inTurn(candidates.map((candidate) => () => settle(candidate)));

  const again = [...hintsSeen].filter(([candidate, seen]) => hintsNow(candidate) !== seen);
  const wantsMore = (): boolean => !signal.aborted && tasks < (course.settings.tasks ?? Infinity);
  if (again.length > 0 && wantsMore()) onEvent({ type: "requeued", queued: again.length });
  await inTurn(
    again.map(([candidate]) => async () => {
      if (!wantsMore()) return;
      candidate.trail.steps.pop();
      await settle(candidate);
    }),
  );
}

function curatedAmong(candidates: Queued[], curation: Curation, ledger: Ledger): number {
  const own = new Set(candidates.map(({ entry }) => entry.task?.instance_id));
  return choose(ledger.tasks(), curation).tasks.filter(({ instance_id }) => own.has(instance_id)).length;
}

function isUnbuilt(step: Step): boolean {
  return step.status === "dropped" && triesOf(step).some(({ reason }) => isRepairable(reason ?? ""));
}

/** One at a time: timing must have the cores to itself. */
async function inTurn(jobs: (() => Promise<void>)[]): Promise<void> {
  const queue = new PQueue({ concurrency: 1 });
  try {
    await queue.addAll(jobs);
  } finally {
    queue.clear();
    await queue.onIdle();
  }
}
