import { UNFINISHED } from "./exit-status.js";
import { Progress } from "./progress.js";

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
