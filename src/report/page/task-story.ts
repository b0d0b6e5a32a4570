import type { Metric } from "../../bench/metric.js";
import type { AttemptView, TaskDetail, TaskRow } from "../contents.js";
import { amount, factor, METRIC_NAMES, span, times } from "../wording.js";
import { codeBlock, patchView } from "./code.js";
import { type Child, folded, h, tag } from "./dom.js";
import { figureTable } from "./figure-table.js";
import { samplePlots } from "./samples.js";
import { sweepGrid } from "./sweep-grid.js";

export function taskStory(task: TaskRow, detail: TaskDetail): HTMLElement {
  const { cases, attempts, problem_statement } = detail;
  const metrics = (Object.keys(METRIC_NAMES) as Metric[]).filter((metric) => cases.some((c) => c.findings[metric]));
  const statement = folded(["What a solver is told"], () => [h("p", { class: "prose" }, problem_statement)]);
  return h(
    "article",
    {},
    task.subject && h("p", { class: "subject" }, task.subject),
    factsOf(task, detail),
    metrics.length > 0 && [
      h("h3", {}, "Sweep grid"),
      sweepGrid(cases, metrics),
      h("h3", {}, "Samples"),
      samplePlots(cases, metrics, metrics.find((metric) => task.gains[metric]) ?? (metrics[0] as Metric)),
    ],
    h("h3", {}, "The expert's patch"),
    patchView(detail.patch),
    h("h3", {}, "Workloads and statement"),
    h("div", { class: "card flush" }, detail.workloads.map(workloadView), statement),
    attempts.length > 0 && [h("h3", {}, "Attempts"), attemptsTable(attempts)],
  );
}

function factsOf(task: TaskRow, detail: TaskDetail): HTMLElement {
  const gains = (Object.entries(task.gains) as [Metric, number][]).map(([metric, gain]) =>
    metric === "time"
      ? `${times(task.speedup)} faster (${span(task.speedup_interval, factor)})`
      : `${times(gain)} less ${metric === "twmu" ? "TWMU" : "peak memory"}`,
  );
  const facts: [string, Child | Child[]][] = [
    ["Gain", h("b", {}, gains.join(", "))],
    ["Repository", `${task.repo}, ${task.language} ${detail.toolchain}`],
    [
      "Change",
      [h("code", {}, `${detail.base_commit.slice(0, 10)}..${detail.expert_commit.slice(0, 10)}`), " ", task.date],
    ],
    ["Tests", amount(detail.tests)],
    ["Measured on", detail.machine],
    ["Flags", task.flags.length > 0 && task.flags.map(tag)],
  ];
  return h(
    "dl",
    { class: "facts" },
    facts.flatMap(([name, value]) => (value ? [h("dt", {}, name), h("dd", {}, value)] : [])),
  );
}

function workloadView({ name, source, example, code, files }: TaskDetail["workloads"][number]): HTMLElement {
  return folded([h("code", {}, name), " ", tag(source), example && tag("example")], () => [
    codeBlock(name, code),
    ...Object.entries(files).map(([path, text]) => folded([h("code", {}, path)], () => [codeBlock(path, text)])),
  ]);
}

function attemptsTable(attempts: AttemptView[]): HTMLElement {
  return figureTable({
    caption: "Each patch was measured beside the expert's, in the same rounds",
    head: ["Model", "Outcome", "Speed-up", "The expert's"],
    rows: attempts.map(({ model, attempt, status, success, speedup, expert_speedup, flags }) => [
      { text: model, note: `attempt ${attempt}` },
      { text: success ? "success" : status === "measured" ? "correct, no success" : status, note: flags.join(", ") },
      ...[speedup, expert_speedup].map((value) => ({ text: value === null ? "–" : times(value) })),
    ]),
  });
}
