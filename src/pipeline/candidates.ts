import PQueue from "p-queue";
import type { Selection } from "../git/history.js";
import { describeMessage } from "../git/message.js";
import type { Repository } from "../git/repository.js";
import { findDuplicates } from "../stages/classify/duplicates.js";
import { type ClassifyInput, type ClassifySettings, classifyStage } from "../stages/classify/index.js";
import { type MineSettings, mineStage } from "../stages/mine/index.js";
import { findReverted, type RevertFacts, revertFacts } from "../stages/mine/reverts.js";
import { isKept, overrule, type RunStage, type Trail } from "./trail.js";

/** Enough requests in flight for git to work on one diff while we read another. */
const concurrency = 8;

/** Mines and classifies a repository. Gives a trail for every selected change, newest first. */
export async function findCandidates(
  repository: Repository,
  selection: Selection,
  settings: { mine: MineSettings; classify: ClassifySettings },
  runStage: RunStage,
  options: { stopAfterMine: boolean },
): Promise<Trail[]> {
  const forced = Boolean(selection.commits?.length);
  const trails: Trail[] = [];
  const facts: RevertFacts[] = [];
  const mined = new Map<Trail, ClassifyInput>();

  for await (const logged of repository.history(selection)) {
    const { branch, ...input } = logged;
    const { commit, date, message, files } = logged;
    const trail: Trail = { commit, subject: describeMessage(message).title, date, steps: [] };
    trails.push(trail);
    facts.push(revertFacts(logged));
    const outcome = await runStage(mineStage, input, settings.mine, trail);
    if (outcome.status !== "kept") continue;
    trail.change = outcome.output;
    const summary = { message, branch: branch.map((entry) => entry.message), paths: files.map(({ path }) => path) };
    mined.set(trail, { ...summary, change: outcome.output, forced });
  }

  const reverted = findReverted(facts);
  for (const trail of mined.keys()) {
    const by = reverted.get(trail.commit);
    if (by !== undefined) overrule(trail, "reverted", `It is reverted by ${by.slice(0, 12)}.`);
  }
  if (!options.stopAfterMine) await classifyAll(mined, settings.classify, runStage);
  return trails;
}

async function classifyAll(
  mined: Map<Trail, ClassifyInput>,
  settings: ClassifySettings,
  runStage: RunStage,
): Promise<void> {
  const patchIds = new Map<Trail, string>();
  const queue = new PQueue({ concurrency });
  const errors: unknown[] = [];
  for (const [trail, input] of mined) {
    if (errors.length > 0) break;
    if (!isKept(trail)) continue;
    if (queue.size >= concurrency) await queue.onEmpty();
    queue
      .add(async () => {
        const outcome = await runStage(classifyStage, input, settings, trail);
        if (outcome.status === "dropped") trail.score = outcome.story?.score;
        if (outcome.status !== "kept") return;
        trail.change = outcome.output.change;
        trail.score = outcome.output.score;
        patchIds.set(trail, outcome.output.patch_id);
      })
      .catch((error: unknown) => errors.push(error));
  }
  await queue.onIdle();
  if (errors.length > 0) throw errors[0];

  const oldestFirst = [...mined.keys()].reverse().flatMap((trail) => {
    const patchId = patchIds.get(trail);
    return patchId === undefined ? [] : [{ commit: trail.commit, patchId }];
  });
  const duplicates = findDuplicates(oldestFirst);
  for (const trail of patchIds.keys()) {
    const original = duplicates.get(trail.commit);
    if (original !== undefined) overrule(trail, "duplicate_patch", `It repeats ${original.slice(0, 12)}.`);
  }
}
