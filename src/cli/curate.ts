import type { CurationEdits, Curator } from "../commands/curate.js";
import { InputError } from "../errors.js";
import { count } from "./common/figures.js";
import { CliCommand, collect } from "./common/flags.js";
import { keepHeapSmall } from "./common/heap.js";
import { print, printJson, say, shortenLine, table } from "./common/output.js";

interface CurateFlags extends CurationEdits {
  workspace?: string;
  review?: boolean;
  json?: boolean;
}

export function declareCurate(): CliCommand {
  return new CliCommand("curate")
    .description("record rules and decisions in a task set's curation.yaml, and apply them")
    .argument("[taskset]", "a folder that run or refresh wrote (default: tasks)")
    .option("--workspace <dir>", "with no taskset, take the one that this workspace's last run wrote")
    .option("--rule <key=value>", "set a rule; key= removes it (repeatable)", collect)
    .option("--accept <id>", "keep this task whatever the rules say (repeatable)", collect)
    .option("--reject <id>", "leave this task out (repeatable)", collect)
    .option("--reject-workload <id:name>", "take one workload from a task (repeatable)", collect)
    .option("--annotate <id>", "only give this task the note (repeatable)", collect)
    .option("--note <text>", "a note for each task that this command names")
    .option("--forget <id>", "take back all that was decided about this task (repeatable)", collect)
    .option("--scores <dir>", "record solve rates from this folder of score --out (repeatable)", collect)
    .option("--solver <name>", "only this model's attempts count in those rates (repeatable)", collect)
    .option("--review", "go through the undecided tasks, one by one")
    .option("--json", "print the result as JSON")
    .examples([
      ["curate --rule min_speedup=1.5 --rule per_repo=20", "rules, which later runs and refreshes apply too"],
      ["curate --reject 3803ce34 --note 'only moves work to import time'", "one task, by its commit"],
      ["curate --scores scores --rule max_solve_rate=0", "keep what every attempt failed"],
      ["curate --review", "decide at the terminal"],
      ["curate", "apply the file after editing it"],
    ])
    .action(curate);
}

async function curate(taskSet: string | undefined, flags: CurateFlags): Promise<void> {
  keepHeapSmall();
  const { withCurator } = await import("../commands/curate.js");
  await withCurator(taskSet ?? (await findTaskSet(flags)), (curator) => editAndApply(curator, flags));
}

async function findTaskSet({ workspace }: CurateFlags): Promise<string> {
  if (workspace === undefined) return "tasks";
  const { readLastSummary } = await import("../pipeline/last-run.js");
  const { out } = readLastSummary(workspace);
  if (out === null) throw new InputError(`The last run in ${workspace} wrote no task set. Name the folder of one.`);
  return out;
}

async function editAndApply(curator: Curator, flags: CurateFlags): Promise<void> {
  const { review } = await import("./views/curation-review.js");
  await curator.edit(flags);
  if (flags.review) await review(curator);
  const chosen = await curator.apply();
  for (const text of curator.warnings()) say(`warning: ${text}`);

  const rows = curator.listOutcomes(chosen);
  const { directory: out, file } = curator;
  if (flags.json) return printJson({ tasks: chosen.tasks.length, out, rules: file.curation.rules, results: rows });
  const notable = rows.filter((row) => row.reason ?? row.decision ?? row.note ?? row.rejected_workloads[0]);
  const cells = notable.map(({ instance_id, reason, detail, decision, note, rejected_workloads: rejected }) => [
    shortenLine(instance_id, 80),
    reason ? `out: ${reason}` : decision === "accept" ? "in: accepted" : "in",
    shortenLine(
      [...new Set([detail, rejected.length > 0 && `Without ${rejected.join(", ")}.`, note])].filter(Boolean).join(" "),
      100,
    ),
  ]);
  if (cells.length > 0) print(`${table(["task", "outcome", "why"], cells)}\n`);
  const rules = Object.entries(file.curation.rules).map(([key, value]) => `${key}=${value}`);
  print(`${out} has ${chosen.tasks.length} of ${count(rows.length, "task")}. Rules: ${rules.join(" ") || "none"}.`);
}
