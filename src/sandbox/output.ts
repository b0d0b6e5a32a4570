/** How much of each end of a command's output is kept. */
export const KEPT_BYTES = 512 * 1024;

/** Collects a stream of any length in bounded memory. It decodes only at the end, so no character is split. */
export class BoundedOutput {
  private readonly head: Buffer[] = [];
  private tail: Buffer[] = [];
  private tailBytes = 0;
  private total = 0;

  constructor(private readonly kept = KEPT_BYTES) {}

  add(chunk: Buffer): void {
    const room = Math.max(0, this.kept - this.total);
    this.total += chunk.length;
    if (room > 0) this.head.push(chunk.subarray(0, room));
    if (chunk.length <= room) return;
    this.tail.push(chunk.subarray(room));
    this.tailBytes += chunk.length - room;
    if (this.tailBytes > 2 * this.kept) {
      this.tail = [Buffer.concat(this.tail).subarray(-this.kept)];
      this.tailBytes = this.kept;
    }
  }

  text(): string {
    const omitted = this.total - 2 * this.kept;
    if (omitted <= 0) return Buffer.concat([...this.head, ...this.tail]).toString("utf8");
    const tail = Buffer.concat(this.tail).subarray(-this.kept);
    return `${Buffer.concat(this.head).toString("utf8")}\n[${omitted} bytes omitted]\n${tail.toString("utf8")}`;
  }
}
