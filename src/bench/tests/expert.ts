// Checks the expert's own patch against the project's tests, and works out what its task stores of them.
import { posix } from "node:path";
import { getEcosystem } from "../../ecosystems/registry.js";
import type { SuiteRequest, TestFailure } from "../../ecosystems/suite.js";
import type { SuiteRun } from "../../ecosystems/suite-run.js";
import type { ChangeTrees } from "../../ecosystems/trees.js";
import { type FileChange, listPaths } from "../../git/source.js";
import { NoTestPassesError, TestCheck, type TestVerdict } from "./check.js";
import { moduleName, rankByNearness, type TestFile, toTestPath } from "./choice.js";
import type { TestCheckOptions, TestPlan } from "./plan.js";
import { findOptionalNames, isAboutMissingName } from "./removed-names.js";
import { explainFailure, listPassed, NO_TESTS, type PlannedGroup } from "./runs.js";
import type { TaskSuite } from "./task-suite.js";
import { checkTestEdits, listUncompiled } from "./test-edits.js";

/** A task's row holds the commit's tests up to this size. */
const MOST_PATCH_CHARACTERS = 100_000;

export interface ExpertTestOptions extends Pick<TestCheckOptions, "engine" | "recipe" | "images" | "testSeconds"> {
  trees: ChangeTrees;
  /** The covering tests, each of which has passed on the base. */
  tests: string[];
  scope: TaskSuite["scope"];
}

export interface ExpertTests extends TestVerdict {
  /** The covering tests that pass on both sides. */
  tests: string[];
  /** Tests that fail only for an undocumented name that the commit removed, and which it mends or deletes. */
  mended: string[];
  /** It leaves out the broken tests. */
  suite: TaskSuite;
}

/** The commit's edits to tests, and how the files that they concern went on both sides. */
interface CommitTests {
  patch: string;
  files: FileChange[];
  group?: PlannedGroup;
  runs?: { base: SuiteRun; expert: SuiteRun };
}

export async function checkExpertTests({ trees, scope, ...options }: ExpertTestOptions): Promise<ExpertTests> {
  const { source, base: baseCommit } = trees;
  const expertPaths = trees.files.flatMap(listPaths);
  const check = new TestCheck({ ...options, source, baseCommit, expertPaths });
  const { plan } = check;
  const { findRole } = getEcosystem(options.recipe.ecosystem);
  const whole = scope === "whole";
  const edited = whole && plan.runner.suite.takesEdits ? await diffTests(trees, findRole) : null;
  const names = await findOptionalNames(trees, edited?.patch ?? "", findRole);

  const apart = plan.runner.suite.picksTests || !whole;
  const covering = apart ? await checkCovering(check, names.removed) : { broken: [], unreliable: [] };
  const planned = { ...NO_TESTS, optional_names: names.removed };
  const run: SuiteRun = whole ? await plan.surveySuite(planned) : { files: [], ended: "done", log: "" };
  const settled = [...covering.broken.map(({ test }) => test), ...covering.unreliable];
  const rest = await checkSurvey(check, run, planned, settled);
  const commit = edited && (await runCommitTests(plan, edited, names.added));
  const compiled = await checkTestEdits(plan, run, [...settled, ...rest.broken.map(({ test }) => test)]);

  const failures = [...covering.broken, ...rest.broken, ...compiled.broken];
  const mended = failures.filter((failure) => commit && isMended(plan, failure, names.removed, commit));
  const unreliable = [...covering.unreliable, ...rest.unreliable];
  const excused = [...failures.map(({ test }) => test), ...unreliable, ...compiled.unbinding];
  const from_commit = commit && recordCommitTests(plan, commit);
  return {
    tests: options.tests.filter((test) => !excused.includes(test)),
    broken: [...listUncompiled(options.recipe), ...failures.filter((failure) => !mended.includes(failure))],
    mended: [...(options.recipe.test_edits?.mended ?? []), ...mended.map(({ test }) => test)],
    unreliable,
    suite: {
      ...plan.recordSuite(run, whole ? excused : []),
      scope,
      optional_names: names.removed,
      ...(from_commit && { from_commit }),
    },
  };
}

/** Checks the expert of a finished task on this machine. If the task stores no suite, it is checked as at admission. */
export async function recheckExpertTests(
  check: TestCheck,
  expert: { tree: string; files: FileChange[] },
  expertCommit: string,
): Promise<TestVerdict> {
  const { source, baseCommit: base, suite, ...options } = check.plan.options;
  if (suite) return check.check(check.plan.expert, [check.plan.base]);
  const hasCommit = await source.listFiles(expertCommit).then(
    () => true,
    () => false,
  );
  const trees = { source, base, expert: expert.tree, files: expert.files, commit: hasCommit ? expertCommit : base };
  const { broken, unreliable, ...found } = await checkExpertTests({ ...options, trees, scope: "whole" });
  if (options.tests.length > 0 && found.tests.length + broken.length + found.mended.length === 0) {
    throw new NoTestPassesError();
  }
  // Patches are then scored without the commit's tests, as they would have been anyway.
  check.plan.suite = { ...found.suite, from_commit: undefined };
  if (hasCommit) return { broken, unreliable };
  // A bundle has no history, so nothing tells whether the commit mended a test.
  const { findRole } = getEcosystem(options.recipe.ecosystem);
  const { removed } = await findOptionalNames(trees, broken.map(({ message }) => message).join("\n"), findRole);
  return { broken: broken.filter(({ message }) => !isAboutMissingName(message, removed)), unreliable };
}

/** Other benchmarks' formats run these tests with no others, so they have to pass that way on both sides. */
async function checkCovering(check: TestCheck, optionalNames: string[]): Promise<TestVerdict> {
  const { plan } = check;
  const { tests } = plan.options;
  if (tests.length === 0) return { broken: [], unreliable: [] };
  const onBase = listPassed(await plan.runner.run(plan.base, plan.groupTests(tests, optionalNames)));
  const steady = tests.filter((test) => onBase.has(test));
  const group = plan.groupTests(steady, optionalNames);
  const { broken, unreliable } = await checkAll(check, group, await plan.runner.run(plan.expert, group), [], steady);
  return { broken, unreliable: [...tests.filter((test) => !onBase.has(test)), ...unreliable] };
}

/** The base runs only the files in which something went wrong on the expert, and the tests that it skipped. */
async function checkSurvey(
  check: TestCheck,
  run: SuiteRun,
  planned: PlannedGroup,
  settled: string[],
): Promise<TestVerdict> {
  const { picksTests } = check.plan.runner.suite;
  const files = run.files.map(({ name, seconds, finished, passed, skipped, failed }) => ({
    name,
    // A file that was stopped may only be long, so the base gets less time for it than the expert had.
    seconds: finished || picksTests ? seconds : check.plan.options.testSeconds / 5,
    passed: passed.length,
    digest: "",
    ...(!finished && { first: passed.length + skipped.length + failed.length }),
  }));
  const longest = Math.max(0, ...run.files.map((file) => file.longest));
  const group = { ...planned, files, longest, excused: settled };
  const doubtful = files.flatMap((file, index) => {
    const { passed = [], skipped = [], failed = [] } = run.files[index] ?? {};
    if (failed.some(({ test }) => !settled.includes(test)) || passed.length + skipped.length === 0) return [file];
    return skipped.length > 0 ? [{ ...file, only: skipped }] : [];
  });
  const finished = new Set(files.flatMap(({ name, first }) => (first === undefined ? [name] : [])));
  const known = check.plan.options.tests.filter(
    (test) => !settled.includes(test) && finished.has(check.plan.runner.suite.findFile(test)),
  );
  return checkAll(check, group, run, doubtful, known);
}

/** A check ends at the first broken tests that it is sure of. Those may be excused, so it goes on with the others. */
async function checkAll(
  check: TestCheck,
  ...[group, run, doubtful, known]: Parameters<TestCheck["checkExpert"]>
): Promise<TestVerdict> {
  const broken: TestFailure[] = [];
  for (;;) {
    const settled = broken.map(({ test }) => test);
    const files = run.files.map((file) => ({ ...file, passed: [...file.passed, ...settled] }));
    const found = await check.checkExpert(group, { ...run, files }, doubtful, known);
    if (found.broken.length === 0 || files.length === 0) {
      return { broken: [...broken, ...found.broken], unreliable: found.unreliable };
    }
    broken.push(...found.broken);
  }
}

async function diffTests(
  { source, base, commit, files }: ChangeTrees,
  findRole: (path: string) => string,
): Promise<CommitTests | null> {
  const paths = new Set([...(await source.listFiles(base)), ...(await source.listFiles(commit))]);
  // A module that is only named like a test is a part of the expert's patch, and must not replace a prediction's.
  const tests = [...paths].filter((path) => findRole(path) === "test" && !files.some((file) => file.path === path));
  const patch = await source.patch(
    base,
    commit,
    tests.map((path) => ({ path, status: "modified" })),
  );
  const result = patch === "" ? null : await source.apply(base, patch);
  return result?.applied ? { patch, files: result.files } : null;
}

async function runCommitTests(plan: TestPlan, commit: CommitTests, optional_names: string[]): Promise<CommitTests> {
  const { runner } = plan;
  const { tree, edits } = await runner.applyTests(commit.patch);
  const files = chooseConcerned(await runner.list(plan.base.image, tree, edits), edits);
  const ranked = await rankByNearness({ ...runner.base, tree }, files, Object.keys(edits));
  const planned = { ...NO_TESTS, edits, optional_names };
  const names = ranked.map(({ name }) => name);
  const expert = await runner.survey(plan.expert, names, plan.options.testSeconds / 2, planned);
  const group = { ...runner.record(expert), edits, optional_names };
  // A speed-up often brings a test that the base takes minutes over, and which cannot be stopped without its file.
  const base = await runner.run(plan.base, group, { hurry: !runner.suite.picksTests });
  return { ...commit, group, runs: { base, expert } };
}

/** The edited test files, and those that name an edited helper, data file or folder of data. */
function chooseConcerned(files: TestFile[], edits: SuiteRequest["edits"]): TestFile[] {
  const own = new Set(files.map(({ name }) => toTestPath(name)));
  const findUsers = (word: string) => files.filter(({ words }) => word.split(/\W+/).every((part) => words.has(part)));
  const users = Object.keys(edits)
    .filter((path) => !own.has(path))
    .flatMap((path) => {
      const folders = path.split("/").slice(1, -1).reverse();
      // A runner loads some helpers unasked, for all the tests beside them.
      const beside = files.filter(
        ({ name }) => name.startsWith(`${posix.dirname(path)}/`) && toTestPath(name).endsWith(posix.extname(path)),
      );
      return [moduleName(path), ...folders].map(findUsers).find((found) => found.length > 0) ?? beside;
    });
  return files.filter((file) => Object.hasOwn(edits, toTestPath(file.name)) || users.includes(file));
}

/** They count only where both sides pass. */
function recordCommitTests(plan: TestPlan, { patch, group, runs }: CommitTests): TaskSuite["from_commit"] {
  if (!group || !runs || patch.length > MOST_PATCH_CHARACTERS) return undefined;
  const onBase = listPassed(runs.base);
  const onlyExpert = [...listPassed(runs.expert)].filter((test) => !onBase.has(test));
  const recorded = plan.runner.record(runs.expert, onlyExpert);
  return recorded.files.length > 0 ? { ...recorded, optional_names: group.optional_names, patch } : undefined;
}

/** A mended test that wants another value than the base gives shows a change of behaviour, and is no excuse. */
function isMended(plan: TestPlan, failure: TestFailure, removed: string[], { files, runs }: CommitTests): boolean {
  if (!runs || !isAboutMissingName(failure.message, removed)) return false;
  const name = plan.runner.suite.findFile(failure.test);
  const isEdited = files.flatMap(listPaths).includes(toTestPath(name));
  if (!listPassed(runs.expert).has(failure.test)) {
    const failed = runs.expert.files.find((file) => file.name === name)?.failed ?? [];
    return isEdited && !failed.some(({ test }) => test === failure.test || test === name);
  }
  return listPassed(runs.base).has(failure.test) || explainFailure(runs.base, name, failure.test).kind !== "assertion";
}
