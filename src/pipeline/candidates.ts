import type { Selection } from "../git/history.js";
import { describeMessage } from "../git/message.js";
import type { Repository } from "../git/repository.js";
import type { PullRequest } from "../github/pull-requests.js";
import type { ClassifyInput, ClassifySettings } from "../stages/classify/index.js";
import { type MineSettings, mineStage } from "../stages/mine/index.js";
import { findReverted, type RevertFacts, revertFacts } from "../stages/mine/reverts.js";
import { type Classifier, classifyAll } from "./classification.js";
import type { Landed, Landings } from "./github/landings.js";
import { overrule, type RunStage, type Trail } from "./trail.js";

/** Mines and classifies a repository. Gives a trail for every selected change, newest first. */
export async function findCandidates(
  repository: Repository,
  selection: Selection,
  settings: { mine: MineSettings; classify: ClassifySettings },
  runStage: RunStage,
  options: { stopAfterMine: boolean; classifier?: Classifier; landings?: Landings },
): Promise<Trail[]> {
  const forced = Boolean(selection.commits?.length);
  const trails: Trail[] = [];
  const facts: RevertFacts[] = [];
  const mined = new Map<Trail, ClassifyInput>();
  const pulls = new Map<ClassifyInput, PullRequest>();
  const history = repository.history(selection);
  const changes: AsyncIterable<Landed> = options.landings?.of(history, forced) ?? history;

  for await (const logged of changes) {
    const { branch, authored, pull, ...input } = logged;
    const { commit, date, message, files } = logged;
    const trail: Trail = { commit, subject: describeMessage(message).title, date, steps: [] };
    trail.authorship = { authored, branch: branch.map(({ commit, authored }) => ({ commit, authored })) };
    if (pull)
      Object.assign(trail, { opened_at: pull.opened_at, pull_request: { repo: pull.repo, number: pull.number } });
    trails.push(trail);
    facts.push({ ...revertFacts(logged), ...(pull && { pullRequest: pull.number }) });
    const outcome = await runStage(mineStage, input, settings.mine, trail);
    if (outcome.status !== "kept") continue;
    trail.change = outcome.output;
    const summary = { message, branch: branch.map((entry) => entry.message), paths: files.map(({ path }) => path) };
    const classifyInput = { ...summary, change: outcome.output, forced };
    mined.set(trail, classifyInput);
    if (pull) pulls.set(classifyInput, pull);
  }

  const reverted = findReverted(facts);
  for (const trail of mined.keys()) {
    const by = reverted.get(trail.commit);
    if (by !== undefined) overrule(trail, "reverted", `It is reverted by ${by.slice(0, 12)}.`);
  }
  if (options.stopAfterMine) return trails;

  const discussionOf = await options.landings?.discussionsOf([...pulls.values()]);
  for (const [input, pull] of pulls) input.pull_request = discussionOf?.(pull);
  await classifyAll(mined, settings.classify, runStage, options.classifier);
  return trails;
}
