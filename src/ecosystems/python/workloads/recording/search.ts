// Spends a budget on the drafts that promise most, and ranks those that it has tried.

import { steer } from "../../../common/moves.js";
import type { ChangedCode } from "../../../trees.js";
import { type Assessed, type DraftRejection, screen, verify } from "./assessment.js";
import type { GrownDraft } from "./drafts.js";
import { savers, sizeForMemory } from "./memory.js";
import type { Budget, TrialServers } from "./trials.js";

/** Seconds on the base: for a proposal, for gains that show only on large inputs, and for work that is known to grow steeply. */
const AIMS = { usual: 0.025, large: 0.15, largest: 0.7 };
const SCREENING_SHARE = 0.6;
/** In a heavy library that share buys a handful of drafts. Until so many are tried or one gains, it is the larger one. */
const SLOW_DRAFTS = { tried: 40, share: 3 };
const FINALISTS = { most: 6, gaining: 4, large: 2, saving: 3 };
/** The share of the budget up to which a first saving of memory is pursued. */
const OVERTIME = 1.5;
const PER_OUTLINE = 2;
/** Screening ends early once it has tried this many drafts, and this many sound ones showed a clear gain. */
const ENOUGH = { tried: 12, gaining: 5 };

export interface RankedDrafts {
  /** The most promising first. */
  ranked: Assessed[];
  screened: number;
  /** How many drafts were turned down, by reason. */
  rejected: Map<DraftRejection, number>;
}

/** Screens many drafts at a small size, then verifies the best at full size. */
export async function searchDrafts(
  drafts: GrownDraft[],
  sides: TrialServers,
  changed: ChangedCode[],
  budget: Budget,
): Promise<RankedDrafts> {
  const { rejected, survivors } = countRejections();
  const screened: Assessed[] = [];
  const waiting = new Set(drafts);
  let count = 0;
  while (waiting.size > 0) {
    const draft = steer([...waiting], screened)[0] as GrownDraft;
    waiting.delete(draft);
    if (count >= ENOUGH.tried && screened.filter(isGood).length >= ENOUGH.gaining) break;
    const isBarelyBegun = count < SLOW_DRAFTS.tried && !screened.some(isGood);
    if (budget.isUsed(isBarelyBegun ? SLOW_DRAFTS.share : screened.length > 0 ? SCREENING_SHARE : 1)) break;
    count++;
    screened.push(...survivors(await screen(draft, sides)));
  }

  budget.forgive(SCREENING_SHARE);

  const finalists: Assessed[] = [];
  // Screening compares results only in the cheap way, which cannot show that they differ.
  const hopeful = screened.map((assessed) => ({ ...assessed, agrees: true }));
  for (const assessed of diverse(hopeful, PER_OUTLINE + 1)) {
    if (finalists.filter(({ agrees }) => agrees).length >= FINALISTS.most) break;
    if (finalists.filter(hasClearGain).length >= FINALISTS.gaining) break;
    if (finalists.length > PROPOSALS_WITHOUT_GAIN && !hasSomeGain(assessed)) break;
    if (finalists.length > 0 && budget.isUsed()) break;
    finalists.push(...survivors(await verify(assessed, AIMS.usual, sides, changed)));
  }

  // Memory shows only on inputs that are dear to sample, so it is left to changes that gain nothing else.
  const saving = finalists.some(isGood) ? [] : savers(hopeful);
  let sized = 0;
  for (const [place, assessed] of saving.slice(0, 2 * FINALISTS.saving).entries()) {
    // Finding no gain in time may have used the whole budget.
    if (sized >= FINALISTS.saving || (place > 0 && budget.isUsed(sized > 0 ? 1 : OVERTIME))) break;
    const found = survivors(await sizeForMemory(assessed, sides, changed));
    finalists.push(...found);
    sized += found.length;
  }

  // A loop over more cases gains no more than a loop over few.
  const growable = diverse(finalists, 1).filter(({ draft, room }) => draft.growth !== "many" && room > 2);
  for (const assessed of growable.slice(0, FINALISTS.large)) {
    if (finalists.some(hasClearGain) || budget.isUsed()) break;
    const [larger] = survivors(await verify(assessed, AIMS.large, sides, changed));
    if (larger && hasClearGain(larger)) finalists[finalists.indexOf(assessed)] = larger;
  }
  return { ranked: keepWorthProposing(diverse(finalists, PER_OUTLINE)), screened: count, rejected };
}

/** For drafts that may gain nothing until they are large. It gives those that gain, or whose outputs differ. */
export async function searchLongInputs(
  drafts: GrownDraft[],
  sides: TrialServers,
  changed: ChangedCode[],
  budget: Budget,
): Promise<RankedDrafts> {
  const { rejected, survivors } = countRejections();
  const grown: Assessed[] = [];
  let count = 0;
  for (const draft of drafts) {
    if (grown.filter(isGood).length >= PER_OUTLINE || (grown.length > 0 && budget.isUsed(SCREENING_SHARE))) break;
    count++;
    for (const screened of survivors(await screen(draft, sides))) {
      grown.push(...survivors(await verify(screened, AIMS.large, sides, changed)));
    }
  }
  for (const [place, assessed] of diverse(grown, 1).entries()) {
    if (grown.some(hasClearGain) || (place > 0 && budget.isUsed())) break;
    const [larger] = survivors(await verify(assessed, AIMS.largest, sides, changed));
    if (larger) grown[grown.indexOf(assessed)] = larger;
  }
  const ranked = keepWorthProposing(diverse(grown, 1)).filter((each) => hasSomeGain(each) || !each.agrees);
  return { ranked, screened: count, rejected };
}

function countRejections() {
  const rejected = new Map<DraftRejection, number>();
  function survivors(result: Assessed | DraftRejection): Assessed[] {
    if (typeof result !== "string") return [result];
    rejected.set(result, (rejected.get(result) ?? 0) + 1);
    return [];
  }
  return { rejected, survivors };
}

const SOME_GAIN = 1.12;
const CLEAR_GAIN = 1.35;
/** Past this, more gain matters less than a workload that is steady and that checks something. */
const AMPLE_GAIN = 2.5;
/** A shorter time on the faster side is mostly noise, and a patch is scored against it. */
const INSTANT_SECONDS = 0.000_1;
/** Where nothing gains, a few proposals are enough for the measurement to say so. */
const PROPOSALS_WITHOUT_GAIN = 2;

function hasSomeGain({ gain, agrees }: Assessed): boolean {
  return agrees && gain >= SOME_GAIN;
}

export function hasClearGain({ gain, agrees }: Assessed): boolean {
  return agrees && gain >= CLEAR_GAIN;
}

/**
 * The largest gains often come from inputs that no longer fit together, and that the expert turns down at once. A
 * result that ignores the seed can be memorized.
 */
function isSound({ draft, empty, seeded }: Assessed): boolean {
  return !draft.odd && !empty && seeded;
}

function isGood(assessed: Assessed): boolean {
  return hasClearGain(assessed) && isSound(assessed);
}

/** The stage keeps the largest gains, so an unsound draft is offered only where no sound one gains. */
export function keepWorthProposing(ranked: Assessed[]): Assessed[] {
  const offered = ranked.some(isGood) ? ranked.filter((each) => isSound(each) || !each.agrees) : ranked;
  const gaining = offered.filter(hasSomeGain).length;
  const count = Math.max(PROPOSALS_WITHOUT_GAIN, gaining + 1);
  // Those that disagree belong in the evidence.
  return offered.filter((each, place) => place < count || hasSomeGain(each) || !each.agrees);
}

/** Best first, with each further draft of one API or one outline counting for less. */
export function diverse(all: Assessed[], perOutline: number): Assessed[] {
  const chosen: Assessed[] = [];
  let waiting = all;
  while (waiting.length > 0) {
    const scores = waiting.map((assessed) => {
      const sameApi = chosen.filter(({ draft }) => draft.api === assessed.draft.api).length;
      return merit(assessed) * 0.9 ** sameApi * 0.8 ** siblings(assessed, chosen);
    });
    const best = waiting[scores.indexOf(Math.max(...scores))] as Assessed;
    chosen.push(best);
    waiting = waiting.filter((assessed) => assessed !== best && siblings(assessed, chosen) < perOutline);
  }
  return chosen;
}

function merit({ draft, seconds, gain, agrees, steady, seeded, empty, room }: Assessed): number {
  if (!agrees) return 0;
  const flaws: [boolean, number][] = [
    [!steady, 0.4],
    [!seeded, 0.3],
    [empty, 0.4],
    [draft.odd, 0.4],
    [room < 0.5, 0.6],
    [seconds / gain < INSTANT_SECONDS, 0.7],
  ];
  const worth = Math.log(Math.min(Math.max(gain, 1), AMPLE_GAIN)) + Math.min(gain, 10) / 50;
  return flaws.reduce((left, [present, share]) => (present ? left * share : left), worth);
}

function siblings({ draft }: Assessed, others: Assessed[]): number {
  return others.filter((other) => other.draft.outline === draft.outline).length;
}
