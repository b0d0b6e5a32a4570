import { resolve } from "node:path";
import type { Provenance } from "../formats/manifest.js";
import type { Task } from "../formats/task.js";
import { checkWritable, writeTaskSet } from "../formats/task-set.js";
import { redact } from "../git/location.js";
import { type StageName, stageNames } from "../stages/contract.js";
import { finalTasks } from "./final-tasks.js";
import { type Plan, type RunOptions, withPlan } from "./plan.js";
import type { ReleaseSummary, RunSummary } from "./records.js";
import { rememberInvocation } from "./refresh/invocation.js";
import { keepTrees } from "./refresh/trees.js";
import { keepReplacedSet } from "./replaced-set.js";
import { workThrough } from "./work.js";

/** Runs the pipeline. Repeating it resumes: kept and dropped outcomes are reused, and the others are tried again. */
export async function runPipeline(options: RunOptions): Promise<RunSummary> {
  if (options.stopAfter === "curate") await checkWritable(options.out);
  return withPlan(options, { runsCode: runsCodeUpTo(options.stopAfter), dryRun: false }, async (plan) => {
    await start(plan, options);
    const tasks = await finalTasks(plan);
    const summary = await conclude(plan, options, { tasks, about: provenanceOf(plan, options) });
    await keepTrees(plan);
    return summary;
  });
}

export function runsCodeUpTo(stage: StageName): boolean {
  return stageNames.indexOf(stage) >= stageNames.indexOf("environment");
}

/** Makes this the workspace's last run, and works through its candidates. */
export async function start(plan: Plan, options: RunOptions): Promise<void> {
  const { settings, stopAfter, onEvent } = options;
  const { course, work, queue, found } = plan;
  rememberInvocation(options, plan);
  work.ledger.save();
  if (!runsCodeUpTo(stopAfter) || (options.past && found.changes === 0)) return;
  onEvent({
    type: "mined",
    ...found,
    queued: queue.length,
    capped: settings.limit !== null || settings.tasks !== null,
  });
  await workThrough(queue, course, work);
}

export function provenanceOf({ locations, machine, work }: Plan, { settings }: RunOptions): Provenance {
  return { settings: { ...settings, repos: locations.map(redact) }, machine, funnel: work.ledger.funnel() };
}

/** Writes the task set, if the run went as far as tasks, and closes its account. */
export async function conclude(
  { models, work: { ledger } }: Plan,
  options: RunOptions,
  { tasks, about, release }: { tasks: Task[]; about: Provenance; release?: ReleaseSummary },
): Promise<RunSummary> {
  const out = options.stopAfter === "curate" ? resolve(options.out) : null;
  if (out !== null) {
    const retired = release?.retired.map(({ instance_id }) => ({ instance_id })) ?? [];
    const text = await keepReplacedSet(options.out, [...tasks, ...retired], options.workspace);
    if (text !== null) options.onEvent({ type: "warning", text });
    await writeTaskSet(options.out, tasks, about);
  }
  const summary = ledger.save(
    ledger.all().filter(({ solution, task }) => solution ?? task),
    { out, release },
  );
  if (summary.finished) models.closeAccount();
  return summary;
}
