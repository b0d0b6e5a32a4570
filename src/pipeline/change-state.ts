// What a run knows of one change, and the steps that the change has taken through the stages.

import type { Labels } from "../formats/labels.js";
import type { Solution, Veto } from "../formats/release.js";
import type { Task } from "../formats/task.js";
import type { Usage } from "../llm/account.js";
import { type Outcome, type StageName, stageNames } from "../stages/contract.js";
import type { Change } from "../stages/items.js";

const ID_DIGITS = 12;
/** The one reason for a drop that a quieter moment may lift. */
export const NOISE = "not_confirmed";
/** Begins the marks that a series' solution has from its parts. */
export const PART_MARK = "part:";

export interface StageStep {
  stage: StageName;
  status: Outcome<unknown>["status"];
  reason?: string;
  detail?: string;
  /** Where the stage's outcome is stored. A step that has not run yet has none. */
  key?: string;
  reused?: boolean;
  /** It failed in an earlier run too. */
  failed_before?: boolean;
  /** What the outcome took when it was worked out, if that ran code or called a model. */
  seconds?: number;
  model?: ModelWork;
  /** The other ways that were tried at this stage. */
  others?: StageStep[];
}

/** What a model did for one step. */
export interface ModelWork extends Usage {
  name: string;
  /** A blob's hash. */
  transcript: string;
}

export interface ChangeState {
  id: string;
  repo: string;
  commit: string;
  subject: string;
  /** The committer's date, ISO 8601. */
  date: string;
  /** One for each stage that it has reached. */
  steps: StageStep[];
  /** If it is a series: the commits that it joins, oldest first. */
  parts?: string[];
  /** The author's date of its own commit, and the commits that it merges. */
  authorship?: { authored: string; branch: { commit: string; authored: string }[] };
  /** The pull request that GitHub says it is. A fork's may be its parent's. */
  pull_request?: { repo: string; number: number; opened_at: string };
  /** A change that is no candidate may have it only in the outcome of `mine`. */
  change?: Change;
  /** The stage that it has entered, for as long as its job lasts. */
  underWay?: StageName;
  score?: number;
  /** If the classifier kept it. `patch_id` is a hash of its source edits, and `branch` has the messages that it merges. */
  classified?: { patch_id: string; labels?: Labels; message: string; branch: string[]; discussion?: string };
  /** An earlier run lost its gain in noise. That outcome is not reused, and `limit` has counted it already. */
  second_try?: true;
  /** Of a candidate that repeats no other. */
  solution?: Solution;
  /** As it was measured. */
  task?: Task;
  /** The task as the set has it, where a curation applies. */
  curated?: Task;
  /** Leaves its task out of the set. The funnel, `list` and a release's notes give the reason. */
  veto?: Veto;
  /** From its environment to its verdict, if none of that was reused. */
  seconds?: number;
}

export function changeId(repo: string, commit: string): string {
  return `${repo}@${commit.slice(0, ID_DIGITS)}`;
}

export function lastStep({ commit, steps }: Pick<ChangeState, "commit" | "steps">): StageStep {
  const step = steps.at(-1);
  if (!step) throw new Error(`No stage has seen ${commit}`);
  return step;
}

export function isKept(state: ChangeState): boolean {
  return lastStep(state).status === "kept";
}

/** A further way at the same stage takes the place of the last, which moves to `others`. */
export function addStep({ steps }: ChangeState, step: StageStep): void {
  // After `returnToStage`, a step may be taken again, and must count once.
  for (const earlier of step.key ? steps : []) {
    if (earlier.stage !== step.stage) earlier.others &&= earlier.others.filter(({ key }) => key !== step.key);
  }
  const last = steps.at(-1);
  if (last?.stage !== step.stage) steps.push(step);
  else {
    const { others = [], ...earlier } = last;
    steps.splice(-1, 1, { ...step, others: [...others, earlier] });
  }
}

/** The way that was tried before the last one counts again. The last stays among `others` if `isListed`. */
export function restoreEarlierTry(state: ChangeState, { isListed }: { isListed: boolean }): void {
  const { others = [], ...last } = lastStep(state);
  const rest = [...others.slice(0, -1), ...(isListed ? [last] : [])];
  state.steps.splice(-1, 1, { ...(others.at(-1) ?? last), ...(rest.length > 0 && { others: rest }) });
}

/** Goes back to `earlier` steps. Those of later stages were paid for, so they stay among the last one's `others`. */
export function returnToStage(state: ChangeState, earlier: StageStep[]): void {
  const at = earlier.length - 1;
  const step = earlier[at] as StageStep;
  const tries = state.steps.slice(at).flatMap(listTries);
  const others = tries.filter(({ stage }) => stage !== step.stage).map(({ others: _others, ...each }) => each);
  state.steps = [...earlier.slice(0, at), { ...step, others }];
}

/** Drops a change at its last stage by a choice over the whole set. The stored outcome stays as it is. */
export function markDropped(state: ChangeState, reason: string, detail?: string): void {
  state.steps.splice(-1, 1, { ...lastStep(state), status: "dropped", reason, detail });
}

/** As the funnel and `list` tell them: a veto ends them at its stage, and a stage's drop is none while it has other ways. */
export function shownSteps({ steps, veto, underWay: stage }: ChangeState): StageStep[] {
  if (stage) return [...steps.slice(0, stageNames.indexOf(stage)), { stage, status: "pending" }];
  if (!veto) return steps;
  const at = stageNames.indexOf(veto.stage);
  return [...steps.slice(0, at), { ...steps[at], detail: undefined, ...veto, status: "dropped" }];
}

export function listTries(step: StageStep): StageStep[] {
  return [...(step.others ?? []), step];
}

/** Undefined if the step has not run. */
export function wasReused(step: StageStep): boolean | undefined {
  return step.reused && listTries(step).every(({ reused }) => reused);
}

/** Input and output, whether the answers were stored or fresh. */
export function countTokens(steps: StageStep[]): number {
  let sum = 0;
  for (const { model, others } of steps)
    sum += (model ? model.input_tokens + model.output_tokens : 0) + (others ? countTokens(others) : 0);
  return sum;
}

/** Those whose task is in the set. Oldest first, so that the order does not depend on the classifier. */
export function withTasks(states: ChangeState[]): (ChangeState & { task: Task })[] {
  return states
    .filter((state): state is ChangeState & { task: Task } => state.task !== undefined && !state.veto)
    .sort((a, b) => Date.parse(a.date) - Date.parse(b.date) || (a.id < b.id ? -1 : 1));
}

/** Orders candidates, the most promising first. A series comes after its best part. */
export function byPromise(a: ChangeState, b: ChangeState): number {
  return (
    (b.score ?? 0) - (a.score ?? 0) ||
    (a.parts?.length ?? 0) - (b.parts?.length ?? 0) ||
    Date.parse(b.date) - Date.parse(a.date) ||
    (a.commit < b.commit ? -1 : 1)
  );
}
