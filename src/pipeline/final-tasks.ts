import type { Task } from "../formats/task.js";
import type { Plan } from "./plan.js";
import { dateByTwins } from "./refresh/twins.js";

/**
 * The one place that decides which tasks `run` and `refresh` write, and in what form. To leave a task out, set its
 * entry's `veto`: the funnel, `list` and a release's notes then give the reason, and the task is kept for a change of
 * mind. Vetoes are carried from one refresh to the next. `entry.task` stays as it was measured.
 */
export async function finalTasks({ work: { ledger }, sources, session }: Plan): Promise<Task[]> {
  await dateByTwins(ledger.all(), sources, session.workspace.store);
  for (const entry of ledger.all()) {
    if (entry.task && entry.solution) entry.task = { ...entry.task, public_at: entry.solution.public_at };
  }
  return ledger.tasks();
}
