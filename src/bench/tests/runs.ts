// Runs groups of test files on an image, and turns a first run into the durations and digests that a task stores.

import type { Recipe } from "../../ecosystems/recipe.js";
import { getEcosystem } from "../../ecosystems/registry.js";
import type { FileResult, SourceTree, Suite, SuiteRequest, TestFailure } from "../../ecosystems/suite.js";
import { callSuite, type SuiteRun } from "../../ecosystems/suite-run.js";
import { readText } from "../../ecosystems/trees.js";
import { ControlError } from "../../errors.js";
import { type Engine, type Image, withSandbox } from "../../sandbox/contract.js";
import { sum } from "../../stats/index.js";
import { hashJson } from "../../store/hash.js";
import { readTestFiles, type TestFile } from "./choice.js";
import type { SuiteFile, TestGroup } from "./task-suite.js";

/** A limit is this many times a stored duration, and some seconds more for starting. */
const SLOWDOWN = 5;
const SPARE_SECONDS = { test: 15, file: 30, run: 60 };
/** Beyond this many, failing tests are only counted. */
const MOST_LISTED = 100;
const DIGEST_CHARACTERS = 10;

/** A build, with the files in which it differs from the base. */
export interface TestedTree {
  image: Image;
  paths: string[];
  /** Those of them that it no longer has. */
  deleted?: string[];
}

export interface PlannedFile extends SuiteFile {
  only?: string[];
}

/** Files that run together. */
export interface PlannedGroup extends TestGroup {
  files: PlannedFile[];
  edits?: SuiteRequest["edits"];
}

export const NO_TESTS: TestGroup = { files: [], longest: 0, failing: [], excused: [], optional_names: [] };

export class TestRunner {
  readonly suite: Suite;
  /** Multiplies every limit. */
  patience = 1;

  constructor(
    private readonly engine: Engine,
    private readonly recipe: Recipe,
    readonly base: SourceTree,
  ) {
    this.suite = getEcosystem(recipe.ecosystem).suite;
  }

  /** `tree` is the base with the edits. */
  async list(image: Image, tree = this.base.tree, edits: SuiteRequest["edits"] = {}): Promise<TestFile[]> {
    const at = { ...this.base, tree };
    const names = await withSandbox(this.engine, image, (sandbox) =>
      this.suite.list({ sandbox, recipe: this.recipe }, at, edits),
    );
    const { findRole } = getEcosystem(this.recipe.ecosystem);
    const { holdsTests } = this.suite;
    return readTestFiles(at, names, (path, text) =>
      findRole(path) !== "test" && holdsTests(text) ? text.split("\n").filter(holdsTests).join("\n") : text,
    );
  }

  /** With `bail`, the run ends at a failure that the expert did not have. With `hurry`, limits are tight. */
  run(
    tested: TestedTree,
    group: PlannedGroup,
    options: { bail?: boolean; last?: string; hurry?: boolean } = {},
  ): Promise<SuiteRun> {
    const limit = (spare: number, seconds: number) =>
      this.patience * (options.hurry ? spare / SLOWDOWN + 2 * seconds : spare + SLOWDOWN * seconds);
    return this.call(tested, group, {
      files: group.files.map(({ name, only, first, failed = 0, seconds }) => ({
        name,
        only,
        first,
        failures: options.bail ? failed : undefined,
        seconds: limit(SPARE_SECONDS.file, seconds),
      })),
      test_seconds: limit(SPARE_SECONDS.test, group.longest),
      seconds: limit(SPARE_SECONDS.run, sum(group.files.map(({ seconds }) => seconds))),
      last: options.last,
    });
  }

  /** Runs files whose durations are not known on a control, in the order given, until they have taken `budget` seconds. */
  async survey(
    tested: TestedTree,
    names: string[],
    budget: number,
    group: PlannedGroup = NO_TESTS,
    longest = budget / 2,
  ): Promise<SuiteRun> {
    const request = {
      files: names.map((name) => ({ name, seconds: SPARE_SECONDS.file + 2 * budget })),
      test_seconds: SPARE_SECONDS.test + longest,
      seconds: SPARE_SECONDS.run + SLOWDOWN * budget,
      budget,
    };
    const isLost = ({ files, ended }: SuiteRun) => files.length === 0 && ended !== "done";
    let run = await this.call(tested, group, request);
    if (isLost(run)) run = await this.call(tested, group, request);
    if (isLost(run)) throw new ControlError(`The project's tests gave no result: ${run.log.slice(-500)}`);
    return run;
  }

  /** Surveys every one of the files. Only one that takes `most` seconds by itself is left unfinished. */
  async surveyAll(tested: TestedTree, names: string[], most: number, group: PlannedGroup): Promise<SuiteRun> {
    const files: FileResult[] = [];
    for (let left = names; left.length > 0; ) {
      const run = await this.survey(tested, left, most, group, most / 10);
      if (run.ended === "done") return { ...run, files: [...files, ...run.files] };
      const finished = run.files.filter((file) => file.finished);
      const begun = run.files.filter(({ passed, skipped, failed }) => [...passed, ...skipped, ...failed].length > 0);
      const settled = [finished, begun, run.files].find((some) => some.length > 0) ?? [];
      files.push(...settled);
      left = left.filter((name) => !settled.some((file) => file.name === name));
    }
    return { files, ended: "done", log: "" };
  }

  /** A survey as a task stores it. A file in which nothing passed is not run again. */
  record(run: SuiteRun, excused: string[] = []): TestGroup {
    const listed = new Set(excused.slice(0, MOST_LISTED));
    const unbinding = new Set(excused);
    const working = run.files.filter(({ passed }) => passed.some((test) => !unbinding.has(test)));
    const failing = working
      .flatMap(({ name, failed }) => failed.filter(({ test }) => test !== name && !unbinding.has(test)))
      .sort((a, b) => b.seconds - a.seconds)
      .slice(0, MOST_LISTED)
      .map(({ test }) => test);
    for (const test of failing) listed.add(test);
    const files = working.map(({ name, finished, seconds, skipped, ...result }): SuiteFile => {
      const passed = result.passed.filter((test) => !listed.has(test));
      const failed = result.failed.filter(({ test }) => !listed.has(test)).length;
      const saved = sum(result.failed.map((each) => (listed.has(each.test) ? each.seconds : 0)));
      return {
        name,
        seconds: roundSeconds(this.suite.picksTests ? seconds - saved : seconds),
        passed: passed.length,
        digest: digestTests(passed),
        ...(failed > 0 && { failed }),
        ...(!finished && { first: result.passed.length + skipped.length + result.failed.length }),
      };
    });
    const excusedFiles = new Set(excused.map(this.suite.findFile));
    const hopeless = run.files.filter(
      ({ name, passed, failed }) => passed.length === 0 && failed.length > 0 && !excusedFiles.has(name),
    );
    return {
      files: files.filter(({ first }) => first === undefined || this.suite.picksTests),
      longest: roundSeconds(Math.max(0, ...working.map(({ longest }) => longest))),
      failing: [...failing, ...hopeless.map(({ name }) => name)],
      excused: excused.slice(0, MOST_LISTED),
      optional_names: [],
    };
  }

  /** The test files that a diff against the base edits, and the tree that it makes. */
  async applyTests(patch: string): Promise<{ tree: string; edits: SuiteRequest["edits"] }> {
    const { source, tree } = this.base;
    const result = await source.apply(tree, patch);
    if (!result.applied) throw new Error(`The commit's tests do not apply to its base: ${result.message}`);
    const edits: SuiteRequest["edits"] = {};
    for (const { path } of result.files) {
      const data = await source.readFile(result.tree, path);
      if (data) edits[path] = data.toString("base64");
    }
    return { tree: result.tree, edits };
  }

  private async call(
    { image, paths }: TestedTree,
    { failing, excused, optional_names, edits = {} }: PlannedGroup,
    own: Pick<SuiteRequest, "files" | "test_seconds" | "seconds" | "budget" | "last">,
  ): Promise<SuiteRun> {
    if (own.files.length === 0) return { files: [], ended: "done", log: "" };
    const originals: SuiteRequest["originals"] = {};
    for (const path of paths) {
      const text = await readText(this.base.source, this.base.tree, path);
      if (this.suite.holdsTests(text)) originals[path] = Buffer.from(text).toString("base64");
    }
    const request = { ...own, left_out: [...failing, ...excused], optional_names, edits, originals };
    return withSandbox(this.engine, image, (sandbox) =>
      callSuite(this.suite, { sandbox, recipe: this.recipe }, this.base, request),
    );
  }
}

export function digestTests(tests: string[]): string {
  return hashJson([...new Set(tests)].sort()).slice(0, DIGEST_CHARACTERS);
}

export function findFileResult(run: SuiteRun, name: string): FileResult | undefined {
  return run.files.find((file) => file.name === name);
}

export function listPassed(run: SuiteRun): Set<string> {
  return new Set(run.files.flatMap(({ passed }) => passed));
}

/** Why a test did not pass, even if the run never came to it. */
export function explainFailure(run: SuiteRun, name: string, test: string): TestFailure {
  const file = findFileResult(run, name);
  const reported = file?.failed.find((each) => each.test === test) ?? file?.failed.find((each) => each.test === name);
  if (reported) return { ...reported, test };
  if (file?.skipped.includes(test)) return { test, kind: "crash", message: "It was skipped.", seconds: 0 };
  return { test, kind: run.ended === "time" ? "timeout" : "crash", message: "It did not run.", seconds: 0 };
}

/** Whether the run's time ended before it came to a test. */
export function wasNotReached(run: SuiteRun, name: string, test: string): boolean {
  const { failed = [], skipped = [] } = findFileResult(run, name) ?? {};
  return run.ended === "time" && !skipped.includes(test) && !failed.some((each) => [test, name].includes(each.test));
}

function roundSeconds(seconds: number): number {
  return Math.max(0, Math.round(seconds * 100) / 100);
}
