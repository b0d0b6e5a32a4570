// A task's attempts, each of which opens to its reasons and its patch.

import type { AttemptView, RuleView } from "../contents.js";
import { type Child, codeBlock, folded, h, tag } from "./dom.js";
import { patchView } from "./patch.js";
import { termList } from "./terms.js";

const TONES: Partial<Record<RuleView["state"], string>> = {
  met: "good",
  "met by the estimate": "good",
  missed: "bad",
  "probably missed": "bad",
};

export function attemptList(attempts: AttemptView[], answers: boolean): HTMLElement {
  const rows = attempts.map((attempt) => {
    const { model, about, outcome, tone, marks, speedup } = attempt;
    const line = h(
      "span",
      { class: "attempt" },
      h("span", {}, h("b", {}, model), h("small", {}, about)),
      h("span", {}, h("b", { class: tone }, outcome), " ", marks.map(tag)),
      h("span", {}, speedup),
    );
    return folded([line], () => [h("div", { class: "inset stack" }, explain(attempt, answers))]);
  });
  return h("div", { class: "card flush attempts" }, rows);
}

function explain({ outcome, summary, rules, flags, detail, review, patch }: AttemptView, answers: boolean): Child[] {
  const ruleRows = rules.flatMap(({ rule, state, found }) => [
    h("dt", { class: TONES[state] ?? "muted" }, state),
    h("dd", {}, `${rule}.`, found && h("b", {}, ` ${found}`)),
  ]);
  const lack = answers
    ? "These scores do not hold the patch. Repeat score --out to add it."
    : "The patch and what the checks said of it are left out. A report made with --answers has both.";
  return [
    h("p", {}, summary),
    rules.length > 0 && h("dl", { class: "facts rules" }, ruleRows),
    flags.length > 0 && termList(flags),
    detail && h("div", { class: "card flush said" }, h("h4", {}, "What scoring said"), codeBlock("Detail", detail)),
    review && h("p", {}, h("b", {}, "Review (model-labelled): "), `${review.verdict} ${review.reasoning}`),
    patch !== null
      ? patchView(patch)
      : outcome !== "missing" && outcome !== "empty" && h("p", { class: "muted" }, lack),
  ];
}
