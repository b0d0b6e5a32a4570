// Runs a stage as a cached step, and adds its outcome to the change's steps.

import { LoginError, messageOf } from "../errors.js";
import type { Repository } from "../git/repository.js";
import { AnswerPending, type Model, ModelStop } from "../llm/contract.js";
import type { ModelSession } from "../llm/session.js";
import { cached, type StepContext } from "../runner/cached.js";
import type { JobContext } from "../runner/executor.js";
import { lendWhileAsking } from "../runner/lanes.js";
import { forRepository } from "../sandbox/index.js";
import type { ModelStage, Outcome, Stage, StageContext } from "../stages/contract.js";
import { hashJson } from "../store/hash.js";
import { addStep, type ChangeState, type ModelWork, NOISE, type StageStep } from "./change-state.js";
import type { RunContext } from "./context.js";

export type AnyStage<Input, Settings, Output, Reason extends string, Story> =
  | Stage<Input, Settings, Output, Reason, Story, Repository>
  | ModelStage<Input, Settings, Output, Reason, Story, Repository>;

/** Without a `job`, it runs on this machine. */
export type RunStage = <Input, Settings, Output, Reason extends string, Story>(
  stage: AnyStage<Input, Settings, Output, Reason, Story>,
  input: Input,
  settings: Settings,
  state: ChangeState,
  job?: JobContext,
) => Promise<Outcome<Output, Reason, Story>>;

type Stored<O = Outcome<unknown>> = O & { model?: ModelWork; seconds?: number; refused?: boolean };

/** Where a stage runs, and for which change. */
interface Place extends StepContext, JobContext {
  run: RunContext;
  source: Repository;
  id: string;
  /** Only outcomes that were stored under it are reused. */
  owner?: string;
  /** Known once the change has been mined. */
  ecosystem?: string;
  /** Stored drops with these reasons are worked out again. */
  retry: string[];
  /** The keys that `--retry` has already redone in this run. */
  retried: Set<string>;
}

const NOT_RUN = { status: "pending", handle: "the run stopped before this step ended" } as const;

export function createRunner(run: RunContext, source: Repository, owner?: string): RunStage {
  const retried = new Set<string>();
  const thisMachine: JobContext = { engine: run.session.engine, signal: run.signal };
  return async (stage, input, settings, state, { engine, signal, lane } = thisMachine) => {
    const { id, repo, change } = state;
    const where = { store: run.store, engine: forRepository(engine, repo), signal, lane };
    const retry = state.second_try ? [...run.retry, NOISE] : run.retry;
    const place = { ...where, run, source, id, owner, ecosystem: change?.ecosystem, retry, retried };
    if (stage.runsCode && run.dryRun) place.signal = AbortSignal.abort();
    const { outcome, ...origin } = await new StageCall(stage, input, settings, place).resolve();
    addStep(state, { stage: stage.name, ...describeOutcome(outcome), ...origin });
    return outcome;
  };
}

/** One stage on one input. */
class StageCall<Input, Settings, Output, Reason extends string, Story> {
  /** What shapes the stage's raw results as well as its outcome. */
  private readonly scope: unknown[];
  private readonly key: string;
  private readonly runs: "code" | "model" | "nothing";
  private readonly stopwatch: Stopwatch;
  /** What the key held when the work began. */
  private previous?: Stored;
  private ignoresRawResults = false;
  private session?: ModelSession;
  /** Its error was the first to halt the run. Those that others meet meanwhile are not news. */
  private hasHalted = false;

  constructor(
    private readonly stage: AnyStage<Input, Settings, Output, Reason, Story>,
    private readonly input: Input,
    private readonly settings: Settings,
    private readonly place: Place,
  ) {
    const { models, session, replicate } = place.run;
    const { templates = [], text } = ("use" in stage && stage.findLanguagePrompts?.(input)) || {};
    const model = "use" in stage ? { ...models.identity(stage.use, [...stage.prompts, ...templates]), text } : null;
    this.scope = [stage.name, stage.version, stage.runsCode ? session.runtime(place.ecosystem) : null];
    if (place.owner) this.scope.push(place.owner);
    if (replicate && stage.isRandom) this.scope.push(replicate);
    this.key = hashJson([this.scope, model, input, settings]);
    this.runs = stage.runsCode ? "code" : model ? "model" : "nothing";
    this.stopwatch = new Stopwatch(place.lane?.now);
  }

  async resolve(): Promise<
    { outcome: Stored<Outcome<Output, Reason, Story>> } & Pick<StageStep, "key" | "reused" | "failed_before">
  > {
    const { key, runs, stage, place } = this;
    const { value: outcome, reused } = await this.reuseOrCompute().catch((error: unknown) => ({
      value: this.describeError(error),
      reused: false,
    }));
    if (!isSettled(outcome)) {
      if (place.signal.aborted && !(this.hasHalted && outcome.status === "failed")) return { outcome: NOT_RUN };
      // It is never reused. `show` tells it, and the next run knows that it failed before.
      place.store[runs === "nothing" ? "putLater" : "put"](key, stage.name, outcome);
    }
    if (this.isRetried(this.previous)) place.retried.add(key);
    return { outcome, key, reused, ...(this.previous?.status === "failed" && { failed_before: true }) };
  }

  private reuseOrCompute() {
    const { key, runs, stage, place } = this;
    return cached<Stored<Outcome<Output, Reason, Story>>>(place, {
      ...{ key, kind: stage.name, runs, isSettled },
      isUsable: (stored) => !this.isRetried(stored),
      compute: async () => {
        try {
          return this.withCost(await this.compute());
        } finally {
          this.tell(null);
        }
      },
      schedule: (work) => {
        this.previous = place.store.get(key);
        this.ignoresRawResults = this.isRetried(this.previous);
        return stage.runsCode && place.lane ? place.lane.run(work) : work();
      },
    });
  }

  private compute(): Promise<Outcome<Output, Reason, Story>> {
    const { stage, input, settings } = this;
    const { run, source, store, engine, lane } = this.place;
    const context: StageContext<Repository> = {
      source,
      engine,
      progress: (activity) => this.tell(activity),
      putBlob: async (text) => store.putBlob(text),
      getBlob: async (hash) => store.getBlob(hash),
      remember: (name, compute, isUsable) => this.remember(name, compute, isUsable),
    };
    this.tell("starting");
    if (!("use" in stage)) return stage.run(input, settings, context);
    this.session = run.models.session(stage.use);
    const model = lendWhileAsking(tellWhileAsking(this.session.model, context.progress), lane);
    return stage.run(input, settings, { ...context, model });
  }

  private tell(activity: string | null): void {
    const { run, id } = this.place;
    if (this.runs === "nothing") return;
    run.onEvent({ type: "activity", id, activity: activity && `${this.stage.name}, ${activity}` });
  }

  private async remember<T>(name: unknown, compute: () => Promise<T>, usable?: (stored: T) => boolean): Promise<T> {
    const { place, stopwatch } = this;
    const key = hashJson([this.scope, name]);
    const costKey = hashJson([key, "seconds"]);
    const before = stopwatch.seconds();
    const runs = this.stage.runsCode ? "code" : "model";
    const isUsable = this.ignoresRawResults ? () => false : usable;
    const { value, reused } = await cached(place, { key, kind: "raw", runs, compute, isUsable });
    if (!reused) place.store.put(costKey, "raw", stopwatch.seconds() - before);
    stopwatch.credit(key, reused ? (place.store.get<number>(costKey) ?? 0) : 0);
    return value;
  }

  private isRetried(outcome?: Stored): boolean {
    const { retry, retried } = this.place;
    return outcome?.status === "dropped" && retry.includes(outcome.reason) && !retried.has(this.key);
  }

  private withCost<O extends Outcome<unknown>>(outcome: O): Stored<O> {
    const { stage, session, place } = this;
    if (this.runs === "nothing") return outcome;
    const seconds = this.stopwatch.seconds();
    if (!session || !("use" in stage)) return { ...outcome, seconds };
    const name = place.run.models.identity(stage.use, []).model;
    const transcript = place.store.putBlob(JSON.stringify(session.exchanges()));
    return { ...outcome, seconds, model: { name, ...session.usage(), transcript } };
  }

  /** Halts the run if no further work can succeed, since a model or a package index refuses it. */
  private describeError(error: unknown): Stored<Outcome<never, never, never>> {
    const { run, signal } = this.place;
    if (signal.aborted && error === signal.reason) return NOT_RUN;
    const refused = error instanceof LoginError;
    // If only this item is refused, as for one forbidden package, a repeated run has to get past it.
    if (error instanceof ModelStop || (refused && !this.previous?.refused)) {
      this.hasHalted = !signal.aborted;
      run.halt(error.message);
    }
    return error instanceof ModelStop || error instanceof AnswerPending
      ? this.withCost({ status: "pending", handle: error.message })
      : this.withCost({ status: "failed", error: messageOf(error), ...(refused && { refused }) });
  }
}

/** What a piece of work would take with nothing to reuse: its own time, and that of the stored results it used. */
export class Stopwatch {
  private readonly started: number;
  private readonly credited = new Set<string>();
  private saved = 0;

  constructor(private readonly now = () => performance.now()) {
    this.started = now();
  }

  /** A result counts once, however often it is used. */
  credit(key: string, seconds: number): void {
    if (!this.credited.has(key)) this.saved += seconds;
    this.credited.add(key);
  }

  seconds(): number {
    return Math.round(this.now() - this.started + this.saved * 1_000) / 1_000;
  }
}

function tellWhileAsking(model: Model, tell: (activity: string) => void): Model {
  function wait<T>(reply: Promise<T>): Promise<T> {
    tell("waiting for the model's answer");
    return reply.finally(() => tell("working with the model's answer"));
  }
  return {
    ...model,
    answer: (...question) => wait(model.answer(...question)),
    act: (...question) => wait(model.act(...question)),
  };
}

function isSettled({ status }: Outcome<unknown>): boolean {
  return status === "kept" || status === "dropped";
}

function describeOutcome(outcome: Stored): Omit<StageStep, "stage"> {
  const { status, model, seconds } = outcome;
  const step = { status, ...(seconds !== undefined && { seconds }), ...(model && { model }) };
  if (outcome.status === "dropped") return { ...step, reason: outcome.reason, detail: outcome.detail };
  if (outcome.status === "kept") return step;
  return { ...step, detail: outcome.status === "failed" ? outcome.error : outcome.handle };
}
