import type { ChangedCode } from "../../contract.js";
import { type Assessed, type Rejection, screen, verify } from "./assessment.js";
import type { GrownDraft } from "./drafts.js";
import type { Sides } from "./trials.js";

/** Seconds on the base: for a proposal, and for gains that show only on large inputs. */
const AIMS = { usual: 0.03, large: 0.15 };
const SCREENING_SHARE = 0.6;
const FINALISTS = 6;
const LARGE_FINALISTS = 3;
const PER_OUTLINE = 2;
const CLEAR_GAIN = 1.35;
/** Screening ends early once it has tried this many drafts, and this many of them showed a clear gain. */
const ENOUGH = { tried: 20, gaining: 6 };

export interface Found {
  /** The most promising first. */
  ranked: Assessed[];
  screened: number;
  /** How many drafts were turned down, by reason. */
  rejected: Map<Rejection, number>;
}

/** Screens many drafts at a small size, then verifies the best at full size. */
export async function searchDrafts(
  drafts: GrownDraft[],
  sides: Sides,
  changed: ChangedCode[],
  deadline: number,
): Promise<Found> {
  const rejected = new Map<Rejection, number>();
  function survivors(result: Assessed | Rejection): Assessed[] {
    if (typeof result !== "string") return [result];
    rejected.set(result, (rejected.get(result) ?? 0) + 1);
    return [];
  }

  const screeningEnd = performance.now() + (deadline - performance.now()) * SCREENING_SHARE;
  const screened: Assessed[] = [];
  let count = 0;
  for (const draft of drafts) {
    if (count >= ENOUGH.tried && screened.filter(hasClearGain).length >= ENOUGH.gaining) break;
    if (performance.now() > (screened.length > 0 ? screeningEnd : deadline)) break;
    count++;
    screened.push(...survivors(await screen(draft, sides)));
  }

  const finalists: Assessed[] = [];
  // Screening compares results only in the cheap way, which cannot show that they differ.
  const hopeful = screened.map((assessed) => ({ ...assessed, agrees: true }));
  for (const assessed of diverse(hopeful, PER_OUTLINE + 1)) {
    const agreeing = finalists.filter(({ agrees }) => agrees).length;
    if (agreeing >= FINALISTS || (finalists.length > 0 && performance.now() > deadline)) break;
    finalists.push(...survivors(await verify(assessed, AIMS.usual, sides, changed)));
  }

  for (const assessed of diverse(finalists, 1).slice(0, LARGE_FINALISTS)) {
    if (finalists.some(hasClearGain) || performance.now() > deadline) break;
    if (assessed.bulky) continue;
    const [larger] = survivors(await verify(assessed, AIMS.large, sides, changed));
    if (larger && hasClearGain(larger)) finalists[finalists.indexOf(assessed)] = larger;
  }
  return { ranked: diverse(finalists, PER_OUTLINE), screened: count, rejected };
}

function hasClearGain({ gain, agrees }: Assessed): boolean {
  return agrees && gain >= CLEAR_GAIN;
}

/** Past a few times, more gain matters less than a workload that is steady and that checks something. */
function merit({ gain, agrees, steady, seeded, bulky }: Assessed): number {
  const worth = Math.log(Math.min(gain, 3)) + Math.log(Math.max(gain, 1)) / 20;
  return agrees ? worth * (steady ? 1 : 0.4) * (seeded ? 1 : 0.6) * (bulky ? 0.6 : 1) : -10;
}

/** Best first, with each further draft of one API or one outline counting for less. */
function diverse(all: Assessed[], perOutline: number): Assessed[] {
  const chosen: Assessed[] = [];
  let waiting = all;
  while (waiting.length > 0) {
    const scores = waiting.map((assessed) => {
      const sameApi = chosen.filter(({ draft }) => draft.api === assessed.draft.api).length;
      return merit(assessed) * 0.9 ** sameApi * 0.8 ** siblings(assessed, chosen) - 0.01 * sameApi;
    });
    const best = waiting[scores.indexOf(Math.max(...scores))] as Assessed;
    chosen.push(best);
    waiting = waiting.filter((assessed) => assessed !== best && siblings(assessed, chosen) < perOutline);
  }
  return chosen;
}

function siblings({ draft }: Assessed, others: Assessed[]): number {
  return others.filter((other) => other.draft.outline === draft.outline).length;
}
