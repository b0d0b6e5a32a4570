import type { ChangedCode } from "../../contract.js";
import { type GrownDraft, withImports } from "./drafts.js";
import { agree, type Failure, failed, type Sides, type Trial } from "./trials.js";

const FIRST_SIZE = 4;
/** Seconds on the base: for screening, for proposing, and for gains that show only on large inputs. */
const AIMS = { screen: 0.005, propose: 0.03, large: 0.15 };
const SCREENING_SHARE = 0.55;
const FINALISTS = 8;
const LARGE_FINALISTS = 3;
const PER_OUTLINE = 2;
const CLEAR_GAIN = 1.35;
/** A draft whose work varies more than this between seeds would need very many rounds to measure. */
const STEADY_RATIO = 2;
const SEEDS = [11, 12, 13];

export interface Tried {
  draft: GrownDraft;
  size: number;
  /** On the base. */
  seconds: number;
  gain: number;
  agrees: boolean;
  steady: boolean;
  /** Its result depends on the seed. */
  seeded: boolean;
}

export interface Found {
  /** The most promising first. */
  ranked: Tried[];
  screened: number;
  /** How many drafts were turned down, by reason. */
  rejected: Map<string, number>;
}

/** Screens many drafts at a small size, then checks the best at full size and on several seeds. */
export async function searchDrafts(
  drafts: GrownDraft[],
  sides: Sides,
  changed: ChangedCode[],
  deadline: number,
): Promise<Found> {
  const rejected = new Map<string, number>();
  async function attempt(draft: GrownDraft, size: number, aim: number): Promise<Tried[]> {
    const isScreening = aim === AIMS.screen;
    const result = await tryDraft(draft, size, aim, sides, isScreening ? SEEDS.slice(0, 1) : SEEDS, changed);
    if (typeof result !== "string") return [result];
    rejected.set(result, (rejected.get(result) ?? 0) + 1);
    return [];
  }

  const screeningEnd = performance.now() + (deadline - performance.now()) * SCREENING_SHARE;
  const screened: Tried[] = [];
  let count = 0;
  for (const draft of drafts) {
    const now = performance.now();
    if (now > (screened.length > 0 ? screeningEnd : deadline) || hasEnough(screened, count)) break;
    count++;
    screened.push(...(await attempt(draft, FIRST_SIZE, AIMS.screen)));
  }

  const finalists: Tried[] = [];
  for (const { draft, size } of diverse(screened, screened.length)) {
    if (finalists.length >= FINALISTS || (finalists.length > 0 && performance.now() > deadline)) break;
    finalists.push(...(await attempt(draft, size, AIMS.propose)));
  }

  for (const tried of diverse(finalists, PER_OUTLINE).slice(0, LARGE_FINALISTS)) {
    if (finalists.some(hasClearGain) || performance.now() > deadline) break;
    const [larger] = await attempt(tried.draft, tried.size, AIMS.large);
    if (larger && hasClearGain(larger)) finalists[finalists.indexOf(tried)] = larger;
  }
  return { ranked: diverse(finalists, PER_OUTLINE), screened: count, rejected };
}

function hasClearGain({ gain, agrees }: Tried): boolean {
  return agrees && gain >= CLEAR_GAIN;
}

function hasEnough(screened: Tried[], count: number): boolean {
  return count >= 3 * FINALISTS && screened.filter((tried) => tried.agrees && tried.gain > 2).length >= FINALISTS;
}

/** Gives the reason if the draft is of no use. */
async function tryDraft(
  draft: GrownDraft,
  from: number,
  aim: number,
  { base, expert }: Sides,
  seeds: number[],
  changed: ChangedCode[],
): Promise<Tried | string> {
  const sizing = await base.findSize(draft.code, from, aim);
  if (failed(sizing)) return reasonOf(sizing, "base");
  if (sizing.seconds < Math.min(aim / 5, 0.002)) return "did not take longer as it grew";
  const request = { code: draft.code, size: sizing.size, limit: 0.3 + 20 * Math.max(aim, sizing.seconds) };

  const pairs: { before: Trial; after: Trial }[] = [];
  for (const seed of seeds) {
    const before = await base.run({ ...request, seed });
    if (failed(before)) return reasonOf(before, "base");
    const after = await expert.run({ ...request, seed });
    if (failed(after)) return reasonOf(after, "expert");
    pairs.push({ before, after });
  }
  const times = pairs.map(({ before }) => before.seconds);
  const tried = {
    draft,
    size: sizing.size,
    seconds: median(times),
    gain: median(pairs.map(({ before, after }) => before.seconds / after.seconds)),
    agrees: pairs.every(({ before, after }) => agree(before, after)),
    steady: Math.max(...times) <= STEADY_RATIO * Math.min(...times),
    seeded: seeds.length === 1 || new Set(pairs.map(({ before }) => before.exact)).size > 1,
  };
  const [first] = pairs;
  if (!first || seeds.length === 1) return tried;

  const watched = await base.run({ ...request, seed: seeds[0] as number, watch: changed });
  if (failed(watched)) return reasonOf(watched, "base");
  if (changed.length > 0 && !watched.reached) return "missed the changed code once grown";
  if (!agree(watched, first.before)) return "disagreed with itself";
  return { ...tried, draft: withImports(draft, [...watched.late_imports, ...first.after.late_imports]) };
}

function reasonOf({ raised }: Failure, side: string): string {
  return `${raised ? "raised an error" : "ran out of time or memory"} on the ${side}`;
}

function median(values: number[]): number {
  return [...values].sort((a, b) => a - b)[Math.floor(values.length / 2)] as number;
}

/** Past a few times, more gain matters less than a workload that is steady and that checks something. */
function merit({ gain, agrees, steady, seeded }: Tried): number {
  const worth = Math.log(Math.min(gain, 3)) + Math.log(Math.max(gain, 1)) / 20;
  return agrees ? worth * (steady ? 1 : 0.4) * (seeded ? 1 : 0.6) : -10;
}

/** Best first, with each further draft of one API or one outline counting for less. */
function diverse(all: Tried[], perOutline: number): Tried[] {
  const chosen: Tried[] = [];
  let waiting = all;
  while (waiting.length > 0) {
    const scores = waiting.map((tried) => {
      const sameApi = chosen.filter(({ draft }) => draft.api === tried.draft.api).length;
      return merit(tried) * 0.9 ** sameApi * 0.8 ** siblings(tried, chosen) - 0.01 * sameApi;
    });
    const best = waiting[scores.indexOf(Math.max(...scores))] as Tried;
    chosen.push(best);
    waiting = waiting.filter((tried) => tried !== best && siblings(tried, chosen) < perOutline);
  }
  return chosen;
}

function siblings({ draft }: Tried, others: Tried[]): number {
  return others.filter((other) => other.draft.outline === draft.outline).length;
}
