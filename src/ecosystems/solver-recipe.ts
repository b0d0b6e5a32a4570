import type { Recipe } from "./recipe.js";
import type { Workload } from "./workload.js";

/**
 * The recipe for any build that a solver can look into. The change's own benchmarks point at the answer, even once they
 * are compiled, so they are left out unless the example is one of them and could not run otherwise.
 */
export function solverRecipe(
  { withoutBenchmarks }: { name: string; withoutBenchmarks?: (recipe: Recipe) => Recipe },
  recipe: Recipe,
  example: Pick<Workload, "source"> | undefined,
): Recipe {
  return withoutBenchmarks && example?.source !== "benchmark" ? withoutBenchmarks(recipe) : recipe;
}
