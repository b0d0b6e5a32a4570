// Tells from their edits whether two changes work on the same thing, and whether one leans on a commit between them.

import { posix } from "node:path";
import { type Ecosystem, isPatchedSource } from "../../ecosystems/contract.js";
import { getEcosystem } from "../../ecosystems/registry.js";
import type { Repository } from "../../git/repository.js";
import { type EditedFile, readEditedFile } from "../../stages/edited-lines.js";
import type { Change } from "../../stages/items.js";

const DEFINED = /^(?=\w).*?(\w+) *[:=({<]/;
const USED = /\b[a-z_]\w*(?=\(|\.\w)/gi;
/** Prose in a docstring has few such words. */
const NAME_IN_CODE = /\b[a-z_]\w*(?=\(|\.\w)|(?<=\w\.)[a-z_]\w*|\b[a-z]*_\w+/gi;

export interface Footprint {
  /** The top-level classes, functions and constants that it edits, as `PLACE:NAME`. */
  edits: string[];
  /** What its edited functions call or look into. A name from another file has no place. */
  uses: string[];
}

export async function readFootprint(source: Repository, change: Change): Promise<Footprint> {
  const ecosystem = getEcosystem(change.ecosystem);
  const [edits, uses] = [new Set<string>(), new Set<string>()];
  for (const file of change.files.filter(({ path }) => isPatchedSource(ecosystem, path))) {
    for (const side of await readEditedFile(ecosystem, { source, base: change.base, expert: change.commit }, file)) {
      const { path, lines, names } = side;
      const edited = side.edited.filter((at) => isCode(ecosystem, lines[at] ?? ""));
      for (const at of edited) {
        const name = findOutermostName(side, at);
        if (name) edits.add(`${path}:${name}`);
        // Some languages spread a type's methods over the files of a folder.
        if (name && /\W/.test(names[at] ?? "")) edits.add(`${posix.dirname(path)}:${name}`);
      }
      const own = new Set([...new Set(names)].join(" ").match(/\w+/g));
      const functions = new Set(edited.flatMap((at) => names[at] ?? []));
      const bodies = lines.filter((line, at) => functions.has(names[at] ?? "") && isCode(ecosystem, line));
      for (const name of bodies.join("\n").match(USED) ?? []) uses.add(own.has(name) ? `${path}:${name}` : name);
    }
  }
  return { edits: [...edits], uses: [...uses] };
}

/** Outside a function, it is whatever the last line without indentation defines. */
function findOutermostName({ lines, names }: EditedFile, at: number): string | undefined {
  if (names[at]) return /\w+/.exec(names[at])?.[0];
  return DEFINED.exec(lines.slice(0, at + 1).findLast((line) => /^\w/.test(line)) ?? "")?.[1];
}

/** Both edit one definition, or one edits what the other's code uses. */
export function areRelated(first: Footprint, second: Footprint): boolean {
  const isUsed = (edit: string, { uses }: Footprint): boolean =>
    uses.includes(edit) || uses.includes(edit.slice(edit.lastIndexOf(":") + 1));
  return (
    first.edits.some((edit) => second.edits.includes(edit) || isUsed(edit, second)) ||
    second.edits.some((edit) => isUsed(edit, first))
  );
}

/** A name that the change's new lines use, that came with the commits between `onto` and its base, and that `onto` lacks. */
export async function findMissingName(source: Repository, onto: string, change: Change): Promise<string | undefined> {
  const ecosystem = getEcosystem(change.ecosystem);
  async function listAddedNames(from: string, to: string): Promise<Set<string>> {
    const diffs = (await source.diff(from, to)).filter(({ file }) => ecosystem.findRole(file.path) === "source");
    const added = diffs.flatMap(({ lines }) => lines.flatMap((line) => (line[0] === "+" ? [line.slice(1)] : [])));
    return new Set(added.flatMap((line) => (isCode(ecosystem, line) && line.match(NAME_IN_CODE)) || []));
  }
  // Most are in the edited files already, and each search of the whole tree is a process.
  const texts = await Promise.all(change.files.map(({ path, old_path = path }) => source.readFile(onto, old_path)));
  const near = new Set(texts.join("\n").match(/\w+/g));
  const strange = [...(await listAddedNames(change.base, change.commit))].filter((name) => !near.has(name));
  if (strange.length === 0) return undefined;
  const between = await listAddedNames(onto, change.base);
  for (const name of strange.filter((name) => between.has(name))) {
    const holders = [...(await source.findWords(onto, [name])).keys()];
    if (!holders.some((path) => ecosystem.findRole(path) === "source")) return name;
  }
  return undefined;
}

function isCode({ idioms }: Ecosystem, line: string): boolean {
  return !idioms.inert.test(line.trim());
}
