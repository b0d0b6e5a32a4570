import { InputError } from "../errors.js";
import type { StageStep } from "../pipeline/change-state.js";
import type { ChangeRecord, RunSummary } from "../pipeline/records.js";
import type { Outcome } from "../stages/contract.js";
import type { Store } from "../store/store.js";
import { CliCommand, type CommonFlags, suggest } from "./common/flags.js";
import { print, printJson, shortenLine } from "./common/output.js";
import type { StoredStep } from "./views/stages.js";

const MATCHES_SHOWN = 5;

export function declareShow(): CliCommand {
  return new CliCommand("show")
    .description("tell one change's whole story")
    .withWorkspace()
    .argument("<id>", "an id from list, a task's id, or the start of a commit's")
    .examples([["show 3803ce34", "its score, recipe, workloads and samples"]])
    .action(show);
}

async function show(id: string, flags: CommonFlags): Promise<void> {
  const { Workspace } = await import("../store/workspace.js");
  const { toListRow } = await import("../pipeline/records.js");
  const { describeSteps } = await import("./views/stages.js");
  Workspace.readLastRun(flags.workspace, ({ reasons }: RunSummary, store) => {
    const record = findOne(store, id.trim(), flags);
    const steps = record.steps.map((step) => withOutcome(step, store));
    if (flags.json) printJson({ ...toListRow(record), steps, ...readBlobs(steps, store) });
    else {
      const sections = describeSteps(steps, reasons, (hash) => store.getBlob(hash));
      const parts = record.parts ? `\nIts parts: ${record.parts.map((commit) => commit.slice(0, 12)).join("+")}` : "";
      print([`${record.id}  ${record.date}\n${shortenLine(record.subject, 200)}${parts}`, ...sections].join("\n\n"));
    }
  });
}

function findOne(store: Store, id: string, flags: CommonFlags): ChangeRecord {
  const matches = store.findChanges<ChangeRecord>(id, MATCHES_SHOWN);
  const [only, ...others] = matches;
  if (!only) throw new InputError(`This workspace has no change "${id}". "${suggest(["list"], flags)}" gives the ids.`);
  if (others.length > 0)
    throw new InputError(`"${id}" fits several changes, such as ${matches.map((m) => m.id).join(", ")}.`);
  return only;
}

function withOutcome({ key, others, ...step }: StageStep, store: Store): StoredStep {
  const outcome = key === undefined ? undefined : store.get<Outcome<unknown>>(key);
  return {
    ...step,
    output: outcome && "output" in outcome ? outcome.output : undefined,
    story: outcome && "story" in outcome ? outcome.story : undefined,
    others: others?.map((other) => withOutcome(other, store)),
  };
}

/** Every log and transcript that the steps name by its hash. */
function readBlobs(steps: StoredStep[], store: Store) {
  const tries = steps.flatMap((step) => [...(step.others ?? []), step]);
  const logs = JSON.stringify(tries.map(({ story }) => story)).matchAll(/"log":"([0-9a-f]{64})"/g);
  const transcripts = tries.flatMap(({ model }) => model?.transcript ?? []);
  return {
    logs: Object.fromEntries([...logs].map(([, hash = ""]) => [hash, store.getBlob(hash)])),
    transcripts: Object.fromEntries(transcripts.map((hash) => [hash, JSON.parse(store.getBlob(hash))])),
  };
}
