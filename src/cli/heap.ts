import { getHeapStatistics, setFlagsFromString } from "node:v8";

const LARGE_HEAP_BYTES = 160_000_000;

/**
 * V8 lets the heap grow to four times what is in use, and leaves it in pieces: a gigabyte on a long history. Thrift
 * costs time, so it starts only once the heap is large.
 */
export function keepHeapSmall(): void {
  const watch = setInterval(() => {
    if (getHeapStatistics().used_heap_size < LARGE_HEAP_BYTES) return;
    setFlagsFromString("--heap-growing-percent=25");
    setFlagsFromString("--compact-on-every-full-gc");
    clearInterval(watch);
  }, 1_000).unref();
}
