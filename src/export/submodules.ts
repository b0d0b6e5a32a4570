import type { Task } from "../formats/task.js";
import type { Source } from "../git/source.js";
import { CannotHold } from "./contract.js";

/**
 * The commits of the submodules of a task's base and expert. Throws CannotHold if one cannot be had, since whoever
 * uses an export has no other way to it.
 */
export async function submodulesOf({ base_commit, patch }: Task, source: Source): Promise<string[]> {
  const expert = /^[-+]Subproject commit /m.test(patch) ? await source.apply(base_commit, patch) : null;
  const commits: string[] = [];
  for (const tree of expert?.applied ? [base_commit, expert.tree] : [base_commit]) {
    for (const { path, commit, absent } of await source.submodules(tree)) {
      if (absent !== null) throw new CannotHold(`Its submodule ${JSON.stringify(path)} is missing: ${absent}`);
      commits.push(commit);
    }
  }
  return commits;
}
