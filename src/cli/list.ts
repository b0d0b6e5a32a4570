import { InputError } from "../errors.js";
import type { RunSummary, toListRow } from "../pipeline/records.js";
import { type StageName, stageNames } from "../stages/contract.js";
import { CliCommand, type CommonFlags } from "./common/flags.js";
import { print, printJsonLines, say, shortenLine, table } from "./common/output.js";

const LINES_PER_WRITE = 1_000;

interface ListFlags extends CommonFlags {
  stage?: StageName;
  reason?: string;
}

type Row = ReturnType<typeof toListRow>;

export function declareList(): CliCommand {
  return new CliCommand("list")
    .description("list the last run's changes, and where each one ended")
    .withWorkspace()
    .choice("--stage <stage>", "only changes that got at least this far", stageNames)
    .option("--reason <code>", "only changes that were dropped for this reason")
    .examples([
      ["list --stage environment", "the candidates that were chosen"],
      ["list --reason no_gain --json", "a line of JSON for each"],
    ])
    .action(list);
}

async function list(flags: ListFlags): Promise<void> {
  const { Workspace } = await import("../store/workspace.js");
  Workspace.readLastRun(flags.workspace, ({ reasons, funnel }: RunSummary, store) => {
    if (flags.reason !== undefined && !Object.hasOwn(reasons, flags.reason)) {
      throw new InputError(
        `The last run dropped nothing as ${flags.reason}. Its reasons: ${Object.keys(reasons).join(", ")}.`,
      );
    }
    const earliest = stageNames.indexOf(flags.stage ?? "mine");
    const isNarrowed = earliest > 0 || flags.reason !== undefined;
    // As in the funnel, what one stage has kept is pending at the next.
    const locate = (row: Row): Row => {
      const next = row.status === "kept" ? funnel[stageNames.indexOf(row.stage) + 1] : undefined;
      return next ? { ...row, stage: next.stage, status: "pending" } : row;
    };
    const matches = (row: Row): boolean =>
      stageNames.indexOf(locate(row).stage) >= earliest && (flags.reason === undefined || row.reason === flags.reason);
    const lines: string[] = [];
    const cells: string[][] = [];
    for (const line of store.linesOfLastRun()) {
      if (isNarrowed && !matches(JSON.parse(line))) continue;
      if (!flags.json) cells.push(listCells(locate(JSON.parse(line))));
      else if (lines.push(line) === LINES_PER_WRITE) printJsonLines(lines.splice(0));
    }
    if (flags.json) return printJsonLines(lines);
    if (cells.length === 0) return say("No change of the last run matches.");
    print(table(["id", "date", "score", "stage", "outcome", "subject"], cells));
  });
}

function listCells({ id, date, score, stage, status, reason, instance_id, subject }: Row): string[] {
  const outcome = instance_id ? "task" : (reason ?? status);
  return [id, date.slice(0, 10), score?.toFixed(1) ?? "", stage, outcome, shortenLine(subject, 70)];
}
