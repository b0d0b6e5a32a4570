// Live progress on standard error, and Ctrl-C.

import type { ProgressEvent } from "../../runner/events.js";
import { duration } from "./figures.js";
import { say, shortenLine, UNFINISHED } from "./output.js";

const REDRAW_MILLISECONDS = 1_000;
/** The longest that a pipe or a log hears nothing. */
const SILENCE_MILLISECONDS = 60_000;
const ACTIVITIES_SHOWN = 4;
const CLEAR_LINE = "\r\u001b[2K";
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** npm and the terminal both deliver one Ctrl-C, so a second signal this soon is the same one. */
const ECHO_MILLISECONDS = 1_000;

/** Runs long work with live progress. The first Ctrl-C stops it in good order, and the second at once. */
export async function interruptibly<T>(work: (signal: AbortSignal, progress: Progress) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  const progress = new Progress();
  let firstAt = 0;

  function stop(): void {
    if (controller.signal.aborted) {
      if (performance.now() - firstAt > ECHO_MILLISECONDS) process.exit(UNFINISHED);
      return;
    }
    firstAt = performance.now();
    progress.note("Stopping: saving what is finished.");
    controller.abort();
  }

  for (const signal of SIGNALS) process.on(signal, stop);
  try {
    return await work(controller.signal, progress);
  } catch (error) {
    // Whatever the stop broke on its way is not the news.
    throw controller.signal.aborted ? controller.signal.reason : error;
  } finally {
    for (const signal of SIGNALS) process.off(signal, stop);
    progress.close();
  }
}

/** A line for each finished item. What is under way has a live line in a terminal, and elsewhere a line a minute. */
export class Progress {
  private readonly live = process.stderr.isTTY && process.env.TERM !== "dumb";
  private readonly timer = (
    this.live
      ? setInterval(() => this.draw(), REDRAW_MILLISECONDS)
      : setInterval(() => this.breakSilence(), SILENCE_MILLISECONDS)
  ).unref();
  private readonly started = performance.now();
  private readonly said = new Set<string>();
  private total = 0;
  private done = 0;
  /** By item, the latest last. */
  private readonly activities = new Map<string, string>();
  private lastFinish = performance.now();
  /** The items that were not reused, and the seconds between their finishes. Several may be under way at once. */
  private readonly computed = { items: 0, seconds: 0 };

  /** Shows a command's events, and each warning once. `describe` gives the line of a settled item. */
  reporter<Result>(describe: (result: Result) => string): (event: ProgressEvent<Result>) => void {
    return (event) => {
      if (event.type === "note") this.note(event.text);
      if (event.type === "warning") this.noteOnce(`warning: ${event.text}`);
      if (event.type === "planned") this.plan(event.total);
      if (event.type === "activity") this.working(event.activity && `${event.id}: ${event.activity}`, event.id);
      if (event.type === "settled") this.finished(describe(event.result), event.seconds);
    };
  }

  noteOnce(text: string, key = text): void {
    if (!this.said.has(key)) this.note(text);
    this.said.add(key);
  }

  plan(total: number): void {
    this.total = total;
    this.done = 0;
    this.lastFinish = performance.now();
  }

  note(text: string): void {
    if (this.live) process.stderr.write(CLEAR_LINE);
    else this.timer.refresh();
    say(text);
    this.draw();
  }

  working(activity: string | null, item = ""): void {
    this.activities.delete(item);
    if (activity === null) return;
    this.activities.set(item, activity);
    this.draw();
  }

  /** Without `seconds` the item was reused, and says nothing about the time that the others will take. */
  finished(text: string, seconds?: number): void {
    this.done++;
    if (seconds !== undefined) {
      this.computed.items++;
      this.computed.seconds += (performance.now() - this.lastFinish) / 1_000;
      this.lastFinish = performance.now();
    }
    const timing = seconds === undefined ? [] : [duration(seconds), ...(this.live ? [] : this.timeLeft())];
    this.note(`[${this.done}/${this.total}] ${text}${timing.length > 0 ? ` (${timing.join(", ")})` : ""}`);
  }

  close(): void {
    clearInterval(this.timer);
    if (this.live) process.stderr.write(CLEAR_LINE);
  }

  private timeLeft(): string[] {
    if (this.computed.items === 0 || this.done >= this.total) return [];
    const typical = this.computed.seconds / this.computed.items;
    const spent = Math.min(typical, (performance.now() - this.lastFinish) / 1_000);
    return [`about ${duration(Math.max(1, typical * (this.total - this.done) - spent))} left`];
  }

  private breakSilence(): void {
    const lines = [...this.activities.values()].slice(-ACTIVITIES_SHOWN).map((text) => shortenLine(text, 200));
    const more = this.activities.size - lines.length;
    const done = this.total > 0 ? `, with ${this.done} of ${this.total} done` : "";
    const heading = `Still working after ${duration((performance.now() - this.started) / 1_000)}${done}`;
    say([heading + (lines.length > 0 ? ":" : "."), ...lines, ...(more > 0 ? [`and ${more} more`] : [])].join("\n  "));
  }

  private draw(): void {
    if (!this.live) return;
    const activity = [...this.activities.values()].at(-1);
    if (activity === undefined) return;
    const place = [`${Math.min(this.done + 1, this.total)}/${this.total}`, ...this.timeLeft()].join(", ");
    process.stderr.write(
      CLEAR_LINE +
        shortenLine(this.total > 0 ? `[${place}] ${activity}` : activity, (process.stderr.columns || 80) - 1),
    );
  }
}
