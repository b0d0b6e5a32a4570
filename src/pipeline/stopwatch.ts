/** What a piece of work would take with nothing to reuse: its own time, and that of the stored results it used. */
export class Stopwatch {
  private readonly started: number;
  private readonly credited = new Set<string>();
  private saved = 0;

  constructor(private readonly now = () => performance.now()) {
    this.started = now();
  }

  /** A result counts once, however often it is used. */
  credit(key: string, seconds: number): void {
    if (!this.credited.has(key)) this.saved += seconds;
    this.credited.add(key);
  }

  seconds(): number {
    return Math.round(this.now() - this.started + this.saved * 1_000) / 1_000;
  }
}
