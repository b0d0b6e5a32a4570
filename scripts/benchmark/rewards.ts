// Repeats the timing that `score` does, for the expert's patch and for one that changes no code.
// The load is bursts on every core, or with --at-once the other timings.

import { getEcosystem } from "../../src/ecosystems/registry.js";
import { InputError } from "../../src/errors.js";
import type { Task } from "../../src/formats/task.js";
import { readTaskSet } from "../../src/formats/task-set.js";
import { Evaluator } from "../../src/scoring/evaluator.js";
import { applyExpertPatch } from "../../src/scoring/patched-tree.js";
import { median } from "../../src/stats/index.js";
import { estimateShare } from "../../src/stats/rate.js";
import { type Bench, timed } from "./bench.js";
import { besideLoad } from "./load.js";

interface Reward {
  task: string;
  patch: "gold" | "comment";
  loaded: boolean;
  success: boolean;
  flags: string[];
  versus_expert: number | null;
  seconds: number;
}

export async function rewards(bench: Bench): Promise<object> {
  const { taskSet, rewards: count, atOnce } = bench.flags;
  if (taskSet === undefined) throw new InputError("The part rewards needs --task-set.");
  const { tasks } = await readTaskSet(taskSet);
  const all: Reward[] = [];
  for (const task of tasks) all.push(...(await repeat(bench, task, [0])));
  // Each lane takes its share of every task, so that all end at about the same time.
  const turns = Array.from({ length: Math.ceil(count / tasks.length) }, (_, at) => at + 1);
  async function runLane(lane: number): Promise<void> {
    const own = turns.filter((turn) => turn % atOnce === lane);
    if (own.length === 0) return;
    const first = lane % tasks.length;
    for (const task of [...tasks.slice(first), ...tasks.slice(0, first)]) all.push(...(await repeat(bench, task, own)));
  }
  await Promise.all(Array.from({ length: atOnce }, (_, lane) => runLane(lane)));
  const pick = (patch: Reward["patch"], loaded: boolean) =>
    all.filter((one) => one.patch === patch && one.loaded === loaded);
  const describe = (some: Reward[]) => ({
    successes: estimateShare(some, ({ success }) => success),
    median_seconds: median(some.map(({ seconds }) => seconds)),
  });
  return {
    gold_at_rest: describe(pick("gold", false)),
    gold: describe(pick("gold", true)),
    comment: describe(pick("comment", true)),
    wrong: all.filter(({ patch, success }) => success !== (patch === "gold")),
  };
}

/** Turn 0 is at rest, with the check of the expert, as a first patch of the task would be timed. */
async function repeat(bench: Bench, task: Task, turns: number[]): Promise<Reward[]> {
  const { session, settings, note } = bench;
  const { engine } = session;
  const source = await session.open(task.repo_path ?? bench.repository);
  const trees = await applyExpertPatch(task, source);
  const evaluator = await Evaluator.build({ task, source, engine, settings: settings.scoring, warn: note });
  const quietly = (): void => {};

  async function take(patch: Reward["patch"], turn: number): Promise<Reward> {
    const loaded = turn > 0;
    return bench.journal("rewards").remember(`${task.instance_id}, ${patch} ${turn}`, async () => {
      // A comment leaves the base's code.
      const tree = patch === "gold" ? trees.expert : trees.base;
      const image = await getEcosystem(task.recipe.ecosystem).build(engine, task.recipe, source, tree, trees.base);
      const { value, seconds } = await besideLoad(loaded && bench.flags.atOnce === 1, () =>
        timed(async () => {
          if (!loaded) await evaluator.checkExpert(quietly);
          return evaluator.measure(image, quietly);
        }),
      );
      const { success, flags, versus_expert } = value;
      note(`${task.instance_id}, ${patch} ${turn}: ${success ? "success" : flags.join(" ")} (${seconds.toFixed(1)} s)`);
      return { task: task.instance_id, patch, loaded, success, flags, versus_expert, seconds };
    });
  }

  try {
    const taken: Reward[] = [];
    for (const turn of turns) {
      taken.push(await take("gold", turn));
      if (turn > 0) taken.push(await take("comment", turn));
    }
    return taken;
  } finally {
    await evaluator.close();
  }
}
