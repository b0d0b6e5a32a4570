import { InputError } from "../errors.js";
import type { ChangeRecord } from "../pipeline/records.js";
import { lastStep, tokensOf } from "../pipeline/trail.js";
import { type StageName, stageNames } from "../stages/contract.js";
import type { CommonFlags } from "./flags.js";
import { withLastRun } from "./last-run.js";
import { brief, print, printJson, say } from "./output.js";
import { table } from "./table.js";

const LINES_PER_WRITE = 1_000;

interface ListFlags extends CommonFlags {
  stage?: StageName;
  reason?: string;
}

/** A change as `list --json` gives it. */
export function rowOf(record: ChangeRecord) {
  const { steps, own: _own, ...change } = record;
  const { stage, status, reason = null, detail = null } = lastStep(record);
  return { ...change, stage, status, reason, detail, tokens: tokensOf(steps) };
}

export function list(flags: ListFlags): void {
  withLastRun(flags.workspace, (store, { reasons }) => {
    if (flags.reason !== undefined && !Object.hasOwn(reasons, flags.reason)) {
      throw new InputError(
        `The last run dropped nothing as ${flags.reason}. Its reasons: ${Object.keys(reasons).join(", ")}.`,
      );
    }
    const earliest = stageNames.indexOf(flags.stage ?? "mine");
    const rows: ReturnType<typeof rowOf>[] = [];
    for (const record of store.changesOfLastRun<ChangeRecord>()) {
      const row = rowOf(record);
      if (stageNames.indexOf(row.stage) < earliest || (flags.reason !== undefined && row.reason !== flags.reason))
        continue;
      rows.push(row);
      if (flags.json && rows.length === LINES_PER_WRITE) printJson(...rows.splice(0));
    }
    if (flags.json) return printJson(...rows);
    if (rows.length === 0) return say("No change of the last run matches.");
    const cells = rows.map(({ id, date, score, stage, status, reason, instance_id, subject }) => [
      id,
      date.slice(0, 10),
      score?.toFixed(1) ?? "",
      stage,
      instance_id ? "task" : (reason ?? status),
      brief(subject, 70),
    ]);
    print(table(["id", "date", "score", "stage", "outcome", "subject"], cells));
  });
}
