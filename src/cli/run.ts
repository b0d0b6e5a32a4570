import type { RunEstimate } from "../commands/run/dry-run.js";
import type { RunRequest } from "../commands/run/index.js";
import type { MiningFlags } from "../config/settings.js";
import { InputError } from "../errors.js";
import type { SettledCandidate } from "../pipeline/context.js";
import { type StageName, stageNames } from "../stages/contract.js";
import { count, formatGains } from "./common/figures.js";
import { CliCommand, collect, positiveInteger, type WorkFlags } from "./common/flags.js";
import { keepHeapSmall } from "./common/heap.js";
import { indent, printResult, say, shortenLine, UNFINISHED } from "./common/output.js";
import { interruptibly } from "./common/progress.js";
import { formatCalls } from "./views/spending.js";

export interface RunFlags extends WorkFlags, MiningFlags {
  commit?: string[];
  retry?: string[];
  stopAfter?: StageName;
  workloads?: string;
  out: string;
  dryRun?: boolean;
}

export function declareRun(): CliCommand {
  return new CliCommand("run")
    .description("mine repositories into a task set; repeat it to resume")
    .withSettings()
    .withQueue()
    .withModel("finds more")
    .argument("[repos...]", "paths, git URLs or owner/name; with none, the pipeline's, else the bundled sample")
    .option("--since <date>", "only changes committed on or after this date")
    .option("--until <date>", "only changes committed on or before this date")
    .option("--commit <rev>", "only this commit or series (a+b+c), whatever its score (repeatable)", collect)
    .option("--limit <n>", "try each repository's n best candidates", positiveInteger)
    .option("--tasks <n>", "take repositories in turn, best first, until there are n tasks", positiveInteger)
    .choice("--stop-after <stage>", "stop early and write no task set", stageNames)
    .option("--workloads <dir>", "also try dir/* on every candidate, and dir/<commit prefix>/* on that commit")
    .option(
      "--retry <reason>",
      "redo what was dropped for this reason, as after mending the machine (repeatable)",
      collect,
    )
    .option("--out <dir>", "where the task set goes", "tasks")
    .option("--dry-run", "count the candidates, and estimate the calls and tokens")
    .examples([
      ["run pypa/packaging --since 2025-01-01 --limit 10", "the ten best candidates, in Docker"],
      ["run . --sandbox local --tasks 1", "a first task from code that you trust"],
      ["run . --stop-after classify", "only find the candidates"],
      ["run . --commit HEAD --workloads bench", "one commit, with your own workloads"],
      ["run . --set measure.gate.min_ratio=1.5", "judge the stored samples again"],
      ["run . --model openai/ID --limit 10 --dry-run", "see what a model would be asked"],
    ])
    .action(run);
}

async function run(repos: string[], flags: RunFlags): Promise<void> {
  keepHeapSmall();
  await checkRunFlags(flags);
  const { findFolderPipeline, readSettings, withMiningFlags } = await import("../config/settings.js");
  const pipeline = flags.pipeline ?? (await findFolderPipeline("."));
  if (pipeline !== flags.pipeline) say(`Using the settings in ${pipeline}.`);
  const settings = withMiningFlags(await readSettings({ ...flags, pipeline }), repos, flags);
  const start = <T>(work: (options: RunRequest) => Promise<T>): Promise<T> =>
    interruptibly((signal, progress) =>
      work({
        settings,
        commits: flags.commit ?? [],
        retry: flags.retry ?? [],
        stopAfter: flags.stopAfter ?? "curate",
        workloadsDirectory: flags.workloads,
        out: flags.out,
        workspace: flags.workspace,
        queue: flags.queue,
        signal,
        onEvent: progress.reporter(describeCandidate),
      }),
    );

  if (flags.dryRun) {
    const { estimateRun } = await import("../commands/run/dry-run.js");
    const estimate = await start(estimateRun);
    return printResult(flags, estimate, formatEstimate);
  }
  const { runPipeline } = await import("../commands/run/index.js");
  const { printSummary } = await import("./views/run-summary.js");
  const summary = await start(runPipeline);
  if (summary.stopped !== null) say(`error: ${summary.stopped}`);
  printSummary(summary, flags);
  if (!summary.finished) process.exitCode = UNFINISHED;
}

export async function checkRunFlags({ commit, since, until, retry = [] }: Partial<RunFlags>): Promise<void> {
  if (commit && (since !== undefined || until !== undefined)) {
    throw new InputError("--commit names the changes to try, so it cannot go with --since or --until.");
  }
  const { allReasons } = await import("../pipeline/reasons.js");
  const unknown = retry.find((reason) => !Object.hasOwn(allReasons, reason));
  if (unknown !== undefined) {
    throw new InputError(`--retry ${unknown}: no such reason. They are: ${Object.keys(allReasons).sort().join(", ")}.`);
  }
}

export function describeCandidate({ id, subject, step, gains }: SettledCandidate): string {
  const why = step.status === "kept" ? "" : `: ${shortenLine(step.reason ?? step.detail ?? "", 200)}`;
  return `${id} ${shortenLine(subject, 50)}: ${gains ? `task, ${formatGains(gains)}` : `${step.status} at ${step.stage}${why}`}`;
}

function formatEstimate({ changes, candidates, to_try, estimate }: RunEstimate): string {
  const found = `${count(candidates, "candidate")} among ${count(changes, "change")}; ${to_try} to try.`;
  if (estimate.length === 0) return `${found}\nNo model would be called. Nothing was run.`;
  return [
    found,
    indent(formatCalls(estimate)),
    "Classify's input is sized from its real prompts. The rest takes each candidate to need the model, at a typical\n" +
      "size, and leaves out reasoning tokens. --max-tokens and --max-cost are hard limits. Nothing was run or sent.",
  ].join("\n\n");
}
