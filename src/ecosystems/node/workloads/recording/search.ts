// Times drafts on both sides, and ranks them by a rough gain.

import { z } from "zod";
import { difference, outputsSchema } from "../../../../outputs/index.js";
import { callHarness, writeScratchFolder } from "../../../common/harness.js";
import { steer } from "../../../common/moves.js";
import type { ProposalRequest } from "../../../contract.js";
import type { Built } from "../../../trees.js";
import { harnessCommand, V8_FLAGS, withPackages } from "../../layout.js";
import { isOneCall, type NodeWorkloadDraft, roundSize, writeScript } from "./drafts.js";
import { PATIENCE } from "./recorder.js";

const SCREENING = { aim: 4, seeds: [1, 2, 3, 4], outputs: 2 };
const FINAL = { aim: 0, seeds: [1, 2, 3, 4, 5], outputs: 1 };
/** Long calls need no more to show a large gain. Their outputs take longer still to read, and are checked later anyway. */
const ENLARGED = { aim: 0, seeds: [1, 2], outputs: 0 };
const MAX_FINALISTS = 8;
/** Milliseconds: the faster side should take the first, unless the slower would then take more than the second. */
const WANTED = { faster: 14, slower: 300 };
const MAX_SIZE = 300_000;
/** Each further draft of one API keeps this much of its rank, so that a task's workloads differ. */
const REPEAT_WEIGHT = 0.7;
/** Screening has this many turns. What each finds decides the order of the next. */
const TURNS = 2;
/** No user's input looks like what these moves make, so they keep this much of their rank. */
const ODD = { moves: ["symbol", "opener", "nest"], weight: 0.4 };
/** Where the best gain is less, so many drafts are tried at a size at which the base takes `WANTED.slower`. */
const LARGE = { gain: 1.6, drafts: 3 };

interface Ranked {
  draft: NodeWorkloadDraft;
  size: number;
  /** The base's, at about that size. */
  milliseconds: number;
  gain: number;
  agrees: boolean;
}

type Sides = Pick<ProposalRequest, "base" | "expert">;

/** Screens all drafts at a few milliseconds, and tries the best again at their full size, each in a new process. */
export async function searchDrafts(
  drafts: NodeWorkloadDraft[],
  sides: Sides,
  seconds: number,
): Promise<{ ranked: Ranked[]; notes: string[] }> {
  const rejected = new Map<string, number>();
  const screened: Ranked[] = [];
  let waiting = drafts;
  for (let turn = 0; turn < TURNS; turn++) {
    const unsized = steer(waiting, screened).map((draft) => ({ draft, size: null }));
    const onBase = await runTrials(sides.base, unsized, { ...SCREENING, seconds: (0.4 * seconds) / TURNS });
    waiting = unsized.slice(onBase.length).map(({ draft }) => draft);
    const usable = onBase.flatMap((trial, at) => {
      const flaw = "error" in trial ? "failed on the base" : findFlaw(trial);
      if (flaw) rejected.set(flaw, (rejected.get(flaw) ?? 0) + 1);
      const draft = unsized[at]?.draft as NodeWorkloadDraft;
      return flaw || "error" in trial ? [] : [{ draft, size: trial.size, base: trial }];
    });
    // The expert warms up as the base did while its size was sought.
    const onExpert = await runTrials(sides.expert, usable, { ...SCREENING, seeds: [...SCREENING.seeds, 5], seconds });
    for (const [at, { draft, base }] of usable.entries()) {
      const expert = onExpert[at];
      if (expert && !("error" in expert)) screened.push(compare(draft, base, expert));
    }
  }

  async function tryAlone(finalist: Ranked, plan = FINAL): Promise<Ranked[]> {
    const [base] = await runTrials(sides.base, [finalist], { ...plan, seconds });
    const [expert] = await runTrials(sides.expert, [finalist], { ...plan, seconds });
    if (!base || !expert || "error" in base || "error" in expert) return [];
    return [compare(finalist.draft, base, expert)];
  }
  // What the commit's own tests repeat may gain only at a size like theirs.
  const isShown = ({ draft }: Ranked) => draft.growth === "shown";
  const finalists = new Set([
    ...rank(screened).slice(0, MAX_FINALISTS),
    ...screened.filter(isShown).slice(0, LARGE.drafts),
  ]);
  const ranked: Ranked[] = [];
  for (const finalist of finalists) ranked.push(...(await tryAlone(finalist)));

  const growable = rank(ranked).filter(({ draft, agrees }) => agrees && isOneCall(draft));
  for (const small of growable.sort((a, b) => Number(isShown(b)) - Number(isShown(a))).slice(0, LARGE.drafts)) {
    if (ranked.some(({ gain, agrees }) => agrees && gain >= LARGE.gain)) break;
    const size = Math.min(MAX_SIZE, roundSize(small.size * (WANTED.slower / small.milliseconds) ** 0.6));
    const [large] = await tryAlone({ ...small, size }, ENLARGED);
    if (large && large.gain >= LARGE.gain) ranked[ranked.indexOf(small)] = { ...large, size };
  }
  const notes = [`tried ${drafts.length - waiting.length} of ${drafts.length} ways to grow the calls`];
  return { ranked: rank(ranked), notes: [...notes, ...[...rejected].map(([flaw, count]) => `${count} ${flaw}`)] };
}

/** Runs calls as the tests make them, and whole tests, on both sides. Gives those that agree, the slowest first. */
export async function tryUngrown(
  drafts: NodeWorkloadDraft[],
  { base, expert }: Sides,
  seconds: number,
): Promise<NodeWorkloadDraft[]> {
  const plan = { aim: 0, seeds: [1, 2], outputs: 2, seconds };
  const trials = drafts.map((draft) => ({ draft, size: 1 }));
  const [before, after] = [await runTrials(base, trials, plan), await runTrials(expert, trials, plan)];
  const steady = drafts.flatMap((draft, at) => {
    const [was, is] = [before[at], after[at]];
    if (!was || !is || "error" in was || followsSeed(was)) return [];
    return [{ draft, milliseconds: was.milliseconds, agrees: !("error" in is) && mayAgree(was, is) }];
  });
  return steady
    .filter(({ agrees }) => agrees)
    .sort((a, b) => b.milliseconds - a.milliseconds)
    .map(({ draft }) => draft);
}

function findFlaw(trial: TimedTrial): string | null {
  if (!followsSeed(trial)) return "gave one result for two seeds";
  return trial.setup > 20 * trial.milliseconds ? "took far longer to make than to run" : null;
}

function compare(draft: NodeWorkloadDraft, base: TimedTrial, expert: TimedTrial): Ranked {
  const [faster, slower] = [base.milliseconds, expert.milliseconds].sort((a, b) => a - b) as [number, number];
  const factor = Math.min(WANTED.faster / faster, WANTED.slower / slower);
  // The cost of one large input may rise with the square of its size.
  const size = base.size * (isOneCall(draft) && factor > 1 ? factor ** 0.7 : factor);
  return {
    draft,
    size: roundSize(Math.min(MAX_SIZE, size)),
    milliseconds: base.milliseconds * factor,
    gain: base.milliseconds / Math.max(expert.milliseconds, 0.001),
    agrees: mayAgree(base, expert),
  };
}

/** Those whose outputs differ come last. They are still proposed, so that the evidence has the disagreement. */
function rank(found: Ranked[]): Ranked[] {
  const seen = new Map<string, number>();
  return found
    .toSorted((a, b) => b.gain - a.gain)
    .map((each) => {
      const kind = JSON.stringify([each.draft.api, each.draft.growth, each.agrees]);
      const repeats = seen.get(kind) ?? 0;
      seen.set(kind, repeats + 1);
      const weight = REPEAT_WEIGHT ** repeats * (ODD.moves.includes(each.draft.growth) ? ODD.weight : 1);
      return { each, rank: Math.log(each.gain) * (each.gain > 1 ? weight : 1) };
    })
    .sort((a, b) => Number(b.each.agrees) - Number(a.each.agrees) || b.rank - a.rank)
    .map(({ each }) => each);
}

const MAX_RESTARTS = 2;

const timedSchema = z.object({
  size: z.number(),
  milliseconds: z.number(),
  setup: z.number(),
  outputs: z.array(outputsSchema),
});
type TimedTrial = z.infer<typeof timedSchema>;
const trialSchema = z.union([timedSchema, z.object({ error: z.string() })]);
type NodeTrial = z.infer<typeof trialSchema>;

interface TrialOptions {
  /** Milliseconds that a draft with no size is grown to. */
  aim: number;
  seeds: number[];
  /** Of how many of those the outputs are reported. */
  outputs: number;
  seconds: number;
}

/** Times drafts in their order, as many as the plan's seconds allow. */
async function runTrials(
  built: Built,
  drafts: { draft: NodeWorkloadDraft; size: number | null }[],
  plan: TrialOptions,
  restarts = MAX_RESTARTS,
): Promise<NodeTrial[]> {
  if (drafts.length === 0) return [];
  const scripts = drafts.map(({ draft }, at) => [`${at}.mjs`, writeScript(draft, [Number.MAX_SAFE_INTEGER])]);
  const folder = await writeScratchFolder(built.sandbox, Object.fromEntries(scripts));
  const runner = harnessCommand(withPackages(built), "recording/trials.cjs");
  const { reply, exitCode, timedOut } = await callHarness(
    { ...runner, command: runner.command.toSpliced(1, 0, ...V8_FLAGS, "--max-old-space-size=1024") },
    { ...plan, trials: drafts.map(({ size }, at) => ({ script: `${folder}/${at}.mjs`, size })) },
    z.array(trialSchema),
    PATIENCE * plan.seconds + 30,
  );
  if (!reply || exitCode === 0 || timedOut || restarts === 0) return reply ?? [];
  const rest = { ...plan, seconds: plan.seconds / 2 };
  return [...reply, ...(await runTrials(built, drafts.slice(reply.length), rest, restarts - 1))];
}

function mayAgree(base: TimedTrial, expert: TimedTrial): boolean {
  return base.outputs.every((outputs, at) => !difference(outputs, expert.outputs[at] ?? {}));
}

function followsSeed({ outputs: [first, second] }: TimedTrial): boolean {
  return first?.result?.exact !== second?.result?.exact;
}
