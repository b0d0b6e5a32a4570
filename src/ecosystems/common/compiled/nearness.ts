import { posix } from "node:path";

/** The folders that hold a path, the nearest first. The root is `.`. */
export function foldersAbove(path: string): string[] {
  const folder = posix.dirname(path);
  return folder === "." || folder === path ? ["."] : [folder, ...foldersAbove(folder)];
}

/** For each node that leads to one of `starts`, in how few steps. `uses` gives the nodes that one leads to. */
export function distancesTo<T>(starts: T[], nodes: T[], uses: (node: T) => T[]): Map<T, number> {
  const distances = new Map(starts.map((start) => [start, 0]));
  for (let distance = 1; ; distance++) {
    const next = nodes.filter((node) => !distances.has(node) && uses(node).some((used) => distances.has(used)));
    if (next.length === 0) return distances;
    for (const node of next) distances.set(node, distance);
  }
}
