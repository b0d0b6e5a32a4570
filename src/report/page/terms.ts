import type { Term } from "../contents.js";
import { folded, h } from "./dom.js";
import { inline } from "./markdown.js";

export function termList(terms: Term[], tag: "code" | "b" = "code"): HTMLElement {
  const entries = terms.flatMap(({ name, meaning, remedy }) => [
    h("dt", {}, h(tag, {}, name)),
    h("dd", {}, inline(meaning), remedy && h("p", {}, h("b", {}, "What to change: "), inline(remedy))),
  ]);
  return h("dl", { class: "facts terms" }, entries);
}

export function foldedTerms(title: string, terms: Term[]): HTMLElement {
  return h(
    "div",
    { class: "card flush help" },
    folded([title], () => [termList(terms, "b")]),
  );
}
