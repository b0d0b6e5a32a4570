import { setTimeout as sleep } from "node:timers/promises";
import { GitHubUnavailable, TooHeavy } from "./client.js";

/** So many single items in a row that fail mean that the fault is GitHub's. */
const MOST_SKIPPED_IN_A_ROW = 3;
const REGAINED_SIZE = 10;
const PAUSE_MILLISECONDS = 500;

/** How much one kind of query asks for at once. It halves when GitHub gives up, and stays small. */
export class Batcher {
  private skippedInARow = 0;
  private size: number;

  constructor(private readonly first: number) {
    this.size = first;
  }

  /** Returns the items that failed even alone. */
  async each<T>(items: T[], ask: (batch: T[]) => Promise<void>): Promise<T[]> {
    const skipped: T[] = [];
    for (let at = 0; at < items.length; ) {
      const usual = this.size;
      try {
        at += await this.shrinking(items.length - at, async (size) => {
          await ask(items.slice(at, at + size));
          return size;
        });
        this.skippedInARow = 0;
      } catch (error) {
        if (!(error instanceof TooHeavy)) throw error;
        if (++this.skippedInARow === MOST_SKIPPED_IN_A_ROW)
          throw new GitHubUnavailable(`GitHub keeps failing (${error.message}).`);
        skipped.push(items[at++] as T);
        // The fault lay with that item, and not with the size.
        this.size = Math.max(usual, Math.min(this.first, REGAINED_SIZE));
      }
    }
    return skipped;
  }

  /** Asks for at most `most`, and for less until it works. Throws TooHeavy if even one is too much, twice. */
  async shrinking<R>(most: number, ask: (size: number) => Promise<R>): Promise<R> {
    for (let triedAlone = false; ; ) {
      const size = Math.min(this.size, most);
      try {
        return await ask(size);
      } catch (error) {
        if (!(error instanceof TooHeavy) || triedAlone) throw error;
        triedAlone = size === 1;
        if (triedAlone) await sleep(PAUSE_MILLISECONDS);
        else this.size = Math.ceil(size / 2);
      }
    }
  }
}
