import { ecosystemNamed } from "../ecosystems/registry.js";
import { type EnvironmentSettings, overrideFor } from "../stages/environment/index.js";
import { isKept, overrule, type Trail } from "./trail.js";

export const unbuildableReasons = {
  needs_recipe: {
    meaning: "No recipe can be derived for this kind of project.",
    remedy: "Give one in environment.recipes, or a --model to write it.",
  },
};

/** Drops the candidates that only a recipe could build and that have none. Gives one message for all of them. */
export function dropUnbuildable(repo: string, trails: Trail[], settings: EnvironmentSettings): string | null {
  const unbuildable = trails.filter((trail) => {
    const { change } = trail;
    if (!change || !isKept(trail) || ecosystemNamed(change.ecosystem).derivesRecipes) return false;
    return !overrideFor(settings, repo, change.date)?.build?.length;
  });
  for (const trail of unbuildable) overrule(trail, "needs_recipe");
  if (unbuildable.length === 0) return null;
  return [
    `perfmine cannot work out how to build ${repo}, so it left out ${unbuildable.length} of its candidates.`,
    "Say how in a file for --pipeline, as below, and give workloads with --workloads (docs/programs.md). Or use --model.",
    "  environment:",
    "    recipes:",
    `      - repo: ${JSON.stringify(repo)}`,
    "        system_packages: [cmake]",
    '        build: ["cmake -B build -DCMAKE_BUILD_TYPE=Release", "cmake --build build"]',
  ].join("\n");
}
