// Judges the expert by the edits that a recipe makes to tests, so that they compile on both sides.

import type { Recipe } from "../../ecosystems/recipe.js";
import type { TestFailure } from "../../ecosystems/suite.js";
import type { SuiteRun } from "../../ecosystems/suite-run.js";
import type { TestPlan } from "./plan.js";
import { explainFailure, listPassed } from "./runs.js";

interface EditedTests {
  /** Mended tests that want another value than the base gives. */
  broken: TestFailure[];
  /** The commit's other tests that do not pass on both sides. */
  unbinding: string[];
}

export function listUncompiled({ test_edits }: Recipe): TestFailure[] {
  return (test_edits?.broken ?? []).map((failure) => ({ ...failure, kind: "crash", seconds: 0 }));
}

/** `run` is the expert's. The base has to run those of its tests that came from the commit, and are not `settled`. */
export async function checkTestEdits(plan: TestPlan, run: SuiteRun, settled: string[]): Promise<EditedTests> {
  const { mended = [], added = [] } = plan.options.recipe.test_edits ?? {};
  // A recipe names a test by its file, and a runner by its binary.
  const isAmong = (names: string[], test: string): boolean =>
    names.some((name) => name.split("::").at(-1) === test.split("::").at(-1));
  const isOpen = (test: string): boolean => isAmong([...mended, ...added], test) && !settled.includes(test);
  const failed = run.files.flatMap((file) => file.failed.map(({ test }) => test)).filter(isOpen);
  const passed = [...listPassed(run)].filter(isOpen);
  const onBase = await plan.runner.run(plan.base, plan.groupTests(passed));
  const onlyExpert = passed
    .filter((test) => !listPassed(onBase).has(test))
    .map((test) => explainFailure(onBase, plan.runner.suite.findFile(test), test));
  const broken = onlyExpert.filter(({ test, kind }) => kind === "assertion" && isAmong(mended, test));
  return { broken, unbinding: [...failed, ...onlyExpert.flatMap((each) => (broken.includes(each) ? [] : each.test))] };
}
