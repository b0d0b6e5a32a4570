// `perfmine score`: reads and checks the predictions, scores them task by task, and sums up.

import { join } from "node:path";
import type { Settings } from "../../config/schema.js";
import type { Task } from "../../formats/task.js";
import type { Spending } from "../../llm/account.js";
import { type Models, openModels } from "../../llm/index.js";
import { chooseModel } from "../../llm/settings.js";
import { type Session, withSession } from "../../runner/session.js";
import { summarize } from "../../scoring/metrics/index.js";
import { type Breakdown, type Cutoffs, checkCutoffs, splitWarning } from "../../scoring/metrics/splits.js";
import type { Result } from "../../scoring/result.js";
import { type Reviewable, reviewResults } from "../../scoring/review.js";
import { readSubmissions, type Submission } from "../../scoring/submissions.js";
import { hashJson } from "../../store/hash.js";
import type { TaskCollection } from "../../tasks/backend.js";
import { chooseTasks, selectTasks, type TaskChoice } from "../../tasks/choice.js";
import { forEachTask, type ImportNotes } from "../../tasks/loop.js";
import { type CollectionOptions, openTasks } from "../../tasks/open.js";
import { checkScoresFolder, hasScores, type Scores, writeScores } from "../../tasks/scores-folder.js";
import { readBestKnown, recordBestKnown } from "./best-known.js";
import { failTask, type ScoredTask, type Submissions, scoreTask } from "./score-task.js";

export interface ScoreOptions extends CollectionOptions<Result> {
  /** `gold`, `empty` or files. */
  predictions: string[];
  /** Ids or patterns. With none, every task is scored. */
  tasks?: string[];
  choice?: TaskChoice;
  settings: Settings;
  by?: Breakdown;
  cutoffs?: Cutoffs;
  /** A folder to keep the results in. */
  out?: string;
  /** A file to keep the patches in that beat their experts. */
  best?: string;
}

export interface ScorePlan extends Submissions, Pick<TaskCollection, "backend" | "checksums"> {
  /** Those that were selected, in the task set's order. */
  tasks: Task[];
}

export interface Scoring extends Scores, Partial<ImportNotes> {
  /** What a repetition of the command has still to do, besides the results with an error. */
  unfinished: string[];
  spent: Spending[];
  /** The folder that the results were written to. */
  out: string | null;
  /** The tasks that have a new best-known patch. */
  raised: string[];
}

/** Scores predictions on a task set, a bundle or a dataset. Repeating it redoes only the errors and what was undecided. */
export async function scoreTaskSet(options: ScoreOptions): Promise<Scoring> {
  const plan = await planScoring(options);
  // Results with no patch take no time, and would only spoil the estimate of what is left.
  options.onEvent({ type: "planned", total: plan.patches });
  const { outcomes, machine, notes } = await forEachTask<Result, ScoredTask>(
    plan.tasks,
    { ...options, backend: plan.backend },
    {
      runsCode: plan.patches > 0,
      prepare: (session) => openJudge(session, plan, options),
      run: (job) => scoreTask(job, plan),
      fail: (job, error) => failTask(job, plan, error),
    },
  );

  const entries = outcomes.flatMap(({ entries }) => entries);
  const { awaited, spent } = await review(entries, plan, options);
  const results = entries.map(({ result }) => result);
  const set_aside = outcomes.flatMap(({ task: { instance_id }, expert }) =>
    expert && !expert.holds ? { instance_id, expert_gains: expert.gains } : [],
  );
  const { by, cutoffs } = options;
  const [tasks, setAside] = [outcomes.map(({ task }) => task), set_aside.map(({ instance_id }) => instance_id)];
  const scores = { results, ...summarize({ results, tasks, setAside, by, cutoffs }), set_aside, machine, ...notes };
  const out = await keepScores(scores, entries, plan, options);
  // A review that is still awaited may yet find a hack.
  const best = awaited.length === 0 ? options.best : undefined;
  const raised = best === undefined ? [] : await recordBestKnown(best, entries, options.settings.scoring);
  return { ...scores, unfinished: awaited, spent, out, raised };
}

/** A command that was stopped leaves earlier scores as they are. */
async function keepScores(
  scores: Scores,
  entries: ScoredTask["entries"],
  { checksums }: ScorePlan,
  options: ScoreOptions,
): Promise<string | null> {
  const { out, settings, signal, onEvent } = options;
  if (out === undefined || (signal.aborted && hasScores(out))) return null;
  const copy = await writeScores(out, scores, { settings, checksums }, entries);
  if (copy !== null) onEvent({ type: "warning", text: `The scores that were in ${out} are kept in ${copy}.` });
  return out;
}

/** After all the timing, so that it disturbs none. */
async function review(entries: Reviewable[], plan: ScorePlan, options: ScoreOptions) {
  const { model, sandbox } = options.settings;
  if (chooseModel(model, "judge") === null || options.signal.aborted) return { awaited: [], spent: [] };
  const onlySample = plan.backend.onlySample(plan.tasks, options.workspace);
  return withSession({ ...options, sandbox, onlySample }, async (session) => {
    const models = openJudge(session, plan, options);
    const awaited = models ? await reviewResults(entries, models, model) : [];
    const spent = models?.spent() ?? [];
    if (awaited.length === 0) models?.closeAccount();
    return { awaited, spent };
  });
}

/** It opens no repository and starts no sandbox. */
export async function planScoring(options: ScoreOptions): Promise<ScorePlan> {
  const { tasks: all, warnings, backend, checksums, releases } = await openTasks(options);
  const tasks = chooseTasks(selectTasks(all, options.tasks ?? []), releases, options.choice);
  const read = await readSubmissions(options.predictions, all, tasks);
  checkCutoffs(options.cutoffs, [...read.submissions.values()].flat(), tasks);
  if (options.out !== undefined) await checkScoresFolder(options.out);
  if (options.best !== undefined) await readBestKnown(options.best);
  const unsplit = (options.by && splitWarning(tasks, options.by)) ?? [];
  for (const text of [warnings, read.warnings, unsplit].flat()) options.onEvent({ type: "warning", text });

  const isGold = ({ model }: Submission): boolean => model === "gold" && options.predictions.includes("gold");
  const listGiven = ({ instance_id }: Task): Submission[] => read.submissions.get(instance_id) ?? [];
  const listSubmissions = (task: Task): Submission[] =>
    listGiven(task).map((each) => (isGold(each) ? { ...each, patch: task.patch } : each));
  const patches = tasks.flatMap(listGiven).filter((each) => each.patch || isGold(each)).length;
  // A file's patches are someone else's code, whatever the task.
  const isOwn = options.predictions.every((name) => name === "gold" || name === "empty");
  return {
    tasks,
    backend: isOwn ? backend : { ...backend, onlySample: () => false },
    checksums,
    listSubmissions,
    patches,
  };
}

/** The model that reviews patches, if there is one. Throws InputError if its settings cannot work. */
export function openJudge(
  { workspace }: Session,
  plan: ScorePlan,
  { settings, signal, onEvent }: ScoreOptions,
): Models | null {
  if (chooseModel(settings.model, "judge") === null) return null;
  const runKey = hashJson(["score", plan.tasks.map(({ instance_id }) => instance_id)]);
  const directory = join(workspace.directory, "requests");
  return openModels({ settings: settings.model, store: workspace.store, directory, runKey, signal, onEvent });
}
