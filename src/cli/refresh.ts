import { InputError } from "../errors.js";
import { stageNames } from "../stages/contract.js";
import { CliCommand, collect, parseDuration, positiveInteger } from "./common/flags.js";
import { keepHeapSmall } from "./common/heap.js";
import { say, UNFINISHED } from "./common/output.js";
import { interruptibly } from "./common/progress.js";
import { checkRunFlags, describeCandidate, type RunFlags } from "./run.js";

interface RefreshFlags extends Omit<RunFlags, "out" | "commit" | "dryRun"> {
  from?: string;
  out?: string;
  /** In seconds. */
  maxTime?: number;
  verify?: boolean;
}

export function declareRefresh(): CliCommand {
  return new CliCommand("refresh")
    .description("work on what is new since the last run or release, and write a release")
    .withSettings()
    .withQueue()
    .withModel("finds more")
    .option("--from <release>", "continue this release, or the newest in this folder; no workspace is needed")
    .option(
      "--out <dir>",
      "where the task set goes, with the releases in releases/ (default: the last run's, or tasks)",
    )
    .option("--since <date>", "only changes committed on or after this date (default: as before)")
    .option("--until <date>", "only changes committed on or before this date")
    .option(
      "--max-time <duration>",
      "stop after 90s, 45m or 5h, with a release that the next refresh continues",
      parseDuration,
    )
    .option("--verify", "also measure the earlier tasks again, and retire those that fail")
    .option("--limit <n>", "try each repository's n best new candidates", positiveInteger)
    .option("--tasks <n>", "stop at n new tasks", positiveInteger)
    .choice("--stop-after <stage>", "leave the later stages unfinished", stageNames)
    .option("--workloads <dir>", "also try your own workloads, as in run")
    .option("--retry <reason>", "reopen what was dropped or retired for this reason (repeatable)", collect)
    .examples([
      ["refresh", "after a run: add what has been committed since"],
      ["refresh --pipeline monthly.yaml --from 2025-01-31 --max-time 5h", "on an empty machine"],
      ["refresh --verify", "also retire the tasks that no longer hold"],
      ["refresh --set 'exclude=[known.csv]'", "leave out other benchmarks' commits"],
    ])
    .action(refreshTaskSet);
}

async function refreshTaskSet(flags: RefreshFlags): Promise<void> {
  keepHeapSmall();
  const deadline = flags.maxTime === undefined ? undefined : AbortSignal.timeout(Math.ceil(flags.maxTime * 1_000));
  await checkRunFlags(flags);
  if (flags.verify && flags.queue)
    throw new InputError("--verify measures on this machine, so it cannot go with --queue.");
  const { readBaseline } = await import("../commands/refresh/baseline.js");
  const { inheritSettings } = await import("../commands/refresh/settings.js");
  const { refresh } = await import("../commands/refresh/index.js");
  const { printSummary } = await import("./views/run-summary.js");
  const baseline = await readBaseline(flags);
  const settings = await inheritSettings(baseline, flags, say);
  const { invocation, out } = baseline;
  const stopAfter = flags.stopAfter ?? invocation?.stop_after ?? "curate";
  if (stopAfter !== "curate" && !flags.stopAfter) {
    say(`Stopping after ${stopAfter}, as the last run did. To go on to tasks, add --stop-after curate.`);
  }
  const summary = await interruptibly((signal, progress) =>
    refresh({
      ...{ baseline, settings, out, stopAfter, signal, deadline },
      commits: [],
      retry: flags.retry ?? [],
      verify: flags.verify ?? false,
      workloadsDirectory: flags.workloads ?? invocation?.workloads,
      workspace: flags.workspace,
      queue: flags.queue,
      onEvent: progress.reporter(describeCandidate),
    }),
  );
  printSummary(summary, flags);
  if (!summary.finished) process.exitCode = UNFINISHED;
}
