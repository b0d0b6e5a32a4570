// Draws the changes that all variants try, when they differ in their candidates and there is a limit.

import type { Settings } from "../../config/schema.js";
import type { Ablation } from "../../formats/ablation.js";
import { chooseModel } from "../../llm/settings.js";
import { hashJson } from "../../store/hash.js";

/** The sections that decide which changes are candidates, and in what order. */
const CHOOSING = ["exclude", "github", "mine", "classify", "series"];

export interface ChangeSample {
  ids: Set<string>;
  selection: Extract<Ablation["selection"], "sample" | "disputed">;
}

/** One variant's candidates, by id. */
type Candidates = Map<string, { repo: string }>;

/** Equal for settings that find the same candidates in the same order. */
export function hashClassifier(settings: Settings): string {
  const { model } = settings;
  const classifier = chooseModel(model, "classify");
  const asking = classifier && [classifier, model.replicate, model.prompts, model.context_tokens];
  return hashJson([pickSections(settings, true), asking]);
}

/**
 * `limit` changes of each repository. The best would be the same under any threshold, and so show no difference. Where
 * a candidate fares alike in every variant that has it, the effort goes to those that some variant lacks.
 */
export function drawSample(found: Candidates[], variants: Settings[], limit: number): ChangeSample {
  const pool = [...new Map(found.flatMap((candidates) => [...candidates]))];
  const disputed = pool.filter(([id]) => !found.every((candidates) => candidates.has(id)));
  return disputed.length > 0 && treatCandidatesAlike(variants)
    ? {
        ids: drawLots(disputed, limit, (id) => found.map((candidates) => candidates.has(id)).join()),
        selection: "disputed",
      }
    : { ids: drawLots(pool, limit), selection: "sample" };
}

/** A model that classifies also names the APIs for which workloads are written. */
function treatCandidatesAlike(variants: Settings[]): boolean {
  if (variants.some(({ model }) => chooseModel(model, "classify") !== null)) return false;
  return new Set(variants.map((settings) => hashJson(pickSections(settings, false)))).size === 1;
}

function pickSections(settings: Settings, choosing: boolean): Record<string, unknown> {
  return Object.fromEntries(Object.entries(settings).filter(([key]) => CHOOSING.includes(key) === choosing));
}

/**
 * By the hash of the id, so that a repeat draws the same, and a higher limit keeps what a lower one drew. The kinds take
 * turns, or one variant's many disputes would crowd out another's few.
 */
function drawLots(pool: [string, { repo: string }][], limit: number, kindOf = (_id: string) => ""): Set<string> {
  const counts = new Map<string, number>();
  function placeIn(group: string): number {
    const place = counts.get(group) ?? 0;
    counts.set(group, place + 1);
    return place;
  }
  const drawn = pool
    .map(([id, { repo }]) => ({ id, repo, lot: hashJson(id) }))
    .sort((a, b) => (a.lot < b.lot ? -1 : 1))
    .map(({ id, repo }) => ({ id, repo, turn: placeIn(JSON.stringify([repo, kindOf(id)])) }))
    .sort((a, b) => a.turn - b.turn)
    .filter(({ repo }) => placeIn(JSON.stringify([repo])) < limit);
  return new Set(drawn.map(({ id }) => id));
}
