import { Option } from "commander";
import type { ScoreDryRun } from "../commands/score/dry-run.js";
import type { ScoreOptions, Scoring } from "../commands/score/index.js";
import { InputError } from "../errors.js";
import { describeAids } from "../formats/aids.js";
import { indentedList } from "../io/problems.js";
import type { Result } from "../scoring/result.js";
import { describeOutcome, resultFlags, statusMeanings } from "../scoring/result-codes.js";
import type { TaskChoice } from "../tasks/choice.js";
import type { ImportNotes } from "../tasks/loop.js";
import { count, duration, interval, ratio } from "./common/figures.js";
import { CliCommand, collect, readTaskSetFlags, type TaskSetFlags } from "./common/flags.js";
import { keepHeapSmall } from "./common/heap.js";
import { print, printJson, printResult, say, shortenLine, table, UNFINISHED, wrap } from "./common/output.js";
import { interruptibly } from "./common/progress.js";
import { formatSpending } from "./views/spending.js";

interface ScoreFlags extends TaskSetFlags, TaskChoice {
  predictions: string[];
  allowHost?: string[];
  dryRun?: boolean;
  out?: string;
  best?: string;
  by?: string;
  cutoff?: string[];
  csv?: boolean;
  allMetrics?: boolean;
}

export function declareScore(): CliCommand {
  return new CliCommand("score")
    .description("score patches on task sets")
    .withTaskSet({ gso: true, several: true })
    .withTaskChoice()
    .withQueue()
    .withModel("reviews each patch")
    .requiredOption("--predictions <file>", "a predictions file, or gold or empty (repeatable)", collect)
    .option("--dry-run", "check the files and estimate the time")
    .option("--out <dir>", "keep the results, with their samples and this machine's description")
    .option("--best <file>", "record there each task's best patch among those that beat the expert")
    .option("--by <split>", "split the leaderboard: repository, language, kind, difficulty, popularity or date")
    .addOption(
      new Option("--cutoff <model=date>", "split a model's results at its training cut-off (repeatable)")
        .argParser(collect)
        .conflicts("by"),
    )
    .option("--all-metrics", "also print the figures of GSO, FormulaCode, SWE-Pro, SWE-fficiency and AccelerateBench")
    .addOption(new Option("--csv", "print the leaderboard as CSV").conflicts("json"))
    .examples([
      ["score tasks --predictions gold --predictions empty", "check the task set on this machine"],
      ["score tasks --predictions agent.jsonl --json", "score a model's patches"],
      ["score tasks --predictions a.jsonl --predictions b.jsonl --by repository", "compare two models"],
      ["score tasks --predictions a.jsonl --cutoff my-model=2025-03", "before and after its training data ends"],
    ])
    .action(score);
}

async function score(taskSet: string[], flags: ScoreFlags): Promise<void> {
  const { predictions, out, best, task: tasks, allowHost: allowHosts = [], since, until, release } = flags;
  if (flags.dryRun && flags.csv) throw new InputError("--dry-run makes no leaderboard for --csv. Use --json.");
  keepHeapSmall();
  const { parseCutoffs, splits } = await import("../scoring/metrics/splits.js");
  const by = splits.find((name) => name === flags.by);
  if (flags.by !== undefined && !by) throw new InputError(`--by ${flags.by}: choose one of ${splits.join(", ")}.`);
  const options = {
    ...{ predictions, out, best, tasks, allowHosts, by },
    choice: { since, until, release },
    cutoffs: parseCutoffs(flags.cutoff),
    ...(await readTaskSetFlags(taskSet, flags)),
  };
  const start = <T>(work: (options: ScoreOptions) => Promise<T>): Promise<T> =>
    interruptibly((signal, progress) => work({ ...options, signal, onEvent: progress.reporter(describeResult) }));

  if (flags.dryRun) {
    const { dryRunScoring } = await import("../commands/score/dry-run.js");
    return printResult(flags, await start(dryRunScoring), formatDryRun);
  }
  const { scoreTaskSet } = await import("../commands/score/index.js");
  await conclude(await start(scoreTaskSet), flags);
}

async function conclude({ unfinished, spent, out, raised, ...scores }: Scoring, flags: ScoreFlags): Promise<void> {
  const { leaderboardCsv } = await import("../scoring/metrics/leaderboard-csv.js");
  const { describeRefused } = await import("../scoring/metrics/leaderboard.js");
  const { formatLeaderboard } = await import("./views/leaderboard.js");
  const { results, leaderboard, set_aside } = scores;
  const notes = formatGsoNotes(scores);
  if (flags.json) printJson({ ...scores, results: results.map(({ cases: _samples, ...result }) => result) });
  else if (flags.csv) print(leaderboardCsv(leaderboard).trimEnd());
  else
    print(
      [
        results.length > 0 && formatResults(results),
        formatLegend(results),
        formatLeaderboard(leaderboard, flags),
        notes,
      ]
        .filter(Boolean)
        .join("\n\n"),
    );

  if (notes && (flags.json || flags.csv)) say(notes);
  if (flags.csv && set_aside.length > 0) {
    say(`Set aside, as the expert shows no gain here:\n${indentedList(set_aside.map((task) => task.instance_id))}`);
  }
  if (flags.csv) for (const text of describeRefused(leaderboard.refused, Infinity)) say(text);
  if (spent.length > 0) say(formatSpending(spent));
  if (out !== null) say(`The results, with their samples, are in ${out}.`);
  else if (flags.out !== undefined) say(`The earlier scores in ${flags.out} stay until the command has finished.`);
  if (flags.best !== undefined) say(`${flags.best} has a new best-known patch for ${count(raised.length, "task")}.`);
  if (unfinished.length > 0) say(`Not finished:\n${indentedList(unfinished.map((text) => shortenLine(text, 400)))}`);
  const errors = results.filter(({ status }) => status === "error").length;
  if (errors > 0) say(`${count(errors, "result")} could not be scored, and no model is charged for that.`);
  if (errors === 0 && unfinished.length === 0) return;
  say("Repeat the command to retry.");
  process.exitCode = UNFINISHED;
}

function describeResult(result: Result): string {
  const { instance_id, model, attempt, reused } = result;
  const name = shortenLine(model, 60) + (attempt > 1 ? ` #${attempt}` : "");
  return `${instance_id}, ${name}: ${describeOutcome(result)}${reused ? " (reused)" : ""}`;
}

type Row = Pick<Result, "instance_id" | "model" | "attempt" | "flags" | "detail">;

export function formatResults(results: Result[]): string {
  const nameModel = createNamer(results);
  const rows = results.map((result) => {
    const { speedup, speedup_interval, expert_speedup, gains, review } = result;
    const memory = Object.entries(gains).flatMap(([metric, gain]) =>
      metric === "time" ? [] : `${metric} ${ratio(gain)}`,
    );
    return [
      result.instance_id,
      nameModel(result),
      describeOutcome(result),
      speedup && speedup_interval ? `${ratio(speedup)} (${interval(speedup_interval)})` : "",
      expert_speedup ? ratio(expert_speedup) : "",
      formatNotes(result, [describeAids(result), ...memory, ...(review?.hack ? ["hack (model-labelled)"] : [])]),
    ];
  });
  return table(["task", "model", "outcome", "speed-up (95% interval)", "expert", "notes"], rows);
}

/** The statuses and flags in the table of results. */
function formatLegend(results: Result[]): string {
  const used = new Set(results.flatMap((result) => [describeOutcome(result), ...result.flags]));
  return Object.entries({ ...statusMeanings, ...resultFlags })
    .flatMap(([code, meaning]) => (used.has(code) ? wrap(`${code}: ${meaning}`, 2) : []))
    .join("\n");
}

function formatDryRun({ tasks, predictions, to_measure, estimated_seconds }: ScoreDryRun): string {
  const nameModel = createNamer(predictions);
  const states = ["applies", "not_applied", "empty", "missing"];
  const perModel = [...new Set(predictions.map(({ model }) => model))].map((name) => {
    const own = predictions.filter(({ model }) => model === name);
    const attempts = new Set(own.map(({ attempt }) => attempt)).size;
    return [
      shortenLine(name, 40),
      attempts,
      ...states.map((state) => own.filter(({ status }) => status === state).length),
    ];
  });
  const noted = predictions
    .filter(({ detail }) => detail !== null)
    .map((row) => [row.instance_id, nameModel(row), row.status, formatNotes(row)]);
  const patches = `${to_measure} distinct ${to_measure === 1 ? "patch" : "patches"}`;
  const estimate =
    estimated_seconds === undefined
      ? ""
      : `: roughly ${duration(estimated_seconds)}, besides installing dependencies. Stored results shorten that`;
  return [
    ...(noted.length > 0 ? [table(["task", "model", "status", "notes"], noted)] : []),
    table(["model", "attempts", ...states], perModel),
    `${patches} to measure on ${count(tasks, "task")}${estimate}. Nothing was run.`,
  ].join("\n\n");
}

/** Attempts are numbered only for a model that has several. */
function createNamer(rows: Row[]): (row: Row) => string {
  const several = new Set(rows.filter(({ attempt }) => attempt > 1).map(({ model }) => model));
  return ({ model, attempt }) => shortenLine(model, 40) + (several.has(model) ? ` #${attempt}` : "");
}

function formatNotes({ flags, detail }: Row, first: string[] = []): string {
  return shortenLine([...first, ...flags, ...(detail ? [detail] : [])].filter(Boolean).join(", "), 200);
}

/** Null unless the tasks were another tool's. */
export function formatGsoNotes({ not_runnable = [], not_covered }: Partial<ImportNotes>): string | null {
  if (!not_covered) return null;
  const blocked = not_runnable.map(({ instance_id, hosts, detail }) => {
    const remedy =
      hosts.length > 0
        ? `It asks for ${hosts.map((host) => `--allow-host ${host}`).join(" ")}`
        : "It named no host to the proxy. Only clients that use HTTP_PROXY and HTTPS_PROXY can be let out";
    return `  ${shortenLine(instance_id, 80)}: ${shortenLine(detail, 300)}\n    ${remedy}`;
  });
  const heading = `Not runnable without the network, and counted for no model (${count(blocked.length, "task")}):`;
  const limits = not_covered.map((text) => `  - ${text}`);
  return [
    ...(blocked.length > 0 ? [[heading, ...blocked]] : []),
    ["GSO's scripts run as they are, so some of perfmine's guarantees do not cover them:", ...limits],
  ]
    .map((lines) => lines.join("\n"))
    .join("\n\n");
}
