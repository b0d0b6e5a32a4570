// How `run` and `refresh` end, and what `status` says.

import { isAbsolute, relative } from "node:path";
import { MEMORY_METRICS } from "../../bench/metric.js";
import type { FunnelRow, RunSummary } from "../../pipeline/records.js";
import { DEFAULT_ENGINE } from "../../sandbox/contract.js";
import { count, duration, interval, METRIC_TITLES, ratio } from "../common/figures.js";
import { type CommonFlags, suggest } from "../common/flags.js";
import { indent, print, printJson, shortenLine, table } from "../common/output.js";
import { formatSpending } from "./spending.js";

const CAUSES_SHOWN = 3;

export function printSummary(summary: RunSummary, flags: CommonFlags): void {
  if (flags.json) {
    printJson(summary);
    return;
  }
  const parts = [
    formatLiveRun(summary),
    formatFunnel(summary.funnel),
    formatSpending(summary.spent),
    formatTasks(summary),
    formatRelease(summary),
    formatUnfinished(summary),
    suggestNextStep(summary, flags),
  ];
  print(parts.filter(Boolean).join("\n\n"));
}

function formatLiveRun({ running_since, started_at, under_way = [] }: RunSummary): string {
  if (running_since === undefined) return "";
  const heading = `A run has been under way for ${duration(Math.max(0, Date.now() - Date.parse(running_since)) / 1_000)}`;
  if (running_since !== started_at)
    return `${heading}, and is still choosing its candidates. This is the run before it.`;
  return [`${heading}.`, ...under_way.map(({ id, stage }) => `${id} is at ${stage}`)].join("\n  ");
}

function formatFunnel(funnel: FunnelRow[]): string {
  const withModel = funnel.some(({ tokens }) => tokens > 0);
  const rows = funnel.map(({ stage, input, kept, dropped, pending, failed, tokens }) => {
    const losses = [...largestFirst(dropped), ["pending", pending], ["failed", failed]].filter(([, amount]) => amount);
    return [
      stage,
      input,
      kept,
      ...(withModel ? [tokens] : []),
      losses.map(([reason, amount]) => `${amount} ${reason}`).join(", "),
    ];
  });
  return table(["stage", "in", "kept", ...(withModel ? ["tokens"] : []), "the rest"], rows);
}

function largestFirst(dropped: Record<string, number>): [string, number][] {
  return Object.entries(dropped).sort(([, a], [, b]) => b - a);
}

function formatTasks(summary: RunSummary): string {
  const { task_list, funnel, out, finished } = summary;
  if (task_list.length === 0) return finished && funnel.at(-1)?.kept === 0 ? explainNoTasks(summary) : "";
  const withModel = task_list.some(({ tokens }) => tokens > 0);
  const memoryMetrics = MEMORY_METRICS.filter((metric) => task_list.some(({ gains }) => gains[metric]));
  const rows = task_list.map(({ instance_id, speedup, speedup_interval, gains, subject, tokens }) => [
    instance_id,
    ratio(speedup),
    interval(speedup_interval),
    ...memoryMetrics.map((metric) => (gains[metric] ? ratio(gains[metric]) : "")),
    ...(withModel ? [tokens] : []),
    shortenLine(subject, 60),
  ]);
  const heading = `${count(task_list.length, "task")} ${out === null ? "so far" : `in ${shortenPath(out)}`}:`;
  const extras = [...memoryMetrics.map((metric) => METRIC_TITLES[metric]), ...(withModel ? ["tokens"] : [])];
  return `${heading}\n${indent(table(["task", "speed-up", "95% interval", ...extras, "change"], rows))}`;
}

/** Once there were candidates, only what happened to them matters. */
function explainNoTasks({ funnel, reasons }: RunSummary): string {
  if (funnel[0]?.input === 0) return "No tasks: there is no commit in that range. Widen --since and --until.";
  const reached = funnel.filter(({ input }) => input > 0);
  const hadCandidates = reached.some(({ stage }) => stage === "environment");
  const rows = hadCandidates ? reached.filter(({ stage }) => stage !== "mine") : reached.slice(-1);
  const causes = rows
    .flatMap(({ stage, dropped }) => Object.entries(dropped).map(([reason, amount]) => ({ stage, reason, amount })))
    .filter(({ stage, reason }) => !hadCandidates || stage !== "classify" || reason === "over_limit")
    .sort((a, b) => Number(a.stage === "classify") - Number(b.stage === "classify") || b.amount - a.amount)
    .slice(0, CAUSES_SHOWN)
    .map(({ stage, reason, amount }) => {
      const { meaning = "", remedy } = reasons[reason] ?? {};
      return `${amount} at ${stage}, ${reason}: ${meaning}${remedy ? `\n  ${remedy}` : ""}`;
    });
  return `No tasks. Where the ${hadCandidates ? "candidates" : "changes"} were lost:\n${indent(causes.join("\n"))}`;
}

function formatRelease({ release }: RunSummary): string {
  if (!release) return "";
  const { name, path, written, added, retired } = release;
  if (!written) return `Nothing has changed since the release ${name}, in ${shortenPath(path)}.`;
  const lines = [
    ...added.map(({ instance_id, subject }) => `+ ${shortenLine(instance_id, 80)}: ${shortenLine(subject, 60)}`),
    ...retired.map(
      ({ instance_id, reason, detail }) => `- ${shortenLine(`${instance_id}: ${reason}. ${detail ?? ""}`, 200)}`,
    ),
  ];
  const heading = `Released ${name} in ${shortenPath(path)}: ${added.length} added, ${retired.length} retired.`;
  return [heading, ...lines.map((line) => indent(line))].join("\n");
}

function formatUnfinished({ finished, failures, awaited, stopped, release, running_since }: RunSummary): string {
  if (finished) return "";
  const lines = [
    ...(stopped === null ? awaited.map((what) => `It waits for ${what}`) : [`It stopped: ${stopped}`]),
    ...failures.map(({ id, error }) => `${id} failed: ${shortenLine(error, 400)}`),
  ];
  if (running_since !== undefined) return lines.join("\n");
  const heading = release
    ? "The work is unfinished. The next refresh, here or --from this release, continues it."
    : "The run is unfinished. Repeat its command to resume.";
  return [heading, ...lines.map((line) => indent(line))].join("\n");
}

function suggestNextStep(summary: RunSummary, flags: CommonFlags): string {
  const { out, funnel, sandbox, only_sample } = summary;
  const [first] = summary.task_list;
  const furthest = funnel.findLast(({ input }) => input > 0);
  if (!furthest) return "";
  const commands = [];
  // A stored id may begin with a dash, and would be taken for a flag.
  if (first)
    commands.push(["show", first.instance_id.startsWith("-") ? first.id.replace(/.*@/s, "") : first.instance_id]);
  else commands.push(["list", "--stage", funnel[2]?.input ? "environment" : furthest.stage]);
  if (first && out !== null) {
    commands.push([
      "score",
      shortenPath(out),
      "--predictions",
      "gold",
      // The sample needs no flag, and one would stay when a file takes the place of gold.
      ...(sandbox === DEFAULT_ENGINE || only_sample ? [] : ["--sandbox", sandbox]),
    ]);
  }
  return `Next:\n${indent(commands.map((words) => suggest(words, flags)).join("\n"))}`;
}

function shortenPath(path: string): string {
  const near = relative(process.cwd(), path) || ".";
  return near.startsWith("..") || near.startsWith("-") || isAbsolute(near) ? path : near;
}
