// Opens a run's repositories, and takes each change of their history through `mine` and `classify`.

import type { Recipe } from "../ecosystems/recipe.js";
import { InputError } from "../errors.js";
import type { RepoRecord } from "../formats/release.js";
import type { HistoryRange } from "../git/history.js";
import { redact } from "../git/location.js";
import type { Repository } from "../git/repository.js";
import { SAMPLE_LOCATION } from "../git/sample.js";
import type { PullRequest } from "../github/pull-requests.js";
import type { Machine } from "../sandbox/contract.js";
import type { CurateInput } from "../stages/curate/index.js";
import { mineStage } from "../stages/mine/index.js";
import { findReverted, RevertHistory, readRevertFacts } from "../stages/mine/reverts.js";
import { signAsUser } from "../store/user-key.js";
import { type ChangeState, changeId, markDropped } from "./change-state.js";
import { askModel, compact, type MinedChange, scoreChanges } from "./classification.js";
import type { RunContext } from "./context.js";
import { dropRepeatedPatches } from "./duplicates.js";
import { Hints } from "./hints.js";
import type { MergedChange, MergedPullRequests } from "./pull-requests.js";
import { type NamedRepository, nameRepository } from "./repository-names.js";
import { createRunner, type RunStage } from "./run-stage.js";
import { classifySeries, joinNamedParts, resolveParts } from "./series/joining.js";

/** A repository in a run. */
export interface OpenSource {
  location: string;
  repository: Repository;
  /** As its tasks name it. */
  origin: CurateInput["repo"];
  runStage: RunStage;
  hints: Hints;
}

/** A change that this run may work on. */
export interface OpenChange extends ChangeState {
  source: OpenSource;
  /** If its own recipe failed: those of other commits that there were to try. */
  hintsTried?: Recipe[];
}

export interface MinedRun extends RunContext {
  sources: OpenSource[];
  /** The history that the run's changes cover. */
  repositories: RepoRecord[];
  /** By repository. */
  changes: OpenChange[][];
  /** Null if no code is to run, or if workers run it. */
  machine: Machine | null;
}

export interface MiningOptions {
  /** Such a commit is mined, since a new change may revert it, but it gets no further. A refresh plugs in here. */
  isDecided?(commit: string): boolean;
  stopAfterMine?: boolean;
  pullRequests?: MergedPullRequests;
  askModel?(changes: MinedChange[]): Promise<void>;
}

/** Finds a wrong repository, a wrong commit and an engine that does not work before it mines anything. */
export async function mineRepositories(run: RunContext, published: NamedRepository[] = []): Promise<MinedRun> {
  const sources: OpenSource[] = [];
  for (const location of run.locations) {
    const source = await openSource(location, run, published);
    for (const text of source.repository.warnings) run.onEvent({ type: "warning", text });
    sources.push(source);
  }
  const named = run.commits.length > 0 ? await resolveCommits(run.commits, sources) : null;
  const machine = run.runsCode ? await run.session.executor.prepare() : null;

  const repositories: RepoRecord[] = [];
  const changes: OpenChange[][] = [];
  for (const source of sources) {
    const own = named?.get(source);
    repositories.push(await describeRepository(source, named ? null : run.dates));
    if (!named || own) changes.push(await (own ? mineNamed(source, run, own) : mineRepository(source, run, {})));
  }
  return { ...run, sources, repositories, changes, machine };
}

export async function openSource(location: string, run: RunContext, published: NamedRepository[]): Promise<OpenSource> {
  const repository = await run.session.open(location);
  const { url, path } = location === SAMPLE_LOCATION ? { url: location, path: null } : repository.origin;
  const repo = await nameRepository(repository, describePlace(location, url, path), run, published);
  // The sample runs unconfined unasked, so a stranger's workspace must not supply its recipes or workloads.
  const owner = location === SAMPLE_LOCATION ? signAsUser(location) : undefined;
  return {
    location,
    repository,
    origin: { repo, repo_url: url, repo_path: path },
    runStage: createRunner(run, repository, owner),
    hints: new Hints(run.store, owner ?? repo, run.session.engine.kind),
  };
}

/** Each revision counts in every repository that has it, and must be in at least one. A series gives its parts. */
async function resolveCommits(revisions: string[], sources: OpenSource[]): Promise<Map<OpenSource, string[][]>> {
  const commits = new Map<OpenSource, string[][]>();
  for (const revision of revisions) {
    let isKnown = false;
    for (const source of sources) {
      const parts = await resolveParts(source.repository, revision).catch((error) => {
        if (sources.length === 1 || !(error instanceof InputError)) throw error;
      });
      if (!parts) continue;
      commits.set(source, [...(commits.get(source) ?? []), parts]);
      isKnown = true;
    }
    if (!isKnown) throw new InputError(`Unknown commit ${JSON.stringify(revision)}: no repository has it.`);
  }
  return commits;
}

/** `dates` is null if only named commits are mined. */
export async function describeRepository(source: OpenSource, dates: RunContext["dates"] | null): Promise<RepoRecord> {
  const { repo: name, repo_url, repo_path: path } = source.origin;
  const [since = null, until = null] = [dates?.since?.toISOString(), dates?.until?.toISOString()];
  return {
    name,
    ...describePlace(source.location, repo_url, path),
    mined: dates && { head: await source.repository.resolveCommit("HEAD"), since, until },
  };
}

/** A file URL is neither hosted nor a path. */
function describePlace(location: string, url: string | null, path: string | null): Pick<RepoRecord, "url" | "path"> {
  return { url: url ?? (path === null ? redact(location) : null), path };
}

/** Adds a repository's changes to the run. Returns those that no other repository had brought. */
export async function mineRepository(
  source: OpenSource,
  run: RunContext,
  { commits, isDecided }: Pick<HistoryRange, "commits"> & Pick<MiningOptions, "isDecided">,
): Promise<OpenChange[]> {
  run.onEvent({ type: "note", text: `Mining ${source.origin.repo}` });
  const states = await findCandidates(source, { ...run.dates, commits }, run.settings, {
    isDecided,
    stopAfterMine: run.stopAfter === "mine",
    pullRequests: run.github.open(source.repository, source.origin.repo_url),
    askModel: run.models.has("classify") ? (changes) => askModel(changes, source.runStage, run) : undefined,
  });
  run.userSignal.throwIfAborted();
  return states.filter((state) => run.state.add(state)).map((state) => Object.assign(state, { source }));
}

/** The parts of a named series are mined for its sake, and are no changes of the run unless they are named too. */
async function mineNamed(source: OpenSource, run: RunContext, named: string[][]): Promise<OpenChange[]> {
  const commits = named.filter((parts) => parts.length === 1).flat();
  const changes = commits.length > 0 ? await mineRepository(source, run, { commits }) : [];
  for (const parts of named.filter((parts) => parts.length > 1)) {
    const pullRequests = run.github.open(source.repository, source.origin.repo_url);
    const states = await findCandidates(source, { commits: parts }, run.settings, { pullRequests });
    states.sort((a, b) => parts.indexOf(a.commit) - parts.indexOf(b.commit));
    const state = await classifySeries(await joinNamedParts(source.repository, states), source, run);
    if (run.state.add(state)) changes.push(Object.assign(state, { source }));
  }
  return changes;
}

/** Gives the state of every change in the range, newest first. */
export async function findCandidates(
  { repository, origin, runStage }: Pick<OpenSource, "repository" | "runStage"> & { origin: { repo: string } },
  range: HistoryRange,
  settings: Pick<RunContext["settings"], "mine" | "classify">,
  { isDecided, stopAfterMine, pullRequests, askModel }: MiningOptions = {},
): Promise<ChangeState[]> {
  const forced = Boolean(range.commits?.length);
  const logged = repository.history(range);
  const history: AsyncIterable<MergedChange> = pullRequests?.group(logged, forced) ?? logged;
  const states: ChangeState[] = [];
  const reverts = new RevertHistory();
  if (range.until && !forced) {
    // A revert counts however late it comes.
    const since = new Date(range.until.getTime() + 1);
    for await (const later of repository.history({ since })) reverts.add(readRevertFacts(later));
  }

  /** Pull requests come last, since their texts are fetched together. */
  async function* mine(): AsyncGenerator<MinedChange> {
    const pulls = new Map<MinedChange, PullRequest>();
    for await (const merged of history) {
      const { commit, base, date, message, files, span, branch, pull } = merged;
      const facts = { ...readRevertFacts(merged), ...(pull && { pullRequest: pull.number }) };
      const state = createState(origin.repo, facts.title, merged);
      reverts.add(facts);
      states.push(state);
      const outcome = await runStage(mineStage, { commit, base, date, message, files, span }, settings.mine, state);
      if (outcome.status === "dropped") compact(state);
      if (outcome.status !== "kept") continue;
      state.change = outcome.output;
      if (stopAfterMine || isDecided?.(commit)) continue;
      const [messages, paths] = [branch.map((entry) => entry.message), files.map(({ path }) => path)];
      const input = { message, branch: messages, paths, change: outcome.output, forced };
      if (pull) pulls.set({ state, input }, pull);
      else yield { state, input };
    }
    const discussions = await pullRequests?.fetchDiscussions([...pulls.values()]);
    for (const [{ state, input }, pull] of pulls)
      yield { state, input: { ...input, pull_request: discussions?.(pull) } };
  }

  const plausible = await scoreChanges(mine(), settings.classify, runStage, askModel !== undefined);
  dropReverted(states, findReverted(reverts.facts));
  if (plausible.length > 0) await askModel?.(plausible);
  dropRepeatedPatches(states.toReversed());
  return states;
}

function createState(
  repo: string,
  subject: string,
  { commit, date, authored, branch, pull }: MergedChange,
): ChangeState {
  return {
    id: changeId(repo, commit),
    repo,
    commit,
    subject,
    date,
    steps: [],
    authorship: { authored, branch: branch.map(({ commit, authored }) => ({ commit, authored })) },
    pull_request: pull && { repo: pull.repo, number: pull.number, opened_at: pull.opened_at },
  };
}

/** What is reverted is known only at the end of the history, by when it has been scored. */
function dropReverted(states: ChangeState[], reverted: Map<string, string>): void {
  for (const state of states) {
    const by = reverted.get(state.commit);
    if (by === undefined || state.steps[0]?.status !== "kept") continue;
    Object.assign(state, { steps: state.steps.slice(0, 1), score: undefined, classified: undefined });
    markDropped(state, "reverted", `It is reverted by ${by.slice(0, 12)}.`);
  }
}
