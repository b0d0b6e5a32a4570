import { spawnSync } from "node:child_process";
import { expect, it, onTestFinished } from "vitest";
import { buildSides } from "../../../src/bench/side.js";
import { TestCheck } from "../../../src/bench/tests/check.js";
import { checkExpertTests } from "../../../src/bench/tests/expert.js";
import type { Ecosystem } from "../../../src/ecosystems/contract.js";
import { go } from "../../../src/ecosystems/go/index.js";
import { rust } from "../../../src/ecosystems/rust/index.js";
import { openRepository } from "../../../src/git/repository.js";
import { searchRecipes } from "../../../src/stages/environment/search.js";
import { makeTrees } from "../../../src/stages/sides.js";
import { contextFor } from "../../stages/workloads/fixture.js";
import { dockerAvailable, testEngine } from "../../support/engines.js";
import { fixtureDate } from "../../support/python.js";
import { scratchDirectory, TestRepository } from "../../support/repository.js";

const SECONDS = 120;
type Files = Record<string, string>;

const canBuild = ({ hostProgram }: Ecosystem) => dockerAvailable || !spawnSync(hostProgram, ["--version"]).error;

/** What admission finds of the change from `before` to `after`, and the test that a `wrong` patch of the base fails. */
async function admit(ecosystem: Ecosystem, before: Files, after: Files, wrong: Files) {
  const engine = await testEngine(dockerAvailable ? "docker" : "local");
  const repo = new TestRepository();
  const base = repo.commit("Start", before);
  const commit = repo.commit("Speed up", after);
  const patched = repo.commit("Go wrong", { ...before, ...wrong });
  const source = await openRepository(repo.path, scratchDirectory());
  onTestFinished(() => source.close());
  const paths = Object.keys(after).filter((path) => ecosystem.findRole(path) === "source");
  const files = paths.map((path) => ({ path, status: "modified" as const }));
  const change = { commit, base, date: fixtureDate, ecosystem: ecosystem.name, files };
  const trees = await makeTrees(source, change);
  const found = await searchRecipes(change, undefined, trees, SECONDS, contextFor(engine, source));
  if (!("environment" in found)) throw new Error(`${found.fault.detail}\n${found.fault.log}`);

  const { recipe, covering_tests: tests } = found.environment;
  const shared = { engine, recipe, images: await buildSides(engine, recipe, trees), tests, testSeconds: SECONDS };
  const { suite, broken, ...verdict } = await checkExpertTests({ ...shared, trees, scope: "whole" });
  const check = new TestCheck({ ...shared, source, baseCommit: base, expertPaths: paths, suite });
  const image = await ecosystem.build(engine, recipe, source, patched, base);
  const caught = (await check.findFirstFailure({ image, paths }))?.test;
  return { ...verdict, broken: broken.map(({ test }) => test), excused: suite.excused, caught };
}

it.runIf(canBuild(go))(
  "tells Go tests that the expert breaks from those that it mends, and keeps the rest",
  async () => {
    const library = (rest: string) => `package calc\n\nfunc Neg(x int) int { return -x }\n${rest}\n`;
    const old = (sum: string) => `func add(a, b int) int { return a + b }
func Double(x int) int { return ${sum} }
func Half(x int) int { return x / 2 }
func Scale(x int) int { return x }
func Gone() int { return 0 }`;
    const test = (name: string, holds: string) => `func Test${name}(t *testing.T) { if !(${holds}) { t.Fail() } }\n`;
    const head = (name: string) => `package calc\n\nimport (\n\t"${name}"\n\t"testing"\n)\n\n`;
    const benchmark = (x: number) => `func BenchmarkNeg(b *testing.B) { Neg(${x}) }\n`;
    const bare = 'package calc\n\nimport "testing"\n\n';
    const found = await admit(
      go,
      {
        "go.mod": "module example.com/calc\n\ngo 1.20\n",
        "calc.go": library(old("add(x, x)")),
        "calc_test.go": [
          head("fmt"),
          test("Neg", "Neg(1) == -1"),
          test("Add", 'fmt.Sprint(add(1, 2)) == "3"'),
          test("Double", "Double(2) == add(2, 2)"),
          test("Half", "Half(3) == add(0, 1)"),
          test("Scale", "Scale(1) == 1"),
        ].join(""),
        "gone_test.go": bare + test("Gone", "Gone() == 0") + benchmark(1),
      },
      {
        "calc.go": library(`func shift(x int) int { return x << 1 }
func Double(x int) int { return shift(x) }
func Half(x int) int { return (x + 1) / 2 }
func Scale(x, by int) int { return x * by }`),
        "calc_test.go": [
          head("strconv"),
          test("Neg", "Neg(1) == -1"),
          test("Shift", "shift(1) == 2"),
          test("Rounds", "Half(1) == 1"),
          test("Double", 'strconv.Itoa(Double(2)) == "4"'),
          test("Half", "Half(3) == 2"),
          test("Scale", "Scale(1, 1) == 1"),
        ].join(""),
        "gone_test.go": bare + benchmark(2),
      },
      { "calc.go": library(old("x")) },
    );
    expect(found).toEqual({
      tests: [".::TestDouble", ".::TestNeg"],
      broken: ["calc_test.go::TestScale", "gone_test.go::TestGone", ".::TestHalf"],
      mended: ["calc_test.go::TestAdd", "calc_test.go::TestDouble", "calc_test.go::TestHalf"],
      excused: [".::TestHalf", ".::TestRounds"],
      unreliable: [],
      caught: ".::TestDouble",
    });
  },
);

it.runIf(canBuild(rust))(
  "does so for the tests inside Rust's source, and runs those with a main of their own",
  async () => {
    const test = (name: string, holds: string) => `#[test]\nfn ${name}() { assert!(${holds}); }\n`;
    const library = (code: string, ...tests: string[]) => `${code}\n#[cfg(test)]\nmod tests {\n${tests.join("")}}\n`;
    const old = (negated: string) =>
      library(
        `use std::cmp::max;
fn add(a: i32, b: i32) -> i32 { max(a + b, a + b) }
pub fn double(x: i32) -> i32 { add(x, x) }
pub fn neg(x: i32) -> i32 { ${negated} }
pub fn gone() -> i32 { 0 }`,
        "use super::{add, double};\nuse super::*;\n",
        test("adds", "add(1, 2) == 3"),
        test("doubles", "double(2) == add(2, 2)"),
        test("grows", "max(double(1), 0) == 2"),
      );
    const runner = (name: string) => `[[test]]\nname = "${name}"\nharness = false\n`;
    const found = await admit(
      rust,
      {
        "Cargo.toml": `[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n${runner("spec")}`,
        "src/lib.rs": old("-x"),
        "tests/api.rs": test("stays", "calc::double(0) == 0") + test("goes", "calc::gone() == 0"),
        "tests/spec.rs": "fn main() { std::process::exit(calc::neg(1) + std::env::args().count() as i32) }\n",
      },
      {
        "src/lib.rs": library(
          "\n\npub fn double(x: i32) -> i32 { x << 1 }\npub fn neg(x: i32) -> i32 { -x }",
          "use super::double;\nuse std::cmp::max;\n",
          test("doubles", "double(2) == 4"),
          test("grows", "max(double(1), 0) == 2"),
        ),
        "tests/api.rs": test("stays", "calc::double(0) == 0"),
      },
      { "src/lib.rs": old("x") },
    );
    expect(found).toMatchObject({
      tests: ["src/lib.rs::tests::doubles", "src/lib.rs::tests::grows", "tests/api.rs::stays", "tests/spec.rs::main"],
      broken: ["tests/api.rs::goes"],
      mended: expect.arrayContaining(["src/lib.rs::tests::adds", "src/lib.rs::tests::doubles"]),
      caught: "tests/spec.rs::main",
    });
  },
);
