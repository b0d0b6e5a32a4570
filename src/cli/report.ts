import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { InputError } from "../errors.js";
import type { RunSummary } from "../pipeline/records.js";
import { type Inputs, readInputs } from "../report/inputs.js";
import { writeReport } from "../report/write.js";
import { Workspace } from "../store/workspace.js";
import { count } from "./figures.js";
import type { CommonFlags } from "./flags.js";
import { withLastRun } from "./last-run.js";
import { print, printJson, say } from "./output.js";

export async function report(paths: string[], flags: CommonFlags & { out: string }): Promise<void> {
  const inputs = paths.length > 0 ? await readInputs(paths) : await lastRunsInputs(flags.workspace);
  const { tasks, leaderboards, ablations, warnings } = await writeReport(
    { ...inputs, subjects: subjectsIn(flags.workspace) },
    flags.out,
  );
  for (const warning of warnings) say(`warning: ${warning}`);
  const contents = [
    count(tasks.length, "task"),
    leaderboards.length > 0 && count(leaderboards.length, "leaderboard"),
    ablations.length > 0 && count(ablations.length, "ablation"),
  ];
  if (flags.json) printJson({ out: resolve(flags.out), tasks: tasks.length, warnings });
  else print(`Wrote ${flags.out}, with ${contents.filter(Boolean).join(", ")}. Open it in a browser.`);
}

/** A run that wrote no task set still has a funnel, which says why. */
async function lastRunsInputs(workspace: string): Promise<Inputs> {
  let last!: RunSummary;
  withLastRun(workspace, (_store, summary) => {
    last = summary;
  });
  const { out, funnel, finished } = last;
  const isThere = out !== null && existsSync(out);
  const inputs = await readInputs(isThere ? [out] : []);
  const set = inputs.taskSets[0] ?? { name: "the last run", checksum: "", tasks: [], warnings: [] };
  const warnings = [
    ...set.warnings,
    ...(finished ? [] : ["The last run is unfinished."]),
    ...(out !== null && !isThere
      ? ["The last run's task set has been moved or deleted. Name it to see its tasks."]
      : []),
  ];
  return { ...inputs, taskSets: [{ ...set, funnel: set.funnel ?? funnel, warnings }] };
}

function subjectsIn(workspace: string): Map<string, string> {
  try {
    const last = Workspace.read(workspace, (store) => store.lastRun<RunSummary>());
    return new Map(last?.task_list.map(({ instance_id, subject }) => [instance_id, subject]));
  } catch (error) {
    // Named inputs need no workspace.
    if (error instanceof InputError) return new Map();
    throw error;
  }
}
