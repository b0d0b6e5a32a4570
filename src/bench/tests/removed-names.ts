// Finds the undocumented names that a commit removes or adds, and that its tests mention.

import type { FileRole } from "../../ecosystems/contract.js";
import { type ChangeTrees, readText } from "../../ecosystems/trees.js";
import { listPaths } from "../../git/source.js";
import { findDefinedNames, moduleName } from "./choice.js";

const IMPORT = /^(?:from\s+\S+\s+)?import\s+(\([^)]*\)|\{[^}]*\}|.*)/gm;
/** As Python, mock, Node and the spies of its test runners put it. */
const MISSING =
  /cannot import name|no attribute|not have the attribute|no module named|is not defined|not provide an export|export '.*' not found|is not a (function|constructor)|cannot find module|does not exist|non-existent|failed to (load|resolve)/i;
const ENTRY_POINT = /(^|\/)(__init__\.pyi?|index\.[cm]?[jt]sx?)$|\.d\.[cm]?ts$/;
const HISTORY = /change|history|news|release/i;
const PROSE = /\.(mdx?|rst|adoc|txt)$|(^|\/)readme$/i;

/** Only those that `text` has, which is the commit's diff of its test files or what failing tests printed. */
export async function findOptionalNames(
  trees: ChangeTrees,
  text: string,
  findRole: (path: string) => FileRole,
): Promise<{ removed: string[]; added: string[] }> {
  if (text === "") return { removed: [], added: [] };
  const mentioned = new Set(text.match(/[\w$]+/g));
  const lost = await findLostNames(trees, trees.base, trees.expert);
  const gained = await findLostNames(trees, trees.expert, trees.base);
  const removed: string[] = [];
  const candidates = lost.filter(({ name }) => mentioned.has(name));
  const published = candidates.length > 0 ? await readPublished(trees, findRole) : { docs: "", entries: "" };
  for (const { name, path } of candidates) {
    if (!isDocumented(name, path, await readText(trees.source, trees.base, path), published)) removed.push(name);
  }
  const added = gained.map(({ name }) => name).filter((name) => mentioned.has(name));
  return { removed: [...new Set(removed)], added: [...new Set(added)] };
}

export function isAboutMissingName(message: string, names: string[]): boolean {
  return message.split("\n").some((line) => MISSING.test(line) && names.some((name) => mentions(line, name)));
}

/** What the changed files define or import less often in `to` than in `from`, and the modules that have gone. */
async function findLostNames(
  { source, files }: ChangeTrees,
  from: string,
  to: string,
): Promise<{ name: string; path: string }[]> {
  const lost: { name: string; path: string }[] = [];
  for (const path of files.flatMap(listPaths)) {
    const [before, after] = [await source.readFile(from, path), await source.readFile(to, path)];
    if (!before) continue;
    if (!after) lost.push({ name: moduleName(path), path });
    const counts = new Map<string, number>();
    for (const name of findBoundNames(String(before))) counts.set(name, (counts.get(name) ?? 0) + 1);
    for (const name of findBoundNames(String(after ?? ""))) counts.set(name, (counts.get(name) ?? 0) - 1);
    for (const [name, count] of counts) if (count > 0) lost.push({ name, path });
  }
  return lost;
}

function findBoundNames(text: string): string[] {
  const imported = [...text.matchAll(IMPORT)].flatMap(([, names = ""]) => names.match(/[\w$]+/g) ?? []);
  return [...findDefinedNames(text), ...imported.filter((word) => word !== "as" && word !== "from")];
}

async function readPublished({ source, base: tree }: ChangeTrees, findRole: (path: string) => FileRole) {
  const published = { docs: "", entries: "" };
  for (const path of await source.listFiles(tree)) {
    const role = findRole(path);
    if (role === "doc" && PROSE.test(path) && !HISTORY.test(path)) {
      published.docs += `${await readText(source, tree, path)}\n`;
    } else if ((role === "source" || role === "support") && ENTRY_POINT.test(path)) {
      published.entries += `${await readText(source, tree, path)}\n`;
    }
  }
  return published;
}

/** A name without an underscore is also public if the package exports it, or if the docs take in its whole module. */
function isDocumented(name: string, path: string, text: string, published: { docs: string; entries: string }): boolean {
  if (mentions(published.docs, name)) return true;
  if (/^_(?!_.*__$)/.test(name)) return false;
  const listed = /^__all__\b[^\])]*/m.exec(text)?.[0] ?? "";
  const wholeModule = new RegExp(
    String.raw`(automodule::|:::) +(\S+\.)?${escapeRegExp(moduleName(path))}\s|from \S*\b${escapeRegExp(moduleName(path))} import \*|export \* from \S*\b${escapeRegExp(moduleName(path))}\b`,
  );
  return (
    name.startsWith("__") ||
    mentions(listed + published.entries, name) ||
    (listed === "" && wholeModule.test(published.docs + published.entries))
  );
}

function mentions(text: string, name: string): boolean {
  return new RegExp(String.raw`(?<![\w$])${escapeRegExp(name)}(?![\w$])`).test(text);
}

function escapeRegExp(name: string): string {
  return name.replace(/[^\w]/g, "\\$&");
}
