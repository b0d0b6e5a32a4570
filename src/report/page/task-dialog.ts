// The dialog that shows one task in full.

import type { Metric } from "../../bench/metric.js";
import type { Overview, TaskDetail, TaskRow } from "../contents.js";
import { amount, describeGain, factor, METRIC_NAMES, span } from "../wording.js";
import { attemptList } from "./attempts.js";
import { samplePlots, sweepGrid } from "./cases.js";
import { button, type Child, codeBlock, folded, h, tag } from "./dom.js";
import { markdown } from "./markdown.js";
import { patchView } from "./patch.js";
import { taskLink } from "./task-table.js";
import { foldedTerms, termList } from "./terms.js";

const SOURCES: Record<string, string> = {
  user: "given by the user",
  benchmark: "the repository's benchmark",
  recorded: "recorded from tests",
  written: "written by a model",
};

/** Shows the task that the address names, so that a link leads to it and the Back button away. */
export function taskDialog(overview: Overview, listed: () => TaskRow[]): { element: HTMLElement; follow(): void } {
  const { tasks } = overview;
  const title = h("h2", { id: "task-title" });
  const body = h("div", { class: "story", tabindex: "0", autofocus: "", role: "group", "aria-label": "Details" });
  const steps = [-1, 1].map((by) => ({
    by,
    control: button(by < 0 ? "←" : "→", () => step(by), { "aria-label": by < 0 ? "Previous task" : "Next task" }),
  }));
  const close = button("Close", () => dialog.close());
  const header = h("header", {}, title, ...steps.map(({ control }) => control), close);
  const dialog = h("dialog", { "aria-labelledby": "task-title" }, header, body);

  const readId = (): string | null => new URLSearchParams(location.hash.slice(1)).get("task");

  function named(): TaskRow | undefined {
    const id = readId();
    return tasks.find(({ instance_id }) => instance_id === id);
  }

  function neighbour(by: number): TaskRow | undefined {
    const at = listed().indexOf(named() as TaskRow);
    return at === -1 ? undefined : listed()[at + by];
  }

  function step(by: number): void {
    const next = neighbour(by);
    if (next) location.replace(taskLink(next));
  }

  async function follow(): Promise<void> {
    const [id, task] = [readId(), named()];
    if (id === null) return dialog.close();
    const story = task
      ? await unpack(tasks.indexOf(task)).then(
          (detail) => taskDetails(task, detail, overview),
          () => h("p", {}, "This task cannot be unpacked. The file is damaged, or the browser is too old."),
        )
      : h("p", {}, "This report has no task ", h("code", {}, id), ". The link may be cut short, or of another report.");
    if (id !== readId()) return;
    title.replaceChildren(h("span", {}, task?.instance_id ?? "No such task"));
    for (const { by, control } of steps) control.ariaDisabled = String(!neighbour(by));
    body.replaceChildren(story);
    if (!dialog.open) dialog.showModal();
    body.scrollTo(0, 0);
  }

  addEventListener("hashchange", follow);
  dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
  dialog.addEventListener("close", () => readId() !== null && history.replaceState(history.state, "", "#"));
  return { element: dialog, follow };
}

async function unpack(at: number): Promise<TaskDetail> {
  const packed = atob(document.getElementById(`detail-${at}`)?.textContent ?? "");
  const bytes = Uint8Array.from(packed, (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function taskDetails(task: TaskRow, detail: TaskDetail, { answers, terms, memory_note }: Overview): HTMLElement {
  const { cases, attempts, problem_statement } = detail;
  const metrics = (Object.keys(METRIC_NAMES) as Metric[]).filter((metric) => cases.some((c) => c.findings[metric]));
  const statement = folded(["What a solver is told"], () => [markdown(problem_statement)]);
  const heading = (title: string, lead: string) => [h("h3", {}, title), h("p", { class: "lead" }, lead)];
  const gridLead =
    "The base's cost over the expert's, with its 95% interval. A patch must match the expert on the targets, and " +
    "must not make a guard worse.";
  return h(
    "article",
    {},
    task.subject && h("p", { class: "subject" }, task.subject),
    factList(task, detail),
    attempts.length > 0 && [
      ...heading("Attempts", "Open one for the rules that it met or missed. Brackets hold a speed-up's 95% interval."),
      attemptList(attempts, answers),
    ],
    metrics.length > 0 && [
      ...heading("Cases", gridLead),
      sweepGrid(cases, metrics),
      metrics.some((metric) => metric !== "time") && h("p", { class: "muted help" }, memory_note),
      foldedTerms("What TWMU and the other terms mean", terms),
      h("h3", {}, "Samples"),
      samplePlots(cases, metrics, metrics.find((metric) => task.gains[metric]) ?? (metrics[0] as Metric), memory_note),
    ],
    h("h3", {}, "The expert's patch"),
    detail.patch === null
      ? h("p", {}, "It is left out, like the hidden workloads. A report made with --answers has both.")
      : patchView(detail.patch),
    h("h3", {}, "Workloads and statement"),
    h("div", { class: "card flush" }, detail.workloads.map(workloadView), statement),
  );
}

function factList(task: TaskRow, detail: TaskDetail): HTMLElement {
  const gains = (Object.entries(task.gains) as [Metric, number][]).map(([metric, gain]) =>
    metric === "time"
      ? `${describeGain(metric, task.speedup)} (${span(task.speedup_interval, factor)})`
      : describeGain(metric, gain),
  );
  const facts: [string, Child | Child[]][] = [
    ["Gain", h("b", {}, gains.join(", "))],
    ["Repository", `${task.repo}, ${task.language} ${detail.toolchain}`],
    [
      "Change",
      [
        h("code", {}, `${detail.base_commit.slice(0, 10)}..${detail.expert_commit?.slice(0, 10) ?? ""}`),
        " ",
        task.date,
      ],
    ],
    ["Tests", `${amount(detail.tests)} seen to run the changed code`],
    ["Measured on", detail.machine],
    ["Flags", detail.flags.length > 0 && termList(detail.flags)],
  ];
  return h(
    "dl",
    { class: "facts" },
    facts.flatMap(([name, value]) => (value ? [h("dt", {}, name), h("dd", {}, value)] : [])),
  );
}

function workloadView({ name, source, example, code, files }: TaskDetail["workloads"][number]): HTMLElement {
  return folded([h("code", {}, name), " ", tag(SOURCES[source] ?? source), example && tag("example")], () => [
    codeBlock(name, code),
    ...Object.entries(files).map(([path, text]) => folded([h("code", {}, path)], () => [codeBlock(path, text)])),
  ]);
}
