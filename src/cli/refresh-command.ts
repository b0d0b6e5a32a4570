import { type Command, InvalidArgumentError, Option } from "commander";
import { stageNames } from "../stages/contract.js";
import {
  collect,
  define,
  examples,
  exitWith,
  positiveInteger,
  withModel,
  withQueue,
  withSettings,
} from "./declaring.js";

const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3_600, d: 86_400 };
/** Node's timers hold a little under 25 days. */
const MAX_DAYS = 24;

export function declareRefresh(program: Command): void {
  withModel(
    withQueue(
      withSettings(
        define(program, "refresh", "work on what is new since the last run or release, and write a release"),
      ),
    ),
    "finds more",
  )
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
      seconds,
    )
    .option("--verify", "also measure the earlier tasks again, and retire those that fail")
    .option("--limit <n>", "try each repository's n best new candidates", positiveInteger)
    .option("--tasks <n>", "stop at n new tasks", positiveInteger)
    .addOption(new Option("--stop-after <stage>", "leave the later stages unfinished").choices(stageNames))
    .option("--workloads <dir>", "also try your own workloads, as in run")
    .option("--retry <reason>", "reopen what was dropped or retired for this reason (repeatable)", collect)
    .addHelpText(
      "after",
      examples([
        ["refresh", "after a run: add what has been committed since"],
        ["refresh --pipeline monthly.yaml --from 2025-01-31 --max-time 5h", "on an empty machine"],
        ["refresh --verify", "also retire the tasks that no longer hold"],
        ["refresh --set 'exclude=[known.csv]'", "leave out other benchmarks' commits"],
      ]),
    )
    .action(async (flags) => exitWith(await (await import("./refresh.js")).refreshCommand(flags)));
}

/** A bare number is in seconds, like every other time limit. */
function seconds(text: string): number {
  const tidy = text.toLowerCase().replace(/\s+/g, "");
  const part = /(\d+(?:\.\d+)?)(d(?:ays?)?|h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?|$)/g;
  const parts = [...tidy.matchAll(part)];
  const total = parts.reduce(
    (sum, [, amount, unit]) => sum + Number(amount) * (UNIT_SECONDS[unit?.[0] ?? "s"] ?? 1),
    0,
  );
  const isClear = tidy.replace(part, "") === "" && (parts.length === 1 || parts.every(([, , unit]) => unit));
  if (isClear && total > 0 && total <= MAX_DAYS * 86_400) return total;
  throw new InvalidArgumentError(`It must be a time such as 90s, 45m, 5h or 1h30m, of at most ${MAX_DAYS} days.`);
}
