// Finds the patches that are much like a given one, without comparing all pairs.
//
// It is a prefix filter (Bayardo, Ma and Srikant, 2007). With all shingles in one order, two patches whose Jaccard
// index is above t must share one of the first 1 - t of their shingles. The rarest come first, so few others do.

import type { Task } from "../../formats/task.js";
import { collectPatchShingles, measureOverlap } from "../similarity.js";

const MOST_BUCKETS = 2 ** 22;
/** A shingle is kept as a number: this many bits of its hash, below four that say how common it is. */
const HASH_BITS = 28;

export class SimilarPatches<T extends Pick<Task, "patch">> {
  /** Each task's shingles, in order. Two that have one hash both stay, so that no overlap is underestimated. */
  private readonly shingles = new Map<T, Uint32Array>();
  private readonly added: T[] = [];
  /** The prefixes of the added tasks, as a hash table of linked lists. Entries count from 1. */
  private readonly index: { first: Uint32Array; next: Uint32Array; shingle: Uint32Array; owner: Uint32Array };
  private entries = 0;
  /** For each added task: how many shingles it has, and, during a search, how many of the prefix it shares. */
  private readonly sizes: number[] = [];
  private readonly shared: Uint32Array;

  constructor(
    tasks: T[],
    private readonly threshold: number,
  ) {
    for (const task of tasks) this.shingles.set(task, Uint32Array.from(collectPatchShingles(task.patch), hashShingle));
    this.shared = new Uint32Array(tasks.length);
    const all = [...this.shingles.values()];
    sortRarestFirst(all);
    const size = all.reduce((sum, shingles) => sum + this.takePrefix(shingles).length, 1);
    const column = () => new Uint32Array(size);
    this.index = {
      first: new Uint32Array(Math.min(size, MOST_BUCKETS)),
      next: column(),
      shingle: column(),
      owner: column(),
    };
  }

  add(task: T): void {
    const { first, next, shingle, owner } = this.index;
    for (const own of this.takePrefix(this.findShingles(task))) {
      const entry = ++this.entries;
      next[entry] = first[own % first.length] ?? 0;
      first[own % first.length] = entry;
      shingle[entry] = own;
      owner[entry] = this.added.length;
    }
    this.added.push(task);
    this.sizes.push(this.findShingles(task).length);
  }

  /** The added tasks whose likeness to this one is above the threshold, in turn, but for those not `wanted` by then. */
  *findTwins(task: T, wanted = (_twin: T) => true): Generator<{ twin: T; likeness: number }, undefined> {
    const { first, next, shingle, owner } = this.index;
    const shingles = this.findShingles(task);
    const { shared } = this;
    const met: number[] = [];
    for (const own of this.takePrefix(shingles)) {
      for (let entry = first[own % first.length]; entry; entry = next[entry]) {
        if (shingle[entry] !== own) continue;
        const place = owner[entry] ?? 0;
        if (shared[place] === 0) met.push(place);
        shared[place] = (shared[place] ?? 0) + 1;
      }
    }
    // One of the two prefixes ends first, so all else that they share is in the rest of that patch.
    const places = met.filter((place) => {
      const [own, other] = [shingles.length, this.sizes[place] ?? 0];
      return (shared[place] ?? 0) + this.threshold * Math.max(own, other) >= this.countNeeded(own, other);
    });
    for (const place of met) shared[place] = 0;
    for (const place of Uint32Array.from(places).sort()) {
      const twin = this.added[place] as T;
      if (!wanted(twin) || !this.mayBeAlike(shingles, this.findShingles(twin))) continue;
      const likeness = measureOverlap(collectPatchShingles(task.patch), collectPatchShingles(twin.patch));
      if (likeness > this.threshold) yield { twin, likeness };
    }
  }

  private findShingles(task: T): Uint32Array {
    return this.shingles.get(task) as Uint32Array;
  }

  private takePrefix(shingles: Uint32Array): Uint32Array {
    return shingles.subarray(0, shingles.length - Math.floor(this.threshold * shingles.length) + 1);
  }

  /** The fewest shingles that two patches of these sizes share if they are alike. */
  private countNeeded(first: number, second: number): number {
    return Math.floor(((first + second) * this.threshold) / (1 + this.threshold));
  }

  /** It stops as soon as too few shingles are left. */
  private mayBeAlike(a: Uint32Array, b: Uint32Array): boolean {
    let needed = this.countNeeded(a.length, b.length);
    for (let inA = 0, inB = 0; needed > 0 && needed <= Math.min(a.length - inA, b.length - inB); ) {
      const difference = (a[inA] ?? 0) - (b[inB] ?? 0);
      if (difference <= 0) inA++;
      if (difference >= 0) inB++;
      if (difference === 0) needed--;
    }
    return needed === 0;
  }
}

/** FNV-1a. */
function hashShingle(text: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash >>> (32 - HASH_BITS);
}

/** Any order gives the same answers, so the counts may be rough. */
function sortRarestFirst(all: Uint32Array[]): void {
  const total = all.reduce((sum, { length }) => sum + length, 1);
  const counts = new Uint16Array(Math.min(total, MOST_BUCKETS));
  for (const hashes of all) {
    for (const hash of hashes) counts[hash % counts.length] = Math.min((counts[hash % counts.length] ?? 0) + 1, 0xffff);
  }
  for (const hashes of all) {
    hashes.set(hashes.map((hash) => ((31 - Math.clz32(counts[hash % counts.length] ?? 1)) << HASH_BITS) | hash));
    hashes.sort();
  }
}
