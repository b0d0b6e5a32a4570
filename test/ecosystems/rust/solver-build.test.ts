import { spawnSync } from "node:child_process";
import { expect, it, onTestFinished } from "vitest";
import { rust } from "../../../src/ecosystems/rust/index.js";
import { makeSolverRecipe } from "../../../src/ecosystems/solver.js";
import { openRepository } from "../../../src/git/repository.js";
import { searchRecipes } from "../../../src/stages/environment/search.js";
import { makeTrees } from "../../../src/stages/sides.js";
import { contextFor } from "../../stages/workloads/fixture.js";
import { dockerAvailable, testEngine } from "../../support/engines.js";
import { fixtureDate } from "../../support/python.js";
import { scratchDirectory, TestRepository } from "../../support/repository.js";

it.runIf(dockerAvailable || !spawnSync("cargo", ["--version"]).error)(
  "builds a solver's tree although a file of tests compiles only as the recipe cut it down",
  async () => {
    const engine = await testEngine(dockerAvailable ? "docker" : "local");
    const near = "#[test]\nfn doubles() { assert_eq!(calc::double(2), 4); }\n";
    const far = Array.from({ length: 601 }, (_, at) => `#[test]\nfn far_${at}() { absent(); }\n`);
    const repo = new TestRepository();
    const base = repo.commit("Start", {
      "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
      "src/lib.rs": "pub fn double(x: i32) -> i32 { x + x }\n",
      "tests/all.rs": near + far.join(""),
    });
    const commit = repo.commit("Speed up", { "src/lib.rs": "pub fn double(x: i32) -> i32 { x << 1 }\n" });
    const source = await openRepository(repo.path, scratchDirectory());
    onTestFinished(() => source.close());
    const files = [{ path: "src/lib.rs", status: "modified" as const }];
    const change = { commit, base, date: fixtureDate, ecosystem: "rust", files };
    const trees = await makeTrees(source, change);
    const found = await searchRecipes(change, undefined, trees, 120, contextFor(engine, source));
    const recipe = makeSolverRecipe(rust, found.environment.recipe, { source: "user" });

    expect(recipe.modules).toContain("test:.:tests/all.rs");
    expect(recipe.files).not.toHaveProperty(["tests/all.rs"]);
    await expect(rust.build(engine, recipe, source, trees.base)).resolves.toBeDefined();
  },
);
