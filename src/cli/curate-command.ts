import type { Command } from "commander";
import { collect, examples } from "./declaring.js";

export function declareCurateCommand(program: Command): void {
  program
    .command("curate")
    .description("record rules and decisions in a task set's curation.yaml, and apply them")
    .argument("[taskset]", "a folder that run or refresh wrote", "tasks")
    .option("--rule <key=value>", "set a rule; key= removes it (repeatable)", collect)
    .option("--accept <id>", "keep this task whatever the rules say (repeatable)", collect)
    .option("--reject <id>", "leave this task out (repeatable)", collect)
    .option("--reject-workload <id:name>", "take one workload from a task (repeatable)", collect)
    .option("--annotate <id>", "only give this task the note (repeatable)", collect)
    .option("--note <text>", "a note for each task that this command names")
    .option("--forget <id>", "take back all that was decided about this task (repeatable)", collect)
    .option("--review", "go through the undecided tasks, one by one")
    .option("--json", "print JSON")
    .addHelpText(
      "after",
      examples([
        ["curate --rule min_speedup=1.5 --rule per_repo=20", "rules, which later runs and refreshes apply too"],
        ["curate --reject 3803ce34 --note 'only moves work to import time'", "one task, by its commit"],
        ["curate --review", "decide at the terminal"],
        ["curate", "apply the file after editing it"],
      ]),
    )
    .action(async (taskSet, flags) => (await import("./curate.js")).curate(taskSet, flags));
}
