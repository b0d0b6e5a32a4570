// Decides which candidates a run tries, and in what order. These choices depend on the whole set, so none is stored.

import { getEcosystem } from "../ecosystems/registry.js";
import { findOverride } from "../stages/environment/settings.js";
import { byPromise, type ChangeState, isKept, markDropped } from "./change-state.js";
import { dropRepeatedSolutions } from "./duplicates.js";
import { dropExcluded, dropFiltered } from "./filters.js";
import type { MinedRun, OpenChange } from "./mining.js";

export interface RunPlan extends MinedRun {
  /** Those to try, in order. */
  candidates: OpenChange[];
  /** Before `limit` applies. */
  found: { changes: number; candidates: number };
}

export async function selectCandidates(run: MinedRun): Promise<RunPlan> {
  const all = run.changes.flat();
  dropRepeatedSolutions(run.state.changes);
  dropExcluded(all, run.exclusions);
  if (run.filter) await dropFiltered(all, run.filter);
  if (run.runsCode && !run.models.has("environment")) {
    for (const ofRepo of run.changes) await dropUnbuildable(ofRepo, run);
  }
  const found = { changes: all.length, candidates: all.filter(isKept).length };
  return { ...run, found, candidates: run.stopAfter === "mine" ? [] : rankCandidates(run.changes, run.settings.limit) };
}

/** Each repository's `limit` best candidates, with the repositories taking turns and the best first. Then second tries. */
export function rankCandidates<T extends ChangeState>(byRepository: T[][], limit: number | null): T[] {
  const chosen: { state: T; rank: number }[] = [];
  for (const states of byRepository) {
    const untried = states.filter((state) => isKept(state) && !state.second_try);
    for (const [rank, state] of untried.sort(byPromise).entries()) {
      if (limit === null || rank < limit) chosen.push({ state, rank });
      else markDropped(state, "over_limit", `it ranks ${rank + 1}, and --limit is ${limit}`);
    }
  }
  const again = byRepository.flat().filter((state) => state.second_try && isKept(state));
  return [...chosen.sort((a, b) => a.rank - b.rank).map(({ state }) => state), ...again.sort(byPromise)];
}

/** Drops those of one repository's candidates that only a recipe could build and that have none, with one warning. */
async function dropUnbuildable(ofRepo: OpenChange[], { settings, onEvent }: MinedRun): Promise<void> {
  const unbuildable = ofRepo.filter(isKept).filter(({ repo, change }) => {
    if (!change || getEcosystem(change.ecosystem).derivesRecipes) return false;
    return !findOverride(settings.environment, repo, change.date)?.build?.length;
  });
  const [first] = unbuildable;
  if (!first?.change) return;
  for (const state of unbuildable) markDropped(state, "needs_recipe");

  const { source, repo, change } = first;
  const edited = unbuildable.flatMap(({ change }) => change?.files.map(({ path }) => path) ?? []);
  const files = await source.repository.listFiles(change.base);
  const { kind, recipe } = getEcosystem(change.ecosystem).suggestRecipe?.(files, edited) ?? {};
  const lines = [
    `perfmine cannot work out how to build ${unbuildable.length} of the candidates of ${repo}, and left them out.`,
    "Give a recipe in a file for --pipeline, and workloads with --workloads (docs/compiled.md). Or use --model.",
    kind ? `This recipe suits a plain ${kind} project:` : "A recipe has this form:",
    "environment:",
    "  recipes:",
    ...Object.entries({ repo, ...recipe }).map(
      ([key, value], index) => `    ${index === 0 ? "-" : " "} ${key}: ${JSON.stringify(value)}`,
    ),
  ];
  onEvent({ type: "warning", text: lines.join("\n") });
}
