export function code(text: string): string {
  return `\`${text}\``;
}

export function codeList(texts: readonly unknown[]): string {
  return texts.map((text) => code(String(text))).join(", ");
}

export function table(header: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [header, header.map(() => "---"), ...rows].map(line).join("\n");
}

/** Text that was written for the terminal, with its flags as code and nothing that Markdown would take for markup. */
export function fromTerminal(text: string): string {
  return text.replace(/`[^`]*`|(?<![\w-])--[a-z][\w-]*|[*<]/g, (found) =>
    found.startsWith("`") ? found : found.startsWith("--") ? code(found) : `\\${found}`,
  );
}
