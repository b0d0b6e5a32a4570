// What an ecosystem does for exports in the formats of GSO and SWE-fficiency.

import type { Source } from "../git/source.js";
import type { SandboxPaths } from "../sandbox/contract.js";
import type { Recipe } from "./recipe.js";
import type { Workload } from "./workload.js";

export interface ScriptCase {
  workload: Workload;
  index: number;
}

export interface CheckedCase extends ScriptCase {
  seed: number;
  /** If it is timed: how many fresh processes run it, of which the fastest counts. */
  samples: number;
  /** Whether its outputs must stay the same. Otherwise it only has to end well. */
  compared: boolean;
}

export interface ScriptSetting {
  recipe: Recipe;
  /** Set, besides the recipe's own variables, before any of the repository's code loads. */
  env: Record<string, string>;
}

export interface ScriptTests {
  ids: string[];
  /** Their files may import these though a patch has removed them. */
  optionalNames?: string[];
  /** The base's text of the source files that hold some of them, since a patch may edit its examples. */
  originals?: Record<string, string>;
  seconds: number;
}

export interface Program {
  file: string;
  text: string;
  /** What runs it, from its folder. */
  command: string;
  /** What a machine must have for that, in words. */
  needs: string;
}

/** Scripts in the conventions of other benchmarks. Each is one file that runs without perfmine. */
export interface Standalone {
  /** The source files that hold some of these tests, as examples in their documentation. */
  listExampleFiles(ids: string[]): string[];
  readonly gso: {
    /** With what GSO's harness needs beside a test. */
    completeRecipe(recipe: Recipe): Recipe;
    /** What a solver is shown. */
    example(shown: ScriptCase, setting: ScriptSetting): string;
    /** It times the first case. The others and the tests are only checked. */
    test(cases: CheckedCase[], tests: ScriptTests, setting: ScriptSetting): string;
    /** Commands, run from the tree's root, that build it on a machine of GSO's. */
    installation(recipe: Recipe, source: Source, tree: string): Promise<string[][]>;
    /** The command that, in an exported image, puts the build where the harness looks for it. */
    link(paths: Pick<SandboxPaths, "build">): string[];
    /** The command of bash that makes either kind of build the current one. */
    readonly activation: string;
    /** Whether the peer's harness leaves this file out of a patch. */
    skipsEdit(path: string): boolean;
    /** A task's scripts, under the names that the evaluator looks for. */
    files(example: string, tests: string[]): Record<string, string>;
    evaluator(): Program;
  };
  readonly swefficiency: {
    workload(timed: ScriptCase, setting: ScriptSetting): string;
    testRunner(tests: ScriptTests, setting: ScriptSetting): string;
    findTestFile(id: string): string;
    /** Whether the peer's own harness would run this test and report it under this id. */
    knowsTest(id: string): boolean;
    files(workload: string, testRunner: string): Record<string, string>;
    evaluator(): Program;
  };
}
