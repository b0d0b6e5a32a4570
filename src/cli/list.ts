import { InputError } from "../errors.js";
import type { rowOf } from "../pipeline/records.js";
import { type StageName, stageNames } from "../stages/contract.js";
import type { CommonFlags } from "./flags.js";
import { withLastRun } from "./last-run.js";
import { brief, print, printJsonLines, say } from "./output.js";
import { table } from "./table.js";

const LINES_PER_WRITE = 1_000;

interface ListFlags extends CommonFlags {
  stage?: StageName;
  reason?: string;
}

type Row = ReturnType<typeof rowOf>;

export function list(flags: ListFlags): void {
  withLastRun(flags.workspace, (store, { reasons }) => {
    if (flags.reason !== undefined && !Object.hasOwn(reasons, flags.reason)) {
      throw new InputError(
        `The last run dropped nothing as ${flags.reason}. Its reasons: ${Object.keys(reasons).join(", ")}.`,
      );
    }
    const earliest = stageNames.indexOf(flags.stage ?? "mine");
    const isNarrowed = earliest > 0 || flags.reason !== undefined;
    const matches = ({ stage, reason }: Row): boolean =>
      stageNames.indexOf(stage) >= earliest && (flags.reason === undefined || reason === flags.reason);
    const lines: string[] = [];
    const cells: string[][] = [];
    for (const line of store.linesOfLastRun()) {
      if (isNarrowed && !matches(JSON.parse(line))) continue;
      if (!flags.json) cells.push(cellsOf(JSON.parse(line)));
      else if (lines.push(line) === LINES_PER_WRITE) printJsonLines(lines.splice(0));
    }
    if (flags.json) return printJsonLines(lines);
    if (cells.length === 0) return say("No change of the last run matches.");
    print(table(["id", "date", "score", "stage", "outcome", "subject"], cells));
  });
}

function cellsOf({ id, date, score, stage, status, reason, instance_id, subject }: Row): string[] {
  const outcome = instance_id ? "task" : (reason ?? status);
  return [id, date.slice(0, 10), score?.toFixed(1) ?? "", stage, outcome, brief(subject, 70)];
}
