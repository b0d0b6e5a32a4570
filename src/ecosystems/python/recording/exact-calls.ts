import type { Draft } from "./drafts.js";
import { agree, failed, type Sides } from "./trials.js";

const LIMIT_SECONDS = 1;
const MAX_DIFFERING = 3;

export interface Compared {
  /** The sides give different results, or only the expert raises, although the base agrees with itself. */
  differing: Draft[];
  agreeing: { draft: Draft; seconds: number; gain: number }[];
  count: number;
}

/** Makes calls on both sides exactly as the tests made them. */
export async function compareExactCalls(drafts: Draft[], { base, expert }: Sides, deadline: number): Promise<Compared> {
  const compared: Compared = { differing: [], agreeing: [], count: 0 };
  for (const draft of drafts) {
    if (compared.differing.length >= MAX_DIFFERING || (compared.count > 0 && performance.now() > deadline)) break;
    const request = { code: draft.code, seed: 1, limit: LIMIT_SECONDS };
    const before = await base.run(request);
    if (failed(before)) continue;
    const after = await expert.run(request);
    compared.count++;
    if (!failed(after) && agree(before, after)) {
      compared.agreeing.push({ draft, seconds: before.seconds, gain: before.seconds / after.seconds });
    } else if ((!failed(after) || after.raised) && (await isDeterministic(draft, before.exact, base))) {
      compared.differing.push(draft);
    }
  }
  return compared;
}

/** The seed only sets the global generators, so a call that draws from them disagrees with itself here. */
async function isDeterministic({ code }: Draft, expected: string, base: Sides["base"]): Promise<boolean> {
  for (const seed of [2, 3, 4, 5]) {
    const again = await base.run({ code, seed, limit: LIMIT_SECONDS });
    if (failed(again) || again.exact !== expected) return false;
  }
  return true;
}
