import { z } from "zod";
import type { ProposalRequest } from "../contract.js";
import type { Proposal, Proposals } from "../workload.js";
import { callHarness } from "./harness-call.js";
import { draftSchema, exactProposal, grownDraftSchema, sizedProposal } from "./recording/drafts.js";
import { compareExactCalls, rankUngrown } from "./recording/exact-calls.js";
import { type Found, searchDrafts } from "./recording/search.js";
import { type Sides, TrialServer } from "./recording/trials.js";

/** Of the budget. The search has whatever these leave. */
const SHARES = { recording: 0.3, exactCalls: 0.05 };
/** Loading a large library and its tests takes this long, whatever the budget. */
const MIN_RECORDING_SECONDS = 10;
const GRACE_SECONDS = 20;
const MAX_UNGROWN_PROPOSALS = 8;

const recordedSchema = z.object({
  summary: z.object({ tests: z.number(), calls: z.number(), left_out: z.record(z.string(), z.number()) }).nullable(),
  exact: z.array(draftSchema),
  /** Whole tests, for calls that could not be written out. */
  bodies: z.array(draftSchema),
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
  const compared = await compareExactCalls(recorded.exact, sides, SHARES.exactCalls * request.budgetSeconds);
  const probes = compared.differing.map((draft) => exactProposal(draft));
  const notes = [`made ${compared.count} calls on both sides as the tests make them, and ${probes.length} differed`];
  const proposals: Proposal[] = [];

  if (request.grow) {
    const found = await searchDrafts(recorded.grown, sides, request.changed, end);
    notes.push(...notesOn(found, recorded.grown.length));
    proposals.push(...found.ranked.map(({ draft, size }) => sizedProposal(draft, size)));
  }
  if (proposals.length === 0) {
    const ranked = await rankUngrown([...recorded.exact, ...recorded.bodies], sides, end);
    const best = ranked.slice(0, MAX_UNGROWN_PROPOSALS);
    proposals.push(...best.map((draft) => exactProposal(draft, recorded.bodies.includes(draft))));
  } else {
    const [body] = await rankUngrown(recorded.bodies, sides, end);
    if (body) proposals.push(exactProposal(body, true));
  }
  return { proposals, probes, notes };
}

function notesOn({ ranked, screened, rejected }: Found, total: number): string[] {
  return [
    `tried ${screened} of ${total} ways to grow the calls`,
    ...[...rejected].map(([reason, count]) => `${count} ${reason}`),
    ...ranked.map(({ draft, size, gain, agrees }) => {
      const outcome = agrees ? `roughly ${gain.toFixed(2)}x` : "the outputs differ";
      return `${draft.api} with ${draft.growth} inputs, at size ${size}: ${outcome}`;
    }),
  ];
}
