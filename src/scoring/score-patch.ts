// From a patch's text to its final verdict. `score` and an exported verifier both come through here.

import type { Sampler } from "../bench/sample.js";
import { BuildError, ControlError, InfrastructureError, messageOf } from "../errors.js";
import type { Task } from "../formats/task.js";
import type { Source } from "../git/source.js";
import type { Engine } from "../sandbox/contract.js";
import type { ExpertCheck } from "./expert-check.js";
import { annotateVerdict, examinePatch, type PatchedTree } from "./patched-tree.js";
import { unmeasured, type Verdict } from "./result.js";
import type { ScoringSettings } from "./settings.js";

/** Changes whenever the same patch could get another verdict. */
export const SCORING_VERSION = "12";

/** Base and expert are tried before the last, so that an outage has to end and begin again to pass for the patch's. */
const TRIES = 3;
const LOG_TAIL_CHARACTERS = 2_000;

/** Enough to take the expert through every step that a patch takes, and no more. */
const BRIEFLY = { min_gain: 1, parity: Number.MIN_VALUE, min_rounds: 3, max_seconds: Number.MIN_VALUE };

export type ReportProgress = (activity: string) => void;

/** Why a task's own patch does not pass the checks of behaviour. */
export interface ExpertFailure {
  reason: "tests_fail" | "timed_out";
  detail: string;
}

/** A patch's build ended in a way that does not tell whose fault it was. */
export class BuildFault extends InfrastructureError {}

/** A task's base and expert, built. `Evaluator` is the one for a recipe. Each method throws on a fault. */
export interface TaskEvaluator {
  /** Whether the expert has its gain on this machine. */
  checkExpert(progress: ReportProgress): Promise<ExpertCheck>;
  /** Holds the expert to the checks of behaviour that a patch must pass. */
  checkExpertBehaviour(progress: ReportProgress): Promise<ExpertFailure | null>;
  readonly suite?: Task["suite"];
  /** Base and expert, for a comparison of the two alone. */
  startControls(): Promise<Record<"base" | "expert", Sampler>>;
  evaluate(patched: PatchedTree, progress: ReportProgress, settings?: ScoringSettings): Promise<Verdict>;
  close(): Promise<void>;
}

/** The evaluator that a task's patches share. It is built when it is first needed, and again after `discard`. */
export class SharedEvaluator {
  private built?: TaskEvaluator;

  constructor(
    private readonly engine: Engine,
    private readonly build: () => Promise<TaskEvaluator>,
  ) {}

  async get(): Promise<TaskEvaluator> {
    this.built ??= await this.build();
    return this.built;
  }

  /** Ends the sandboxes and removes every build. If the engine has gone, its next use says so. */
  async discard(): Promise<void> {
    const { built } = this;
    this.built = undefined;
    await built?.close().catch(() => {});
    await this.engine.discardBuilds().catch(() => {});
  }
}

export interface PatchScoring {
  task: Task;
  source: Source;
  engine: Engine;
  evaluator: SharedEvaluator;
  settings: ScoringSettings;
  progress: ReportProgress;
  signal?: AbortSignal;
  /** Given where other tasks share the machine. */
  runAlone?<T>(work: () => Promise<T>): Promise<T>;
  /** May answer for a tree that has been measured. Patches that differ only in form or in what is set aside give one. */
  remember?(tree: string, measure: () => Promise<Verdict>): Promise<Verdict>;
}

/** Never gives `error`. It throws if the machine or the task is at fault. */
export async function scorePatch(patch: string, scoring: PatchScoring): Promise<Verdict> {
  const { task, source, engine, evaluator, settings, progress, remember = (_tree, measure) => measure() } = scoring;
  const examined = await retryOrBlame(scoring, () =>
    examinePatch(task, patch, source).catch((error) => Promise.reject(new BuildFault(messageOf(error)))),
  );
  if ("status" in examined) return examined;
  const { outcome, ...seen } = examined;
  if (task.flags.includes("fixed_input_only")) seen.flags.push("fixed_input_only");
  if ("status" in outcome) return annotateVerdict(outcome, seen);

  async function measure(patched: PatchedTree): Promise<Verdict> {
    const verdict = await (await evaluator.get()).evaluate(patched, progress, settings);
    // Checked here, a disk that is full only after this patch has run is the patch's doing.
    await engine.inspect();
    return verdict;
  }
  const verdict = await remember(outcome.tree, async () => {
    // A task that does not build is not worth three tries.
    await evaluator.get();
    return retryOrBlame(scoring, () => measure(outcome));
  });
  return annotateVerdict(verdict, seen);
}

/** The verdict on a patch whose build threw. Throws BuildFault unless the patch is plainly to blame. */
export function judgeBuildError(error: unknown): Verdict {
  if (error instanceof BuildError) return unmeasured("build_failed", describeBuildError(error));
  throw new BuildFault(messageOf(error));
}

export function describeBuildError({ message, log }: BuildError): string {
  return `${message}\n${log.slice(-LOG_TAIL_CHARACTERS)}`.trim();
}

/** False if the budget ended first, so that another measurement could give the other answer. */
export function isFinal({ flags }: Verdict): boolean {
  return !flags.includes("undecided");
}

/** An error that repeats while everything else works is the patch's own failure. Otherwise a patch could choose `error`. */
async function retryOrBlame<T>(
  scoring: PatchScoring,
  work: () => Promise<T>,
  tries = 1,
  controlError?: ControlError,
): Promise<T | Verdict> {
  const { engine, evaluator, signal, runAlone = (rest) => rest() } = scoring;
  try {
    const value = await work();
    signal?.throwIfAborted();
    return value;
  } catch (error) {
    signal?.throwIfAborted();
    // A patch can bring the controls down by filling the disk.
    const ofControls = error instanceof ControlError && (await isSound(engine)) ? error : controlError;
    // The fault may have left a shared sandbox broken or the disk full, which no later try or patch must inherit.
    await evaluator.discard();
    // Another task's patch may be what fills the disk or the memory.
    return runAlone(async () => {
      await engine.inspect();
      if (tries === TRIES - 1) await checkControls(scoring);
      if (tries < TRIES) return retryOrBlame(scoring, work, tries + 1, ofControls);
      if (ofControls) throw ofControls;
      const detail = `it ended in an error ${TRIES} times, while base and expert work: ${messageOf(error)}`;
      return unmeasured(error instanceof BuildFault ? "build_failed" : "incorrect", detail);
    });
  }
}

function isSound(engine: Engine): Promise<boolean> {
  return engine.inspect().then(
    () => true,
    () => false,
  );
}

/** Throws unless base and expert build anew, and the expert's own patch is tested and sampled as any other would be. */
async function checkControls({ task, source, evaluator, settings, progress }: PatchScoring): Promise<void> {
  const { outcome } = await examinePatch(task, task.patch, source);
  const tell = (activity: string): void => progress(`checking base and expert, ${activity}`);
  const { status, detail } =
    "status" in outcome ? outcome : await (await evaluator.get()).evaluate(outcome, tell, { ...settings, ...BRIEFLY });
  if (status === "measured") return;
  throw new InfrastructureError(`The task's own patch is ${status} on this machine: ${detail}`);
}
