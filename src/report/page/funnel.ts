import type { FunnelView, Loss } from "../contents.js";
import { amount } from "../wording.js";
import { bar, folded, h, section, select } from "./dom.js";

export function funnelSection(funnels: FunnelView[]): HTMLElement {
  const lead = "The changes that each stage kept, and why it lost the rest. Open a stage for what its reasons mean.";
  return section("funnel", "Funnel", lead, funnelChooser("Task set", funnels));
}

export function funnelChooser(what: string, funnels: FunnelView[]): HTMLElement {
  const card = h("div", { class: "card flush" });
  const show = (at: number) => card.replaceChildren(...(funnels[at]?.stages ?? []).map(stageRow));
  show(0);
  const titles = funnels.map(({ title }) => title);
  return h("div", {}, funnels.length > 1 && h("div", { class: "controls" }, select(what, titles, show)), card);
}

/** Each bar is of its own stage's input, since the first stage may see thousands of times as much as the last. */
function stageRow({ stage, input, kept, losses }: FunnelView["stages"][number]): HTMLElement {
  const parts = [
    h("strong", {}, stage),
    h("span", { class: "count" }, h("b", {}, amount(kept)), ` of ${amount(input)}`),
    h("span", { class: "track" }, kept > 0 && bar("kept", kept / input)),
    h(
      "span",
      { class: "losses" },
      losses.map(({ reason, count }) => h("span", { class: "tag" }, h("b", {}, amount(count)), ` ${reason}`)),
    ),
  ];
  const line = h("span", { class: "stage" }, parts);
  if (losses.length === 0) return h("div", { class: "whole" }, line);
  return folded([line], () => [h("dl", { class: "facts" }, losses.flatMap(explained))]);
}

function explained({ reason, meaning }: Loss): HTMLElement[] {
  return [h("dt", {}, h("code", {}, reason)), h("dd", {}, meaning)];
}
