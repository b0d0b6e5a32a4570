// What a trainer gets for a patch, from an exported verifier or from the library.

import type { ExpertCheck } from "./expert-check.js";
import { breaksRule, type Verdict } from "./result.js";
import { isFinal } from "./score-patch.js";
import type { ScoringSettings } from "./settings.js";

/** Those flags of a failed rule that no further round could excuse. */
const HARM_ELSEWHERE = ["slower_elsewhere", "more_memory_elsewhere"];
const FAULTS = ["no_confirmed_gain", ...HARM_ELSEWHERE];
/** Noise can take the expert's gain to nothing, which would make any patch look boundless beside it. */
const LEAST_EXPERT_GAIN = 1.1;

/** Harbor takes only numbers, and counts one that is absent as 0. So every patch has all of them. */
export interface Rewards {
  /** 1 or 0. */
  success: number;
  /** 1 if it built, passed every check of behaviour and broke no rule. Otherwise 0, and it counts as the base. */
  correct: number;
  /** The base's cost over the patch's, in the metric where that is lowest. */
  gain: number;
  /** The expert's cost over the patch's. */
  versus_expert: number;
  /** The share of the expert's gain on a log scale, which has no cap. 0 unless every rule but parity is met. */
  graded: number;
  /** 0 if another measurement could give other rewards. They stand all the same, or noise would be a way out of a 0. */
  decided: number;
}

export interface GradedPatch {
  result: Verdict;
  /** A second measurement, of a patch that trails the expert. */
  without_parity?: Verdict;
  rewards: Rewards;
}

export async function gradePatch(
  score: (settings: ScoringSettings) => Promise<Verdict>,
  settings: ScoringSettings,
  expert: ExpertCheck,
): Promise<GradedPatch> {
  const result = await score(settings);
  if (!onlyTrails(result)) return { result, rewards: computeRewards(result, result, expert) };
  // Timing ends once the patch trails, with the other rules still open. Here they are played out.
  const without_parity = await score({ ...settings, parity: Number.MIN_VALUE });
  return { result, without_parity, rewards: computeRewards(result, without_parity, expert) };
}

/** Whether nothing but the expert's lead is known to stand between the patch and a success. */
function onlyTrails(verdict: Verdict): boolean {
  const faulted = breaksRule(verdict) || verdict.flags.some((flag) => FAULTS.includes(flag));
  return verdict.status === "measured" && !verdict.success && !faulted;
}

function computeRewards(first: Verdict, last: Verdict, expert: ExpertCheck): Rewards {
  if (last.status !== "measured" || last.versus_expert === null || breaksRule(last)) {
    const versus_expert = 1 / Math.max(1, ...Object.values(expert.gains));
    return { success: 0, correct: 0, gain: 1, versus_expert, graded: 0, decided: Number(isFinal(last)) };
  }
  const measured = Math.min(...Object.values(last.gains));
  // As in the leaderboard, a gain that other cases paid for is none.
  const gain = last.flags.some((flag) => HARM_ELSEWHERE.includes(flag)) ? Math.min(1, measured) : measured;
  const versus_expert = (last.versus_expert * gain) / measured;
  const expertGain = Math.max(gain / versus_expert, Math.min(gain, LEAST_EXPERT_GAIN));
  const graded = last.success && gain > 1 ? Math.log(gain) / Math.log(expertGain) : 0;
  const decided = Number(isFinal(first) && isFinal(last));
  return { success: Number(first.success), correct: 1, gain, versus_expert, graded, decided };
}
