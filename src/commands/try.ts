// `perfmine try`: gives a person, or their coding agent, what the author of workloads gets from its tools.

import { basename, extname } from "node:path";
import { getEcosystem } from "../ecosystems/registry.js";
import { listWorkloadExtensions } from "../ecosystems/workload.js";
import { InfrastructureError, InputError } from "../errors.js";
import type { Task } from "../formats/task.js";
import { Prompts } from "../llm/prompts.js";
import { advance, findEnvironment, openCandidate } from "../pipeline/advance.js";
import { isKept, lastStep } from "../pipeline/change-state.js";
import { type PipelineOptions, type RunContext, withRun } from "../pipeline/context.js";
import { listWeaknesses } from "../pipeline/later-drops.js";
import { mineRepositories, type OpenChange } from "../pipeline/mining.js";
import { allReasons } from "../pipeline/reasons.js";
import { runChecked } from "../runner/cached.js";
import { DEFAULT_ENGINE } from "../sandbox/contract.js";
import type { Outcome, StageName } from "../stages/contract.js";
import type { Environment } from "../stages/items.js";
import { type CaseCheck, roughGain, timeGain } from "../stages/workloads/case-check.js";
import type { ChangeProfile } from "../stages/workloads/change-profile.js";
import { readScript, toUserProposal, type UserWorkload } from "../stages/workloads/user-workloads.js";
import { Workbench } from "../stages/workloads/workbench.js";
import { FEEDBACK_PROMPTS, gatherEvidence } from "../stages/workloads/written/evidence.js";
import { readChange } from "../stages/workloads/written/material.js";
import { reviewScript } from "../stages/workloads/written/review.js";
import { checkScript } from "../stages/workloads/written/rules.js";
import { hashJson } from "../store/hash.js";

const LAST_TRIED = hashJson(["last tried commit"]);

export interface TryRequest extends Pick<PipelineOptions, "settings" | "workspace" | "signal" | "onEvent"> {
  commit: string;
  /** The paths of the scripts. */
  files: string[];
  /** The case to profile. Null picks one, and false profiles none. */
  profile: number | null | false;
  admit: boolean;
}

export interface TriedWorkload {
  file: string;
  /** The best rough gain of a valid case, or null if none is valid. */
  gain: number | null;
  cases: CaseCheck[];
  problems: string[];
  advice: string;
  profile: (ChangeProfile & { case: number }) | null;
}

export interface Admission {
  stage: StageName;
  status: Outcome<unknown>["status"];
  reason: string | null;
  detail: string | null;
  /** The workloads that hardening took out, and the mutants that nothing caught, as patches. */
  removed: string[];
  mutants: string[];
  gains: Task["gains"] | null;
}

export interface TryReport {
  id: string;
  subject: string;
  workloads: TriedWorkload[];
  admission: Admission | null;
}

/** It leaves the last run's account and every task set as they are. */
export async function tryWorkloads(request: TryRequest): Promise<TryReport> {
  const { settings: given, commit, files } = request;
  const scripts: UserWorkload[] = [];
  for (const file of files) scripts.push({ file: basename(file), commit_prefix: "", code: await readScript(file) });
  const settings: typeof given = {
    ...given,
    // Even on the sample, the scripts are not perfmine's own code.
    sandbox: { ...given.sandbox, kind: given.sandbox.kind ?? DEFAULT_ENGINE },
    model: { ...given.model, classify: "none", workloads: "none", statement: "none" },
    workloads: { ...given.workloads, sources: ["user"] },
  };
  return withRun({ ...request, settings, commits: [commit], retry: [], stopAfter: "classify" }, async (opened) => {
    const [candidate] = (await mineRepositories(opened)).changes.flat();
    if (!candidate) throw new InputError(`${commit} names no change.`);
    if (!isKept(candidate) || !candidate.change) throw explainStop(candidate);
    const extensions = listWorkloadExtensions(getEcosystem(candidate.change.ecosystem));
    const foreign = files.find((file) => !extensions.includes(extname(file).toLowerCase()));
    if (foreign)
      throw new InputError(`A workload for this commit ends in ${extensions.join(" or ")}, and ${foreign} does not.`);

    const run: RunContext = { ...opened, stopAfter: "curate", runsCode: true, userWorkloads: scripts };
    await keepOnlyOwnBuilds(candidate, run);
    const mined = [...candidate.steps];
    const environment = await findEnvironment(openCandidate(candidate, run));
    if (!environment) throw explainStop(candidate);
    const workloads = await runChecked({ engine: run.session.engine, signal: run.signal }, () =>
      tryEach(candidate, environment, run, request.profile),
    );
    candidate.steps = mined;
    const admission = request.admit ? await admit(candidate, run) : null;
    return { id: candidate.id, subject: candidate.subject, workloads, admission };
  });
}

/** Preparing the machine discards every build. So it is done only for another commit, and a second try is quick. */
async function keepOnlyOwnBuilds({ id }: OpenChange, { store, session }: RunContext): Promise<void> {
  if (store.get(LAST_TRIED) === id) await session.engine.inspect();
  else await session.executor.prepare();
  store.put(LAST_TRIED, "try", id);
}

async function tryEach(
  candidate: OpenChange,
  environment: Environment,
  run: RunContext,
  wanted: TryRequest["profile"],
): Promise<TriedWorkload[]> {
  const { change, settings, userWorkloads, session, onEvent } = openCandidate(candidate, run);
  const source = candidate.source.repository;
  const progress = (activity: string) => onEvent({ type: "activity", id: candidate.id, activity });
  const { vocabulary } = await readChange({ change, environment, apis: [] }, source);
  const prompts = new Prompts(settings.model.prompts);
  const workbench = new Workbench({ change, environment }, settings.workloads, { engine: session.engine, source });
  const tried: TriedWorkload[] = [];
  try {
    for (const script of userWorkloads) {
      const { file } = script;
      progress(`comparing ${file}`);
      const review = await reviewScript(
        toUserProposal(script, environment.recipe),
        // A user's script may be of any length.
        (workload) => checkScript(workload, vocabulary, change.ecosystem, Infinity),
        (proposal) => workbench.compare(proposal),
      );
      const cases = review.checked?.cases ?? [];
      const index = wanted === false ? undefined : chooseCase(cases, wanted, file);
      progress(`profiling ${file}`);
      const profile = index === undefined ? null : await workbench.profile({ workload: review.workload, index });
      const evidence = gatherEvidence(review, settings.workloads);
      tried.push({
        ...{ file, gain: roughGain({ cases }) || null, cases, problems: evidence.problems },
        advice: prompts.render(FEEDBACK_PROMPTS.advice, evidence),
        profile: profile && index !== undefined ? { case: index, ...profile } : null,
      });
    }
    return tried;
  } finally {
    await workbench.close();
  }
}

/** The one that gains most, or else one that at least runs. */
function chooseCase(cases: CaseCheck[], wanted: number | null, file: string): number | undefined {
  const running = cases.filter((check) => check.valid || !(check.reason === "fails_on_base" || check.timed_out));
  if (wanted === null || running.length === 0) return running.sort((a, b) => timeGain(b) - timeGain(a))[0]?.index;
  if (cases.some(({ index }) => index === wanted)) return wanted;
  throw new InputError(`--case ${wanted}: the cases of ${file} are ${cases.map(({ index }) => index).join(", ")}.`);
}

async function admit(candidate: OpenChange, run: RunContext): Promise<Admission> {
  const task = await advance(candidate, run);
  run.userSignal.throwIfAborted();
  const { stage, status, reason = null, detail = null, key } = lastStep(candidate);
  const outcome = key === undefined ? undefined : run.store.get<Outcome<unknown>>(key);
  return { stage, status, reason, detail, ...listWeaknesses(outcome), gains: task?.gains ?? null };
}

function explainStop(candidate: OpenChange): Error {
  const { stage, status, reason = "", detail = "" } = lastStep(candidate);
  if (status !== "dropped") return new InfrastructureError(`${candidate.id} is ${status} at ${stage}: ${detail}`);
  const { meaning, remedy } = allReasons[reason] ?? {};
  const parts = [`${candidate.id} is dropped at ${stage}, as ${reason}.`, meaning, detail, remedy];
  return new InputError(parts.filter(Boolean).join(" "));
}
