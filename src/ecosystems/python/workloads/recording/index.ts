// Records the calls that tests make on the base, grows them, and proposes those that gain.

import { z } from "zod";
import { readCommitInputs } from "../../../common/commit-inputs.js";
import { findLastLine } from "../../../common/harness.js";
import type { ProposalRequest } from "../../../contract.js";
import type { Proposal, Proposals } from "../../../workload.js";
import { findRole } from "../../roles.js";
import type { Assessed } from "./assessment.js";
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

/** Both record all tests in the chosen ones' files. `quadratic` then keeps only texts on which work grows steeply. */
type RecordingMode = "wider" | "quadratic";

/** Writes scripts from the calls that reach changed code. */
export async function recordCalls(
  { base, changed, tests, grow, budgetSeconds, ...commit }: ProposalRequest,
  mode?: RecordingMode,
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
  // The tests that reach the change most directly may all go through a command line or a file.
  const wider = first.next === "wider" ? await recordAndPropose(request, "wider") : null;
  const { next, ...found } = wider?.proposals.length ? wider : first;
  return next === "quadratic" ? addQuadraticTexts(found, request) : found;
}

/** `next` is the recording that may find what this one did not. */
async function recordAndPropose(
  request: ProposalRequest,
  mode?: "wider",
): Promise<Proposals & { next?: RecordingMode }> {
  const { tests, grow } = request;
  const { reply, log } = await recordCalls(request, mode);
  if (!reply?.summary) {
    return {
      proposals: [],
      notes: [`the tests did not finish under the recorder: ${log.trim().slice(-500)}`],
    };
  }

  const { tests: ran, calls, left_out, has_texts } = reply.summary;
  if (tests.length + calls === 0) return { proposals: [], notes: ["no test reaches the changed code"] };
  const total = Math.max(ran, tests.length);
  const notes = [`recorded ${calls} distinct calls that reach changed code in ${ran} of ${total} tests`];
  for (const [reason, count] of Object.entries(left_out)) notes.push(`left out ${count} that need ${reason}`);
  const { proposals, gains, ...search } = await withTrialServers(request, (sides) => propose(reply, sides, request));
  const next = proposals.length === 0 ? "wider" : grow && has_texts && !gains ? "quadratic" : undefined;
  return { proposals, notes: [...notes, ...search.notes], next };
}

async function withTrialServers<T>(
  { base, expert }: ProposalRequest,
  use: (sides: TrialServers) => Promise<T>,
): Promise<T> {
  const sides = { base: await TrialServer.open(base), expert: await TrialServer.open(expert) };
  try {
    return await use(sides);
  } finally {
    await Promise.all([sides.base.close(), sides.expert.close()]);
  }
}

async function propose(
  recorded: RecordedCalls,
  sides: TrialServers,
  request: ProposalRequest,
): Promise<Proposals & { gains: boolean }> {
  const budget = new Budget(sides, SHARES.search * request.budgetSeconds);
  const found = await searchDrafts(recorded.grown, sides, request.changed, budget);
  const notes = request.grow ? describeSearch(found, recorded.grown.length) : [];
  const proposals = found.ranked.map(toProposal);
  const gains = found.ranked.some(hasClearGain);

  if (proposals.length === 0) {
    const ranked = await rankUngrown([...recorded.exact, ...recorded.bodies], sides, budget);
    const best = ranked.slice(0, MAX_UNGROWN_PROPOSALS);
    proposals.push(...best.map(({ draft }) => makeExactProposal(draft, recorded.bodies.includes(draft))));
  } else if (!gains) {
    // A whole test is long to read and checks no output, so it is offered only for a gain that nothing else shows.
    const body = (await rankUngrown(recorded.bodies, sides, budget)).find((each) => each.gains);
    if (body) proposals.push(makeExactProposal(body.draft, true));
  }
  return { proposals, notes, gains };
}

function toProposal({ room, roomToRead = room, ...sized }: Assessed): Proposal {
  return makeSizedProposal({ ...sized, room: Math.min(room, roomToRead) });
}

async function addQuadraticTexts({ proposals, notes }: Proposals, request: ProposalRequest): Promise<Proposals> {
  const { reply, log } = await recordCalls(request, "quadratic");
  if (!reply?.grown.length) {
    const failure = `the search for long texts did not finish: ${findLastLine(log)}`;
    return {
      proposals,
      notes: [...notes, reply?.summary ? "found no text that makes the changed code quadratic" : failure],
    };
  }
  const found = await withTrialServers(request, (sides) =>
    searchLongInputs(reply.grown, sides, request.changed, new Budget(sides, SHARES.longTexts * request.budgetSeconds)),
  );
  // The stage tries only the first few.
  const [clear, others] = [found.ranked.filter(hasClearGain), found.ranked.filter((each) => !hasClearGain(each))];
  return {
    proposals: [...clear.map(toProposal), ...proposals, ...others.map(toProposal)],
    notes: [...notes, ...describeSearch(found, reply.grown.length)],
  };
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
