import { setFlagsFromString } from "node:v8";

/** V8 would let the heap grow to four times what is in use, and leave it in pieces: a gigabyte on a long history. */
export function keepHeapSmall(): void {
  setFlagsFromString("--heap-growing-percent=20");
  setFlagsFromString("--compact-on-every-full-gc");
}
