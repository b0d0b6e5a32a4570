import { expect, test } from "vitest";
import { unmeasured, type Verdict } from "../../src/scoring/result.js";
import { gradePatch } from "../../src/scoring/reward.js";
import { scoringSettingsSchema } from "../../src/scoring/settings.js";

const settings = scoringSettingsSchema.parse({});
const AS_BASE = { success: 0, correct: 0, gain: 1, versus_expert: 0.25, graded: 0, decided: 1 };

function measured(gains: Verdict["gains"], versus_expert: number, ...flags: string[]): Verdict {
  return { ...unmeasured("empty"), status: "measured", success: flags.length === 0, gains, versus_expert, flags };
}

/** `second` is the verdict without the rule of parity. */
async function grade(first: Verdict, second?: Verdict) {
  const score = async ({ parity }) => (parity === settings.parity ? first : (second ?? expect.unreachable()));
  return (await gradePatch(score, settings, { holds: true, settled: true, gains: { time: 4 } })).rewards;
}

test("a patch that trails gets its share of the expert's gain on a log scale, if it passes all the rest", async () => {
  const trailing = measured({ time: 2 }, 0.5, "slower_than_expert", "suspected_hack");
  expect(await grade(trailing, measured({ time: 8, twmu: 2 }, 0.5))).toEqual({
    ...{ success: 0, correct: 1, gain: 2, versus_expert: 0.5, graded: 0.5, decided: 1 },
  });
  expect(await grade(trailing, measured({ time: 2 }, 0.5, "no_confirmed_gain"))).toMatchObject({ graded: 0 });
  expect(await grade(trailing, unmeasured("incorrect"))).toEqual(AS_BASE);
});

test("the graded reward has no cap, and stays finite where noise hides the expert's gain", async () => {
  expect(await grade(measured({ time: 64 }, 16))).toMatchObject({ success: 1, graded: expect.closeTo(3) });
  expect((await grade(measured({ time: 1.21 }, 1.3))).graded).toBeCloseTo(2);
});

test("a verdict that noise left open keeps its reward, and says so", async () => {
  const unsure = (verdict: Verdict) => ({ ...verdict, flags: [...verdict.flags, "undecided"] });
  const [trailing, passing] = [measured({ time: 2 }, 0.5, "slower_than_expert"), measured({ time: 2 }, 0.5)];
  expect(await grade(unsure(passing))).toMatchObject({ success: 1, decided: 0 });
  expect(await grade(unsure(trailing), passing)).toMatchObject({ success: 0, graded: 0.5, decided: 0 });
  expect(await grade(trailing, unsure(passing))).toMatchObject({ success: 0, graded: 0.5, decided: 0 });
  expect(await grade(unsure(measured({ time: 8 }, 2, "moved_work")))).toEqual({ ...AS_BASE, decided: 0 });
  expect(await grade(unsure(trailing), unmeasured("incorrect"))).toEqual(AS_BASE);
});

test("a wrong patch or a broken rule counts as the base, and harm elsewhere takes the gain away", async () => {
  expect(await grade(unmeasured("build_failed"))).toEqual(AS_BASE);
  for (const flag of ["moved_work", "answer_leaked", "not_allowed"]) {
    expect(await grade(measured({ time: 8 }, 2, flag)), flag).toEqual(AS_BASE);
  }
  expect(await grade(measured({ time: 8 }, 2, "slower_elsewhere"))).toEqual({ ...AS_BASE, correct: 1 });
});
