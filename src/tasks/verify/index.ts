// Whether tasks hold on this machine: for `verify`, a refresh's check and an ablation's.

import { BuildError, messageOf } from "../../errors.js";
import type { Task } from "../../formats/task.js";
import type { Source } from "../../git/source.js";
import { cached, runChecked } from "../../runner/cached.js";
import { applyExpertPatch, examinePatch } from "../../scoring/patched-tree.js";
import { breaksRule } from "../../scoring/result.js";
import { describeBuildError, isFinal, type TaskEvaluator } from "../../scoring/score-patch.js";
import { BrokenWorkload, forEachTask, type LoopEnd, type LoopOptions, type TaskJob } from "../loop.js";
import { makeVerification, type Verification, type Verified } from "../verification.js";
import { attackTask, needsAttack } from "./attack.js";
import { remeasure } from "./remeasure.js";

/** Changes whenever the same task could get another finding. */
export const VERIFY_VERSION = "10";

export interface VerifyTasksOptions extends LoopOptions<Verified> {
  /** Where a task's finding is kept, if it `holds` or `fails`. Without it, none is. */
  makeKey?(job: TaskJob): Promise<string>;
  /** Only the gain and the tests are in question. */
  skipsAttacks?: boolean;
}

/** With a signal that has fired, it only serves what is stored. */
export function verifyTasks(tasks: Task[], options: VerifyTasksOptions): Promise<LoopEnd<Verified>> {
  const today = (): string => new Date().toISOString().slice(0, 10);
  return forEachTask<Verified, Verified>(tasks, options, {
    runsCode: !options.signal.aborted,
    async run(job) {
      async function compute(): Promise<Omit<Verified, "reused">> {
        const machine = await job.inspectMachine();
        const about = { instance_id: job.task.instance_id, date: today(), ...(machine.worker && { machine }) };
        return { ...about, ...(await verifyTask(job, options)) };
      }
      const key = await options.makeKey?.(job);
      const { value, reused } = key
        ? await cached<Omit<Verified, "reused">>(job, { key, kind: "verify", runs: "code", compute, isSettled })
        : { value: await runChecked(job, compute), reused: false };
      const result = { ...value, instance_id: job.task.instance_id, reused };
      job.settle(result, reused);
      return result;
    },
    fail(job, error) {
      const detail = job.signal.aborted ? "stopped before it was verified" : messageOf(error);
      const finding: Verification = { status: "error", reason: null, detail, gains: [] };
      const result = { instance_id: job.task.instance_id, date: today(), ...finding, reused: false };
      job.settle(result, false);
      return result;
    },
  });
}

/** Builds, checks and measures one task. A fault of the machine is thrown, so that it is never held against the task. */
async function verifyTask(job: TaskJob, { skipsAttacks }: VerifyTasksOptions): Promise<Verification> {
  const { progress, warn, settings } = job;
  const { task, source } = await job.open();
  const evaluator = await job.evaluator.get().catch((error: unknown) => {
    if (error instanceof BuildError) return makeVerification("does_not_build", describeBuildError(error));
    if (!(error instanceof BrokenWorkload)) throw error;
    return makeVerification(error.timedOut ? "timed_out" : "workload_fails", error.message);
  });
  if ("status" in evaluator) return evaluator;

  const failure = await evaluator.checkExpertBehaviour(progress);
  if (failure) return makeVerification(failure.reason, failure.detail);
  const denial = await findDenial(job, { task, source }, evaluator);
  if (denial) return makeVerification("own_patch_denied", denial);

  const sides = await evaluator.startControls();
  const found = await remeasure(task, settings.scoring, { sides, progress, warn });
  if (found.status === "holds" && !skipsAttacks && !job.backend.imported && needsAttack(task)) {
    await evaluator.close();
    const attacked = { ...task, suite: evaluator.suite };
    const hardened = await attackTask(attacked, { source, progress, engine: job.session.engine });
    if ("status" in hardened) return { ...hardened, gains: found.gains };
    if (!hardened.evidence.hardening?.mutants?.some(({ verdict }) => verdict === "probes"))
      return { ...found, hardened };
    const detail = "a mutant passes without the probes that --out adds";
    return { ...makeVerification("needs_probes", detail, found.gains), hardened };
  }
  // Another tool's scripts have one case, and take no seed.
  return job.backend.imported ? { ...found, detail: found.detail?.replace(/, case \d+, seed \d+/, "") ?? null } : found;
}

/** Why scoring would not take the task's own patch as it is, so that `gold` would fail. */
async function findDenial(
  job: TaskJob,
  { task, source }: { task: Task; source: Source },
  evaluator: TaskEvaluator,
): Promise<string | null> {
  const { outcome, flags, notes } = await examinePatch(task, task.patch, source);
  const explain = (verdict: string): string => [`scored as a prediction, it is ${verdict}`, ...notes].join("; ");
  if ("status" in outcome) return explain(outcome.status);
  if (breaksRule({ flags })) return explain("not_allowed");
  if ((await applyExpertPatch(task, source)).expert === outcome.tree) return null;
  // Only a run can tell whether it needs what was set aside.
  const verdict = await evaluator.evaluate(outcome, job.progress);
  if (verdict.status !== "measured") return explain(verdict.status);
  return verdict.success || !isFinal(verdict) ? null : explain(`flagged ${verdict.flags.join(", ")}`);
}

function isSettled({ status }: Verification): boolean {
  return status === "holds" || status === "fails";
}
