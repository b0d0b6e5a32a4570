import { messageOf } from "../errors.js";
import type { Repository } from "../git/repository.js";
import type { Engine } from "../sandbox/contract.js";
import type { Outcome, Stage, StageContext } from "../stages/contract.js";
import { hashOf } from "../store/hash.js";
import type { Store } from "../store/store.js";
import type { RunStage, Step, Trail } from "./trail.js";

export interface RunnerOptions {
  store: Store;
  engine: Engine;
  /** The kind of sandbox and the harness's version, which enter the key wherever code is run. */
  runtime: unknown;
  /** Once it fires, stored outcomes are still served, and whatever would run code is left pending. */
  signal: AbortSignal;
  onActivity(trail: Trail, stage: Step["stage"], activity: string): void;
}

/** The one place where stages run and their outcomes are stored and reused. */
export function createRunner(options: RunnerOptions, source: Repository): RunStage {
  const { store, signal } = options;

  return async function runStage<Input, Settings, Output, Reason extends string, Story>(
    stage: Stage<Input, Settings, Output, Reason, Story, Repository>,
    input: Input,
    settings: Settings,
    trail: Trail,
  ) {
    type Result = Outcome<Output, Reason, Story>;
    const scope = [stage.name, stage.version, stage.runsCode ? options.runtime : null];
    const key = hashOf([scope, input, settings]);
    const stored = store.get<Result>(key);
    if (stored?.status === "kept" || stored?.status === "dropped")
      return note(trail, stage, stored, { key, reused: true });

    const stopped = (): boolean => stage.runsCode && signal.aborted;
    const notRun: Result = { status: "pending", handle: "the run stopped before this step ended" };
    if (stopped()) return note(trail, stage, notRun, {});

    const context = contextFor(options, source, scope, (activity) => options.onActivity(trail, stage.name, activity));
    if (stage.runsCode) context.progress("starting");
    const outcome = await stage
      .run(input, settings, context)
      .catch((error): Result => ({ status: "failed", error: messageOf(error) }));
    // A process that the stop ended looks like one that failed by itself.
    if (stopped() || (signal.aborted && outcome.status === "failed")) return note(trail, stage, notRun, {});

    if (stage.runsCode) store.put(key, stage.name, outcome);
    else store.putLater(key, stage.name, outcome);
    return note(trail, stage, outcome, { key, reused: false });
  };
}

function contextFor(
  { store, engine, signal }: RunnerOptions,
  source: Repository,
  scope: unknown,
  progress: (activity: string) => void,
): StageContext<Repository> {
  return {
    source,
    engine,
    progress,
    putBlob: async (text) => store.putBlob(text),
    getBlob: async (hash) => store.getBlob(hash),
    async remember<T>(name: unknown, compute: () => Promise<T>, usable = (_stored: T) => true): Promise<T> {
      const key = hashOf([scope, name]);
      const stored = store.get<T>(key);
      if (stored !== undefined && usable(stored)) return stored;
      const value = await compute();
      signal.throwIfAborted();
      store.put(key, "raw", value);
      return value;
    },
  };
}

function note<O extends Outcome<unknown>>(
  trail: Trail,
  stage: { name: Step["stage"] },
  outcome: O,
  where: Pick<Step, "key" | "reused">,
): O {
  trail.steps.push({ stage: stage.name, status: outcome.status, ...explanationOf(outcome), ...where });
  return outcome;
}

function explanationOf(outcome: Outcome<unknown>): Pick<Step, "reason" | "detail"> {
  if (outcome.status === "dropped") return { reason: outcome.reason, detail: outcome.detail };
  if (outcome.status === "failed") return { detail: outcome.error };
  return outcome.status === "pending" ? { detail: outcome.handle } : {};
}
