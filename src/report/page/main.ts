// The script of the report. esbuild bundles it, with Plot, into every file that `report` writes.

import { median } from "../../stats/averages.js";
import type { Overview } from "../contents.js";
import { amount, plural, times } from "../wording.js";
import { h, list } from "./dom.js";
import { makeUpSection } from "./make-up.js";
import { ablationSection, funnelSection, leaderboardSection } from "./sections.js";
import { taskDialog } from "./task-dialog.js";
import { TaskTable } from "./task-table.js";

function show(overview: Overview): void {
  const { tasks, funnels, leaderboards, ablations, warnings, machines, tool_version } = overview;
  const table = new TaskTable(overview);
  const sections = [
    funnels.length > 0 && funnelSection(funnels),
    tasks.length > 0 && table.element,
    tasks.length > 0 && makeUpSection(tasks),
    leaderboards.length > 0 && leaderboardSection(leaderboards),
    ablations.length > 0 && ablationSection(ablations),
  ].filter((section) => section !== false);
  const links = sections.map(({ id, firstChild }) => h("a", { href: `#${id}` }, firstChild?.textContent));
  const credits = [...machines.map((machine) => `Measured on ${machine}.`), `Written by perfmine ${tool_version}.`];
  const dialog = taskDialog(overview, () => table.listed);
  document.body.append(
    h("header", {}, h("h1", {}, "perfmine ", h("span", {}, "report")), h("nav", {}, links)),
    h("main", {}, warnings.length > 0 && warningBox(warnings), headline(overview), sections),
    h("footer", {}, ...credits.map((line) => h("p", {}, line))),
    dialog.element,
  );
  dialog.follow();
}

/** On a phone they would fill the first screen, so there they start folded. */
function warningBox(warnings: string[]): HTMLElement {
  const summary = h("summary", {}, h("b", {}, plural(warnings.length, "warning")));
  const box = h("details", { class: "warning" }, summary, list(warnings));
  box.open = matchMedia("(min-width: 721px)").matches;
  return box;
}

function headline({ tasks, funnels }: Overview): HTMLElement | null {
  if (tasks.length === 0 && funnels.length === 0) return null;
  const speedups = tasks.filter(({ gains }) => gains.time).map(({ speedup }) => speedup);
  const sizes = tasks.map(({ added, removed }) => added + removed);
  const figures: [string, string | false][] = [
    ["Tasks", amount(tasks.length)],
    ["Repositories", tasks.length > 0 && amount(new Set(tasks.map(({ repo }) => repo)).size)],
    ["Median speed-up", speedups.length > 0 && times(median(speedups))],
    ["Median lines changed", sizes.length > 0 && amount(median(sizes))],
  ];
  const tiles = figures.map(
    ([name, value]) => value && h("div", { class: "card" }, h("dt", {}, name), h("dd", {}, value)),
  );
  return h("dl", { class: "headline" }, tiles);
}

show(JSON.parse(document.getElementById("overview")?.textContent ?? ""));
