// Builds the page's elements.

import type { TableView } from "../contents.js";
import { visible } from "../wording.js";

export type Child = Node | string | null | undefined | false;

/** The only way in which the page makes elements. A string always becomes a text node. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string> = {},
  ...children: (Child | Child[])[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, visible(value));
  for (const child of children.flat()) if (child) element.append(typeof child === "string" ? visible(child) : child);
  return element;
}

export function button(label: string, onClick: () => void, attributes: Record<string, string> = {}): HTMLButtonElement {
  const element = h("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", onClick);
  return element;
}

export function select(label: string, options: string[], onChange: (at: number) => void): HTMLSelectElement {
  const element = h(
    "select",
    // A browser would put back an earlier choice without an event, and the page would not follow it.
    { "aria-label": label, autocomplete: "off" },
    options.map((option) => h("option", {}, option)),
  );
  element.addEventListener("change", () => onChange(element.selectedIndex));
  return element;
}

export function section(id: string, title: string, lead: string, ...children: (Child | Child[])[]): HTMLElement {
  return h("section", { id }, h("h2", {}, title), h("p", { class: "lead" }, lead), ...children);
}

/** It can take the focus, so that the arrow keys scroll it. */
export function scroller(label: string, content: Node): HTMLElement {
  return h("div", { class: "scroller", tabindex: "0", role: "group", "aria-label": label }, content);
}

export function codeBlock(label: string, code: string): HTMLElement {
  return scroller(label, h("pre", {}, code.trimEnd()));
}

export function tag(text: string): HTMLElement {
  return h("span", { class: "tag" }, text);
}

/** Its content is made when it is first opened. */
export function folded(summary: Child[], content: () => Child[]): HTMLDetailsElement {
  const details = h("details", {}, h("summary", {}, summary));
  details.addEventListener("toggle", () => details.append(h("div", {}, content())), { once: true });
  return details;
}

/** A share of its parent's width. The page's policy forbids a style attribute, but not this. */
export function bar(kind: string, share: number): HTMLElement {
  const element = h("span", { class: kind });
  element.style.width = `${100 * share}%`;
  return element;
}

export function list(items: string[]): HTMLElement {
  return h("ul", {}, ...items.map((item) => h("li", {}, item)));
}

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
  const table = h("table", { class: "figures" }, tableHead(head), h("tbody", {}, lines));
  return h("div", { class: "card flush" }, h("h4", {}, caption), scroller(caption, table));
}

export function tableHead(titles: string[]): HTMLElement {
  const cells = titles.map((title) => h("th", { scope: "col" }, title));
  return h("thead", {}, h("tr", {}, cells));
}
