import { spawnSync } from "node:child_process";
import { expect, it } from "vitest";
import { Side } from "../../../src/bench/side.js";
import { rust } from "../../../src/ecosystems/rust/index.js";
import { workloadSchema } from "../../../src/ecosystems/workload.js";
import { openRepository } from "../../../src/git/repository.js";
import { searchRecipes } from "../../../src/stages/environment/search.js";
import { makeTrees } from "../../../src/stages/sides.js";
import { contextFor } from "../../stages/workloads/fixture.js";
import { dockerAvailable, testEngine } from "../../support/engines.js";
import { fixtureDate } from "../../support/python.js";
import { scratchDirectory, TestRepository } from "../../support/repository.js";

const SECONDS = 120;

function library(body: string): Record<string, string> {
  const test = "#[test]\nfn has_the_measured_checks() {\n    assert!(!cfg!(debug_assertions) && double(1) == 2);\n}\n";
  return { "src/lib.rs": `pub fn double(x: u64) -> u64 {\n    ${body}\n}\n\n${test}` };
}

it.runIf(dockerAvailable || !spawnSync("cargo", ["--version"]).error)(
  "links a driver to a crate that is also a C library, and tests it without debug assertions",
  async () => {
    const engine = await testEngine(dockerAvailable ? "docker" : "local");
    const repo = new TestRepository();
    const manifest =
      '[package]\nname = "twice"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ncrate-type = ["cdylib", "rlib"]\n';
    const base = repo.commit("Start", { "Cargo.toml": manifest, ...library("x + x") });
    const commit = repo.commit("Shift", library("x << 1"));
    const source = await openRepository(repo.path, scratchDirectory());
    const files = [{ path: "src/lib.rs", status: "modified" as const }];
    const change = { commit, base, date: fixtureDate, ecosystem: rust.name, files };
    const trees = await makeTrees(source, change);
    const found = await searchRecipes(change, undefined, trees, SECONDS, contextFor(engine, source));
    if (!("environment" in found)) throw new Error(`${found.fault.detail}\n${found.fault.log}`);
    const { recipe, covering_tests } = found.environment;
    expect(covering_tests).toEqual([expect.stringContaining("has_the_measured_checks")]);

    const side = new Side(engine, await rust.build(engine, recipe, source, base), recipe, { sandboxes: 1, cores: 1 });
    const code = "fn setup(seed: u64) -> u64 { seed }\nfn run(x: &u64) -> u64 { twice::double(*x) }\n";
    const workload = workloadSchema.parse({ name: "w", source: "user", code });
    const sample = await side
      .sample({ workload, index: 0 }, { seed: 21, timeoutSeconds: SECONDS })
      .finally(() => Promise.all([side.close(), source.close()]));
    expect(sample).toMatchObject({ outputs: { result: { preview: "42 " } } });
  },
);
