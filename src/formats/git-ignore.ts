// Keeps a task set's answers out of the repository that its folder lies in.

import { existsSync } from "node:fs";
import { appendFile, readFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { makeIgnorePattern } from "../git/paths.js";
import { replaceFile } from "../io/write.js";

export const IGNORE_FILE = ".gitignore";
/** Not everything in a task set's folder, since it may hold the user's files. */
export const ANSWERS = ["/*.jsonl", "/releases/", "/.perfmine-*"];
const HEADING = "# perfmine: these hold the answers and the hidden workloads. To commit one, delete its line.";

/** Adds to a .gitignore that is there. One that is empty or has our heading is as the user wants it. */
export async function ignoreInGit(directory: string, patterns: string[], heading = HEADING): Promise<void> {
  const file = join(directory, IGNORE_FILE);
  const lines = `${[heading, ...patterns].join("\n")}\n`;
  // A full disk must not leave an empty one.
  if (!existsSync(file)) return replaceFile(file, lines);
  const text = await readFile(file, "utf8");
  if (text.trim() !== "" && !text.includes(heading)) await appendFile(file, `\n${lines}`);
}

/** Under a heading of its own, so that a task set which comes to the same folder is still ignored. */
export function ignoreFileInGit(path: string): Promise<void> {
  const name = basename(path);
  const heading = `# perfmine: ${name} holds answers. To commit it, delete the next line.`;
  return ignoreInGit(dirname(path), [makeIgnorePattern(name)], heading);
}
