import { Command, Option } from "commander";
import { toolVersion } from "../assets.js";
import { stageNames } from "../stages/contract.js";
import { declareAblateCommand } from "./ablate-command.js";
import { declareCurateCommand } from "./curate-command.js";
import {
  byteSize,
  collect,
  define,
  examples,
  exitWith,
  positiveInteger,
  queueOption,
  withModel,
  withQueue,
  withSettings,
} from "./declaring.js";
import { declareDiscoverCommand } from "./discover-command.js";
import { declareRefresh } from "./refresh-command.js";
import { declareReportCommand } from "./report-command.js";
import { declareTaskSetCommands } from "./task-set-commands.js";

/** Declares the commands. Each one's code is loaded only when it is chosen, which keeps --help quick. */
export function createProgram(): Command {
  const program = new Command("perfmine")
    .description("Turns repositories into benchmarks of software optimization, and scores patches on them.")
    .version(toolVersion())
    .exitOverride()
    .addHelpText(
      "after",
      examples([
        ["run", "mine the bundled sample"],
        ["run ../my-project --tasks 3", "get three tasks from your own repository"],
        ["score tasks --predictions gold", "check that the experts' patches succeed"],
      ]),
    );

  withModel(
    withQueue(withSettings(define(program, "run", "mine repositories into a task set; repeat it to resume"))),
    "finds more",
  )
    .argument("[repos...]", "paths, git URLs or owner/name; with none, the pipeline's, else the bundled sample")
    .option("--since <date>", "only changes committed on or after this date")
    .option("--until <date>", "only changes committed on or before this date")
    .option("--commit <rev>", "only this commit, whatever its score (repeatable)", collect)
    .option("--limit <n>", "try each repository's n best candidates", positiveInteger)
    .option("--tasks <n>", "take repositories in turn, best first, until there are n tasks", positiveInteger)
    .addOption(new Option("--stop-after <stage>", "stop early and write no task set").choices(stageNames))
    .option("--workloads <dir>", "also try dir/* on every candidate, and dir/<commit prefix>/* on that commit")
    .option(
      "--retry <reason>",
      "redo what was dropped for this reason, as after mending the machine (repeatable)",
      collect,
    )
    .option("--out <dir>", "where the task set goes", "tasks")
    .option("--dry-run", "count the candidates, and estimate the calls and tokens")
    .addHelpText(
      "after",
      examples([
        ["run pypa/packaging --since 2025-01-01 --limit 10", "the ten best candidates, in Docker"],
        ["run . --sandbox local --tasks 1", "a first task from code that you trust"],
        ["run . --stop-after classify", "only find the candidates"],
        ["run . --commit HEAD --workloads bench", "one commit, with your own workloads"],
        ["run . --set measure.gate.min_ratio=1.5", "judge the stored samples again"],
        ["run . --model openai/ID --limit 10 --dry-run", "see what a model would be asked"],
      ]),
    )
    .action(async (repos, flags) => exitWith(await (await import("./run.js")).run(repos, flags)));

  declareDiscoverCommand(program);
  declareRefresh(program);

  define(program, "status", "show the last run's funnel and tasks")
    .addHelpText("after", examples([["status --json", "the funnel, for a script"]]))
    .action(async (flags) => (await import("./status.js")).status(flags));

  define(program, "list", "list the last run's changes, and where each one ended")
    .addOption(new Option("--stage <stage>", "only changes that got at least this far").choices(stageNames))
    .option("--reason <code>", "only changes that were dropped for this reason")
    .addHelpText(
      "after",
      examples([
        ["list --stage environment", "the candidates that were tried"],
        ["list --reason no_gain --json", "a line of JSON for each"],
      ]),
    )
    .action(async (flags) => (await import("./list.js")).list(flags));

  define(program, "show", "tell one change's whole story")
    .argument("<id>", "an id from list, a task's id, or the start of a commit's")
    .addHelpText("after", examples([["show 3803ce34", "its score, recipe, workloads and samples"]]))
    .action(async (id, flags) => (await import("./show.js")).show(id, flags));

  declareCurateCommand(program);
  declareTaskSetCommands(program);
  declareAblateCommand(program);
  declareReportCommand(program);

  withSettings(define(program, "worker", "lend this machine to the commands that name the same --queue"))
    .addOption(queueOption("the Redis to take jobs from").makeOptionMandatory())
    .option("--cores <n>", "use n cores for each job, and leave the rest to other workers", positiveInteger)
    .option("--max-size <size>", "keep this worker's caches under a size, such as 20GB", byteSize)
    .addHelpText("after", examples([["worker --queue redis://head --cores 4", "one of several workers on a host"]]))
    .action(async (flags) => (await import("./worker.js")).worker(flags));

  withSettings(define(program, "calibrate", "measure this machine's noise, false accepts and smallest gain"))
    .option("--comparisons <n>", "how often identical code is compared with itself", positiveInteger)
    .addHelpText("after", examples([["calibrate --pipeline gso", "see how another benchmark's rule does here"]]))
    .action(async (flags) => exitWith(await (await import("./calibrate.js")).calibrate(flags)));

  program
    .command("init")
    .description("write a commented pipeline file, and its JSON Schema for editors")
    .argument("[repos...]", "paths, git URLs or owner/name")
    .option("--out <file>", "the new file", "perfmine.yaml")
    .option("--json", "print JSON")
    .addHelpText("after", examples([["init pypa/packaging", "then: perfmine run --pipeline perfmine.yaml"]]))
    .action(async (repos, flags) => (await import("./init.js")).init(repos, flags));

  withSettings(define(program, "doctor", "check that this machine has what perfmine needs"))
    .addHelpText("after", examples([["doctor --sandbox docker", "fail unless Docker works"]]))
    .action(async (flags) => exitWith(await (await import("./doctor.js")).doctor(flags)));

  withSettings(define(program, "clean", "remove what a killed run left behind; results are always kept"))
    .option("--all", "also remove cached environments and downloads")
    .option("--max-size <size>", "remove the oldest of those until the rest fit, such as 20GB", byteSize)
    .addHelpText("after", examples([["clean --all", "free the disk; environments are rebuilt when needed"]]))
    .action(async (flags) => (await import("./clean.js")).clean(flags));

  return program;
}
