import type { Git } from "./command.js";

/** A commit, and the commits that it merges: those that it reaches and its first parent does not. */
export interface Landing {
  id: string;
  base: string | null;
  /** The committer's date, in milliseconds. */
  time: number;
  /** Newest first, without merges. */
  merged: string[];
}

/** The first-parent history of HEAD, newest first. It is read whole, since dates can be out of order. */
export function firstParentLandings(git: Git): Promise<Landing[]> {
  return readLandings(git, ["HEAD"]);
}

/** The landings of any commits, newest first. */
export async function landingsOf(git: Git, ids: string[]): Promise<Landing[]> {
  const landings: Landing[] = [];
  for (const id of new Set(ids)) landings.push(...(await readLandings(git, ["--ignore-missing", id, `^${id}^`])));
  return landings.sort((a, b) => b.time - a.time || a.id.localeCompare(b.id));
}

/** A commit belongs to the oldest landing that reaches it. Children come before parents, so one pass settles that. */
async function readLandings(git: Git, revisions: string[]): Promise<Landing[]> {
  const landings: Landing[] = [];
  const owners = new Map<string, number>();
  const args = ["rev-list", "--date-order", "--timestamp", "--parents", ...revisions, "--"];
  for await (const lines of git.records(args, "\n")) {
    for (const line of lines) {
      const [seconds, id = "", ...parents] = wordsOf(line);
      const isLanding = landings.length === 0 || landings.at(-1)?.base === id;
      const owner = isLanding ? landings.length : (owners.get(id) ?? 0);
      owners.delete(id);
      if (isLanding) landings.push({ id, base: parents[0] ?? null, time: Number(seconds) * 1000, merged: [] });
      else if (parents.length < 2) landings[owner]?.merged.push(id);
      for (const parent of parents) owners.set(parent, Math.max(owner, owners.get(parent) ?? 0));
    }
  }
  return landings;
}

/** The parts of a split string would each keep the whole line in memory. */
function wordsOf(line: Buffer): string[] {
  const words: string[] = [];
  for (let start = 0, end = 0; end !== -1; start = end + 1) {
    end = line.indexOf(0x20, start);
    words.push(line.toString("latin1", start, end === -1 ? line.length : end));
  }
  return words;
}
