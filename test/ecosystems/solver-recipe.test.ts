import { expect, it } from "vitest";
import { recipeSchema } from "../../src/ecosystems/recipe.js";
import { getEcosystem } from "../../src/ecosystems/registry.js";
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
const ecosystem = getEcosystem("program");

it("gives a solver Go's packages in order, and the change's benchmarks only if one is the example, without comments", () => {
  const benchmark =
    '//go:build linux\n// +build linux\n\npackage z\n\n// was quadratic\nfunc BenchmarkSort(b *testing.B) { get("a://b") }\n';
  const given = { ...recipe, modules: ["z:test", "a:test"], files: { "go.mod": "module m", "z/z_test.go": benchmark } };
  const make = (source: "user" | "benchmark") => makeSolverRecipe(getEcosystem("go"), given, { source });
  expect(make("user")).toMatchObject({ modules: ["a:test", "z:test"] });
  expect(make("user").files).toEqual({ "go.mod": "module m" });
  expect(make("benchmark").modules).toEqual(given.modules);
  expect(make("benchmark").files?.["z/z_test.go"]).toBe(benchmark.replace("// was quadratic", " "));
});

it("leaves a solver the tree's own Rust tests, which are not cut down", () => {
  const code = { "tests/near.rs": "#[test] fn near() {}", "benches/b.rs": "// was quadratic\nuse criterion::*;" };
  const given = { ...recipe, files: { "Cargo.toml": "# stays", ...code } };
  const make = (source: "user" | "benchmark") => makeSolverRecipe(getEcosystem("rust"), given, { source }).files;
  expect(make("user")).toEqual({ "Cargo.toml": "# stays" });
  expect(make("benchmark")).toEqual({ "Cargo.toml": "# stays", "benches/b.rs": " \nuse criterion::*;" });
});

it("keeps the Rust tests that a shown benchmark reads", () => {
  const files = { "tests/common/mod.rs": "fn data() {}", "benches/b.rs": '#[path = "../tests/common/mod.rs"] mod c;' };
  expect(makeSolverRecipe(getEcosystem("rust"), { ...recipe, files }, { source: "benchmark" }).files).toEqual(files);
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
