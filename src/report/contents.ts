// What the page is given. It holds only the fields named here, so a path of the machine cannot slip in with a task.

import type { Metric } from "../bench/metric.js";
import type { CaseEvidence, Task } from "../formats/task.js";
import type { Estimate } from "../scoring/metrics/figures.js";

/** All that is read when the page opens. */
export interface Overview {
  tool_version: string;
  answers: boolean;
  terms: Term[];
  memory_note: string;
  warnings: string[];
  machines: string[];
  funnels: FunnelView[];
  tasks: TaskRow[];
  leaderboards: LeaderboardView[];
  ablations: AblationView[];
}

export interface FunnelView {
  title: string;
  repositories: string[];
  stages: { stage: string; input: number; kept: number; losses: (Term & { count: number })[] }[];
}

export interface Term {
  name: string;
  meaning: string;
  remedy?: string;
}

export interface TaskRow {
  instance_id: string;
  repo: string;
  language: string;
  subject: string | null;
  /** The day in UTC on which its solution became public, if that can be read. */
  date: string | null;
  speedup: number;
  speedup_interval: [number, number];
  gains: Task["gains"];
  /** Null in a report without answers, like `subject` and `kind`. */
  files: string[] | null;
  added: number;
  removed: number;
  targets: number;
  kind: string | null;
  sources: string[];
  flags: string[];
  /** `attempts` are the predictions that got a verdict. Null if there is none, and none is missing. */
  solved: { successes: number; attempts: number; missing: number } | null;
}

/** Unpacked only when its task is opened. */
export interface TaskDetail {
  base_commit: string;
  /** Null in a report without answers, like `patch`. */
  expert_commit: string | null;
  toolchain: string;
  machine: string;
  tests: number;
  flags: Term[];
  problem_statement: string;
  patch: string | null;
  workloads: { name: string; source: string; example: boolean; code: string; files: Record<string, string> }[];
  cases: CaseView[];
  attempts: AttemptView[];
}

export interface CaseView {
  workload: string;
  params: string;
  role: string;
  findings: Partial<Record<Metric, MetricView>>;
}

export type MetricView = Pick<CaseEvidence, "verdict" | "ratio" | "interval" | "base" | "expert" | "added">;

export interface AttemptView {
  model: string;
  about: string;
  outcome: string;
  tone: "good" | "bad" | "muted";
  /** What a reader should know before opening it. */
  marks: string[];
  speedup: string | null;
  summary: string;
  rules: RuleView[];
  flags: Term[];
  /** Null in a report without answers, like `patch`. It may quote hidden workloads and probes. */
  detail: string | null;
  review: { verdict: string; reasoning: string } | null;
  patch: string | null;
}

export interface RuleView {
  rule: string;
  state: "met" | "met by the estimate" | "missed" | "probably missed" | "no miss found" | "not reached";
  found?: string;
}

export interface LeaderboardView {
  title: string;
  /** For the plot, the best first. */
  rates: ({ model: string } & Estimate)[];
  tables: TableView[];
  notes: string[];
  terms: Term[];
}

export interface TableView {
  caption: string;
  head: string[];
  /** The first cell names the row. */
  rows: { text: string; note?: string }[][];
}

export interface AblationView {
  name: string;
  description: string;
  /** Whether each variant can be told from the baseline. */
  verdicts: string[];
  terms: Term[];
  plots: AblationPlot[];
  table: TableView;
  /** For each variant but the baseline. */
  movements: { variant: string; gained: string[]; lost: string[] }[];
  funnels: FunnelView[];
}

export interface AblationPlot {
  /** Its file's, without the ending. */
  name: string;
  title: string;
  scale: "amount" | "percent" | "difference";
  rows: Estimated[];
}

export interface Estimated {
  label: string;
  value: number;
  interval: [number, number] | null;
}
