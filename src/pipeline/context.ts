// What a run is asked to do, and what it holds open meanwhile.

import { join } from "node:path";
import type { Settings } from "../config/schema.js";
import { type Curation, isEmpty } from "../formats/curation.js";
import type { Task } from "../formats/task.js";
import type { HistoryRange } from "../git/history.js";
import { SAMPLE_LOCATION } from "../git/sample.js";
import { dateRange } from "../io/dates.js";
import { type Models, openModels } from "../llm/index.js";
import { chooseModel } from "../llm/settings.js";
import type { ProgressEvent } from "../runner/events.js";
import { type Session, withSession } from "../runner/session.js";
import { type StageName, stageNames } from "../stages/contract.js";
import { readUserWorkloads, type UserWorkload } from "../stages/workloads/user-workloads.js";
import { hashJson } from "../store/hash.js";
import type { Store } from "../store/store.js";
import { isOwnSample } from "../tasks/own-sample.js";
import type { StageStep } from "./change-state.js";
import { type Exclusions, type Filter, readExclusions } from "./filters.js";
import { GitHubAccess } from "./pull-requests.js";
import { RunState } from "./run-state.js";

const WRITES_CODE = ["environment", "workloads", "probes"] as const;

export interface PipelineOptions {
  settings: Settings;
  commits: string[];
  /** Stored drops with these reasons are worked out again, from new samples. */
  retry: string[];
  /** Each number has outcomes of its own from the stages that are random. */
  replicate?: number;
  stopAfter: StageName;
  /** Leaves pending whatever would run code or call a model. */
  dryRun?: boolean;
  /** As in a refresh. An outage of GitHub then stops the run. */
  decidesForGood?: boolean;
  workloadsDirectory?: string;
  workspace: string;
  /** The URL of the Redis whose workers run the code. */
  queue?: string;
  curation?: Curation;
  filter?: Filter;
  /** Those that a refresh takes over, and may run. */
  earlierTasks?: Task[];
  signal: AbortSignal;
  onEvent(event: ProgressEvent<SettledCandidate>): void;
}

export interface SettledCandidate {
  id: string;
  subject: string;
  /** The last that it took. */
  step: StageStep;
  /** If it became a task. */
  gains?: Task["gains"];
}

export interface RunContext extends PipelineOptions {
  locations: string[];
  dates: Pick<HistoryRange, "since" | "until">;
  exclusions: Exclusions;
  userWorkloads: UserWorkload[];
  runsCode: boolean;
  /** No code but the bundled sample's and perfmine's enters the run. */
  onlySample: boolean;
  session: Session;
  store: Store;
  models: Models;
  github: GitHubAccess;
  state: RunState;
  /** Only the user's stop. `signal` also fires on a halt, which lets mining finish, so that what is left is known. */
  userSignal: AbortSignal;
  /** Ends all work that runs code or calls a model. */
  halt(cause: string): void;
}

export function reachesStage(stopAfter: StageName, stage: StageName): boolean {
  return stageNames.indexOf(stopAfter) >= stageNames.indexOf(stage);
}

/** Checks all that the user gave, then opens the workspace, the engine and the models for `use`. */
export async function withRun<T>(options: PipelineOptions, use: (run: RunContext) => Promise<T>): Promise<T> {
  const { settings, stopAfter, dryRun, signal, onEvent } = options;
  const inputs = await readInputs(options);
  const onlySample =
    inputs.locations.every((at) => at === SAMPLE_LOCATION) &&
    inputs.userWorkloads.length + settings.environment.recipes.length === 0 &&
    WRITES_CODE.every((use) => chooseModel(settings.model, use) === null) &&
    (!options.earlierTasks || isOwnSample(options.earlierTasks, options.workspace));

  return withSession({ ...options, sandbox: settings.sandbox, onlySample }, (session) => {
    const { store, directory } = session.workspace;
    // Until it finishes, a run on the same history is a resumption, so that no change of settings renews a budget.
    const runKey = hashJson([settings.repos.toSorted(), options.commits.toSorted()]);
    const requests = join(directory, "requests");
    // Calls in flight are paid for, so only the user's stop ends them.
    const models = openModels({
      settings: settings.model,
      store,
      directory: requests,
      runKey,
      dryRun,
      signal,
      onEvent,
    });
    const state = new RunState(store, stopAfter, session.engine.kind, models, onlySample);
    const halting = new AbortController();
    return use({
      ...options,
      ...inputs,
      session,
      store,
      models,
      state,
      onlySample,
      runsCode: !dryRun && reachesStage(stopAfter, "environment"),
      github: new GitHubAccess({
        settings: settings.github,
        decidesForGood: options.decidesForGood,
        store,
        signal,
        onEvent,
      }),
      userSignal: signal,
      signal: AbortSignal.any([signal, halting.signal]),
      halt(cause) {
        state.stopped ??= cause;
        halting.abort(new Error(cause));
      },
    });
  });
}

async function readInputs({ settings, workloadsDirectory, curation, onEvent }: PipelineOptions) {
  const dates = dateRange(settings);
  const exclusions = await readExclusions(settings.exclude);
  const user = workloadsDirectory === undefined ? null : await readUserWorkloads(workloadsDirectory);
  for (const text of user?.warnings ?? []) onEvent({ type: "warning", text });
  return {
    locations: settings.repos.length > 0 ? [...new Set(settings.repos)] : [SAMPLE_LOCATION],
    dates,
    exclusions,
    userWorkloads: user?.workloads ?? [],
    curation: curation && !isEmpty(curation) ? curation : undefined,
  };
}
