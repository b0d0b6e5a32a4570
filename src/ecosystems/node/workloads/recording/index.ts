import { basename } from "node:path/posix";
import { z } from "zod";
import { type CommitInputs, readCommitInputs } from "../../../common/commit-inputs.js";
import type { ProposalRequest } from "../../../contract.js";
import type { Proposals } from "../../../workload.js";
import { findRole, testName } from "../../roles.js";
import { draftSchema, isGrown, makeProposal, makeTitle, type NodeWorkloadDraft, tidy } from "./drafts.js";
import { runRecorder } from "./recorder.js";
import { searchDrafts, tryUngrown } from "./search.js";

/** Of the budget. */
const SHARES = { recording: 0.3, ungrown: 0.05, search: 0.65 };
const MAX_UNGROWN = 8;
/** Files of the commit's own tests, which are recorded first. */
const MAX_EDITED = 3;

export async function proposeRecorded(request: ProposalRequest): Promise<Proposals> {
  const own = await readCommitInputs(request, findRole);
  const edited = Object.keys(own.edits).filter((path) => findRole(path) === "test" && testName.test(basename(path)));
  const tests = [...edited.slice(0, MAX_EDITED), ...request.tests];
  if (tests.length === 0) return { proposals: [], notes: ["no test reaches the changed code"] };
  return proposeFrom("recorded", { ...request, tests }, own);
}

/** Records the calls that files make on the base, as the commit has those files. Grows them, and ranks them by a rough gain. */
export async function proposeFrom(
  kind: NodeWorkloadDraft["source"],
  request: ProposalRequest,
  { edits, repeats }: CommitInputs,
): Promise<Proposals> {
  const { base, trees, tests, changed, grow, budgetSeconds } = request;
  const { source } = trees;
  const tree = {
    paths: [...(await source.listFiles(trees.base)), ...Object.keys(edits)],
    read: (path: string) => source.readFile(path in edits ? trees.commit : trees.base, path),
  };
  const order = { tests, changed, grow, repeats, source: kind, seconds: SHARES.recording * budgetSeconds };
  const { reply, notes: recorded } = await runRecorder(base, tree, order, z.object({ drafts: z.array(draftSchema) }));
  if (!reply) return { proposals: [], notes: recorded };

  const found = await searchDrafts(reply.drafts.filter(isGrown), request, SHARES.search * budgetSeconds);
  const proposals = await Promise.all(
    found.ranked.map(async ({ draft, size }) => makeProposal(await tidy(draft), [size])),
  );
  const notes = [
    ...recorded,
    ...(grow ? found.notes : []),
    ...found.ranked.map(
      ({ draft, size, gain, agrees }) =>
        `${makeTitle(draft)}, at size ${size}: ${agrees ? `roughly ${gain.toFixed(2)}x` : "the outputs differ"}`,
    ),
  ];
  if (proposals.length > 0) return { proposals, notes };
  const asRecorded = reply.drafts.filter((draft) => !isGrown(draft));
  const ungrown = (await tryUngrown(asRecorded, request, SHARES.ungrown * budgetSeconds)).slice(0, MAX_UNGROWN);
  return { proposals: await Promise.all(ungrown.map(async (draft) => makeProposal(await tidy(draft)))), notes };
}
