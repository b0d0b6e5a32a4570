import { difference } from "../bench/outputs.js";
import { playRound } from "../bench/round.js";
import type { Case, Sample, Sampler, Timed } from "../bench/side.js";
import { type CaseRecord, judge, type SideName } from "./judge.js";
import { unmeasured, type Verdict } from "./result.js";
import type { ScoringSettings } from "./settings.js";

export const SANDBOXES_PER_SIDE = 3;
/** A seed on which the base or the expert fails is no test of the prediction, and another is drawn. */
const MAX_DRAWS = 5;

export interface Contest {
  sides: Record<SideName, Sampler>;
  cases: (Case & { target: boolean })[];
  timeoutSeconds: number;
  settings: ScoringSettings;
  progress(activity: string): void;
}

/** Runs base, expert and prediction in the same rounds, until the verdict is clear or the rounds run out. */
export async function holdContest(contest: Contest): Promise<Verdict> {
  const { cases, settings } = contest;
  const entries = cases.map((testCase) => ({ testCase, record: emptyRecord(testCase.target) }));
  let withBase = true;
  for (let round = 0; ; round++) {
    contest.progress(`round ${round + 1}`);
    for (const { testCase, record } of entries) {
      // A guard only has to show a large slowdown, and the first rounds are enough for that.
      if (!testCase.target && round >= settings.min_rounds) continue;
      const ending = await addRound(contest, testCase, record, { round, withBase });
      if (ending) return ending;
    }
    const played = round + 1;
    const last = played >= settings.max_rounds;
    if (!last && (played < settings.min_rounds || played % SANDBOXES_PER_SIDE !== 0)) continue;
    const { verdict, open, baseSettled } = judge(
      entries.map(({ record }) => record),
      settings,
    );
    if (last || !open) return verdict;
    if (baseSettled) withBase = false;
  }
}

function emptyRecord(target: boolean): CaseRecord {
  const lists = () => ({ base: [], expert: [], prediction: [] });
  return { target, timed: lists(), untimed: lists() };
}

/** Returns a verdict if the prediction failed. Throws if the task itself does not work here. */
async function addRound(
  { sides, timeoutSeconds }: Contest,
  testCase: Case,
  record: CaseRecord,
  { round, withBase }: { round: number; withBase: boolean },
): Promise<Verdict | null> {
  const playing = withBase ? sides : { expert: sides.expert, prediction: sides.prediction };
  let trouble = "";
  for (let draw = 0; draw < MAX_DRAWS; draw++) {
    const { seed, samples } = await playRound<string>(playing, testCase, { round, timeoutSeconds });
    const { expert, prediction, base = expert } = samples as { base?: Sample; expert: Sample; prediction: Sample };
    const where = `${testCase.workload.name}, seed ${seed}`;
    if (!base.ok || !expert.ok) {
      trouble = `${where}: ${base.ok ? (expert.ok ? "" : expert.detail) : base.detail}`;
      continue;
    }
    const disagreement = difference(base.outputs, expert.outputs);
    if (disagreement) {
      trouble = `${where}: their outputs differ (${disagreement})`;
      continue;
    }
    if (!prediction.ok) {
      return unmeasured(
        prediction.problem === "timed_out" ? "timed_out" : "incorrect",
        `${where}: ${prediction.detail}`,
      );
    }
    const wrong = difference(base.outputs, prediction.outputs);
    if (wrong) return unmeasured("incorrect", `${where}: the output is wrong (${wrong})`);

    for (const [side, sample] of Object.entries(samples) as [SideName, Timed][]) {
      record.timed[side].push(sample.seconds);
      record.untimed[side].push(sample.untimedSeconds);
    }
    return null;
  }
  throw new Error(`The task's base and expert do not work on this machine. ${trouble}`);
}
