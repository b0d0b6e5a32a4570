import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { getEcosystem } from "../../../ecosystems/registry.js";
import { BuildError, InfrastructureError } from "../../../errors.js";
import { mirrorBasePack } from "../../../git/base-pack.js";
import { Repository } from "../../../git/repository.js";
import type { Engine, Machine } from "../../../sandbox/contract.js";
import { Evaluator } from "../../../scoring/evaluator.js";
import type { ExpertCheck } from "../../../scoring/expert-check.js";
import { examinePatch } from "../../../scoring/patched-tree.js";
import type { Verdict } from "../../../scoring/result.js";
import { gradePatch, type Rewards } from "../../../scoring/reward.js";
import { type PatchScoring, SharedEvaluator, scorePatch } from "../../../scoring/score-patch.js";
import { BASE_FILE, COPIES_FILE, STARTING_TREE, TESTS, type VerifierInput } from "../layout.js";
import { refuseAnswerCopies } from "./answer-copies.js";
import { solverPatch } from "./solver-patch.js";

/** Filled in as the work goes on, so that a fault leaves what was known by then. */
export interface GradingRecord {
  machine?: Machine;
  patch?: string;
  notes?: string[];
  scratch_files?: string[];
  expert?: ExpertCheck;
  result?: Verdict;
  without_parity?: Verdict;
}

interface Grading {
  input: VerifierInput;
  engine: Engine;
  /** A folder that no side can enter. */
  work: string;
  findings: GradingRecord;
}

const SILENT = (): void => {};

/** It throws where there must be no reward. */
export async function grade({ input, engine, work, findings }: Grading): Promise<Rewards> {
  const { task } = input;
  const end = input.paths.tree;
  // Harbor goes on after a failed copy, with no folder or an empty one.
  if ((await readdir(end).catch(() => [])).length === 0) {
    throw new InfrastructureError(`The solver's tree did not arrive at ${end}.`);
  }
  await refuseAnswerCopies(COPIES_FILE);
  findings.machine = await engine.inspect();
  const pack = { file: join(TESTS, BASE_FILE), checksum: "", commits: [task.base_commit], name: "base" };
  const mirror = await mirrorBasePack(pack, work);
  const source = new Repository(mirror);
  try {
    findings.notes = [];
    const trees = { task, source, gitDirectory: mirror.directory, work, start: STARTING_TREE, end };
    const patch = await solverPatch({ ...trees, note: (text) => findings.notes?.push(text) });
    const settings = input.scoring;
    const evaluator = new SharedEvaluator(engine, () =>
      Evaluator.build({ task, source, engine, settings, warn: SILENT }),
    );
    const scoring = { task, source, engine, evaluator, settings, progress: SILENT };
    await evaluator.get();
    if (typeof patch === "string") await buildAhead(patch, scoring, findings);
    // Even for an untouched tree: a machine on which nobody could succeed must not hand out zeros.
    findings.expert = await (await evaluator.get()).checkExpert(SILENT);
    if (!findings.expert.holds) throw new InfrastructureError("The expert's patch shows no gain on this machine.");
    const { rewards, ...verdicts } = await gradePatch(
      async (rules) => (typeof patch === "string" ? scorePatch(patch, { ...scoring, settings: rules }) : patch),
      settings,
      findings.expert,
    );
    Object.assign(findings, verdicts);
    return rewards;
  } finally {
    await source.close();
  }
}

/**
 * Like base and expert, the patch is built before their sandboxes take up the container's memory. If that fails, scoring
 * builds it once more. A second failure is the patch's even if it looks like a kill, which a build can feign.
 */
async function buildAhead(patch: string, { task, source, engine, evaluator }: PatchScoring, findings: GradingRecord) {
  findings.patch = patch;
  try {
    const { outcome, scratch = [] } = await examinePatch(task, patch, source);
    findings.scratch_files = scratch;
    if ("status" in outcome) return;
    await getEcosystem(task.recipe.ecosystem).build(engine, task.recipe, source, outcome.tree, task.base_commit);
  } catch (error) {
    // Scoring meets the same error, and finds out whose it is.
    if (!(error instanceof BuildError)) await evaluator.discard();
  }
}
