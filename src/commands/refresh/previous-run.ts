// Mines what is new since earlier runs, and takes over what they decided. Unlike a stored outcome, a decision is known
// by its commit alone, so it holds under any harness, machine and settings.

import { InputError } from "../../errors.js";
import type { RepoRecord } from "../../formats/release.js";
import { type ChangeState, changeId, markDropped, NOISE, type StageStep } from "../../pipeline/change-state.js";
import { type RunContext, reachesStage } from "../../pipeline/context.js";
import {
  describeRepository,
  type MinedRun,
  mineRepository,
  type OpenChange,
  type OpenSource,
  openSource,
} from "../../pipeline/mining.js";
import type { NamedRepository } from "../../pipeline/repository-names.js";
import { type StageName, stageNames } from "../../stages/contract.js";
import { curationReasons } from "../../stages/curate/choose.js";
import { hashJson } from "../../store/hash.js";
import { type Baseline, isAt, isDecided, isUnfinished, listLiftedQuotas, type PreviousDecision } from "./baseline.js";

/** By repository, and then by commit. */
type Decisions = Map<string, Map<string, PreviousDecision>>;

/** Every earlier change enters the run. Only those that are undecided and still in a history are open to it. */
export async function mineSince(baseline: Baseline, run: RunContext, inSet: NamedRepository[]): Promise<MinedRun> {
  const retry = [...run.retry, ...listLiftedQuotas(baseline, run.settings)];
  const decisions = indexDecisions(baseline.changes, retry, reachesStage(run.stopAfter, "measure"));
  const sources = await openReachable(baseline, decisions, run, inSet);
  await keepNames(sources, decisions);

  const repositories: RepoRecord[] = [];
  const mined = new Set<string>();
  for (const source of sources) {
    const record = await describeRepository(source, run.dates);
    const own = [...(decisions.get(record.name)?.values() ?? [])];
    repositories.push(record);
    if (!isCovered(record, own, baseline, run.stopAfter)) mined.add(record.name);
  }
  // Clones share a name, and a change has left the history only if none of them has it.
  const changes: OpenChange[][] = [];
  for (const source of sources.filter(({ origin }) => mined.has(origin.repo))) {
    changes.push(await mineUndecided(source, decisions.get(source.origin.repo) ?? new Map(), run));
  }

  const someUnreachable = sources.length < run.locations.length;
  for (const record of baseline.repositories) {
    if (sources.some(({ origin }) => origin.repo === record.name)) continue;
    const text = `${record.name} is no longer among the repos. Its tasks stay, and it gets no new ones.`;
    if (someUnreachable) repositories.push(record);
    else run.onEvent({ type: "warning", text });
  }
  for (const [repo, own] of decisions) {
    const hasLeftHistory = mined.has(repo) || !repositories.some(({ name }) => name === repo);
    for (const decision of own.values()) run.state.add(hasLeftHistory ? restoreOrphan(decision) : restore(decision));
  }
  vetoRevertedSeries(run.state.changes);
  return { ...run, sources, repositories, changes, machine: null };
}

/** A series is retired with any of its parts, and comes back with it. */
function vetoRevertedSeries(states: ChangeState[]): void {
  const reverted = states.filter(({ veto, steps }) => [veto?.reason, steps[0]?.reason].includes("reverted"));
  for (const series of states.filter(({ parts, solution }) => parts && solution)) {
    const part = reverted.find(({ commit }) => series.parts?.includes(commit));
    if (series.veto?.reason === "reverted") series.veto = undefined;
    if (part) series.veto ??= { stage: "mine", reason: "reverted", detail: `Its part ${part.id} is reverted.` };
  }
}

/** Newest first. The commit of a series is in no history. */
function listOwnCommits(decisions: Map<string, PreviousDecision> = new Map()): string[] {
  const all = [...decisions.values()];
  const plain = all.flatMap(({ commit, parts }) => (parts ? [] : [commit]));
  return plain.length > 0 ? plain : all.flatMap(({ parts = [] }) => parts.toReversed());
}

/** Changes that were dropped for a reason in `retry` are undecided again, and so are those lost in noise only once. */
function indexDecisions(changes: PreviousDecision[], retry: string[], measures: boolean): Decisions {
  const decisions: Decisions = new Map();
  const reopened = { status: "pending", reason: undefined, detail: undefined, steps: undefined } as const;
  for (const change of changes) {
    // The curation is applied afresh at the end, and must not hide a weightier veto until then.
    const { reason = "" } = change.veto ?? {};
    const veto = retry.includes(reason) || reason in curationReasons ? undefined : change.veto;
    const decision = { ...change, veto };
    if (retry.includes(change.reason ?? "")) Object.assign(decision, reopened, { second_try: undefined });
    // Each try is a chance of a false accept, so there is no third.
    else if (measures && change.reason === NOISE && !change.second_try)
      Object.assign(decision, reopened, { second_try: true });
    decisions.set(change.repo, (decisions.get(change.repo) ?? new Map()).set(change.commit, decision));
  }
  return decisions;
}

/** One repository that has gone must not cost the others their month, nor pass for one that has nothing new. */
async function openReachable(
  { repositories }: Baseline,
  decisions: Decisions,
  run: RunContext,
  inSet: NamedRepository[],
): Promise<OpenSource[]> {
  const released = repositories.map((record) => {
    const oldest = listOwnCommits(decisions.get(record.name)).at(-1);
    return { ...record, commit: oldest ?? record.mined?.head };
  });
  const sources: OpenSource[] = [];
  for (const location of run.locations) {
    try {
      const source = await openSource(location, run, [...released, ...inSet]);
      for (const text of source.repository.warnings) run.state.addObstacle(text);
      sources.push(source);
    } catch (error) {
      if (!(error instanceof InputError && repositories.some((record) => isAt(record, location)))) throw error;
      run.state.addObstacle(error.message);
    }
  }
  return sources;
}

/** A repository that was moved or renamed keeps the name that its changes and tasks have. */
async function keepNames(sources: OpenSource[], decisions: Decisions): Promise<void> {
  for (const { origin, repository } of sources) {
    if (decisions.has(origin.repo)) continue;
    for (const [name, own] of decisions) {
      const [newest] = listOwnCommits(own);
      if (newest === undefined || sources.some((source) => source.origin.repo === name)) continue;
      if (!(await repository.hasCommit(newest))) continue;
      origin.repo = name;
      break;
    }
  }
}

/** Whether mining the repository would find nothing to do. */
function isCovered(record: RepoRecord, own: PreviousDecision[], baseline: Baseline, stopAfter: StageName): boolean {
  const isFarEnough = ({ stage, status }: PreviousDecision): boolean =>
    stageNames.indexOf(stage) + Number(status === "kept") > stageNames.indexOf(stopAfter);
  return (
    baseline.repositories.some(
      ({ name, mined }) => name === record.name && hashJson(mined) === hashJson(record.mined),
    ) && own.filter(isUnfinished).every(isFarEnough)
  );
}

async function mineUndecided(source: OpenSource, own: Map<string, PreviousDecision>, run: RunContext) {
  const decided = new Map([...own].filter(([, decision]) => isDecided(decision)));
  const states = await mineRepository(source, run, { isDecided: (commit) => decided.has(commit) });
  for (const state of states) {
    if (own.get(state.commit)?.second_try) state.second_try = true;
    const decision = decided.get(state.commit);
    if (!decision) continue;
    // Only whether it is reverted is worked out anew.
    const [{ reason, detail } = {}] = state.steps;
    Object.assign(state, restore(decision));
    if (state.veto?.reason === "reverted") state.veto = undefined;
    if (reason === "reverted") state.veto ??= { stage: "mine", reason, detail };
  }
  return states.filter(({ commit }) => !decided.has(commit));
}

function restore(decision: PreviousDecision): ChangeState {
  const { repo, commit, subject, date, score, parts, second_try, solution, veto, task } = decision;
  const { stage, status, reason, detail } = decision;
  const passed = stageNames.slice(0, stageNames.indexOf(stage)).map((stage): StageStep => ({ stage, status: "kept" }));
  const steps = (decision.steps ?? [...passed, { stage, status, reason, detail }]).map(markReused);
  const id = changeId(repo, commit);
  return { id, repo, commit, subject, date, score, parts, steps, second_try, solution, veto, task };
}

/** For a change that can no longer be reached. If undecided, it must not stand in the way of its rewritten twin. */
function restoreOrphan(decision: PreviousDecision): ChangeState {
  const state = restore(decision);
  if (isUnfinished(decision)) markDropped(state, "not_in_history");
  return isDecided(decision) ? state : { ...state, solution: undefined };
}

function markReused(step: StageStep): StageStep {
  return { ...step, reused: true, ...(step.others && { others: step.others.map(markReused) }) };
}
