// Takes mined changes through `classify`: the free score for all, then a model for the plausible ones.

import PQueue from "p-queue";
import { InfrastructureError } from "../errors.js";
import { formatDiscussion } from "../github/discussion.js";
import { earliest } from "../io/dates.js";
import { ModelStop } from "../llm/contract.js";
import {
  type ClassifiedChange,
  type ClassifyInput,
  type ClassifySettings,
  classifyStage,
} from "../stages/classify/index.js";
import { asksModel, modelClassifyStage } from "../stages/classify/model-stage.js";
import type { Score } from "../stages/classify/score.js";
import type { Outcome } from "../stages/contract.js";
import { byPromise, type ChangeState, lastStep, restoreEarlierTry } from "./change-state.js";
import type { RunContext } from "./context.js";
import type { RunStage } from "./run-stage.js";

/** Enough requests in flight for git to work on one diff while we read another. */
const GIT_CONCURRENCY = 64;

export interface MinedChange {
  state: ChangeState;
  input: ClassifyInput;
}

/** Works as the changes come, so that a long history is never held whole. Returns those that the model is to read. */
export async function scoreChanges(
  mined: Iterable<MinedChange> | AsyncIterable<MinedChange>,
  settings: ClassifySettings,
  runStage: RunStage,
  hasModel: boolean,
): Promise<MinedChange[]> {
  const plausible: MinedChange[] = [];
  await forEach(mined, GIT_CONCURRENCY, async (change) => {
    const outcome = await runStage(classifyStage, change.input, settings, change.state);
    noteOutcome(change, outcome);
    if (hasModel && asksModel(outcome, settings)) plausible.push(change);
    else if (outcome.status === "dropped") compact(change.state);
  });
  return plausible;
}

/** Asks about those that are still at this stage, the most promising first, in case a budget ends the run. */
export async function askModel(plausible: MinedChange[], runStage: RunStage, run: RunContext): Promise<void> {
  let unread = plausible.filter(({ state }) => lastStep(state).stage === "classify");
  unread.sort((a, b) => byPromise(a.state, b.state));
  run.onEvent({ type: "note", text: `Changes for the model to read: ${unread.length}` });
  for (;;) {
    await forEach(unread, run.settings.model.concurrency, async (change) =>
      noteOutcome(change, await runStage(modelClassifyStage, change.input, run.settings.classify, change.state)),
    );
    unread = unread.filter(({ state }) => lastStep(state).status === "pending");
    if (unread.length === 0 || !(await flushBatches(run))) return;
    for (const { state } of unread) restoreEarlierTry(state, { isListed: false });
  }
}

/** Sends and polls batches, and says whether answers have come. */
async function flushBatches({ models, signal, halt }: RunContext): Promise<boolean> {
  try {
    return !signal.aborted && (await models.flush());
  } catch (error) {
    if (!(error instanceof ModelStop || error instanceof InfrastructureError)) throw error;
    halt(error.message);
    return false;
  }
}

function noteOutcome({ state, input }: MinedChange, outcome: Outcome<ClassifiedChange, string, Score>): void {
  if (state.classified) state.classified = undefined;
  if (outcome.status === "dropped") state.score = outcome.story?.score;
  if (outcome.status !== "kept") return;
  const { change, score, labels, patch_id } = outcome.output;
  const { message, branch, pull_request } = input;
  const discussion = pull_request && formatDiscussion(pull_request);
  Object.assign(state, { change, score, classified: { patch_id, labels, message, branch, discussion } });
}

/** Lets go of what only a candidate needs. Most changes are none, and a run holds them all. */
export function compact(state: ChangeState): void {
  const dates = state.authorship ? [state.authorship, ...state.authorship.branch].map(({ authored }) => authored) : [];
  // Git's dates all have one form, so their order is that of their text.
  const earlier = dates.filter((date) => date < state.date);
  const authored = earlier.length > 0 ? earliest(state.date, ...earlier) : state.date;
  state.authorship = authored === state.date ? undefined : { authored, branch: [] };
  state.change = undefined;
  // An array that has been pushed to keeps room for more.
  state.steps = state.steps.slice();
}

/** Queues no more than it must, and lets what has started end before it throws. */
async function forEach<T>(
  items: Iterable<T> | AsyncIterable<T>,
  concurrency: number,
  work: (item: T) => Promise<void>,
): Promise<void> {
  const queue = new PQueue({ concurrency });
  const errors: unknown[] = [];
  try {
    for await (const item of items) {
      if (errors.length > 0) break;
      if (queue.size >= concurrency) await queue.onSizeLessThan(concurrency);
      queue.add(() => work(item)).catch((error: unknown) => errors.push(error));
    }
  } finally {
    await queue.onIdle();
  }
  if (errors.length > 0) throw errors[0];
}
