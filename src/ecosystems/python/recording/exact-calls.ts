import type { Budget } from "./budget.js";
import type { Draft } from "./drafts.js";
import { agree, failed, type Sides } from "./trials.js";

const LIMIT_SECONDS = 1;
const MAX_DIFFERING = 3;
const MAX_SUSPECTS = 12;
/** A seed only sets the global generators, so a call that draws from them disagrees with itself. */
const OTHER_SEEDS = [2, 3, 4, 5, 6, 7, 8, 9];
/** The least saving that one pair of trials can show. */
const TELLING = { seconds: 0.001, share: 0.2 };

export interface Compared {
  count: number;
  /** The sides give different results, or only the expert raises, although the base agrees with itself. */
  differing: Draft[];
}

/** Makes calls on both sides exactly as the tests made them. */
export async function compareExactCalls(drafts: Draft[], sides: Sides, seconds: number): Promise<Compared> {
  const scripts = drafts.map(({ code }) => code);
  const [before, after] = await Promise.all([
    sides.base.digests(scripts, seconds),
    sides.expert.digests(scripts, seconds),
  ]);
  const made = drafts.flatMap((draft, at) =>
    before[at] && after[at] ? [{ draft, same: before[at] === after[at] }] : [],
  );
  const differing: Draft[] = [];
  for (const { draft } of made.filter(({ same }) => !same).slice(0, MAX_SUSPECTS)) {
    if (differing.length < MAX_DIFFERING && (await differsAlone(draft, sides))) differing.push(draft);
  }
  return { count: made.length, differing };
}

async function differsAlone({ code }: Draft, { base, expert }: Sides): Promise<boolean> {
  const request = { code, seed: 1, limit: LIMIT_SECONDS, thorough: true };
  const before = await base.run(request);
  if (failed(before)) return false;
  const after = await expert.run(request);
  if (failed(after) ? !after.raised : agree(before, after)) return false;
  for (const seed of OTHER_SEEDS) {
    const again = await base.run({ ...request, seed });
    if (failed(again) || !agree(before, again)) return false;
  }
  return true;
}

export interface Ungrown {
  draft: Draft;
  saved: number;
  /** By enough to be measured as it is. */
  gains: boolean;
}

/** Those that run on both sides, by the time saved: the ratio of two very short times is mostly noise. */
export async function rankUngrown(drafts: Draft[], { base, expert }: Sides, budget: Budget): Promise<Ungrown[]> {
  const timed: Ungrown[] = [];
  for (const draft of drafts) {
    if (timed.length > 0 && budget.isUsed()) break;
    const request = { code: draft.code, seed: 1, limit: LIMIT_SECONDS };
    const [before, after] = await Promise.all([base.run(request), expert.run(request)]);
    if (failed(before) || failed(after)) continue;
    const saved = before.seconds - after.seconds;
    timed.push({ draft, saved, gains: saved > Math.max(TELLING.seconds, TELLING.share * before.seconds) });
  }
  return timed.sort((a, b) => b.saved - a.saved);
}
