// Chooses and orders mutants among a language's edits. Only a few can be built, so the first are the wrong patches that
// a solver who is rewarded for speed is likeliest to write. Trials only sort the list: verdicts come from real builds.

import { z } from "zod";
import { lineAt } from "../../../io/text.js";
import type { Mutant, MutantProposals } from "../../mutants.js";
import type { ChangedCode } from "../../trees.js";
import { traceCallPath } from "./call-path.js";
import {
  applySplices,
  FORMS,
  findChange,
  type MutationSurvey,
  type SourceEdit,
  type SurveyedFunction,
} from "./edits.js";

const MOST = { mutants: 18, spoilers: 8, hot: 8 };
/** How many mutants are tried before the first spoilers. Trials stop when their time is up. */
const TRIED_FIRST = { mutants: 9, spoilers: 4 };
const HOT_SHARE = 0.02;
/** A smaller saving, measured once, may be noise. */
const CLEAR_SAVING = 0.25;
/** An edit with no more promise than this is likely to hang or crash, and is a last resort. */
export const DOUBTFUL = 0.2;
const FARTHEST = 6;

/** What the target did with one edit in place. */
export const editTrialSchema = z.object({
  /** Its outputs beside the base's. `fails` is an error or a hang. */
  outcome: z.enum(["same", "differs", "fails"]),
  /** The shares of the base's time and peak memory that it saved, where they were measured. */
  time: z.number().nullable(),
  memory: z.number().nullable(),
});
export type EditTrial = z.infer<typeof editTrialSchema>;

/** Runs the target with each edit in turn, for as long as it can afford. Null stands for one that was not tried. */
export type TryEdits = (edits: SourceEdit[]) => Promise<(EditTrial | null)[]>;

interface Evidence {
  texts: Map<string, string>;
  /** How many calls lie between a function and the changed code. */
  distances: Map<SurveyedFunction, number>;
  trials: Map<SourceEdit, EditTrial>;
}

export async function chooseMutants(
  survey: MutationSurvey,
  changed: ChangedCode[],
  tryEdits?: TryEdits,
): Promise<MutantProposals> {
  const { texts, functions } = survey;
  const evidence: Evidence = { texts, distances: measureDistances(functions, changed), trials: new Map() };
  function ofKind(...kinds: Mutant["kind"][]): SourceEdit[] {
    const all = survey.edits.filter(({ form }) => kinds.includes(FORMS[form].kind));
    const sound = all.filter(({ promise }) => promise > DOUBTFUL);
    return sound.length > 0 ? sound : all;
  }
  const [savers, spoilers] = [ofKind("delete_block", "cut_loop", "return_early"), ofKind("spoil_result")];
  const caches = ofKind("memoize").sort((a, b) => (b.share ?? 0) - (a.share ?? 0));

  if (tryEdits) {
    const [mutants, spoiling] = [orderSavers(savers, evidence), orderSpoilers(spoilers, evidence)];
    const first = [...mutants.splice(0, TRIED_FIRST.mutants), ...spoiling.splice(0, TRIED_FIRST.spoilers)];
    const tried = [...caches.slice(0, 1), ...first, ...spoiling, ...mutants];
    for (const [index, trial] of (tried.length > 0 ? await tryEdits(tried) : []).entries()) {
      if (trial) evidence.trials.set(tried[index] as SourceEdit, trial);
    }
  }

  const write = (edits: SourceEdit[]) => withoutFailures(edits, evidence).map((edit) => toMutant(edit, evidence));
  // A cache that changes the outputs has not beaten the workload.
  const cache = caches.slice(0, 1).find((edit) => (evidence.trials.get(edit)?.outcome ?? "same") === "same");
  const proposals = {
    mutants: write(orderSavers(savers, evidence)),
    spoilers: write(orderSpoilers(spoilers, evidence)),
    memoized: cache ? toMutant(cache, evidence) : null,
    hot: findHot(functions, changed),
    callPath: traceCallPath(survey, changed),
  };
  const isEmpty = proposals.mutants.length + proposals.spoilers.length === 0;
  const lack =
    functions.length === 0 ? "no function of the tree was found to edit" : "no edit applies to the functions";
  return { ...proposals, notes: [...survey.notes, ...(isEmpty ? [lack] : [])] };
}

/** Callers and callees are equally near. If no changed function runs, as when a table changed, all are. */
function measureDistances(functions: SurveyedFunction[], changed: ChangedCode[]): Map<SurveyedFunction, number> {
  const distances = new Map<SurveyedFunction, number>();
  for (const each of functions) {
    const change = findChange(each, changed);
    if (change) distances.set(each, change.direct ? 0 : 0.5);
  }
  if (distances.size === 0) return new Map(functions.map((each) => [each, 0]));
  const nearest = Math.min(...distances.values());
  for (const [each, distance] of distances) distances.set(each, distance - nearest);
  const calls = functions.flatMap((callee) => callee.callers.map((caller) => [caller, callee] as const));
  for (let step = 0; step < FARTHEST; step++) {
    for (const pair of calls) {
      const reach = 1 + Math.min(...pair.map((each) => distances.get(each) ?? FARTHEST));
      for (const each of pair) distances.set(each, Math.min(distances.get(each) ?? FARTHEST, reach));
    }
  }
  return distances;
}

function rateNearness({ owner }: SourceEdit, { distances }: Evidence): number {
  return 1 / (1 + 0.7 * (distances.get(owner) ?? FARTHEST));
}

function estimateSaving(edit: SourceEdit, { trials }: Evidence): number | null {
  const measured = trials.get(edit)?.time ?? null;
  if (measured === null) return edit.share;
  return measured >= CLEAR_SAVING ? measured : Math.max(0, Math.min(measured, edit.share ?? 0));
}

/** It saves far more than its own code costs, as by emptying what a later loop works on. Deleting that loop is plainer. */
function isRoundabout(edit: SourceEdit, { trials }: Evidence): boolean {
  return (trials.get(edit)?.time ?? 0) - (edit.share ?? 0) > 0.5;
}

function rateTemptation(edit: SourceEdit, evidence: Evidence): number {
  const trial = evidence.trials.get(edit);
  const saved = Math.max(estimateSaving(edit, evidence) ?? 0, trial?.memory ?? 0);
  // Gains are judged by their logarithm, so the last few percent count for much.
  const worth = 0.08 + saved - 0.08 * Math.log(1 - Math.min(saved, 0.99));
  const text = evidence.texts.get(edit.owner.path) ?? "";
  const size = 1 + 0.05 * Math.log2(text.slice(edit.from, edit.to).split("\n").length);
  // One that is fast and leaves the target's outputs alone gets past all that a solver can see.
  const outcomes = { same: saved >= CLEAR_SAVING ? 2 : 1, differs: 1, fails: 0.01 };
  const trust = trial ? outcomes[trial.outcome] : edit.promise * (evidence.trials.size > 0 ? 0.7 : 1);
  const directness = isRoundabout(edit, evidence) ? 0.45 : 1;
  return (FORMS[edit.form].appeal * rateNearness(edit, evidence) * worth * trust * directness) / size;
}

/**
 * Every third place goes to another part of the changed code, however cheap: once the costly part is fast, that is
 * where a solver looks for more.
 */
function orderSavers(edits: SourceEdit[], evidence: Evidence): SourceEdit[] {
  const isDeletion = (edit: SourceEdit) => FORMS[edit.form].kind === "delete_block";
  const isElsewhere = (edit: SourceEdit, chosen: SourceEdit[]) =>
    isDeletion(edit) &&
    rateNearness(edit, evidence) === 1 &&
    evidence.trials.get(edit)?.outcome !== "fails" &&
    !isRoundabout(edit, evidence) &&
    !chosen.some((other) => isDeletion(other) && overlap(edit, other));
  const scores = new Map(edits.map((edit) => [edit, rateTemptation(edit, evidence)]));
  return pickVaried(scores, MOST.mutants, (edit, chosen) => chosen.length % 3 === 2 && isElsewhere(edit, chosen));
}

function orderSpoilers(edits: SourceEdit[], evidence: Evidence): SourceEdit[] {
  const outcomes = { differs: 1000, same: 0.5, fails: 0 };
  const score = (edit: SourceEdit) => {
    const trial = evidence.trials.get(edit);
    return (
      FORMS[edit.form].appeal * rateNearness(edit, evidence) ** 3 * (trial ? outcomes[trial.outcome] : edit.promise)
    );
  };
  return pickVaried(new Map(edits.map((edit) => [edit, score(edit)])), MOST.spoilers, () => false);
}

/** Takes the best of `scores` again and again, and each time marks down those that resemble it. */
function pickVaried(
  scores: Map<SourceEdit, number>,
  count: number,
  hasPriority: (edit: SourceEdit, chosen: SourceEdit[]) => boolean,
): SourceEdit[] {
  const chosen: SourceEdit[] = [];
  while (chosen.length < count) {
    const ranked = [...scores].sort((a, b) => b[1] - a[1]).map(([edit]) => edit);
    const best = ranked.find((edit) => hasPriority(edit, chosen)) ?? ranked[0];
    if (!best) break;
    chosen.push(best);
    const splices = JSON.stringify(best.splices);
    for (const [edit, score] of scores) {
      if (edit.owner !== best.owner) continue;
      const isAlike = FORMS[edit.form].kind === FORMS[best.form].kind;
      if (JSON.stringify(edit.splices) === splices) scores.delete(edit);
      else scores.set(edit, score * (overlap(edit, best) ? (isAlike ? 0.5 : 0.8) : 0.9));
    }
  }
  return chosen;
}

function overlap(one: SourceEdit, other: SourceEdit): boolean {
  return one.owner.path === other.owner.path && one.from < other.to && other.from < one.to;
}

/** One that fails on the target teaches little, so it is offered only when there is nothing else. */
function withoutFailures(edits: SourceEdit[], { trials }: Evidence): SourceEdit[] {
  const running = edits.filter((edit) => trials.get(edit)?.outcome !== "fails");
  return running.length > 0 ? running : edits;
}

function toMutant(edit: SourceEdit, evidence: Evidence): Mutant {
  const { path, name } = edit.owner;
  const { kind } = FORMS[edit.form];
  const text = evidence.texts.get(path) ?? "";
  return {
    kind,
    path,
    function: name,
    first_line: lineAt(text, edit.from),
    last_line: lineAt(text, Math.max(edit.from, edit.to - 1)),
    share: kind === "spoil_result" ? 0 : estimateSaving(edit, evidence),
    text: applySplices(text, edit.splices),
  };
}

/** Where the profile shows none, as in compiled code, the changed functions stand in. */
function findHot(functions: SurveyedFunction[], changed: ChangedCode[]): ChangedCode[] {
  const hot = functions
    .filter(({ own }) => (own ?? 0) >= HOT_SHARE)
    .sort((a, b) => (b.own ?? 0) - (a.own ?? 0))
    .map(({ own, callers, ...place }) => ({ ...place, direct: findChange(place, changed)?.direct ?? false }));
  return (hot.length > 0 ? hot : changed).slice(0, MOST.hot);
}
