import { z } from "zod";
import type { ProposalRequest } from "../../../contract.js";
import type { Proposal, Proposals } from "../../../workload.js";
import { callHarness } from "../../harness-call.js";
import { fileOfTest } from "../../suite.js";
import { withPackages } from "../sampler.js";
import { type Draft, draftSchema, isGrown, proposalOf, tidied, titleOf } from "./drafts.js";
import { searchDrafts } from "./search.js";
import { compileTests } from "./test-modules.js";
import { followsSeed, mayAgree, PATIENCE, runTrials } from "./trials.js";

/** Of the budget. */
const SHARES = { recording: 0.3, ungrown: 0.05, search: 0.65 };
const MAX = { files: 40, probes: 3, ungrown: 8 };

const recordedSchema = z.object({
  tests: z.number(),
  calls: z.number(),
  left_out: z.record(z.string(), z.number()),
  failures: z.array(z.string()),
  drafts: z.array(draftSchema),
});

/** Records the calls that tests make on the base, grows them, and ranks them by a rough gain. */
export async function proposeRecorded(request: ProposalRequest): Promise<Proposals> {
  const { base, trees, tests, changed, grow, budgetSeconds } = request;
  if (tests.length === 0) return { proposals: [], probes: [], notes: ["no test reaches the changed code"] };
  const files = [...new Set(tests.map(fileOfTest))].slice(0, MAX.files);
  const seconds = SHARES.recording * budgetSeconds;
  const order = {
    files,
    modules: await compileTests(trees, files),
    packages: base.recipe.modules,
    changed,
    grow,
    seconds,
  };
  const timeout = PATIENCE * seconds + 60;
  const { reply, log } = await callHarness(withPackages(base), "recording/record.cjs", order, recordedSchema, timeout);
  if (!reply) {
    return {
      proposals: [],
      probes: [],
      notes: [`the tests did not finish under the recorder: ${log.trim().slice(-500)}`],
    };
  }

  const ungrown = await tryUngrown(
    reply.drafts.filter((draft) => !isGrown(draft)),
    request,
  );
  const found = await searchDrafts(reply.drafts.filter(isGrown), request, SHARES.search * budgetSeconds);
  const proposals = await Promise.all(
    found.ranked.map(async ({ draft, size }) => proposalOf(await tidied(draft), [size])),
  );
  const notes = [
    `recorded ${reply.calls} calls that reach changed code in ${reply.tests} tests`,
    ...files.filter((file) => !order.modules[file]).map((file) => `could not rewrite ${file}`),
    ...reply.failures.slice(0, 3).map((failure) => `could not load ${failure.slice(0, 300)}`),
    ...Object.entries(reply.left_out).map(([reason, count]) => `left out ${count} that need ${reason}`),
    `made ${ungrown.compared} calls on both sides as the tests make them, and ${ungrown.differing.length} differed`,
    ...(grow ? found.notes : []),
    ...found.ranked.map(
      ({ draft, size, gain, agrees }) =>
        `${titleOf(draft)}, at size ${size}: ${agrees ? `roughly ${gain.toFixed(2)}x` : "the outputs differ"}`,
    ),
  ];
  return {
    proposals: proposals.length > 0 ? proposals : await asTheyAre(ungrown.slowest.slice(0, MAX.ungrown)),
    probes: await asTheyAre(ungrown.differing.slice(0, MAX.probes)),
    notes,
  };
}

function asTheyAre(drafts: Draft[]): Promise<Proposal[]> {
  return Promise.all(drafts.map(async (draft) => proposalOf(await tidied(draft))));
}

/** Runs calls as the tests make them, and whole tests, on both sides. */
async function tryUngrown(
  drafts: Draft[],
  { base, expert, budgetSeconds }: ProposalRequest,
): Promise<{ compared: number; differing: Draft[]; slowest: Draft[] }> {
  const plan = { aim: 0, seeds: [1, 2], seconds: SHARES.ungrown * budgetSeconds };
  const trials = drafts.map((draft) => ({ draft, size: 1 }));
  const [before, after] = [await runTrials(base, trials, plan), await runTrials(expert, trials, plan)];
  const steady = drafts.flatMap((draft, at) => {
    const [was, is] = [before[at], after[at]];
    if (!was || !is || "error" in was || followsSeed(was)) return [];
    return [{ draft, milliseconds: was.milliseconds, agrees: !("error" in is) && mayAgree(was, is) }];
  });
  const exact = steady.filter(({ draft }) => draft.growth === "exact");
  return {
    compared: exact.length,
    differing: exact.filter(({ agrees }) => !agrees).map(({ draft }) => draft),
    slowest: steady
      .filter(({ agrees }) => agrees)
      .sort((a, b) => b.milliseconds - a.milliseconds)
      .map(({ draft }) => draft),
  };
}
