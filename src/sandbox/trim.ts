import type { Cache, Engine } from "./contract.js";

/** Removes the caches that were used longest ago until the rest fit. */
export async function trimCaches(engines: Engine[], mostBytes: number): Promise<{ removed: number; bytes: number }> {
  let removed = 0;
  // A removal leaves its shared part to the others, so they are measured again.
  for (;;) {
    const caches: Cache[] = [];
    for (const engine of engines) caches.push(...((await engine.caches?.()) ?? []));
    const bytes = Math.round(caches.reduce((sum, cache) => sum + cache.bytes, 0));
    const before = removed;
    let left = bytes;
    for (const cache of caches.sort((a, b) => a.usedAt - b.usedAt)) {
      if (left <= mostBytes || !(await cache.remove())) continue;
      left -= cache.bytes;
      removed++;
    }
    if (removed === before) return { removed, bytes };
  }
}
