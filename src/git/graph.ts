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

interface Node {
  time: number;
  parents: string[];
}

/** The first-parent history of HEAD, newest first. It is read whole, since dates can be out of order. */
export async function firstParentLandings(git: Git): Promise<Landing[]> {
  const head = await git.text(["rev-parse", "--verify", "HEAD"]);
  const graph = await readGraph(git, [head]);
  const chain: string[] = [];
  for (let id: string | undefined = head; id !== undefined; id = graph.get(id)?.parents[0]) chain.push(id);
  return chain
    .reverse()
    .map((id) => takeLanding(graph, id))
    .reverse();
}

/** The landings of any commits, newest first. */
export async function landingsOf(git: Git, ids: string[]): Promise<Landing[]> {
  const landings: Landing[] = [];
  for (const id of new Set(ids)) {
    landings.push(takeLanding(await readGraph(git, ["--ignore-missing", id, `^${id}^`]), id));
  }
  return landings.sort((a, b) => b.time - a.time || a.id.localeCompare(b.id));
}

async function readGraph(git: Git, revisions: string[]): Promise<Map<string, Node>> {
  const graph = new Map<string, Node>();
  for await (const lines of git.records(["rev-list", "--timestamp", "--parents", ...revisions, "--"], "\n")) {
    for (const line of lines) {
      const [seconds, id = "", ...parents] = line.toString("latin1").split(" ");
      graph.set(id, { time: Number(seconds) * 1000, parents });
    }
  }
  return graph;
}

/** Removes a commit and all that it reaches from the graph, which must hold nothing that its first parent reaches. */
function takeLanding(graph: Map<string, Node>, id: string): Landing {
  const { time = 0, parents = [] } = graph.get(id) ?? {};
  graph.delete(id);
  const merged: string[] = [];
  const queue = parents.slice(1);
  for (const next of queue) {
    const node = graph.get(next);
    if (!node) continue;
    graph.delete(next);
    if (node.parents.length < 2) merged.push(next);
    queue.push(...node.parents);
  }
  return { id, base: parents[0] ?? null, time, merged };
}
