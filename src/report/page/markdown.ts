// Shows the Markdown that statements use: paragraphs, lists, headings, code and bold. All else stays as it was typed.

import { type Child, codeBlock, h } from "./dom.js";

const FENCE = /^`{3,}(?=[^`]*$)/;
const ITEM = /^[-*] /;
const HEADING = /^#{1,6} /;

export function markdown(text: string): HTMLElement {
  const lines = text.split(/\r?\n/);
  const blocks: HTMLElement[] = [];
  let at = 0;
  const takeUntil = (ends: (line: string) => boolean): string[] => {
    const start = at;
    while (at < lines.length && !ends(lines[at] ?? "")) at++;
    return lines.slice(start, at);
  };
  const endsParagraph = (line: string): boolean =>
    line.trim() === "" || [FENCE, ITEM, HEADING].some((start) => start.test(line));

  while (at < lines.length) {
    const first = lines[at++] ?? "";
    const fence = FENCE.exec(first)?.[0];
    if (fence) {
      const code = takeUntil((line) => line.startsWith(fence) && /^`+\s*$/.test(line));
      blocks.push(codeBlock("Code", code.join("\n")));
      at++;
    } else if (HEADING.test(first)) blocks.push(h("h4", {}, inline(first.replace(HEADING, ""))));
    else if (ITEM.test(first)) {
      if (blocks.at(-1)?.tagName !== "UL") blocks.push(h("ul"));
      blocks.at(-1)?.append(h("li", {}, inline([first.slice(2), ...takeUntil(endsParagraph)].join("\n"))));
    } else if (first.trim() !== "") blocks.push(h("p", {}, inline([first, ...takeUntil(endsParagraph)].join("\n"))));
  }
  return h("div", { class: "prose" }, blocks);
}

/** Stars with a space inside them, as in `2 ** 20`, are not bold. A command's flag is kept on one line. */
export function inline(text: string): Child[] {
  return text.split(/(`[^`]+`|(?<!\S)--[a-z][a-z-]*|(?<!\S)\*\*\w[^*`]*(?<! )\*\*(?!\w))/).map((part, at) => {
    if (at % 2 === 0) return part;
    if (part.startsWith("--")) return h("code", { class: "flag" }, part);
    return part.startsWith("`") ? h("code", {}, part.slice(1, -1)) : h("b", {}, part.slice(2, -2));
  });
}
