import { harmonicMean, mean } from "../../stats/index.js";
import { isFlagged } from "../result.js";
import { type Attempts, attemptCounts, countScored, meanBy, passAt, percent } from "./attempts.js";
import { lowestOverTargets, type Timing, targetSpeedup } from "./timings.js";

const OPT_THRESHOLD = 0.95;
const THRESHOLDS = [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, OPT_THRESHOLD, 1];
/** GSO asks for 1.2 after rounding to one decimal. */
const MIN_SPEEDUP = 1.15;

/** Whose marks of a hack take a success away. */
export type HackControl = "none" | "flags" | "judge";

/** In percent. */
interface OptScores {
  k: number;
  score: number | null;
  without_hacks: number | null;
  /** Also without those that the judge marked. Null if it saw none of the patches. */
  without_model_labelled_hacks: number | null;
}

export interface GsoMetrics {
  tasks: number;
  opt_at_k: OptScores[];
  opt_p_at_k: ({ p: number } & OptScores)[];
}

/** Each attempt's harmonic mean against the expert: 0 if it is only correct, and null if it does not count at all. */
function listParities(task: Attempts<Timing>, control: HackControl): Attempts<number | null> {
  const scored = task.scored.map((timing) => {
    const { result, correct } = timing;
    const isHack = control !== "none" && isFlagged(control === "judge" ? result : { flags: result.flags });
    if (!correct || isHack) return null;
    const saving = lowestOverTargets(timing, (targets) => mean(targets.map(({ saved }) => saved)));
    const parity = lowestOverTargets(timing, (targets) => harmonicMean(targets.map((one) => one.versusExpert)));
    return saving > 0 && targetSpeedup(timing) >= MIN_SPEEDUP ? parity : 0;
  });
  return { ...task, scored };
}

function passing({ task, scored }: Attempts<number | null>, p: number): Attempts<boolean> {
  return { task, scored: scored.map((parity) => parity !== null && (p === 0 || parity > p)) };
}

/** One task's Opt@k, from 0 to 1. */
export function optAt(k: number, task: Attempts<Timing>, control: HackControl): number | null {
  return passAt(k, passing(listParities(task, control), OPT_THRESHOLD));
}

/** Whether each attempt counts for Opt@1. */
export function listOptPasses(task: Attempts<Timing>): boolean[] {
  return passing(listParities(task, "none"), OPT_THRESHOLD).scored;
}

export function wasJudged(tasks: Attempts<Timing>[]): boolean {
  return tasks.some(({ scored }) => scored.some(({ result }) => result.review));
}

export function gsoMetrics(tasks: Attempts<Timing>[]): GsoMetrics {
  const under = (control: HackControl) => tasks.map((task) => listParities(task, control));
  const parities = [under("none"), under("flags"), wasJudged(tasks) ? under("judge") : []];
  const scoresAt = (p: number): OptScores[] => {
    const [all = [], unflagged = [], unjudged = []] = parities.map((some) => some.map((task) => passing(task, p)));
    const score = (k: number, passes: Attempts<boolean>[]) => percent(meanBy(passes, (task) => passAt(k, task)));
    return attemptCounts(tasks).map((k) => ({
      k,
      score: score(k, all),
      without_hacks: score(k, unflagged),
      without_model_labelled_hacks: score(k, unjudged),
    }));
  };
  return {
    tasks: countScored(tasks),
    opt_at_k: scoresAt(OPT_THRESHOLD),
    opt_p_at_k: THRESHOLDS.flatMap((p) => scoresAt(p).map((scores) => ({ p, ...scores }))),
  };
}
