// Finds tasks that change the same function, have similar patches, or are a series and its part.

import { getEcosystem } from "../ecosystems/registry.js";
import type { Task } from "../formats/task.js";
import type { Source } from "../git/source.js";
import { SimilarPatches } from "../stages/curate/similar-patches.js";
import { readEditedFile } from "../stages/edited-lines.js";
import { collectPatchShingles } from "../stages/similarity.js";
import { groupBy } from "../stats/index.js";
import { hashJson } from "../store/hash.js";

/** The share of all their shingles that two patches must have in common (Jaccard's index). */
const SIMILAR = 0.5;

/** What two tasks are compared by. */
export interface Traits {
  /** A large set reads each patch when it is asked for. */
  task: Pick<Task, "patch">;
  /** The changed functions' names, by keys that two tasks share if they change the same one. */
  functions: Map<string, string>;
  /** Its own, or the parts of a series. */
  commits?: string[];
}

export async function readTraits(task: Task, source: Source): Promise<Traits> {
  const commits = task.series?.map(({ commit }) => commit) ?? [task.expert_commit];
  return { task, functions: await changedFunctions(task, source), commits };
}

async function changedFunctions(task: Task, source: Source): Promise<Map<string, string>> {
  const ecosystem = getEcosystem(task.recipe.ecosystem);
  const functions = new Map<string, string>();
  const expert = await source.apply(task.base_commit, task.patch);
  if (!expert.applied) return functions;

  const trees = { source, base: task.base_commit, expert: expert.tree };
  for (const file of expert.files.filter(({ path }) => ecosystem.findRole(path) === "source")) {
    for (const { path, lines, names, edited } of await readEditedFile(ecosystem, trees, file)) {
      for (const name of new Set(edited.flatMap((at) => names[at] || []))) {
        functions.set(hashJson([task.repo, path, name]), name);
        // Its text finds it in a fork, in a vendored copy, or after its file has moved.
        functions.set(hashJson(lines.flatMap((line, at) => (names[at] === name && line.trim()) || [])), name);
      }
    }
  }
  return functions;
}

/** Whether one patch adds most of what another adds. If it is much the larger, the two are not similar. */
export function repeatsPatch(holder: Traits, original: Traits): boolean {
  const held = collectPatchShingles(holder.task.patch);
  const added = [...collectPatchShingles(original.task.patch)].filter((shingle) => shingle.startsWith("+"));
  return added.filter((shingle) => held.has(shingle)).length > SIMILAR * added.length;
}

interface Link {
  /** Positions in the list of traits. */
  pair: [number, number];
  reason: string;
}

/** Enough links between near-duplicates to connect each with all the others, and no more. */
export function findLinks(traits: Traits[]): Link[] {
  const links: Link[] = [];
  const groups = new Groups(traits.length);
  function link(other: number, at: number, reason: string): void {
    if (groups.join(other, at)) links.push({ pair: [other, at], reason });
  }
  const places = new Map(traits.map(({ task }, at) => [task, at]));
  const similar = new SimilarPatches([...places.keys()], SIMILAR - Number.EPSILON);
  const changers = new Map<string, number>();
  const holders = new Map(
    traits.flatMap(({ commits = [] }, at) =>
      commits.length > 1 ? commits.map((commit) => [commit, at] as const) : [],
    ),
  );
  for (const [at, { task, functions, commits = [] }] of traits.entries()) {
    for (const commit of commits) link(holders.get(commit) ?? at, at, `both hold the commit ${commit.slice(0, 12)}`);
    let isCopy = false;
    const isApart = (twin: Traits["task"]) => groups.findRoot(places.get(twin) ?? at) !== groups.findRoot(at);
    for (const { twin, likeness } of similar.findTwins(task, isApart)) {
      link(places.get(twin) ?? at, at, "similar patches");
      isCopy ||= likeness === 1;
    }
    // Whatever is like a copy is like its original.
    if (!isCopy) similar.add(task);
    for (const [key, name] of functions) {
      link(changers.get(key) ?? at, at, `both change ${name}`);
      if (!changers.has(key)) changers.set(key, at);
    }
  }
  return links;
}

/** The items that pairs of their positions connect, each group and the whole in the items' order. */
export function groupConnected<T>(items: T[], pairs: [number, number][]): T[][] {
  const groups = new Groups(items.length);
  for (const [left, right] of pairs) groups.join(left, right);
  const members = groupBy([...items.entries()], ([at]) => groups.findRoot(at));
  return [...members.values()].map((group) => group.map(([, item]) => item));
}

/** Disjoint sets of positions. */
class Groups {
  private readonly parents: number[];

  constructor(length: number) {
    this.parents = Array.from({ length }, (_, at) => at);
  }

  findRoot(start: number): number {
    const { parents } = this;
    let at = start;
    while (parents[at] !== at) {
      parents[at] = parents[parents[at] ?? at] ?? at;
      at = parents[at] ?? at;
    }
    return at;
  }

  /** False if they were together already. */
  join(left: number, right: number): boolean {
    const [first, second] = [this.findRoot(left), this.findRoot(right)];
    this.parents[second] = first;
    return first !== second;
  }
}
