// Takes one candidate through the stages that follow `classify`, and through each stage's ways in their order.

import type { Recipe } from "../ecosystems/recipe.js";
import { storeProbe } from "../formats/stored-probe.js";
import type { Task } from "../formats/task.js";
import type { JobContext } from "../runner/executor.js";
import type { Outcome } from "../stages/contract.js";
import { curateStage } from "../stages/curate/index.js";
import { statementStage } from "../stages/curate/statement-stage.js";
import { toFailure } from "../stages/environment/agent/briefing.js";
import { environmentAgentStage } from "../stages/environment/agent/index.js";
import { environmentStage, nearbyRecipeStage } from "../stages/environment/index.js";
import { isRepairable } from "../stages/environment/reasons.js";
import { agentSlice, environmentSlice, findOverride } from "../stages/environment/settings.js";
import { findProbeGaps, type HardenInput, hardenStage, writtenProbesStage } from "../stages/harden/index.js";
import type { Change, Environment, LaterDrop, Measurement, Workloads } from "../stages/items.js";
import { measureStage } from "../stages/measure/index.js";
import { toWrittenProbe } from "../stages/probe-scripts.js";
import { workloadsStage } from "../stages/workloads/index.js";
import type { WorkloadsStory } from "../stages/workloads/outcome.js";
import { chooseSampleSeconds, workloadsSlice } from "../stages/workloads/settings.js";
import { selectWorkloads } from "../stages/workloads/user-workloads.js";
import { needsWriter, usesAuthor, writtenWorkloadsStage } from "../stages/workloads/written/index.js";
import type { WrittenInput } from "../stages/workloads/written/material.js";
import { restoreEarlierTry, returnToStage } from "./change-state.js";
import type { RunContext } from "./context.js";
import type { RecipeOrigin } from "./hints.js";
import { toLaterDrop } from "./later-drops.js";
import type { OpenChange } from "./mining.js";
import { noteNewerDependency } from "./newer-dependency.js";
import type { AnyStage } from "./run-stage.js";

interface CandidateContext extends RunContext {
  candidate: OpenChange;
  change: Change;
  runStage<Input, Settings, Output, Reason extends string, Story>(
    stage: AnyStage<Input, Settings, Output, Reason, Story>,
    input: Input,
    settings: Settings,
  ): Promise<Outcome<Output, Reason, Story>>;
}

/** Returns its task, if it gets that far. */
export async function advance(candidate: OpenChange, run: RunContext, job?: JobContext): Promise<Task | undefined> {
  const context = openCandidate(candidate, run, job);
  const { runStage } = context;
  context.runStage = (stage, ...rest) => {
    candidate.underWay = stage.name;
    run.state.saveSoon(candidate);
    return runStage(stage, ...rest);
  };
  try {
    return await takeStages(context, job);
  } finally {
    candidate.underWay = undefined;
  }
}

async function takeStages(context: CandidateContext, job?: JobContext): Promise<Task | undefined> {
  const { candidate } = context;
  // A worker that waited for an earlier candidate could be the very one that the candidate lacks.
  const lane = job?.lane;
  const environment = await (lane
    ? candidate.source.hints.inOrder(context.change, (earlier) => findEnvironment(context, () => lane.waitFor(earlier)))
    : findEnvironment(context));
  if (!environment || context.stopAfter === "environment") return;
  if (lane) lane.cores = environment.cores;

  const task = await findTask(context, environment);
  await noteNewerDependency(candidate, candidate.source.repository, environment.recipe);
  return task;
}

export function openCandidate(candidate: OpenChange, run: RunContext, job?: JobContext): CandidateContext {
  const { change, source } = candidate;
  if (!change) throw new Error(`${candidate.id} is not a candidate`);
  return { ...run, candidate, change, runStage: (...call) => source.runStage(...call, candidate, job) };
}

/** The user's or a derived recipe, then those of nearby commits, then the agent. */
export async function findEnvironment(
  context: CandidateContext,
  waitForHints?: () => Promise<void>,
): Promise<Environment | undefined> {
  const { candidate, change, runStage, models } = context;
  const settings = context.settings.environment;
  function keep(environment: Environment | undefined, origin: RecipeOrigin): Environment | undefined {
    if (environment) candidate.source.hints.add(change, environment.recipe, origin);
    return environment;
  }

  const override = findOverride(settings, candidate.repo, change.date);
  const derived = await runStage(environmentStage, { change, override }, environmentSlice(settings));
  if (derived.status !== "dropped" || !isRepairable(derived.reason)) {
    return keep(takeOutput(derived), { by: "derivation" });
  }

  if (settings.nearby > 0) await waitForHints?.();
  candidate.hintsTried = listHints(candidate, context);
  for (const hint of candidate.hintsTried) {
    const hinted = await runStage(nearbyRecipeStage, { change, hint }, environmentSlice(settings));
    if (hinted.status !== "dropped") return keep(takeOutput(hinted), { by: "hint", hint });
    restoreEarlierTry(candidate, { isListed: true });
  }
  if (!models.has("environment")) return;

  const agentInput = { change, override, failure: toFailure(derived) };
  return keep(takeOutput(await runStage(environmentAgentStage, agentInput, agentSlice(settings))), { by: "agent" });
}

/** The recipes of other commits that are worth trying now. */
export function listHints({ repo, change, source: { hints } }: OpenChange, { settings, models }: RunContext): Recipe[] {
  const { nearby } = settings.environment;
  // Another commit's recipe would silently stand in for the one that the user asked for.
  if (!change || nearby === 0 || findOverride(settings.environment, repo, change.date)) return [];
  const origin = hints.findOrigin(change);
  if (origin?.by === "agent" && models.has("environment")) return [];
  return [...(origin?.by === "hint" ? [origin.hint] : []), ...hints.listNearest(change, nearby)];
}

/**
 * The free sources, then the model if they leave the task short of workloads. The author also hears of each later drop
 * that other workloads or probes could mend, and may submit again.
 */
async function findTask(context: CandidateContext, environment: Environment): Promise<Task | undefined> {
  const { candidate, change, runStage, models, stopAfter } = context;
  const settings = context.settings.workloads;
  const user = selectWorkloads(context.userWorkloads, change.commit, ...(candidate.parts ?? []));
  const { labels, message = "", branch = [], discussion = branch.join("\n\n") } = candidate.classified ?? {};
  const description = `${message}\n\n${discussion}`;
  const found = await runStage(workloadsStage, { change, environment, user, description }, workloadsSlice(settings));
  const freeSteps = [...candidate.steps];
  const story = "story" in found && models.has("workloads") ? found.story : undefined;

  const about = { change, environment, message, pull_request: discussion, apis: labels?.apis ?? [] };
  const write = async (found: WorkloadsStory, dropped: Pick<WrittenInput, "free_drop" | "drops"> = {}) =>
    takeOutput(await runStage(writtenWorkloadsStage, { ...about, found, ...dropped }, settings));
  const startsFree = !story || !needsWriter(found, settings);
  let workloads = startsFree ? takeOutput(found) : await write(story);

  const drops: LaterDrop[] = [];
  while (workloads && stopAfter !== "workloads") {
    const ending = await admit(context, environment, workloads);
    if (ending?.status === "kept") return ending.output;
    const drop = ending && toLaterDrop(workloads, ending);
    if (!drop || !story || !usesAuthor(settings)) return;
    if (drops.some((earlier) => earlier.workloads === drop.workloads)) return;
    if (drops.push(drop) >= settings.author.max_submissions) return;
    returnToStage(candidate, freeSteps);
    workloads = await write(story, { free_drop: startsFree ? drops[0] : undefined, drops: [...drops] });
  }
}

/** Every check that makes a task of workloads. Gives the last outcome, or nothing if the run stops early by request. */
async function admit(
  context: CandidateContext,
  environment: Environment,
  { probes = [], ...workloads }: Workloads,
): Promise<Outcome<Task> | undefined> {
  const { candidate, change, runStage, settings, stopAfter, models } = context;
  const { source } = candidate;
  const { recipe, base_image, cores, changed, reaching_tests, covering_tests: tests } = environment;

  const sample_seconds = chooseSampleSeconds(workloads, settings.workloads);
  const measureInput = { change, recipe, cores, tests, workloads, sample_seconds };
  const measured = await runStage(measureStage, measureInput, settings.measure);
  if (measured.status !== "kept") return measured;
  if (stopAfter === "measure") return;

  const limits = { cores, sample_seconds, test_seconds: settings.measure.test_seconds };
  const written = probes.map((code, at) => storeProbe(toWrittenProbe(code, `the author's probe ${at + 1}`)));
  const measurement = { ...measured.output, ...(written.length > 0 && { probes: written }) };
  const hardened = await harden(context, { change, recipe, changed, reaching_tests, measurement, limits });
  if (hardened.status !== "kept") return hardened;
  if (stopAfter === "harden") return;

  const { labels, message = "" } = candidate.classified ?? {};
  const curateInput = {
    repo: source.origin,
    change,
    measurement: hardened.output,
    labels,
    environment: { recipe, base_image },
    limits: { ...limits, memory_mb: settings.sandbox.memory_mb },
    model_written_recipe: source.hints.isModelWritten(change),
  };
  const curated = await runStage(curateStage, curateInput, null);
  if (curated.status !== "kept" || !models.has("statement")) return curated;
  return runStage(statementStage, { task: curated.output, message }, null);
}

/** The free probes, then the model's if those leave gaps. */
async function harden(context: CandidateContext, input: HardenInput): Promise<Outcome<Measurement>> {
  const { runStage, models, settings } = context;
  const hardened = await runStage(hardenStage, input, settings.harden);
  const gaps = findProbeGaps(hardened);
  if (!gaps || !models.has("probes")) return hardened;
  return runStage(writtenProbesStage, { ...input, gaps }, settings.harden);
}

function takeOutput<Output>(outcome: Outcome<Output>): Output | undefined {
  return outcome.status === "kept" ? outcome.output : undefined;
}
