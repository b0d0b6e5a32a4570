// The one loop over finished tasks, under `score`, `verify`, `attempt`, a refresh's check and an ablation's.

import { BuildError, messageOf } from "../errors.js";
import type { Task } from "../formats/task.js";
import type { StepContext } from "../runner/cached.js";
import type { ProgressEvent } from "../runner/events.js";
import type { JobContext } from "../runner/executor.js";
import { type Session, withSession } from "../runner/session.js";
import type { Machine } from "../sandbox/contract.js";
import { forRepository } from "../sandbox/index.js";
import { describeBuildError, SharedEvaluator } from "../scoring/score-patch.js";
import { groupBySandbox } from "../scoring/task-sandbox.js";
import { hashJson } from "../store/hash.js";
import { type BackendContext, NeedsNetwork, type OpenTask, type TaskBackend, type TaskSettings } from "./backend.js";

/** What every command on tasks is told. */
export interface TaskCommandOptions<Result> {
  settings: TaskSettings;
  /** The user named `sandbox.memory_mb`, which then replaces each task's own limit. */
  memoryIsChosen?: boolean;
  workspace: string;
  /** The URL of the Redis whose workers run the code. */
  queue?: string;
  signal: AbortSignal;
  onEvent(event: ProgressEvent<Result>): void;
}

export interface LoopOptions<Result> extends TaskCommandOptions<Result> {
  backend: TaskBackend;
  /** One that the command has open and prepared. Every task then runs in its sandbox. */
  session?: Session;
}

/** One task's turn on one machine. Its `signal` also fires if that machine is lost, and the job is then begun again. */
export interface TaskJob<Result = never> extends StepContext, BackendContext {
  task: Task;
  backend: TaskBackend;
  evaluator: SharedEvaluator;
  open(): Promise<OpenTask>;
  /** With a queue, this waits for a worker. */
  inspectMachine(): Promise<Machine>;
  /** Waits until no other task runs on the machine, and lets none run meanwhile. */
  runAlone<T>(work: () => Promise<T>): Promise<T>;
  /** Tells a result, with the time since the last. */
  settle(result: Result, reused: boolean): void;
}

export interface TaskWork<Result, T> {
  /** If false, no engine is contacted. */
  runsCode: boolean;
  /** One task at a time on a machine, with all its cores. */
  takesWholeMachine?: boolean;
  /** Called before anything is checked or run. */
  prepare?(session: Session): unknown;
  run(job: TaskJob<Result>): Promise<T>;
  /** What the task comes to if `run` throws. To throw in turn ends the command. */
  fail(job: TaskJob<Result>, error: unknown): T;
  /** No further task is begun. */
  hasEnough?(): boolean;
}

export interface LoopEnd<T> {
  /** In the order of the tasks. */
  outcomes: T[];
  /** Null if no code had to run. With a queue, the first worker's. */
  machine: Machine | null;
  /** Only for another tool's tasks. Those that are not runnable have no outcome. */
  notes?: ImportNotes;
}

export interface ImportNotes {
  not_runnable: { instance_id: string; hosts: string[]; detail: string }[];
  not_covered: string[];
}

/** Gives each task the sandbox that it was mined with and cores of its own, and discards its builds afterwards. */
export async function forEachTask<Result, T>(
  tasks: Task[],
  options: LoopOptions<Result>,
  work: TaskWork<Result, T>,
): Promise<LoopEnd<T>> {
  const { backend, settings, signal, onEvent } = options;
  const warn = (text: string): void => onEvent({ type: "warning", text });
  const outcomes = new Map<Task, T>();
  const not_runnable: ImportNotes["not_runnable"] = [];
  const machines = new Map<string, Machine>();
  let own: Machine | null = null;

  function noteMachine({ worker: _anyOfItsKind, ...machine }: Machine, some: Task[]): void {
    machines.set(hashJson(machine), machine);
    for (const platform of new Set(some.map((task) => task.platform))) {
      if (platform !== machine.platform) warn(`Tasks mined on ${platform} will be built for ${machine.platform}.`);
    }
  }

  async function prepare(session: Session): Promise<void> {
    await work.prepare?.(session);
    if (!work.runsCode) return;
    await backend.check(tasks, { session, settings, warn }, options.queue);
    own = await session.executor.prepare();
    if (own) noteMachine(own, tasks);
  }

  async function runTask(task: Task, session: Session, context: JobContext): Promise<void> {
    if (work.hasEnough?.()) return;
    const job = createJob(
      task,
      { ...session, engine: forRepository(context.engine, task.repo) },
      { ...options, signal: context.signal, lane: context.lane },
      async () => {
        if (own) return own;
        const machine = await context.engine.inspect();
        noteMachine(machine, [task]);
        return machine;
      },
    );
    try {
      outcomes.set(task, await work.run(job));
    } catch (error) {
      if (error instanceof NeedsNetwork && !context.signal.aborted) {
        warn(`${task.instance_id} is not runnable without the network.`);
        not_runnable.push({ instance_id: task.instance_id, hosts: error.hosts, detail: error.message });
      } else outcomes.set(task, work.fail(job, error));
    } finally {
      if (work.runsCode) await job.evaluator.discard();
      onEvent({ type: "activity", id: task.instance_id, activity: null });
    }
  }

  function runAll(some: Task[], session: Session): Promise<void> {
    const jobs = some.map((task) => (context: JobContext) => {
      const { lane } = context;
      if (!lane) return runTask(task, session, context);
      // Another tool's task records no limit, and may use every core.
      lane.cores = task.limits.cores || Infinity;
      return lane.run(() => runTask(task, session, context));
    });
    return session.executor.run(jobs, signal, work.hasEnough, (lanes) => (work.takesWholeMachine ? 1 : lanes));
  }

  if (options.session) await runAll(tasks, options.session);
  else {
    const onlySample = backend.onlySample(tasks, options.workspace);
    for (const [at, group] of groupBySandbox(tasks, settings.sandbox, options.memoryIsChosen ?? false).entries()) {
      if (work.hasEnough?.()) break;
      await withSession({ ...options, sandbox: group.sandbox, onlySample }, async (session) => {
        if (at === 0) await prepare(session);
        await runAll(group.tasks, session);
      });
    }
  }

  if (machines.size > 1) {
    warn("The workers' machines differ, and only the first is described. Each result names its worker.");
  }
  const [machine = null] = machines.values();
  return {
    outcomes: tasks.flatMap((task) => (outcomes.has(task) ? [outcomes.get(task) as T] : [])),
    machine,
    ...(backend.imported && { notes: { not_runnable, not_covered: backend.imported.notCovered } }),
  };
}

function createJob<Result>(
  task: Task,
  session: Session,
  { backend, settings, signal, onEvent, lane }: LoopOptions<Result> & Pick<JobContext, "lane">,
  inspect: () => Promise<Machine>,
): TaskJob<Result> {
  const { engine, workspace } = session;
  const progress = (activity: string): void => onEvent({ type: "activity", id: task.instance_id, activity });
  const context = { session, settings, progress, warn: (text: string) => onEvent({ type: "warning", text }) };
  let opened: Promise<OpenTask> | undefined;
  let machine: Promise<Machine> | undefined;
  let since = performance.now();

  async function open(): Promise<OpenTask> {
    signal.throwIfAborted();
    opened ??= backend.open(task, context);
    return opened;
  }

  return {
    ...{ ...context, task, backend, store: workspace.store, engine, signal, open },
    evaluator: new SharedEvaluator(engine, async () => (await open()).build()),
    runAlone: (work) => (lane ? lane.runAlone(work) : work()),
    inspectMachine() {
      machine ??= inspect();
      return machine;
    },
    settle(result, reused) {
      const seconds = reused ? undefined : (performance.now() - since) / 1_000;
      since = performance.now();
      if (!signal.aborted) onEvent({ type: "settled", result, seconds });
    },
  };
}

/** Why a task, or a patch of it, has no result. */
export function describeFault(error: unknown): string {
  if (!(error instanceof BuildError)) return messageOf(error);
  return `The task does not build on this machine: ${describeBuildError(error)}`;
}
