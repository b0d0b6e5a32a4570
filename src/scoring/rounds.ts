// Plays a task's rounds until the rules are settled.

import {
  CaseFailed,
  CaseRounds,
  type CaseRoundsOptions,
  type PlayedRound,
  PredictionFailed,
  type RoundRequest,
} from "../bench/case-rounds.js";
import { MEMORY_METRICS, type Pass } from "../bench/metric.js";
import type { Task } from "../formats/task.js";
import {
  type CaseRecord,
  improvesMemory,
  isTarget,
  listCases,
  sumSeconds,
  type TaskCase,
  type WantedRounds,
} from "./cases.js";
import { listLogRatios } from "./cost-ratios.js";
import { unmeasured, type Verdict } from "./result.js";
import type { ResultFlag } from "./result-codes.js";
import {
  applyRules,
  canConfirm,
  isLost,
  looksGained,
  looksWorse,
  makeVerdict,
  type RuleResult,
  type ScoringRules,
} from "./rules.js";

/** A patch that has lost by then, and gains nothing, is not worth `min_rounds`. */
const FIRST_LOOK = 3;
/** Memory passes of every case before the first look, where memory decides. */
const OPENING_MEMORY_ROUNDS = 2;
/** After this share of `max_seconds`, a less certain answer about parity will do. */
const UNHURRIED_SHARE = 0.1;
/** Memory passes that decide nothing go on up to `min_rounds` while their log ratios differ by more than this. */
const MEMORY_AGREEMENT = 0.1;
/** Each look at the samples is a chance to be misled, so a case's rounds grow by this share between two. */
const LOOK_GROWTH = 0.2;

export interface RoundsOptions extends CaseRoundsOptions {
  cases: TaskCase[];
  /** The base's and the expert's memory passes that decide nothing, kept from one patch of a task to the next. */
  knownPasses?: Map<string, PlayedRound>;
  progress(activity: string): void;
}

export function planRounds(
  task: Task,
  sides: RoundsOptions["sides"],
  progress: RoundsOptions["progress"],
): RoundsOptions {
  return { sides, cases: listCases(task), timeoutSeconds: task.limits.sample_seconds, progress };
}

/**
 * Runs base, expert and prediction in the same rounds, until the verdict is clear or the budget ends. Throws if a
 * target does not work here.
 */
export async function measurePrediction(options: RoundsOptions, rules: ScoringRules): Promise<Verdict> {
  const scheduler = new RoundScheduler(options);
  try {
    await sampleUntilDecided(scheduler, rules);
    await sampleOptionalMemory(scheduler, rules);
  } catch (error) {
    if (error instanceof PredictionFailed) return unmeasured(error.failure.status, error.failure.detail);
    throw error;
  }
  const verdict = makeVerdict(scheduler.records, rules);
  return { ...verdict, flags: [...verdict.flags, ...scheduler.flags] };
}

async function sampleUntilDecided(scheduler: RoundScheduler, rules: ScoringRules): Promise<void> {
  // Neighbours can only take a success away, so at first they play just to show a wrong output.
  const targeted = scheduler.records.filter((record) => !isNeighbour(record, scheduler.records));
  await scheduler.playUpTo("time", 1);
  await scheduler.playUpTo("time", FIRST_LOOK, targeted);
  if (scheduler.records.some(improvesMemory))
    await scheduler.playUpTo("memory", Math.max(OPENING_MEMORY_ROUNDS, rules.memory_rounds));
  for (const rounds of new Set([FIRST_LOOK, Math.min(FIRST_LOOK + 1, rules.min_rounds), rules.min_rounds])) {
    await scheduler.playUpTo("time", rounds, targeted);
    if (isLost(applyRules(scheduler.records, rules)) && !looksGained(scheduler.records, rules)) return;
  }
  await scheduler.playUpTo("time", FIRST_LOOK);
  if (isLost(applyRules(scheduler.records, rules))) return;
  await scheduler.playUpTo("time", rules.min_rounds);
  const judge = (spent: number) => applyRules(scheduler.records, rules, spent > UNHURRIED_SHARE);
  await scheduler.playUntilSettled(rules, judge, scheduler.seconds);
}

/** A guard of a workload that holds no target. */
function isNeighbour({ workload }: CaseRecord, records: CaseRecord[]): boolean {
  return !records.some((record) => record.workload.name === workload.name && isTarget(record));
}

/** No metric reads a neighbour's memory. It can only flag a success with `spends_memory`, and one pass can clear it. */
async function sampleOptionalMemory(scheduler: RoundScheduler, rules: ScoringRules): Promise<void> {
  const { records } = scheduler;
  if (records.some(improvesMemory)) return;
  const { memory_rounds, min_rounds } = rules;
  const lost = isLost(applyRules(records, rules));
  function countWanted(record: CaseRecord): number {
    if (isNeighbour(record, records)) {
      if (lost) return 0;
      if (!MEMORY_METRICS.some((metric) => looksWorse(record, metric, rules))) return Math.min(1, memory_rounds);
    }
    return memoryWavers(record) ? Math.max(memory_rounds, min_rounds) : memory_rounds;
  }
  for (const record of records) {
    while (record.memory.length < countWanted(record)) if (!(await scheduler.playOptionalMemory(record))) break;
  }
}

function memoryWavers(record: CaseRecord): boolean {
  return MEMORY_METRICS.some((metric) => {
    const logs = listLogRatios(record, metric, "base", "prediction");
    return Math.max(...logs) - Math.min(...logs) > MEMORY_AGREEMENT;
  });
}

/** Plays rounds and keeps their record. It throws PredictionFailed, or CaseFailed for a target. */
export class RoundScheduler {
  /** The time that the samples took. */
  seconds = 0;
  readonly flags = new Set<ResultFlag>();
  /** Why each guard that does not work here was left out. */
  readonly failedGuards: CaseFailed[] = [];
  private readonly runners: Map<CaseRecord, CaseRounds>;
  private played = 0;

  constructor(private readonly options: RoundsOptions) {
    this.runners = new Map(
      options.cases.map((entry) => [{ ...entry, time: [], memory: [] }, new CaseRounds(options, entry)]),
    );
  }

  get records(): CaseRecord[] {
    return [...this.runners.keys()];
  }

  /** Brings the cases up to this many rounds, in turn, so that a wrong output anywhere is found early. */
  async playUpTo(pass: Pass, rounds: number, records = this.records): Promise<void> {
    for (let round = 0; round < rounds; round++) {
      for (const record of records) if (record[pass].length <= round) await this.play(record, pass, true);
    }
  }

  /**
   * Plays the rounds that the open rules want, until one has surely failed, all are settled or the budget ends. That
   * counts from `since`, and `judge` is told the share of it that is spent.
   */
  async playUntilSettled(rules: ScoringRules, judge: (spent: number) => RuleResult[], since = 0): Promise<void> {
    for (;;) {
      const spent = (this.seconds - since) / rules.max_seconds;
      const results = judge(spent);
      if (isLost(results)) return;
      // A patch that slows a case spends the time itself, and must not escape by that.
      const over = spent > 1 && canConfirm(this.records, rules);
      const wants = results.flatMap(({ settled, starved, wants }) => (settled || (over && !starved) ? [] : wants));
      if (!(await this.grant(wants, rules.max_rounds))) return;
    }
  }

  /** False if no rounds are left to grant. */
  private async grant(wants: WantedRounds[], maxRounds: number): Promise<boolean> {
    const before = this.played;
    for (const record of this.records) {
      for (const pass of ["time", "memory"] as const) {
        const own = wants.filter((want) => isSameCase(want.record, record) && want.pass === pass);
        if (own.length === 0) continue;
        const withBase = own.some((want) => want.withBase);
        const played = record[pass].length;
        const rounds = Math.min(maxRounds - played, Math.max(1, Math.floor(LOOK_GROWTH * played)));
        for (let round = 0; round < rounds; round++) await this.play(record, pass, withBase);
      }
    }
    return this.played > before;
  }

  /** A memory pass that decides nothing. Memory does not drift, so the other sides' earlier passes will do. */
  async playOptionalMemory(record: CaseRecord): Promise<boolean> {
    const key = JSON.stringify([record.workload.name, record.index, record.memory.length]);
    const { knownPasses } = this.options;
    const known = knownPasses?.get(key);
    const earlier = known && { seed: known.seed, samples: { base: known.samples.base, expert: known.samples.expert } };
    const played = await this.play(record, "memory", true, { optional: true, earlier });
    if (played) knownPasses?.set(key, played);
    return played !== null;
  }

  private async play(
    record: CaseRecord,
    pass: Pass,
    withBase: boolean,
    { optional, earlier }: Pick<RoundRequest, "optional" | "earlier"> = {},
  ): Promise<PlayedRound | null> {
    const runner = this.runners.get(record);
    if (!runner) return null;
    this.options.progress(`round ${++this.played}`);
    try {
      const request = { round: record[pass].length, memory: pass === "memory", withBase, optional, earlier };
      const played = await runner.play(request);
      const { round } = played;
      record[pass].push(round);
      if (played.clock === "wall") this.flags.add("wall_clock");
      this.seconds += sumSeconds(round.base, round.expert, round.prediction);
      return played;
    } catch (error) {
      if (!(error instanceof CaseFailed) || (!optional && isTarget(record))) throw error;
      this.flags.add(optional ? "memory_not_measured" : "unreliable_guards");
      if (!optional && this.runners.delete(record)) this.failedGuards.push(error);
      return null;
    } finally {
      if (runner.stalls > 0) this.flags.add("rounds_replayed");
    }
  }
}

/** Rules judge copies of the records, with the work outside the clock added. */
function isSameCase(one: TaskCase, other: TaskCase): boolean {
  return one.workload === other.workload && one.index === other.index;
}
