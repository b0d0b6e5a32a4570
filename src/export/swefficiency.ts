// Exports tasks in SWE-fficiency's format.

import { quoted } from "../io/problems.js";
import { chooseFence, count } from "../io/text.js";
import { type Exporter, type ExportRequest, REBUILD } from "./contract.js";
import {
  type Cases,
  type Converted,
  findOrigin,
  listPeerCases,
  nameArchitecture,
  type PeerTask,
  sentences,
  TESTBED,
  writeForPeer,
} from "./peer.js";

const LOSSES = [
  "The solver sees the one workload that is timed, with its seed, and no output is compared: only the tests vouch for a patch.",
  "SWE-fficiency's harness runs only the repositories in its own table: use evaluate.py, whose results its report reads.",
];

export const swefficiency: Exporter = {
  flags: [],
  write: (request) =>
    writeForPeer(
      { name: "SWE-fficiency", cannot_hold: LOSSES, convert, evaluator: (all) => all.swefficiency.evaluator() },
      request,
    ),
};

async function convert(material: PeerTask, request: ExportRequest): Promise<Converted> {
  const { task, slug, setting } = material;
  const scripts = material.scripts.swefficiency;
  const cases = listPeerCases(task);
  const [timed] = cases.timed;
  const workload = scripts.workload(timed, setting);
  const row = {
    repo: findOrigin(task).repo,
    // The harness files its results under the id in lower case, and the report looks for them under the row's.
    instance_id: slug,
    base_commit: task.base_commit,
    patch: task.patch,
    test_patch: "",
    problem_statement: writeStatement(workload, task.recipe.ecosystem),
    hints_text: "",
    created_at: task.created_at,
    // It is a key into the harness's table of environments, and each task has an environment of its own.
    version: slug,
    FAIL_TO_PASS: [],
    PASS_TO_PASS: task.tests,
    environment_setup_commit: task.base_commit,
    workload,
    speedup: timed.ratio ?? task.speedup,
    covering_tests: [...new Set(task.tests.map(scripts.findTestFile))],
    single_thread_tests: [],
    image_name: `sweb.eval.${nameArchitecture(task)}.${slug}:latest`,
  };
  return {
    row,
    image: row.image_name,
    context: await request.buildContext(task, { tree: TESTBED, git: true }),
    installation: [REBUILD],
    scripts: scripts.files(workload, scripts.testRunner(material.tests, setting)),
    cannot_hold: listLosses(material, cases),
  };
}

/** The task's own statement promises checks that this format does not make. */
function writeStatement(workload: string, language: string): string {
  const fence = chooseFence(workload);
  return [
    `Change the repository in ${TESTBED} so that the script below reports a lower mean time. The code must compute ` +
      "what it did before, and its tests must still pass. After an edit, `rebuild` builds it again.",
    `${fence}${language}\n${workload}${fence}\n`,
  ].join("\n\n");
}

function listLosses({ task, scripts }: PeerTask, { timed: [kept, ...others], untimed }: Cases): string[] {
  const guards = untimed.filter(({ guard }) => guard).length;
  const unknown = task.tests.filter((id) => !scripts.swefficiency.knowsTest(id)).length;
  const name = `case ${kept.index} of ${quoted(kept.workload.name)}`;
  return sentences(
    others.length > 0 && `A row holds one workload: ${name} is kept, and ${count(others.length, "other target")} lost.`,
    guards > 0 && `Nothing runs its ${count(guards, "guard")}.`,
    !kept.example && `Its example gains no time, so the solver is shown ${name}, which was hidden.`,
    task.tests.length === 0 && "It has no covering tests, so any patch that lets the workload end counts as correct.",
    unknown > 0 && `Only run_tests.py can run ${count(unknown, "test")} of PASS_TO_PASS under the listed id.`,
    (task.suite?.optional_names.length ?? 0) > 0 &&
      "Its tests may import a helper that the expert removes, which only run_tests.py allows.",
    !findOrigin(task).onGitHub &&
      "Its repository has no GitHub name, so `repo` cannot be cloned: the image has the tree.",
  );
}
