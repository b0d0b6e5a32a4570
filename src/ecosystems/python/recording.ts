import { z } from "zod";
import type { ProposalRequest } from "../contract.js";
import type { Proposals } from "../workload.js";
import { callHarness } from "./harness-call.js";
import { draftSchema, exactProposal, grownDraftSchema, sizedProposal } from "./recording/drafts.js";
import { type Compared, compareExactCalls } from "./recording/exact-calls.js";
import { searchDrafts } from "./recording/search.js";
import { type Sides, TrialServer } from "./recording/trials.js";

/** Of the budget. The search has whatever these leave. */
const SHARES = { recording: 0.3, exactCalls: 0.1 };
/** Loading a large library and its tests takes this long, whatever the budget. */
const MIN_RECORDING_SECONDS = 10;
const GRACE_SECONDS = 20;
const MAX_EXACT_PROPOSALS = 8;

const recordedSchema = z.object({
  summary: z.object({ tests: z.number(), calls: z.number(), left_out: z.record(z.string(), z.number()) }).nullable(),
  exact: z.array(draftSchema),
  grown: z.array(grownDraftSchema),
});
type Recorded = z.infer<typeof recordedSchema>;

/** Records the calls that tests make on the base, grows them, and ranks them by a rough gain. */
export async function proposeRecorded(request: ProposalRequest): Promise<Proposals> {
  const { base, expert, changed, tests, grow, budgetSeconds } = request;
  if (tests.length === 0) return { proposals: [], probes: [], notes: ["no test reaches the changed code"] };
  const started = performance.now();
  const seconds = Math.max(MIN_RECORDING_SECONDS, SHARES.recording * budgetSeconds);
  const asked = { tests, changed, grow, seconds, test_args: base.recipe.test_args };
  const { reply, log } = await callHarness(
    base,
    "recording.record",
    asked,
    recordedSchema,
    2 * seconds + GRACE_SECONDS,
  );
  if (!reply?.summary) {
    return {
      proposals: [],
      probes: [],
      notes: [`the tests did not finish under the recorder: ${log.trim().slice(-500)}`],
    };
  }

  const { tests: ran, calls, left_out } = reply.summary;
  const notes = [`recorded ${calls} distinct calls that reach changed code in ${ran} of ${tests.length} tests`];
  for (const [reason, count] of Object.entries(left_out)) notes.push(`left out ${count} that need ${reason}`);
  // However slow the recording was, half of the budget is left for trials.
  const deadline = Math.max(started + 1000 * budgetSeconds, performance.now() + 500 * budgetSeconds);
  const sides = { base: await TrialServer.open(base), expert: await TrialServer.open(expert) };
  try {
    const found = await propose(reply, sides, request, deadline);
    return { ...found, notes: [...notes, ...found.notes] };
  } finally {
    await Promise.all([sides.base.close(), sides.expert.close()]);
  }
}

async function propose(recorded: Recorded, sides: Sides, request: ProposalRequest, end: number): Promise<Proposals> {
  const exactEnd = request.grow ? performance.now() + 1000 * SHARES.exactCalls * request.budgetSeconds : end;
  const compared = await compareExactCalls(recorded.exact, sides, exactEnd);
  const probes = compared.differing.map((draft) => exactProposal(draft));
  const notes = [`made ${compared.count} calls on both sides as the tests make them, and ${probes.length} differed`];
  if (!request.grow) return { proposals: asRecorded(compared), probes, notes };

  const { ranked, screened, rejected } = await searchDrafts(recorded.grown, sides, request.changed, end);
  notes.push(`tried ${screened} of ${recorded.grown.length} ways to grow the calls`);
  for (const [reason, count] of rejected) notes.push(`${count} ${reason}`);
  for (const { draft, size, gain, agrees } of ranked) {
    const outcome = agrees ? `roughly ${gain.toFixed(2)}x` : "the outputs differ";
    notes.push(`${draft.api} with ${draft.growth} inputs, at size ${size}: ${outcome}`);
  }
  const proposals = ranked.map(({ draft, size }) => sizedProposal(draft, size));
  return { proposals: proposals.length > 0 ? proposals : asRecorded(compared), probes, notes };
}

/** The time saved ranks them, since the ratio of two very short times is mostly noise. */
function asRecorded({ agreeing }: Compared): Proposals["proposals"] {
  return agreeing
    .map(({ draft, seconds, gain }) => ({ draft, saved: seconds - seconds / gain }))
    .sort((a, b) => b.saved - a.saved)
    .slice(0, MAX_EXACT_PROPOSALS)
    .map(({ draft }) => exactProposal(draft));
}
