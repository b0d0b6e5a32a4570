import { resolve } from "node:path";
import { findProjectMove, followMove } from "../store/project-move.js";
import { Workspace } from "../store/workspace.js";
import type { RunSummary } from "./records.js";

/** Its paths are those of today, if the project has moved since. */
export function readLastSummary(workspace: string): RunSummary {
  return Workspace.readLastRun(workspace, ({ under_way, ...summary }: RunSummary, store) => {
    const running_since = Workspace.findLiveRun(workspace, store);
    const { out, release } = summary;
    const move = findProjectMove(store, workspace, out ?? resolve(workspace));
    return {
      ...summary,
      ...(running_since && { running_since }),
      ...(running_since === summary.started_at && { under_way }),
      out: out && followMove(out, move),
      ...(release && { release: { ...release, path: followMove(release.path, move) } }),
    };
  });
}
