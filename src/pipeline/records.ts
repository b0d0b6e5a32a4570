// What the workspace keeps of a run and its changes, and what `run`, `status`, `list` and `show` give as JSON.

import type { ReleaseNotes, Solution, Veto } from "../formats/release.js";
import type { Task } from "../formats/task.js";
import type { Spending } from "../llm/account.js";
import type { StageName } from "../stages/contract.js";
import { countTokens, lastStep, type StageStep, wasReused } from "./change-state.js";

export interface ChangeRecord {
  id: string;
  repo: string;
  commit: string;
  subject: string;
  date: string;
  /** If it is a series. */
  parts?: string[];
  score: number | null;
  instance_id: string | null;
  /** From its environment to its verdict, if none of that was reused. */
  seconds: number | null;
  steps: StageStep[];
  /** What a refresh takes over. It has the change's own `steps` only if a veto hides them. */
  own?: { solution?: Solution; veto?: Veto; task?: Task; steps?: StageStep[] };
}

/** A change as `list --json` gives it. */
export function toListRow(record: ChangeRecord) {
  const { id, repo, commit, subject, date, score, instance_id, seconds, steps } = record;
  const { stage, status, reason = null, detail = null } = lastStep(record);
  const tokens = countTokens(steps);
  const row = { id, repo, commit, subject, date, score, instance_id, seconds, stage, status, reason, detail, tokens };
  return { ...row, ...(record.parts && { parts: record.parts }) };
}

export interface FunnelRow {
  stage: StageName;
  input: number;
  kept: number;
  dropped: Record<string, number>;
  pending: number;
  failed: number;
  computed: number;
  reused: number;
  /** Of the model's answers, stored or fresh, and of the requests for them. */
  tokens: number;
}

/** What a stage keeps is the next one's input, and what has not got there yet is pending. It adds to `counted`. */
export function countFunnel(changes: StageStep[][], stages: readonly StageName[], counted?: FunnelRow[]): FunnelRow[] {
  const empty = () => ({ input: 0, kept: 0, dropped: {}, pending: 0, failed: 0, computed: 0, reused: 0, tokens: 0 });
  const rows = structuredClone(counted) ?? stages.map((stage): FunnelRow => ({ stage, ...empty() }));
  for (const steps of changes) {
    for (const [at, row] of rows.entries()) {
      const step = steps[at] ?? { stage: row.stage, status: "pending" };
      row.input++;
      row.tokens += countTokens([step]);
      if (step.reused !== undefined) row[wasReused(step) ? "reused" : "computed"]++;
      if (step.status === "dropped") row.dropped[step.reason ?? ""] = (row.dropped[step.reason ?? ""] ?? 0) + 1;
      else row[step.status]++;
      if (step.status !== "kept") break;
    }
  }
  return rows;
}

interface TaskSummary {
  instance_id: string;
  /** The change's id. */
  id: string;
  subject: string;
  speedup: number;
  speedup_interval: [number, number];
  gains: Task["gains"];
  tokens: number;
}

export interface ReleaseSummary extends Pick<ReleaseNotes, "name" | "added" | "retired"> {
  path: string;
  /** False if nothing had changed since this release. */
  written: boolean;
}

/** What `run` and `status` print. */
export interface RunSummary {
  tasks: number;
  /** The task set's folder, or null if the run wrote none. */
  out: string | null;
  funnel: FunnelRow[];
  /** False while it runs, and if anything is pending or failed. */
  finished: boolean;
  task_list: TaskSummary[];
  /** The first few changes that failed, and why. */
  failures: { id: string; error: string }[];
  /** Why the run could not go on, such as a spent budget. */
  stopped: string | null;
  /** What the first few pending changes wait for. */
  awaited: string[];
  /** What this run paid for, before a resume too. */
  spent: Spending[];
  /** Every drop reason in the funnel. */
  reasons: Record<string, { meaning: string; remedy?: string }>;
  sandbox: string;
  /** No code but the bundled sample's entered the run. */
  only_sample?: boolean;
  started_at: string;
  /** Only from `status`, while a run is alive. If it is not `started_at`, all else is of the run before. */
  running_since?: string;
  /** The candidates that a live run has in hand. */
  under_way?: { id: string; stage: StageName }[];
  /** Only after a refresh. */
  release?: ReleaseSummary;
}
