// Records the calls that tests make on the base, grows them, and proposes those that gain.

import { z } from "zod";
import { readCommitInputs } from "../../../common/commit-inputs.js";
import { findLastLine } from "../../../common/harness.js";
import type { ProposalRequest } from "../../../contract.js";
import type { Proposals } from "../../../workload.js";
import { findRole } from "../../roles.js";
import {
  draftSchema,
  grownDraftSchema,
  makeExactProposal,
  makeSizedProposal,
  type PythonWorkloadDraft,
} from "./drafts.js";
import { runRecorder } from "./recorder.js";
import { hasClearGain, type RankedDrafts, searchDrafts, searchLongInputs } from "./search.js";
import { Budget, failed, TrialServer, type TrialServers } from "./trials.js";

/** Of `workloads.search_seconds`. The last two are spent only on calls that take a text, where nothing has gained. */
const SHARES = { recording: 0.3, search: 0.7, counting: 1, longTexts: 0.7 };
const MAX_UNGROWN_PROPOSALS = 8;

const recordedSchema = z.object({
  summary: z
    .object({
      tests: z.number(),
      calls: z.number(),
      left_out: z.record(z.string(), z.number()),
      has_texts: z.boolean(),
    })
    .nullable(),
  exact: z.array(draftSchema),
  /** Whole tests, for calls that could not be written out. */
  bodies: z.array(draftSchema),
  grown: z.array(grownDraftSchema),
});
export type RecordedCalls = z.infer<typeof recordedSchema>;

/**
 * Writes scripts from the calls that reach changed code. `wider` takes them from all tests in the same files, and
 * `quadratic` then keeps only texts on which the work grows steeply.
 */
export async function recordCalls(
  { base, changed, tests, grow, budgetSeconds, ...commit }: ProposalRequest,
  mode?: "wider" | "quadratic",
) {
  const seconds = SHARES.recording * budgetSeconds;
  const { edits, repeats } = await readCommitInputs(commit, findRole);
  const ofTests = Object.fromEntries(Object.entries(edits).filter(([path]) => findRole(path) === "test"));
  const counting = mode === "quadratic" && { counting_seconds: SHARES.counting * budgetSeconds };
  const request = {
    tests,
    changed,
    grow,
    seconds,
    edits: ofTests,
    repeats,
    whole_files: mode !== undefined,
    ...counting,
  };
  return runRecorder(base, "recording.record", request, recordedSchema);
}

export async function proposeRecorded(request: ProposalRequest): Promise<Proposals> {
  const first = await recordAndPropose(request);
  if (first.proposals.length > 0 || request.tests.length === 0) return first;
  // The tests that reach the change most directly may all go through a command line or a file.
  const wider = await recordAndPropose(request, "wider");
  return wider.proposals.length > 0 ? wider : first;
}

async function recordAndPropose(request: ProposalRequest, mode?: "wider"): Promise<Proposals> {
  const { base, expert, tests } = request;
  const { reply, log } = await recordCalls(request, mode);
  if (!reply?.summary) {
    return {
      proposals: [],
      notes: [`the tests did not finish under the recorder: ${log.trim().slice(-500)}`],
    };
  }

  const { tests: ran, calls, left_out } = reply.summary;
  if (tests.length + calls === 0) return { proposals: [], notes: ["no test reaches the changed code"] };
  const total = Math.max(ran, tests.length);
  const notes = [`recorded ${calls} distinct calls that reach changed code in ${ran} of ${total} tests`];
  for (const [reason, count] of Object.entries(left_out)) notes.push(`left out ${count} that need ${reason}`);
  const sides = { base: await TrialServer.open(base), expert: await TrialServer.open(expert) };
  try {
    const found = await propose(reply, sides, request);
    return { ...found, notes: [...notes, ...found.notes] };
  } finally {
    await Promise.all([sides.base.close(), sides.expert.close()]);
  }
}

async function propose(recorded: RecordedCalls, sides: TrialServers, request: ProposalRequest): Promise<Proposals> {
  const budget = new Budget(sides, SHARES.search * request.budgetSeconds);
  const found = await searchDrafts(recorded.grown, sides, request.changed, budget);
  const notes = request.grow ? describeSearch(found, recorded.grown.length) : [];
  if (request.grow && recorded.summary?.has_texts && !found.ranked.some(hasClearGain)) {
    const long = await searchQuadraticTexts(sides, request);
    notes.push(...long.notes);
    found.ranked.unshift(...long.ranked);
  }
  const proposals = found.ranked.map(({ room, roomToRead = room, ...sized }) =>
    makeSizedProposal({ ...sized, room: Math.min(room, roomToRead) }),
  );

  if (proposals.length === 0) {
    const ranked = await rankUngrown([...recorded.exact, ...recorded.bodies], sides, budget);
    const best = ranked.slice(0, MAX_UNGROWN_PROPOSALS);
    proposals.push(...best.map(({ draft }) => makeExactProposal(draft, recorded.bodies.includes(draft))));
  } else if (!found.ranked.some(hasClearGain)) {
    // A whole test is long to read and checks no output, so it is offered only for a gain that nothing else shows.
    const body = (await rankUngrown(recorded.bodies, sides, budget)).find(({ gains }) => gains);
    if (body) proposals.push(makeExactProposal(body.draft, true));
  }
  return { proposals, notes };
}

async function searchQuadraticTexts(
  sides: TrialServers,
  request: ProposalRequest,
): Promise<Pick<RankedDrafts, "ranked"> & { notes: string[] }> {
  const { reply, log } = await recordCalls(request, "quadratic");
  if (!reply?.summary) return { ranked: [], notes: [`the search for long texts failed: ${findLastLine(log)}`] };
  if (reply.grown.length === 0) return { ranked: [], notes: ["found no text that makes the changed code quadratic"] };
  const budget = new Budget(sides, SHARES.longTexts * request.budgetSeconds);
  const found = await searchLongInputs(reply.grown, sides, request.changed, budget);
  return { ranked: found.ranked, notes: describeSearch(found, reply.grown.length) };
}

function describeSearch({ ranked, screened, rejected }: RankedDrafts, total: number): string[] {
  return [
    `tried ${screened} of ${total} ways to grow the calls`,
    ...[...rejected].map(([reason, count]) => `${count} ${reason}`),
    ...ranked.map(({ draft, size, gain, agrees, sizedForMemory }) => {
      const outcome = agrees
        ? `roughly ${gain.toFixed(2)}x${sizedForMemory ? " in memory" : ""}`
        : "the outputs differ";
      return `${draft.api} by the move ${draft.growth}, at size ${size}: ${outcome}`;
    }),
  ];
}

const LIMIT_SECONDS = 1;
/** The least saving that one pair of trials can show. */
const TELLING = { seconds: 0.001, share: 0.2 };

interface Ungrown {
  draft: PythonWorkloadDraft;
  saved: number;
  /** By enough to be measured as it is. */
  gains: boolean;
}

/** Those that run on both sides, by the time saved: the ratio of two very short times is mostly noise. */
async function rankUngrown(
  drafts: PythonWorkloadDraft[],
  { base, expert }: TrialServers,
  budget: Budget,
): Promise<Ungrown[]> {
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
