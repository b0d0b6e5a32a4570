// A patch, file by file.

import { countLines, type DiffFile, diffFiles, type ShownLine } from "../diff-lines.js";
import { amount } from "../wording.js";
import { codeBlock, folded, h, scroller } from "./dom.js";
import { lineCounts } from "./task-table.js";

/** Files past this many lines of a patch start folded, so that a huge one opens as quickly as any. */
const UNFOLDED_LINES = 1_500;
const SIGNS: Record<ShownLine["kind"], string> = { added: "+", removed: "-", same: " ", note: " " };

export function patchView(patch: string): HTMLElement {
  const parsed = diffFiles(patch);
  // A model's reply may be no patch at all.
  if (parsed.every(({ lines }) => lines.length === 0))
    return h("div", { class: "card flush" }, codeBlock("Patch", patch));
  let lines = 0;
  const files = parsed.map((file) => {
    const counts = lineCounts(countLines([file], "added"), countLines([file], "removed"));
    const details = folded([h("code", {}, file.path), " ", ...counts], () => [diffBlock(file)]);
    lines += file.lines.length;
    details.open = lines <= UNFOLDED_LINES;
    return details;
  });
  return h("div", { class: "card flush" }, files);
}

function diffBlock({ path, lines }: DiffFile): HTMLElement {
  const rows = lines.map(({ kind, text, number }) =>
    h("span", { class: kind, "data-line": String(number ?? "") }, `${SIGNS[kind]}${text}\n`),
  );
  return scroller(`${amount(lines.length)} lines of ${path}`, h("pre", { class: "diff" }, rows));
}
