import type { TableView } from "../leaderboard-view.js";
import { h, scroller } from "./dom.js";

export function figureTable({ caption, head, rows }: TableView): HTMLElement {
  const lines = rows.map((cells) =>
    h(
      "tr",
      {},
      cells.map(({ text, note }, at) =>
        h(at === 0 ? "th" : "td", at === 0 ? { scope: "row" } : {}, text, note && h("small", {}, note)),
      ),
    ),
  );
  const table = h("table", { class: "figures" }, headOf(head), h("tbody", {}, lines));
  return h("div", { class: "card flush" }, h("h4", {}, caption), scroller(caption, table));
}

export function headOf(titles: string[]): HTMLElement {
  const cells = titles.map((title) => h("th", { scope: "col" }, title));
  return h("thead", {}, h("tr", {}, cells));
}
