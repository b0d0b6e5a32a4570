/** Control characters, and the marks that reorder text, which a commit message or a log could use on the terminal. */
const UNPRINTABLE = /[^\P{Cc}\n\t]|[\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

export function printable(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(UNPRINTABLE, "\ufffd");
}

/** One line, of at most `width` characters. */
export function brief(text: string, width: number): string {
  const characters = [...printable(text.replace(/\s+/g, " ").trim())];
  return characters.length > width ? `${characters.slice(0, width - 1).join("")}…` : characters.join("");
}

/** A result, on standard output. */
export function print(text: string): void {
  process.stdout.write(`${printable(text)}\n`);
}

export function printJson(...values: unknown[]): void {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  process.stdout.write(values.map((value) => `${JSON.stringify(value).replace(UNPRINTABLE, escaped)}\n`).join(""));
}

/** Progress or a problem, on standard error. */
export function say(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

export function indent(text: string, spaces = 2): string {
  return text.replace(/^(?=.)/gm, " ".repeat(spaces));
}

/** Sets code, a log or a prompt apart from our own words. */
export function quoted(text: string): string {
  return text.trimEnd().replace(/^/gm, "  | ");
}
