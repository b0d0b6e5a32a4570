import type { Task } from "../formats/task.js";
import type { Spending } from "../llm/index.js";
import { type StageName, stageNames } from "../stages/contract.js";
import type { Store, StoredChange } from "../store/store.js";
import { funnelOf } from "./funnel.js";
import { allReasons } from "./reasons.js";
import type { ChangeRecord, FunnelRow, RunSummary } from "./records.js";
import { lastStep, type Trail, tokensOf } from "./trail.js";

const ID_DIGITS = 12;
const EXAMPLES_SHOWN = 5;

/** A change in this run. */
export interface Entry {
  id: string;
  repo: string;
  position: number;
  trail: Trail;
  task?: Task;
  seconds?: number;
}

export function changeId(repo: string, commit: string): string {
  return `${repo}@${commit.slice(0, ID_DIGITS)}`;
}

/** Keeps the workspace's account of a run current, so that `status`, `list` and `show` work during and after it. */
export class Ledger {
  private readonly entries = new Map<string, Entry>();
  private readonly startedAt = new Date().toISOString();
  private run: number | null = null;
  stopped: string | null = null;
  /** False for a variant of an ablation, which must not pass for the last run. */
  recorded = true;

  constructor(
    private readonly store: Store,
    private readonly lastStage: StageName,
    private readonly sandbox: string,
    private readonly spent: () => Spending[],
  ) {}

  /** Returns the entries that are new: a repository may be named twice, or beside its own clone. */
  add(repo: string, trails: Trail[]): Entry[] {
    return trails.flatMap((trail) => {
      const entry = { id: changeId(repo, trail.commit), repo, position: this.entries.size, trail };
      if (this.entries.has(entry.id)) return [];
      this.entries.set(entry.id, entry);
      return [entry];
    });
  }

  /** Oldest first, so that the order does not depend on the classifier. */
  tasks(): Task[] {
    return this.withTasks().map(({ task }) => task);
  }

  funnel(): FunnelRow[] {
    return funnelOf(
      [...this.entries.values()].map(({ trail }) => trail),
      stageNames.slice(0, stageNames.indexOf(this.lastStage) + 1),
    );
  }

  /** Stores the summary and the entries that changed. `out` is given once the run has ended. */
  save(changed: Iterable<Entry> = this.entries.values(), ended?: { out: string | null }): RunSummary {
    const summary = this.summarize(ended);
    if (this.recorded) this.run = this.store.saveRun(this.run, summary, storedChanges(changed));
    return summary;
  }

  private withTasks(): (Entry & { task: Task })[] {
    return [...this.entries.values()]
      .filter((entry): entry is Entry & { task: Task } => entry.task !== undefined)
      .sort((a, b) => Date.parse(a.trail.date) - Date.parse(b.trail.date) || (a.id < b.id ? -1 : 1));
  }

  private summarize(ended?: { out: string | null }): RunSummary {
    const entries = [...this.entries.values()];
    const funnel = this.funnel();
    const seen = new Set(funnel.flatMap(({ dropped }) => Object.keys(dropped)));
    const withTasks = this.withTasks();
    const awaited = entries
      .map(({ trail }) => lastStep(trail))
      .flatMap(({ status, key, detail }) => (status === "pending" && key && detail ? [detail] : []));
    return {
      tasks: withTasks.length,
      out: ended?.out ?? null,
      funnel,
      finished: ended !== undefined && funnel.every(({ pending, failed }) => pending + failed === 0),
      task_list: withTasks.map(
        ({ id, trail: { subject, steps }, task: { instance_id, speedup, speedup_interval, gains } }) => ({
          instance_id,
          id,
          subject,
          speedup,
          speedup_interval,
          gains,
          tokens: tokensOf(steps),
        }),
      ),
      failures: entries
        .filter(({ trail }) => lastStep(trail).status === "failed")
        .slice(0, EXAMPLES_SHOWN)
        .map(({ id, trail }) => ({ id, error: lastStep(trail).detail ?? "" })),
      stopped: this.stopped,
      awaited: [...new Set(awaited)].slice(0, EXAMPLES_SHOWN),
      spent: this.spent(),
      reasons: Object.fromEntries(Object.entries(allReasons).filter(([reason]) => seen.has(reason))),
      sandbox: this.sandbox,
      started_at: this.startedAt,
    };
  }
}

function* storedChanges(entries: Iterable<Entry>): Iterable<StoredChange<ChangeRecord>> {
  for (const { id, repo, position, trail, task, seconds = null } of entries) {
    const { commit, subject, date, steps, score = null } = trail;
    const instance_id = task?.instance_id ?? null;
    const value = { id, repo, commit, subject, date, score, instance_id, seconds, steps };
    yield { id, position, commit, instanceId: instance_id, value };
  }
}
