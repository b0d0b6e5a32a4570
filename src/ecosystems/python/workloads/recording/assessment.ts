// Grows one draft, and finds out on both sides what it gains and whether it is sound.

import { difference, findUnspecified } from "../../../../outputs/index.js";
import type { ChangedCode } from "../../../trees.js";
import { type GrownDraft, withImports } from "./drafts.js";
import { agree, failed, type PythonTrial, type TrialFailure, type TrialRequest, type TrialServers } from "./trials.js";

const FIRST_SIZE = 4;
const SCREENING_SECONDS = 0.003;
const SHORTEST_SECONDS = 0.000_7;
/** In each trial. */
const RUNS = { screening: 3, verifying: 2 };
const SEEDS = [11, 12, 13] as const;
/** A gain below this is not worth a second look. */
const HINT_OF_GAIN = 1.12;
/** Work that varies more than this between seeds would need very many rounds to measure. */
const STEADY_RATIO = 2.2;
/** Noise and warming up seldom make a first run this much longer than a later one. */
const MEMO_RATIO = 3;
/** Two pairs settle a gain outside this range. */
const DOUBTFUL_GAINS = { low: 1.05, high: 1.8 };
/** What each sample may spend on making inputs and reading the result. Comparing them costs about as much again. */
const UNTIMED_SECONDS = 0.15;
const RESULT_BYTES = 3_000_000;
/** From this count on, 2% of it is enough different values for two seeds seldom to meet. */
const VARIED_COUNT = 5_000;

export interface Assessed {
  draft: GrownDraft;
  size: number;
  /** On the base. */
  seconds: number;
  /** The base's time grows about as the size does to this power. */
  power: number;
  /** In time, or in memory once it has been sized for that. */
  gain: number;
  /** How far each side's heap grew. Only screening looks, and sizing for memory. */
  heap: { base: number; expert: number };
  sizedForMemory?: true;
  agrees: boolean;
  steady: boolean;
  /** Its result depends on the seed. */
  seeded: boolean;
  empty: boolean;
  /** How many times larger it could be before samples are slow to prepare and compare. */
  room: number;
  /** The same if its inputs are read too. That cost may be paid to find a gain, but not to lengthen a call. */
  roomToRead?: number;
}

/** Why a draft is of no use, in words that follow a count. */
export type DraftRejection = string;

interface Pair {
  before: PythonTrial;
  after: PythonTrial;
}

/** A first look, at a small size. It stops as soon as the draft shows no gain. */
export function screen(draft: GrownDraft, sides: TrialServers): Promise<Assessed | DraftRejection> {
  return assess(
    draft,
    FIRST_SIZE,
    SCREENING_SECONDS,
    sides,
    (pairs) => estimateGain(pairs) >= HINT_OF_GAIN && isInDoubt(pairs),
  );
}

/** Grows a draft to `aim` seconds, and checks it as the workloads stage will. */
export async function verify(
  screened: Assessed,
  aim: number,
  sides: TrialServers,
  changed: ChangedCode[],
): Promise<Assessed | DraftRejection> {
  const plain = await verifyAsItIs(screened, aim, sides, changed);
  if (typeof plain === "string") return plain;
  const power = Math.max(screened.power, fitPower(screened.size, screened.seconds, plain.size, plain.seconds));
  const verified = { ...plain, power, heap: screened.heap };
  if (verified.seeded || !verified.agrees) return verified;
  for (const draft of listVariedDrafts(screened.draft)) {
    const varied = await verifyAsItIs({ ...verified, draft }, aim, sides, changed);
    if (typeof varied !== "string" && varied.seeded && varied.agrees) return { ...varied, power, heap: screened.heap };
  }
  return verified;
}

/** At least 1, since the fixed cost of a call makes small sizes look flat. */
export function fitPower(size: number, cost: number, largerSize: number, largerCost: number): number {
  return largerSize > size ? Math.max(1, Math.log(largerCost / cost) / Math.log(largerSize / size)) : 1;
}

export function listVariedDrafts(draft: GrownDraft): GrownDraft[] {
  return draft.varied.map((code) => ({ ...draft, code, counted: false, varied: [] }));
}

/** Whether the results of trials with different seeds tell the seeds apart. */
export function followsSeed({ counted }: GrownDraft, size: number, trials: PythonTrial[]): boolean {
  if ((counted && size < VARIED_COUNT) || trials.every(({ guessable }) => guessable)) return false;
  return new Set(trials.map(({ digests }) => digests.raw)).size === trials.length;
}

async function verifyAsItIs(
  screened: Assessed,
  aim: number,
  sides: TrialServers,
  changed: ChangedCode[],
): Promise<Assessed | DraftRejection> {
  const watched = await sides.base.run({ ...makeRequest(screened, aim), seed: SEEDS[0], watch: changed });
  if (failed(watched)) return rejection(watched, "base");
  if (changed.length > 0 && !watched.reached) return "missed the changed code once grown";
  const assessed = await assess(screened.draft, screened.size, aim, sides, isInDoubt);
  if (typeof assessed === "string") return assessed;
  const verified = { ...assessed, draft: withImports(assessed.draft, watched.late_imports) };
  if (assessed.agrees) return verified;

  const request = makeRequest(assessed, aim);
  const thorough = { ...request, seed: SEEDS[0], limit: 4 * request.limit, thorough: true };
  const pair = await runPair(thorough, sides);
  if (typeof pair === "string") return pair;
  if (agree(pair.before, pair.after)) return { ...verified, agrees: true };
  const again = await sides.base.run(thorough);
  const unspecified = !failed(again) && findUnspecified(pair.before.outputs ?? {}, again.outputs ?? {});
  if (!unspecified) return "disagreed with themselves";
  return { ...verified, agrees: !difference(pair.before.outputs ?? {}, pair.after.outputs ?? {}, unspecified) };
}

function isInDoubt(pairs: Pair[]): boolean {
  const gain = estimateGain(pairs);
  return pairs.length < 2 || (gain > DOUBTFUL_GAINS.low && gain < DOUBTFUL_GAINS.high);
}

async function assess(
  draft: GrownDraft,
  from: number,
  aim: number,
  sides: TrialServers,
  goesOn: (pairs: Pair[]) => boolean,
): Promise<Assessed | DraftRejection> {
  // Dear outputs may keep a draft small, but not out of the screen.
  const readsOutputs = aim !== SCREENING_SECONDS;
  const sizing = await sides.base.findSize(draft.code, from, aim, readsOutputs);
  if (failed(sizing)) return rejection(sizing, "base");
  if (sizing.seconds < SHORTEST_SECONDS) return "did not take longer as they grew";

  const runs = aim === SCREENING_SECONDS ? RUNS.screening : RUNS.verifying;
  const pairs: Pair[] = [];
  for (const seed of SEEDS) {
    const request = makeRequest({ draft, ...sizing }, aim);
    const with_heap = aim === SCREENING_SECONDS && pairs.length === 0;
    const pair = await runPair(
      { ...request, seed, runs, with_heap, limit: (runs + Number(with_heap)) * request.limit },
      sides,
    );
    if (typeof pair === "string") return pair;
    pairs.push(pair);
    if (!goesOn(pairs)) break;
  }
  const times = pairs.map(({ before }) => before.seconds);
  return {
    draft: aim === SCREENING_SECONDS ? draft : withImports(draft, pairs[0]?.after.late_imports ?? []),
    size: sizing.size,
    seconds: lowerMedian(times),
    power: 1,
    gain: estimateGain(pairs),
    heap: { base: pairs[0]?.before.heap ?? 0, expert: pairs[0]?.after.heap ?? 0 },
    agrees: pairs.every(({ before, after }) => agree(before, after)),
    steady: Math.max(...times) <= STEADY_RATIO * Math.min(...times),
    seeded:
      aim === SCREENING_SECONDS ||
      followsSeed(
        draft,
        sizing.size,
        pairs.map(({ before }) => before),
      ),
    empty: pairs.every(({ before }) => before.empty),
    room: lowerMedian(
      pairs.map(({ before }) => Math.min(UNTIMED_SECONDS / before.untimed, RESULT_BYTES / before.bytes)),
    ),
    ...(readsOutputs && { roomToRead: UNTIMED_SECONDS / (sizing.untimed ?? UNTIMED_SECONDS) }),
  };
}

function makeRequest({ draft, size, seconds }: Pick<Assessed, "draft" | "size" | "seconds">, aim: number) {
  return { code: draft.code, size, limit: 0.3 + 20 * Math.max(aim, seconds) };
}

export async function runPair(request: TrialRequest, { base, expert }: TrialServers): Promise<Pair | DraftRejection> {
  // Trials count processor time, so the sides need not wait for each other.
  const [before, after] = await Promise.all([base.run(request), expert.run(request)]);
  if (failed(before)) return rejection(before, "base");
  return failed(after) ? rejection(after, "expert") : discountMemo({ before, after });
}

/** A library that keeps what it has computed, such as a table of primes, does the work in the first run alone. */
function discountMemo({ before, after }: Pair): Pair {
  const isHidden = before.first_seconds / after.first_seconds > before.seconds / after.seconds;
  if (!isHidden || before.first_seconds < MEMO_RATIO * before.seconds) return { before, after };
  return { before: { ...before, seconds: before.first_seconds }, after: { ...after, seconds: after.first_seconds } };
}

export function rejection({ raised, error }: TrialFailure, side: string): DraftRejection {
  return `${raised ? `raised ${error.split(":")[0]}` : "ran out of time or memory"} on the ${side}`;
}

/** Noise only adds time, so the best times count as much as the typical pair. */
function estimateGain(pairs: Pair[]): number {
  const best = (side: keyof Pair): number => Math.min(...pairs.map((pair) => pair[side].seconds));
  const typical = lowerMedian(pairs.map(({ before, after }) => before.seconds / after.seconds));
  return Math.sqrt((typical * best("before")) / best("after"));
}

function lowerMedian(values: number[]): number {
  return [...values].sort((a, b) => a - b)[Math.floor((values.length - 1) / 2)] as number;
}
