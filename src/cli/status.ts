import type { CommonFlags } from "./flags.js";
import { withLastRun } from "./last-run.js";
import { printSummary } from "./summary.js";

export function status(flags: CommonFlags): void {
  withLastRun(flags.workspace, (_store, summary) => printSummary(summary, flags));
}
