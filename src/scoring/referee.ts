import { difference } from "../bench/outputs.js";
import { playRound } from "../bench/round.js";
import type { Case, Sample, Sampler, Timed } from "../bench/side.js";
import type { SideName } from "./judge.js";
import { unmeasured, type Verdict } from "./result.js";

/** Seeds that one round may use up. One on which the base or the expert fails is no test of the prediction. */
const MAX_DRAWS = 10;
/** How often a seed is played again before a failure on it is held against the prediction. */
const REPLAYS = 2;
/** This many failures that did not repeat are the prediction's own, if base and expert never had one. */
const MAX_LAPSES = 4;

type Samples = { base?: Sample; expert: Sample; prediction: Sample };

export type RoundResult =
  | { kind: "played"; samples: Partial<Record<SideName, Timed>> }
  | { kind: "lost"; verdict: Verdict }
  /** The case does not work on this machine, whatever the prediction. */
  | { kind: "unplayable"; detail: string };

/**
 * Plays one case's rounds and says whose fault a failure is. An output can depend on addresses too rarely for mining to
 * have seen it, and a busy machine can stall any sample, so one failure proves nothing.
 */
export class Referee {
  /** Rounds in which the prediction alone failed, and that a replay did not bear out. */
  lapses = 0;
  private controlsWavered = false;

  constructor(
    private readonly sides: Record<SideName, Sampler>,
    private readonly testCase: Case,
    private readonly timeoutSeconds: number,
  ) {}

  async play(round: number, withBase: boolean): Promise<RoundResult> {
    const { expert, prediction } = this.sides;
    let detail = "";
    for (let draw = 0; draw < MAX_DRAWS; draw++) {
      const { seed, samples } = await this.take(withBase ? this.sides : { expert, prediction }, round);
      const where = `${this.testCase.workload.name}, seed ${seed}`;
      const trouble = this.troubleWithControls(samples);
      const failure = trouble ? null : failureOf(samples, where);
      if (!trouble && !failure) return { kind: "played", samples: samples as Record<SideName, Timed> };
      if (failure && (await this.isGuilty(round, seed))) return { kind: "lost", verdict: failure };
      detail = failure?.detail ?? `${where}: ${trouble}`;
    }
    return { kind: "unplayable", detail };
  }

  /** The base always takes part, since a patch may agree with it on a seed where the expert does not. */
  private async isGuilty(round: number, seed: number): Promise<boolean> {
    for (let replay = 0; replay < REPLAYS; replay++) {
      const { samples } = await this.take(this.sides, round, seed);
      if (this.troubleWithControls(samples)) return false;
      if (!failureOf(samples, "")) return ++this.lapses >= MAX_LAPSES && !this.controlsWavered;
    }
    return true;
  }

  private troubleWithControls({ expert, base = expert }: Samples): string | null {
    const trouble = !base.ok ? base.detail : !expert.ok ? expert.detail : difference(base.outputs, expert.outputs);
    if (trouble) this.controlsWavered = true;
    return trouble;
  }

  private async take(sides: Record<string, Sampler>, round: number, seed?: number) {
    const played = await playRound(sides, this.testCase, { round, seed, timeoutSeconds: this.timeoutSeconds });
    return { seed: played.seed, samples: played.samples as Samples };
  }
}

function failureOf({ expert, base = expert, prediction }: Samples, where: string): Verdict | null {
  if (!prediction.ok) {
    return unmeasured(prediction.problem === "timed_out" ? "timed_out" : "incorrect", `${where}: ${prediction.detail}`);
  }
  const wrong = base.ok && difference(base.outputs, prediction.outputs);
  return wrong ? unmeasured("incorrect", `${where}: the output is wrong (${wrong})`) : null;
}
