// Holds a run's changes, and keeps the workspace's account of it current for `status`, `list` and `show`.

import type { Models } from "../llm/index.js";
import { type StageName, stageNames } from "../stages/contract.js";
import type { Store, StoredChange } from "../store/store.js";
import { type ChangeState, countTokens, lastStep, shownSteps, withTasks } from "./change-state.js";
import { allReasons } from "./reasons.js";
import { type ChangeRecord, countFunnel, type FunnelRow, type RunSummary, toListRow } from "./records.js";

const EXAMPLES_SHOWN = 5;
const SAVE_MILLISECONDS = 1_000;

export class RunState {
  readonly changes: ChangeState[] = [];
  /** Why the run halted. */
  stopped: string | null = null;
  private readonly positions = new Map<string, number>();
  private readonly obstacles = new Set<string>();
  readonly startedAt = new Date().toISOString();
  private readonly unsaved = new Set<ChangeState>();
  private timer?: NodeJS.Timeout;
  private runId: number | null = null;
  /** Most changes were dropped before the run began, and need not be counted again at every save. */
  private progress?: { counted: FunnelRow[]; open: Set<ChangeState> };

  constructor(
    private readonly store: Store,
    private readonly lastStage: StageName,
    private readonly sandbox: string,
    private readonly models: Pick<Models, "spent">,
    private readonly onlySample = false,
  ) {}

  /** False if it is there already: a repository may be named twice, or beside its own clone. */
  add(state: ChangeState): boolean {
    if (this.positions.has(state.id)) return false;
    this.progress = undefined;
    this.positions.set(state.id, this.changes.push(state) - 1);
    return true;
  }

  /** Leaves the run unfinished for a cause that the funnel does not show. */
  addObstacle(text: string): void {
    this.obstacles.add(text);
  }

  /** Makes this the workspace's last run. Without it, as for a dry run or an ablation, nothing is saved. */
  begin(): void {
    this.progress = undefined;
    this.runId = this.store.saveRun(null, this.summarizeProgress(), this.toStored(this.changes));
  }

  /** Changes that cost nothing to work out again are saved together. */
  saveSoon(state: ChangeState): void {
    if (!this.progress?.open.has(state)) this.progress = undefined;
    this.unsaved.add(state);
    this.timer ??= setTimeout(() => this.save(), SAVE_MILLISECONDS);
  }

  save(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.runId !== null && this.unsaved.size > 0) {
      this.store.saveRun(this.runId, this.summarizeProgress(), this.toStored(this.unsaved));
    }
    this.unsaved.clear();
  }

  /** Saves the summary, and what the choice of the final tasks did to the candidates. */
  end(ending: Pick<RunSummary, "out" | "release">): RunSummary {
    const summary = this.summarize(this.changes, this.countFunnel(), ending);
    const candidates = this.changes.filter(({ solution, task }) => solution ?? task);
    if (this.runId !== null) this.store.saveRun(this.runId, summary, this.toStored(candidates));
    return summary;
  }

  countFunnel(changes = this.changes, counted?: FunnelRow[]): FunnelRow[] {
    return countFunnel(changes.map(shownSteps), stageNames.slice(0, stageNames.indexOf(this.lastStage) + 1), counted);
  }

  private summarizeProgress(): RunSummary {
    const isOpen = (state: ChangeState): boolean =>
      state.task !== undefined || state.underWay !== undefined || lastStep(state).status !== "dropped";
    this.progress ??= {
      counted: this.countFunnel(this.changes.filter((state) => !isOpen(state))),
      open: new Set(this.changes.filter(isOpen)),
    };
    const open = [...this.progress.open];
    return this.summarize(open, this.countFunnel(open, this.progress.counted));
  }

  /** `changes` may lack those that were dropped. */
  private summarize(
    changes: ChangeState[],
    funnel: FunnelRow[],
    ending?: Pick<RunSummary, "out" | "release">,
  ): RunSummary {
    const seen = new Set(funnel.flatMap(({ dropped }) => Object.keys(dropped)));
    const tasks = withTasks(changes);
    const failed = changes.filter((state) => lastStep(state).status === "failed");
    const awaited = changes
      .map(lastStep)
      .flatMap(({ status, key, detail }) => (status === "pending" && key && detail ? [detail] : []));
    const under_way = changes.flatMap(({ id, underWay: stage }) => (stage ? { id, stage } : []));
    const isDone = this.obstacles.size === 0 && funnel.every(({ pending, failed }) => pending + failed === 0);
    return {
      tasks: tasks.length,
      out: ending?.out ?? null,
      funnel,
      finished: ending !== undefined && isDone,
      task_list: tasks.map(({ id, subject, steps, task, curated = task }) => {
        const { instance_id, speedup, speedup_interval, gains } = curated;
        return { instance_id, id, subject, speedup, speedup_interval, gains, tokens: countTokens(steps) };
      }),
      failures: failed.slice(0, EXAMPLES_SHOWN).map((state) => ({ id: state.id, error: lastStep(state).detail ?? "" })),
      stopped: (!isDone && [this.stopped, ...this.obstacles].filter(Boolean).join(" ")) || null,
      awaited: [...new Set(awaited)].slice(0, EXAMPLES_SHOWN),
      spent: this.models.spent(),
      reasons: Object.fromEntries(Object.entries(allReasons).filter(([reason]) => seen.has(reason))),
      sandbox: this.sandbox,
      only_sample: this.onlySample,
      started_at: this.startedAt,
      ...(under_way.length > 0 && { under_way }),
      ...(ending?.release && { release: ending.release }),
    };
  }

  private *toStored(states: Iterable<ChangeState>): Iterable<StoredChange<ChangeRecord>> {
    for (const state of states) {
      const { id, repo, commit, subject, date, parts, score = null, task, solution, veto, seconds = null } = state;
      const instance_id = (veto ? null : task?.instance_id) ?? null;
      const own = (solution || veto || task) && { solution, veto, task, steps: veto && state.steps };
      const steps = shownSteps(state);
      const value = { id, repo, commit, subject, date, parts, score, instance_id, seconds, steps, own };
      const position = this.positions.get(id) ?? 0;
      yield { id, position, commit, instanceId: task?.instance_id ?? null, line: toListRow(value), value };
    }
  }
}
