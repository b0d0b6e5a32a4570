import type { Case, Sampler, Timed } from "../bench/side.js";
import { roundsNeeded } from "../stats/index.js";
import { type CaseRecord, judge, type SideName } from "./judge.js";
import { Referee } from "./referee.js";
import type { Verdict } from "./result.js";
import type { ScoringSettings } from "./settings.js";

export const SANDBOXES_PER_SIDE = 3;
/** Each look at the samples is a chance to be misled, so the rounds grow by this factor between two. */
const LOOK_GROWTH = 1.4;

export interface Contest {
  sides: Record<SideName, Sampler>;
  cases: (Case & { target: boolean })[];
  timeoutSeconds: number;
  settings: ScoringSettings;
  progress(activity: string): void;
}

/**
 * Runs base, expert and prediction in the same rounds, until the verdict is clear or the rounds run out. Throws if a
 * target does not work here.
 */
export async function holdContest({ sides, cases, timeoutSeconds, settings, progress }: Contest): Promise<Verdict> {
  const entries = cases.map((testCase) => ({
    record: emptyRecord(testCase.target),
    referee: new Referee(sides, testCase, timeoutSeconds),
  }));
  const playing = new Set(entries);
  const abandoned: typeof playing = new Set();
  let withBase = true;
  let nextLook = Math.max(settings.min_rounds, roundsNeeded(settings.alpha, cases.length));
  for (let played = 1; ; played++) {
    progress(`round ${played}`);
    for (const entry of playing) {
      const result = await entry.referee.play(played - 1, withBase);
      if (result.kind === "lost") return result.verdict;
      if (result.kind === "played") addRound(entry.record, result.samples);
      else if (entry.record.target) throw new Error(`The task does not work on this machine. ${result.detail}`);
      else {
        abandoned.add(entry);
        playing.delete(entry);
      }
    }
    const last = played >= settings.max_rounds;
    if (!last && (played < nextLook || played % SANDBOXES_PER_SIDE !== 0)) continue;
    nextLook = played * LOOK_GROWTH;

    const records = entries.filter((entry) => !abandoned.has(entry)).map(({ record }) => record);
    const { verdict, open, baseSettled, suspects } = judge(records, settings);
    for (const entry of playing) if (!entry.record.target && !suspects.includes(entry.record)) playing.delete(entry);
    if (baseSettled) withBase = false;
    if (open && !last) continue;
    if (abandoned.size > 0) verdict.flags.push("unreliable_guards");
    if (entries.some(({ referee }) => referee.lapses > 0)) verdict.flags.push("rounds_replayed");
    return verdict;
  }
}

function emptyRecord(target: boolean): CaseRecord {
  const lists = () => ({ base: [], expert: [], prediction: [] });
  return { target, timed: lists(), untimed: lists() };
}

function addRound(record: CaseRecord, samples: Partial<Record<SideName, Timed>>): void {
  for (const [side, sample] of Object.entries(samples) as [SideName, Timed][]) {
    record.timed[side].push(sample.seconds);
    record.untimed[side].push(sample.untimedSeconds);
  }
}
