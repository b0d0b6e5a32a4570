// Writes the scripts of an export in the formats of GSO and SWE-fficiency.

import { posix } from "node:path";
import type { Program, ScriptSetting, ScriptTests, Standalone } from "../../standalone.js";
import { findTestFile } from "../../suite.js";
import type { Workload } from "../../workload.js";
import { installation, VENV, withRequests } from "./installation.js";
import { collectHarnessFiles, joinScript } from "./join.js";

// See perfmine_harness/suite/ids.py.
const CASE_BY_POSITION = /\[#\d+\]$/;
const DOCTEST = /^[^[]*@[\da-f]{8}$/;

export const standalone: Standalone = {
  listExampleFiles: (ids) => [...new Set(ids.filter((id) => DOCTEST.test(id)).map(findTestFile))],
  gso: {
    completeRecipe: withRequests,
    example: ({ workload, index }, setting) =>
      joinScript("gso_example", { FILES: listFiles(workload), CASE: index, ENVIRONMENT: mergeVariables(setting) }),
    test(cases, tests, setting) {
      const workloads = [...new Set(cases.map(({ workload }) => workload))];
      return joinScript("gso_test", {
        CASES: cases.map(({ workload, ...rest }) => ({
          name: workload.name,
          workload: workloads.indexOf(workload),
          ...rest,
        })),
        WORKLOADS: workloads.map(listFiles),
        ...describeTests(tests, setting, ["snapshot", "fingerprint"]),
      });
    },
    installation,
    link: ({ build }) => ["ln", "-sfn", `${build}/venv`, VENV],
    activation: `source ${VENV}/bin/activate`,
    skipsEdit: (path) => /\.(json|txt|csv|log|pkl)$|\.egg-info\//.test(path),
    files: (example, tests) => ({
      "prob_script.py": example,
      ...Object.fromEntries(tests.map((test, number) => [`gso_test_${number}.py`, test])),
    }),
    evaluator: () => makeEvaluator("gso_evaluate"),
  },
  swefficiency: {
    workload: ({ workload, index }, setting) =>
      joinScript("swefficiency_workload", {
        FILES: listFiles(workload),
        CASE: index,
        ENVIRONMENT: mergeVariables(setting),
      }),
    testRunner: (tests, setting) => joinScript("swefficiency_tests", describeTests(tests, setting, [])),
    findTestFile,
    knowsTest: (id) =>
      !CASE_BY_POSITION.test(id) &&
      !DOCTEST.test(id) &&
      /^test.*\.py$|_test\.py$/i.test(posix.basename(findTestFile(id))),
    files: (workload, testRunner) => ({ "workload.py": workload, "run_tests.py": testRunner }),
    evaluator: () => makeEvaluator("swefficiency_evaluate"),
  },
};

function makeEvaluator(module: string): Program {
  const file = "evaluate.py";
  const text = `#!/usr/bin/env python3\n${joinScript(module)}`;
  return { file, text, command: `python3 ${file}`, needs: "Python 3.8" };
}

function listFiles({ code, files }: Workload): Record<string, string> {
  const script = { "workload.py": code.endsWith("\n") ? code : `${code}\n` };
  // It comes first for the reader, and no file of the same name takes its place.
  return { ...script, ...files, ...script };
}

function mergeVariables({ recipe, env }: ScriptSetting): Record<string, string> {
  return { ...recipe.env, ...env };
}

function describeTests(tests: ScriptTests, setting: ScriptSetting, modules: string[]) {
  const { ids, seconds, optionalNames = [], originals = {} } = tests;
  return {
    ENVIRONMENT: mergeVariables(setting),
    TESTS: ids,
    TEST_ARGUMENTS: setting.recipe.test_args,
    TEST_SECONDS: seconds,
    OPTIONAL_NAMES: optionalNames,
    ORIGINALS: originals,
    HARNESS: collectHarnessFiles([...modules, ...(ids.length > 0 ? ["suite.run"] : [])]),
  };
}
