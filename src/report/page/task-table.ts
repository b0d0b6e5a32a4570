// The table of tasks: its columns, filters, order, pages and CSV.

import { type Cell, csv } from "../../io/csv.js";
import type { Overview, TaskRow } from "../contents.js";
import { amount, factor, METRIC_NAMES, plural, span, times } from "../wording.js";
import { button, type Child, h, scroller, section, select } from "./dom.js";
import { foldedTerms } from "./terms.js";

const PAGE = 25;

const FACETS: Record<string, (task: TaskRow) => string[]> = {
  repositories: ({ repo }) => [repo],
  languages: ({ language }) => [language],
  metrics: ({ gains }) => (Object.keys(gains) as (keyof typeof gains)[]).map((metric) => METRIC_NAMES[metric]),
  kinds: ({ kind }) => (kind ? [kind] : []),
};

interface TaskColumn {
  title: string;
  /** Null comes last in either order. */
  key(task: TaskRow): string | number | null;
  cell(task: TaskRow): Child[];
}

export function taskLink({ instance_id }: TaskRow): string {
  return `#${new URLSearchParams({ task: instance_id })}`;
}

function memoryGain({ gains }: TaskRow): number | null {
  return gains.peak_memory ?? gains.twmu ?? null;
}

const COLUMNS: TaskColumn[] = [
  {
    title: "Task",
    key: ({ instance_id }) => instance_id,
    cell: (task) => [
      h("a", { href: taskLink(task) }, task.instance_id),
      h("small", {}, task.subject ?? task.files?.join(", ")),
    ],
  },
  {
    title: "Speed-up",
    key: ({ speedup }) => speedup,
    cell: ({ speedup, speedup_interval, gains }) => [
      h(gains.time ? "b" : "span", {}, times(speedup)),
      h("small", {}, span(speedup_interval, factor)),
    ],
  },
  {
    title: "Less memory",
    key: memoryGain,
    cell: (task) => {
      const gain = memoryGain(task);
      return gain ? [h("b", {}, times(gain)), h("small", {}, task.gains.peak_memory ? "peak" : "TWMU")] : [];
    },
  },
  { title: "Repository", key: ({ repo }) => repo, cell: ({ repo, language }) => [repo, h("small", {}, language)] },
  { title: "Kind (model-labelled)", key: ({ kind }) => kind, cell: ({ kind }) => [kind] },
  { title: "Date", key: ({ date }) => date, cell: ({ date }) => [date] },
  {
    title: "Lines",
    key: ({ added, removed }) => added + removed,
    cell: ({ added, removed }) => lineCounts(added, removed),
  },
  { title: "Targets", key: ({ targets }) => targets, cell: ({ targets }) => [amount(targets)] },
  {
    title: "Solved",
    key: ({ solved }) => solved && solved.successes / Math.max(1, solved.attempts),
    cell: ({ solved }) =>
      solved
        ? [
            solved.attempts > 0 && `${solved.successes} of ${solved.attempts}`,
            solved.missing > 0 && h("small", {}, `${solved.missing} missing`),
          ]
        : [],
  },
];

export function lineCounts(added: number, removed: number): Child[] {
  return [h("span", { class: "good" }, `+${amount(added)}`), " ", h("span", { class: "bad" }, `−${amount(removed)}`)];
}

/** Without those that are empty for every task. */
function columnsFor(tasks: TaskRow[]): TaskColumn[] {
  return COLUMNS.filter(({ key }) => tasks.some((task) => key(task) !== null));
}

const CSV_FIELDS: Record<string, (task: TaskRow) => Cell | undefined> = {
  instance_id: (task) => task.instance_id,
  repo: (task) => task.repo,
  language: (task) => task.language,
  subject: (task) => task.subject,
  date: (task) => task.date,
  speedup: (task) => task.speedup,
  speedup_low: (task) => task.speedup_interval[0],
  speedup_high: (task) => task.speedup_interval[1],
  improves: (task) => Object.keys(task.gains).join(" "),
  peak_memory_gain: (task) => task.gains.peak_memory,
  twmu_gain: (task) => task.gains.twmu,
  files: (task) => task.files?.length ?? null,
  lines_added: (task) => task.added,
  lines_removed: (task) => task.removed,
  targets: (task) => task.targets,
  sources: (task) => task.sources.join(" "),
  model_labelled_kind: (task) => task.kind,
  flags: (task) => task.flags.join(" "),
  successes: (task) => task.solved?.successes,
  attempts: (task) => task.solved?.attempts,
  missing: (task) => task.solved?.missing,
};

function tasksCsv(tasks: TaskRow[]): string {
  const fields = Object.values(CSV_FIELDS);
  return csv([Object.keys(CSV_FIELDS), ...tasks.map((task) => fields.map((field) => field(task) ?? null))]);
}

const collator = new Intl.Collator("en", { numeric: true });

/** What the reader has chosen. It is kept with the browser's history, so that Back returns to it. */
interface TableChoices {
  words: string;
  facets: Record<string, string | undefined>;
  column: string;
  descending: boolean;
  page: number;
}

/** Only one page of rows is ever in the document. */
export class TaskTable {
  readonly element: HTMLElement;
  /** Those that pass the filters, in order, on all pages. */
  listed: TaskRow[] = [];

  private readonly headers: Map<TaskColumn, HTMLElement>;
  private readonly tasks: TaskRow[];
  private readonly choices: TableChoices = history.state?.table ?? {
    words: "",
    facets: {},
    column: "Speed-up",
    descending: true,
    page: 0,
  };
  private readonly body = h("tbody");
  private readonly status = h("span", { role: "status" });
  private readonly earlier = button("Previous page", () => this.turnTo(this.choices.page - 1));
  private readonly later = button("Next page", () => this.turnTo(this.choices.page + 1));

  constructor(overview: Overview) {
    this.tasks = overview.tasks;
    const columns = columnsFor(this.tasks);
    this.headers = new Map(columns.map((column) => [column, this.header(column)]));
    const table = h("table", { class: "tasks" }, h("thead", {}, h("tr", {}, [...this.headers.values()])), this.body);
    const download = button("Download CSV", () => this.download());
    this.element = section(
      "tasks",
      "Tasks",
      `Open a task for its attempts, cases and samples. Under a speed-up is its 95% interval.${describeGaps(overview)}`,
      h("div", { class: "controls" }, this.search(), this.facets(), download),
      h("div", { class: "card flush" }, scroller("Tasks", table)),
      h("div", { class: "controls pager" }, this.status, this.earlier, this.later),
      foldedTerms("What the terms mean", overview.terms),
    );
    this.update(this.choices.page);
    // Opening a task adds an entry to the history.
    addEventListener("hashchange", () => this.remember());
  }

  private header(column: TaskColumn): HTMLElement {
    const sort = button(column.title, () => {
      const isNumeric = this.tasks.some((task) => typeof column.key(task) === "number");
      const { choices } = this;
      choices.descending = column.title === choices.column ? !choices.descending : isNumeric;
      choices.column = column.title;
      this.update();
    });
    return h("th", { scope: "col" }, sort);
  }

  private search(): HTMLElement {
    const hint = "Filter by id, subject, file or flag";
    const input = h("input", { type: "search", placeholder: hint, "aria-label": hint, autocomplete: "off" });
    input.value = this.choices.words;
    input.addEventListener("input", () => {
      this.choices.words = input.value;
      this.update();
    });
    return input;
  }

  private facets(): HTMLElement[] {
    const { facets } = this.choices;
    return Object.entries(FACETS).flatMap(([name, readValues]) => {
      const values = [...new Set(this.tasks.flatMap(readValues))].sort(collator.compare);
      // The file may have been written again since the choice was made.
      facets[name] = values.find((value) => value === facets[name]);
      if (values.length < 2) return [];
      const chooser = select(`Filter ${name}`, [`All ${name}`, ...values], (at) => {
        facets[name] = values[at - 1];
        this.update();
      });
      chooser.selectedIndex = 1 + (values as (string | undefined)[]).indexOf(facets[name]);
      return chooser;
    });
  }

  private update(page = 0): void {
    const { words, facets, descending } = this.choices;
    const column = COLUMNS.find(({ title }) => title === this.choices.column);
    const wanted = words.toLowerCase().split(/\s+/);
    this.listed = this.tasks.filter(
      (task) =>
        hasWords(task, wanted) &&
        Object.entries(facets).every(([name, value]) => value === undefined || FACETS[name]?.(task).includes(value)),
    );
    if (column) this.listed.sort((a, b) => compare(column.key(a), column.key(b), descending));
    for (const [each, header] of this.headers) {
      if (each === column) header.setAttribute("aria-sort", descending ? "descending" : "ascending");
      else header.removeAttribute("aria-sort");
    }
    this.turnTo(page);
  }

  private remember(): void {
    try {
      history.replaceState({ table: this.choices }, "");
    } catch {
      // Some browsers refuse it when it comes too often, as from quick typing.
    }
  }

  private turnTo(wanted: number): void {
    const { length } = this.listed;
    const last = Math.max(0, Math.ceil(length / PAGE) - 1);
    const page = Math.max(0, Math.min(wanted, last));
    this.choices.page = page;
    this.remember();
    const start = page * PAGE;
    const shown = this.listed.slice(start, start + PAGE);
    const listCells = (task: TaskRow) => [...this.headers.keys()].map(({ cell }) => h("td", {}, cell(task)));
    this.body.replaceChildren(...shown.map((task) => h("tr", {}, listCells(task))));
    const range = last > 0 ? `${amount(start + 1)} to ${amount(start + shown.length)} of ` : "";
    this.status.textContent = length > 0 ? range + plural(length, "task") : "No task matches.";
    // Not `disabled`, which would throw the keyboard's focus away on the last page.
    this.earlier.ariaDisabled = String(page === 0);
    this.later.ariaDisabled = String(page === last);
    this.earlier.hidden = this.later.hidden = last === 0;
  }

  private download(): void {
    // The byte order mark is what tells Excel that it is UTF-8.
    const url = URL.createObjectURL(new Blob(["\ufeff", tasksCsv(this.listed)], { type: "text/csv" }));
    h("a", { href: url, download: "tasks.csv" }).click();
  }
}

function describeGaps({ answers, tasks }: Overview): string {
  if (!answers)
    return " Commit subjects and patches would give the answers away: a report made with --answers has them.";
  if (tasks.every(({ subject }) => subject !== null)) return "";
  return " For every commit's subject, name the workspace that mined the tasks with --workspace.";
}

function hasWords(task: TaskRow, words: string[]): boolean {
  const { instance_id, repo, language, subject, date, kind, files, flags, sources } = task;
  const text = [instance_id, repo, language, subject, date, kind, files, flags, sources].join(" ").toLowerCase();
  return words.every((word) => text.includes(word));
}

function compare(first: string | number | null, second: string | number | null, descending: boolean): number {
  if (first === null || second === null) return Number(first === null) - Number(second === null);
  const order = typeof first === "number" ? first - Number(second) : collator.compare(first, String(second));
  return descending ? -order : order;
}
