// Plays one case's rounds for admission, `score` and `verify`, checks their outputs, and says whose fault a failure is.

import { patchDifference } from "../outputs/index.js";
import { type Reading, toReading } from "./added-cost.js";
import { findBindingDifference, findDeparture, repeatDeparture } from "./differences.js";
import { alignMemoryTraces } from "./memory.js";
import { type Clock, RoundTaker } from "./round.js";
import { type Case, readOutputs, type Sample, type SampleRequest, type Sampler, type Timed } from "./sample.js";

/** Seeds that one round may use up. One on which the base or the expert fails is no test of the prediction. */
const MAX_DRAWS = 10;
/** The same for a round that decides nothing. */
const OPTIONAL_DRAWS = 2;
/** How often a seed is played again before a failure on it is held against the prediction. */
const REPLAYS = 2;
/** The same for a wrong answer that does not repeat, which only a base or an expert that wavers too can excuse. */
const PATIENT_REPLAYS = 8;
/** This many stalls that did not repeat are the prediction's own, if base and expert never had one. */
const MAX_STALLS = 4;

export type SideName = "base" | "expert" | "prediction";

export interface CaseRoundsOptions {
  /** With no prediction, the expert stands in for it. */
  sides: Record<"base" | "expert", Sampler> & { prediction?: Sampler };
  timeoutSeconds: number;
  countImports?: boolean;
  /** The sides have shared a core on this case before, so they need no first round in turns. */
  hasShared?: boolean;
  /** The first round's outputs are read even if they are the same, to show that this machine can read them. */
  readsFirstRound?: boolean;
  /**
   * What fails the case when base or expert fail on a seed, or disagree. By default only many such seeds in a row do.
   * `repeated`: also an expert that keeps departing from the base on one. `any`: all but one stall.
   */
  failsOn?: "repeated" | "any";
}

/** The record of a round. The base is the slow side, and plays only while it has something to tell. */
export interface Round {
  base?: Reading;
  expert: Reading;
  prediction: Reading;
}

export interface RoundRequest {
  round: number;
  withBase: boolean;
  memory: boolean;
  /** It decides nothing, so it is soon given up, and a time-out is nobody's fault. */
  optional?: boolean;
  /** Samples that were taken before, with their seed. Only the other sides play. */
  earlier?: { seed: number; samples: Partial<Record<SideName, Sample>> };
}

interface SampledRound {
  seed: number;
  clock: Clock;
  samples: { base?: Sample; expert: Sample; prediction: Sample };
}

/** A round in which nothing was wrong. */
export interface PlayedRound extends SampledRound {
  round: Round;
}

/** Base or expert failed, or they disagree. */
export interface Trouble {
  problem: "outputs_differ" | "timed_out" | "crashed" | "crashed_in_memory_pass";
  seed: number;
  detail: string;
  /** The expert departed from the base in every repeat of the seed, with this rough gain. */
  repeated?: { gain: number };
}

interface PredictionFailure {
  status: "timed_out" | "incorrect";
  detail: string;
}

/** A round, with what is wrong in it. */
interface JudgedRound extends SampledRound {
  /** The prediction is then not judged. */
  trouble: Trouble | null;
  failure: PredictionFailure | null;
}

/** The prediction failed, and replays bore that out. */
export class PredictionFailed extends Error {
  constructor(readonly failure: PredictionFailure) {
    super(failure.detail);
  }
}

/** A case does not work on this machine, whatever the prediction. */
export class CaseFailed extends Error {
  /** The trouble, with its place. */
  readonly detail: string;

  constructor(
    { workload, index }: Case,
    readonly trouble: Trouble,
  ) {
    const detail = `${workload.name}, case ${index}, seed ${trouble.seed}: ${trouble.detail}`;
    super(`The task does not work on this machine. ${detail}`);
    this.detail = detail;
  }
}

/**
 * A busy machine can stall any sample, so one time-out proves nothing. One wrong answer does, as a race gives no more,
 * unless base and expert waver on that seed too.
 */
export class CaseRounds {
  /** Rounds in which the prediction alone stalled, and that a replay did not bear out. */
  stalls = 0;
  private controlStalls = 0;
  private controlsWavered = false;
  private readonly taker: RoundTaker;

  constructor(
    private readonly options: CaseRoundsOptions,
    private readonly testCase: Case,
  ) {
    this.taker = new RoundTaker(testCase, options.hasShared);
  }

  /** Throws PredictionFailed or CaseFailed. */
  async play({ earlier, ...request }: RoundRequest): Promise<PlayedRound> {
    const draws = request.optional ? OPTIONAL_DRAWS : MAX_DRAWS;
    for (let draw = 1; ; draw++) {
      const played = await this.judge(request, await this.take(draw === 1 ? { ...request, earlier } : request));
      const { trouble, failure, ...sampled } = played;
      if (!trouble && !failure) return { ...sampled, round: toRound(sampled) };
      if (trouble) await this.throwIfControlsFail(request, played, trouble);
      const mayCount = failure && !(request.optional && failure.status === "timed_out");
      const standing = mayCount && (await this.replay(request, played));
      if (standing) throw new PredictionFailed(standing);
      if (draw < draws) continue;
      throw new CaseFailed(
        this.testCase,
        trouble ?? { problem: "crashed", seed: played.seed, detail: failure?.detail ?? "" },
      );
    }
  }

  /** None of the repeats is a memory pass. */
  private async throwIfControlsFail(round: RoundRequest, { seed, samples }: SampledRound, trouble: Trouble) {
    const { failsOn, sides } = this.options;
    if (!failsOn) return;
    const { base, expert } = samples;
    if (base?.ok) {
      const first = { base, expert, detail: trouble.detail };
      const found = await repeatDeparture(sides, this.testCase, this.makeRequest(round, seed), first);
      if (found.kind === "differs") {
        const problem = expert.ok ? trouble.problem : expert.problem;
        throw new CaseFailed(this.testCase, { ...trouble, problem, repeated: { gain: found.gain } });
      }
    }
    const hasStalled = [base, expert].some((sample) => sample && isStall(sample, round.memory));
    if (failsOn === "any" && (!hasStalled || this.controlStalls++ > 0)) throw new CaseFailed(this.testCase, trouble);
  }

  /** The failure, if it stands when its seed is played again on all three sides. */
  private async replay({ round, memory }: RoundRequest, first: JudgedRound): Promise<PredictionFailure | null> {
    const request = { round, memory, withBase: true };
    const fair = [first];
    const isWrong = ({ failure, samples }: JudgedRound): boolean =>
      failure !== null && !isStall(samples.prediction, memory);
    const repeats = (): boolean => fair.every(({ failure }) => failure);
    for (let replay = 0; replay < (fair.some(isWrong) && !repeats() ? PATIENT_REPLAYS : REPLAYS); replay++) {
      const played = await this.judge(request, await this.take(request, first.seed));
      const { base, expert } = played.samples;
      // A control that stalls neither bears out a wrong answer nor excuses it.
      if (fair.some(isWrong) && [base, expert].some((sample) => sample && isStall(sample, memory))) continue;
      if (played.trouble || (await this.hasExpertMoved(request, first, expert))) return null;
      fair.push(played);
      if (!fair.some(isWrong) && !repeats()) {
        return ++this.stalls >= MAX_STALLS && !this.controlsWavered ? first.failure : null;
      }
    }
    return fair.some(({ samples }) => samples.base) ? (fair.find(isWrong) ?? first).failure : null;
  }

  /** A patch may agree with the base where it departs from the expert, so a base that sat the round out is called in. */
  private async judge(round: RoundRequest, sampled: SampledRound): Promise<JudgedRound> {
    const { seed, samples } = sampled;
    const request = this.makeRequest(round, seed);
    const { expert, prediction, base = expert } = samples;
    const { sides } = this.options;
    const controls = { ...sides, base: samples.base ? sides.base : sides.expert };
    const departure = base.ok && expert.ok && (await findDeparture(controls, this.testCase, request, base, expert));
    if (departure || !base.ok || !expert.ok) {
      this.controlsWavered = true;
      return { ...sampled, trouble: describeTrouble(request, samples, departure), failure: null };
    }
    const judged = { ...sampled, trouble: null };
    const place = `${this.testCase.workload.name}, seed ${seed}`;
    if (!prediction.ok) {
      const status = prediction.problem === "timed_out" ? "timed_out" : "incorrect";
      return { ...judged, failure: { status, detail: `${place}: ${prediction.detail}` } };
    }
    const expected = { base: base.outputs, expert: expert.outputs };
    const pair = {
      testCase: this.testCase,
      request,
      base: { sampler: controls.base, outputs: base.outputs },
      other: { sampler: sides.prediction ?? sides.expert, outputs: prediction.outputs },
    };
    const wrong =
      sides.prediction &&
      (await findBindingDifference(pair, (unspecified) => patchDifference(expected, prediction.outputs, unspecified)));
    if (!wrong) return { ...judged, failure: null };
    if (samples.base) {
      return { ...judged, failure: { status: "incorrect", detail: `${place}: the output is wrong (${wrong})` } };
    }
    const late = await sides.base.sample(this.testCase, request);
    return this.judge(round, { ...sampled, samples: alignMemoryTraces({ ...samples, base: late }) });
  }

  /** Whether the expert gave two answers for one seed. */
  private async hasExpertMoved(round: RoundRequest, { seed, samples }: SampledRound, again: Sample): Promise<boolean> {
    const sides = { ...this.options.sides, base: this.options.sides.expert };
    const { expert } = samples;
    return (
      expert.ok && (await findDeparture(sides, this.testCase, this.makeRequest(round, seed), expert, again)) !== null
    );
  }

  private makeRequest<Seed>({ round, memory }: RoundRequest, seed: Seed) {
    const { timeoutSeconds, countImports } = this.options;
    return { round, seed, memory, timeoutSeconds, ...(countImports && { countImports }) };
  }

  /** A replay's outputs are always read, since they are also compared with those of the round that it repeats. */
  private async take(round: RoundRequest, replayed?: number): Promise<SampledRound> {
    const { withBase, earlier } = round;
    const playing = Object.entries(this.options.sides).filter(
      ([name]) => (withBase || name !== "base") && !earlier?.samples[name as SideName],
    );
    const leaveUnread = replayed === undefined && !(this.options.readsFirstRound && round.round === 0);
    const request = { ...this.makeRequest(round, replayed ?? earlier?.seed), leaveUnread };
    const { seed, clock, ...taken } = await this.taker.take(Object.fromEntries(playing), request);
    const samples = await this.readUnlessSame({ ...earlier?.samples, ...taken.samples }, this.makeRequest(round, seed));
    const all = alignMemoryTraces({ prediction: samples.expert, ...samples } as SampledRound["samples"]);
    return { seed, clock, samples: all };
  }

  /** Sides that sent the very same bytes agree, and reading those would take longer than the round. */
  private async readUnlessSame(samples: Partial<Record<SideName, Sample>>, request: SampleRequest) {
    const digests = new Set(Object.values(samples).map((sample) => sample.ok && sample.unread?.digest));
    if (digests.size === 1) return samples;
    const read = { ...samples };
    for (const [name, sample] of Object.entries(samples) as [SideName, Sample][]) {
      read[name] = (await readOutputs(sample)) ?? (await this.options.sides[name]?.sample(this.testCase, request));
    }
    return read;
  }
}

/** A failure that the machine can cause, or in a memory pass the probes. */
function isStall(sample: Sample, memory: boolean): boolean {
  return !sample.ok && (sample.problem === "timed_out" || sample.atLimit === true || memory);
}

function toRound({ samples }: SampledRound): Round {
  const { base, expert, prediction } = samples as { base?: Timed; expert: Timed; prediction: Timed };
  return { base: base && toReading(base), expert: toReading(expert), prediction: toReading(prediction) };
}

function describeTrouble(
  { seed, memory }: SampleRequest,
  { base, expert }: SampledRound["samples"],
  departure: string | false | null,
): Trouble {
  const [name, sample] = base && !base.ok ? ["base", base] : ["expert", expert];
  if (sample.ok) return { problem: "outputs_differ", seed, detail: String(departure) };
  const problem = memory && sample.problem === "crashed" ? "crashed_in_memory_pass" : sample.problem;
  return { problem, seed, detail: `on the ${name}, ${sample.detail}` };
}
