// Asks models for what `attempt` needs of them: the hints, and the patches where there is no agent.

import { join } from "node:path";
import PQueue from "p-queue";
import { InputError } from "../../../errors.js";
import type { Task } from "../../../formats/task.js";
import { AnswerPending, BadAnswer, ModelStop } from "../../../llm/contract.js";
import { type Models, openModels } from "../../../llm/index.js";
import { withSession } from "../../../runner/session.js";
import { hashJson } from "../../../store/hash.js";
import type { AttemptOptions } from "../options.js";
import type { AttemptPlan } from "../plan.js";
import { type AttemptTracker, TaskFault } from "../tracker.js";
import { askForPlan } from "./hint.js";
import { askForPatch } from "./one-call.js";

interface Question {
  task: Task;
  /** The attempts that cannot be made without its answer. */
  attempts: number[];
}

/** Gets the plans and, where there is no agent, the patches. Neither needs a sandbox. */
export async function askModels(plan: AttemptPlan, tracker: AttemptTracker, options: AttemptOptions) {
  const { settings, signal, hint, environment } = options;
  const plans = hint ? new Map<Task, string>() : null;
  const sandbox = { ...settings.sandbox, kind: "local" as const };
  const spent = await withSession({ ...options, sandbox, onlySample: false }, async (session) => {
    const { store, directory } = session.workspace;
    const models = openModels({
      settings: settings.model,
      store,
      directory: join(directory, "requests"),
      runKey: hashJson(["attempt", options.name, plan.settings]),
      solverName: options.name,
      uses: [...(plan.agent ? [] : (["attempt"] as const)), ...(hint ? (["plan"] as const) : [])],
      signal,
      environment,
      onEvent: options.onEvent,
    });
    const openSource = (task: Task) => plan.sources.repository(task, session);
    for (const task of plan.wanted.keys()) await openSource(task);
    const asking = { models, tracker, options };

    try {
      if (plans) {
        const questions = [...plan.wanted].map(([task, attempts]) => ({ task, attempts }));
        await askAll(asking, questions, async ({ task }) => {
          options.onEvent({ type: "activity", id: task.instance_id, activity: "writing a plan" });
          plans.set(task, await askForPlan(models.session("plan").model, task, await openSource(task)));
          tracker.progressed(task);
        });
      }
      if (!plan.agent) {
        // With --hint, a task that has no plan yet waits.
        const questions = [...plan.wanted]
          .filter(([task]) => plans?.has(task) ?? true)
          .flatMap(([task, attempts]) => attempts.map((attempt) => ({ task, attempt, attempts: [attempt] })));
        const context = plan.aids.context ?? "bm25";
        await askAll(asking, questions, async ({ task, attempt }, again) => {
          options.onEvent({ type: "activity", id: task.instance_id, activity: "asking the model" });
          const request = { task, source: await openSource(task), attempt, context, plan: plans?.get(task) ?? null };
          const started = performance.now();
          const outcome = await askForPatch(models, request, settings.model);
          const seconds = again ? null : Math.round(performance.now() - started) / 1_000;
          await tracker.record(task, attempt, { ...outcome, seconds });
        });
      }
    } catch (error) {
      if (error instanceof InputError || !(error instanceof ModelStop || signal.aborted)) throw error;
      if (error instanceof ModelStop) tracker.halt(error.message);
    }
    const spending = models.spent();
    if (tracker.unfinished.size === 0 && !signal.aborted) models.closeAccount();
    return spending;
  });
  return { plans, spent };
}

/** Asks side by side, and again for as long as batches or answer files bring news. */
async function askAll<Q extends Question>(
  { models, tracker, options }: { models: Models; tracker: AttemptTracker; options: AttemptOptions },
  questions: Q[],
  ask: (question: Q, again: boolean) => Promise<void>,
): Promise<void> {
  const queue = new PQueue({ concurrency: options.settings.model.concurrency });
  let waiting = new Map<Q, string>();
  let refusal: InputError | undefined;
  async function pass(open: Q[], again: boolean): Promise<void> {
    waiting = new Map();
    const jobs = open.map((question) => async () => {
      if (!tracker.goesOnWith(question.task) || refusal) return;
      try {
        await ask(question, again);
      } catch (error) {
        const ownFault = error instanceof TaskFault || error instanceof BadAnswer;
        if (error instanceof AnswerPending) waiting.set(question, error.message);
        else if (error instanceof InputError) refusal = error;
        else tracker.fault(question.task, question.attempts, error, !ownFault);
      } finally {
        options.onEvent({ type: "activity", id: question.task.instance_id, activity: null });
      }
    });
    await queue.addAll(jobs);
    if (refusal) throw refusal;
  }

  await pass(questions, false);
  while (waiting.size > 0 && !tracker.stopped && (await models.flush())) await pass([...waiting.keys()], true);
  for (const [{ task }, handle] of waiting) tracker.unfinished.add(`${task.instance_id}: ${handle}`);
}
