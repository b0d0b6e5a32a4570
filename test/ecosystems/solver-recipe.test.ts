import { expect, it } from "vitest";
import { type Recipe, recipeSchema } from "../../src/ecosystems/recipe.js";
import { makeSolverRecipe } from "../../src/ecosystems/solver.js";
import { writeStatement } from "../../src/stages/statement.js";

const lists = { system_packages: [], dependencies: [], build_dependencies: [], build: [], test_args: [], modules: [] };
const files = { "benches/hidden.c": "secret_benchmark();" };
const recipe = recipeSchema.parse({
  ecosystem: "program",
  toolchain: "",
  resolved_as_of: null,
  env: {},
  ...lists,
  files,
});
const ecosystem = { name: "program", withoutBenchmarks: (given: Recipe): Recipe => ({ ...given, files: {} }) };

it("keeps a change's benchmarks from a solver, unless the example needs them", () => {
  expect(makeSolverRecipe(ecosystem, recipe, { source: "user" }).files).toEqual({});
  expect(makeSolverRecipe(ecosystem, recipe, undefined).files).toEqual({});
  expect(makeSolverRecipe(ecosystem, recipe, { source: "benchmark" }).files).toEqual(files);
});

it("keeps a change's tests from a solver in any case", () => {
  const test_edits = { files, broken: [], mended: [], added: [] };
  expect(makeSolverRecipe(ecosystem, { ...recipe, test_edits }, { source: "benchmark" })).toEqual(recipe);
});

it("states a command's task in its own terms, with nothing of the recipe's files", () => {
  const example = { name: "w", source: "user", code: 'COMMAND = ["tool"]', files: {}, fixed_input: false } as const;
  const statement = writeStatement({
    workloads: [{ ...example, example: true, cases: [{ params: {}, role: "target" }] }],
    improves: ["time"],
    allows: { build_flags: false, dependencies: false },
    recipe,
  });
  expect(statement).toContain("`COMMAND` is measured");
  expect(statement).not.toMatch(/`run`|hidden\.c|secret_benchmark/);
});
