import { InputError } from "../errors.js";
import type { RunSummary } from "../pipeline/records.js";
import type { Store } from "../store/store.js";
import { Workspace } from "../store/workspace.js";

export function withLastRun(workspace: string, look: (store: Store, summary: RunSummary) => void): void {
  Workspace.read(workspace, (store) => {
    const summary = store.lastRun<RunSummary>();
    if (!summary) throw new InputError(`Nothing has been mined in ${workspace} yet. Start with "perfmine run".`);
    look(store, summary);
  });
}
