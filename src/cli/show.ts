import { InputError } from "../errors.js";
import type { ChangeRecord } from "../pipeline/records.js";
import type { Step } from "../pipeline/trail.js";
import type { Outcome } from "../stages/contract.js";
import type { Store } from "../store/store.js";
import { type CommonFlags, suggest } from "./flags.js";
import { withLastRun } from "./last-run.js";
import { rowOf } from "./list.js";
import { brief, indent, print, printJson } from "./output.js";
import { type Told, tellStep } from "./story.js";

const MATCHES_SHOWN = 5;

export function show(id: string, flags: CommonFlags): void {
  withLastRun(flags.workspace, (store, { reasons }) => {
    const record = findOne(store, id.trim(), flags);
    const steps = record.steps.map((step) => withOutcome(step, store));
    if (flags.json) return printJson({ ...rowOf(record), steps, logs: logsOf(steps, store) });

    const sections = steps.map((step) => {
      const help = step.reason === undefined ? undefined : reasons[step.reason];
      const heading = `${step.stage}: ${step.status}${step.reason ? ` (${step.reason})` : ""}`;
      const lines = [help?.meaning, step.detail, ...tellStep(step, (hash) => store.getBlob(hash)), help?.remedy];
      return [heading, ...lines.flatMap((line) => (line ? [indent(line)] : []))].join("\n");
    });
    print([`${record.id}  ${record.date}\n${brief(record.subject, 200)}`, ...sections].join("\n\n"));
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

function withOutcome({ key, ...step }: Step, store: Store): Told {
  const outcome = key === undefined ? undefined : store.get<Outcome<unknown>>(key);
  return {
    ...step,
    output: outcome && "output" in outcome ? outcome.output : undefined,
    story: outcome && "story" in outcome ? outcome.story : undefined,
  };
}

/** The text of every log that the stories name by its hash. */
function logsOf(steps: Told[], store: Store): Record<string, string> {
  const named = JSON.stringify(steps.map(({ story }) => story)).matchAll(/"log":"([0-9a-f]{64})"/g);
  return Object.fromEntries([...named].map(([, hash = ""]) => [hash, store.getBlob(hash)]));
}
