// Rounds: a sample from every side on one seed, taken in turns or at once on one core.

import { randomInt } from "node:crypto";
import { z } from "zod";
import { alignMemoryTraces } from "./memory.js";
import type { Case, CoreUse, Sample, SampleRequest, Sampler, Timed } from "./sample.js";

/** Seeds fit every common generator. */
const SEED_LIMIT = 2 ** 31;
/** A case stops sharing for good once this many more of its shared rounds were disturbed than were not. */
const DISTURBED_ROUNDS = 2;
/** A larger share of a call that may be a mere wait makes its time a wall clock's. */
const NEGLIGIBLE_CHARGE = 0.05;

/** How times were taken: with the sides at once, in turns, or in turns on a system that does not tell waits for a core. */
export const clockSchema = z.enum(["shared_core", "in_turns", "wall"]);
export type Clock = z.infer<typeof clockSchema>;

export interface RoundOptions
  extends Pick<SampleRequest, "timeoutSeconds" | "memory" | "countImports" | "leaveUnread"> {
  round: number;
  /** Given only to look at a round's outputs again. Such a round is taken in turns. */
  seed?: number;
}

export interface TakenRound<Name extends string> {
  seed: number;
  order: Name[];
  clock: Clock;
  samples: Record<Name, Sample>;
}

export function newSeed(): number {
  return randomInt(SEED_LIMIT);
}

/**
 * Takes one case's rounds. Each has a new seed, so that nothing saved from an earlier one is of use.
 *
 * While half of each side's calls or more have shown that they can, the calls share a core. The scheduler then alternates them every
 * few milliseconds, so all meet the same machine.
 */
export class RoundTaker {
  private order: string[] = [];
  /** For each side, by how many its calls that could share a core outnumber the others. */
  private readonly leads = new Map<string, number>();
  /** The same for shared rounds, by their worst side. A call may be plain alone and not beside another. */
  private sharedLead = 0;
  /** The least that a call of the base slept. */
  private baseSlept?: number;

  /** With `hasShared`, the same sides have shared a core on this case before. */
  constructor(
    private readonly testCase: Case,
    private readonly hasShared = false,
  ) {}

  async take<Name extends string>(
    sides: Record<Name, Sampler>,
    { seed: given, ...options }: RoundOptions,
  ): Promise<TakenRound<Name>> {
    const request = { ...options, seed: given ?? newSeed() };
    const names = Object.keys(sides) as Name[];
    if (request.memory) {
      const order = drawOrder(names);
      const samples = alignMemoryTraces(await this.takeInTurns(sides, order, request));
      return { seed: request.seed, order, clock: "in_turns", samples };
    }
    const order = this.chooseOrder(names, request.round);
    const isShared = given === undefined && this.mayShare();
    const samples = await (isShared ? this.takeAtOnce(sides, order, request) : this.takeInTurns(sides, order, request));
    const timed = Object.entries<Sample>(samples).flatMap(([name, sample]) => (sample.ok ? [{ name, sample }] : []));
    for (const { name, sample } of timed) this.learn(name, sample.coreUse);
    if (isShared) this.sharedLead += timed.every(({ sample }) => sample.coreUse?.canShare) ? 1 : -1;

    let knowsWaits = timed.every(({ sample }) => sample.coreUse?.isWhole);
    for (const { name, sample } of timed) {
      const charge = findSpinning(sample, this.baseSlept);
      if (name === "base" || charge === 0) continue;
      samples[name as Name] = { ...sample, seconds: sample.seconds + charge };
      knowsWaits &&= charge < NEGLIGIBLE_CHARGE * sample.seconds;
    }
    return { seed: request.seed, order, clock: isShared ? "shared_core" : knowsWaits ? "in_turns" : "wall", samples };
  }

  private mayShare(): boolean {
    const isKnown = this.hasShared || this.leads.size > 1;
    return isKnown && Math.min(...this.leads.values()) >= 0 && this.sharedLead > -DISTURBED_ROUNDS;
  }

  private learn(name: string, use?: CoreUse): void {
    this.leads.set(name, (this.leads.get(name) ?? 0) + (use?.canShare ? 1 : -1));
    if (name === "base" && use?.isWhole)
      this.baseSlept = Math.min(this.baseSlept ?? use.slept, use.canShare ? 0 : use.slept);
  }

  /**
   * Random, so that drift favours no side, and reversed in the round after. Were every order drawn anew, one side would
   * now and then go first in most rounds, and a penalty for going first would look like a gain.
   */
  private chooseOrder<Name extends string>(names: Name[], round: number): Name[] {
    const isPaired = round % 2 === 1 && this.order.toSorted().join() === names.toSorted().join();
    const order = isPaired ? (this.order.toReversed() as Name[]) : drawOrder(names);
    this.order = order;
    return order;
  }

  private async takeInTurns<Name extends string>(sides: Record<Name, Sampler>, order: Name[], request: SampleRequest) {
    const samples = {} as Record<Name, Sample>;
    for (const name of order) samples[name] = await sides[name].sample(this.testCase, request);
    return samples;
  }

  /** No call starts until every side has prepared its inputs, or has ended. */
  private async takeAtOnce<Name extends string>(sides: Record<Name, Sampler>, order: Name[], request: SampleRequest) {
    const arrivals: Promise<void>[] = [];
    const releases: (() => void)[] = [];
    const taking = order.map(async (name) => {
      let arrive = (): void => {};
      arrivals.push(new Promise((resolve) => (arrive = resolve)));
      const released = new Promise<void>((resolve) => releases.push(resolve));
      function start(): Promise<void> {
        arrive();
        return released;
      }
      return [name, await sides[name].sample(this.testCase, { ...request, start }).finally(arrive)] as const;
    });
    // A side that is lost must not leave another's sample running.
    const ended = Promise.allSettled(taking);
    await Promise.all(arrivals);
    for (const release of releases) release();
    await ended;
    return Object.fromEntries(await Promise.all(taking)) as Record<Name, Sample>;
  }
}

/** The base goes first or last, so that expert and patch run back to back. */
function drawOrder<Name extends string>(names: Name[]): Name[] {
  const waiting = names.filter((name) => name !== "base");
  const others = [...waiting].flatMap(() => waiting.splice(randomInt(waiting.length), 1));
  const base = names.filter((name) => name === "base");
  return randomInt(2) === 0 ? [...base, ...others] : [...others, ...base];
}

/**
 * A side could spin where the base sleeps, and on a busy core that would pass for a wait. So its wait is charged as far as
 * it may stand for that sleep.
 */
function findSpinning({ coreUse }: Timed, baseSlept = 0): number {
  return coreUse ? Math.max(0, Math.min(coreUse.waited, baseSlept - coreUse.slept)) : 0;
}
