import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";
import { settingsSchema } from "../../src/config/schema.js";
import type { Ablation, AblationVariant } from "../../src/formats/ablation.js";
import type { CaseEvidence, Task } from "../../src/formats/task.js";
import { writeTaskSet } from "../../src/formats/task-set.js";
import { summarize } from "../../src/scoring/metrics/index.js";
import type { Result } from "../../src/scoring/result.js";
import { hashFile } from "../../src/store/hash.js";
import { writeScores } from "../../src/tasks/scores-folder.js";
import { exampleTask, machine } from "../formats/example-task.js";

/** It would end the script, the comment, the attribute or the SVG that it was pasted into. */
export const MARKUP = `</script><!--<script>"'></svg><img src=x onerror="document.title='ran'">&amp;\u00a0`;

export const funnel = [
  { stage: "classify", input: 1200, kept: 40, dropped: { low_score: 1160 }, pending: 0, failed: 0 },
  { stage: "measure", input: 40, kept: 30, dropped: { no_gain: 9 }, pending: 1, failed: 0 },
];

export async function scratchFolder(): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "perfmine-report-"));
  afterAll(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

/** Five rounds in time and three in memory. */
export function measuredTask(id: string, speedup: number, changes: Partial<Task> = {}): Task {
  const task = { ...exampleTask(id), speedup, gains: { time: speedup }, ...changes };
  const workload = task.workloads[0]?.name ?? "";
  const common = { workload, index: 0, p: 0.001, snr: 9, noise: { within: 0, between: 0 } };
  const expert = [0.01, 0.011, 0.009, 0.0105, 0.0095];
  const base = expert.map((seconds) => seconds * speedup);
  const none = [0, 0, 0];
  const cases: CaseEvidence[] = [
    { ...common, metric: "time", verdict: "improved", ratio: speedup, interval: [speedup, speedup], base, expert },
    { ...common, metric: "peak_memory", verdict: "no_signal", ratio: 1, interval: [1, 1], base: none, expert: none },
  ];
  return { ...task, evidence: { ...task.evidence, cases } };
}

export async function taskSetAt(folder: string, tasks: Task[]): Promise<string> {
  await writeTaskSet(folder, tasks, { settings: { workloads: { directory: folder } }, machine, funnel });
  return folder;
}

export async function scoresAt(
  folder: string,
  taskSet: string,
  tasks: Task[],
  results: Result[],
  on = machine,
  patch = "",
) {
  const scores = { results, ...summarize({ results, tasks, setAside: [] }), set_aside: [], machine: on };
  const about = { checksums: [await hashFile(join(taskSet, "tasks.jsonl"))], settings: settingsSchema.parse({}) };
  await writeScores(
    folder,
    scores,
    about,
    results.map((result) => ({ task: tasks[0], result, patch })),
  );
  return folder;
}

export function ablationWith(variantName: string): Ablation {
  const baseline: AblationVariant = {
    name: "baseline",
    set: {},
    funnel: funnel.map((row) => ({ ...row, computed: 0, reused: 0, tokens: 0 })),
    candidates: 40,
    tried: 40,
    tasks: 30,
    tasks_by_replicate: [30],
    yield: { value: 0.75, interval: [0.6, 0.86] },
    verified: { holds: 27, undecided: 1, fails: 2, share: { value: 0.9, interval: [0.74, 0.97] } },
    tokens: { alone: 0, now: 0 },
    seconds: { alone: 600, now: 600 },
    against_baseline: null,
  };
  const variant: AblationVariant = {
    ...baseline,
    name: variantName,
    set: { "workloads.directory": "/projects/bench" },
    tasks: 31,
    against_baseline: { gained: ["c1"], lost: [], tasks: { value: 1, interval: [-2, 4], pairs: 40 }, held: null },
  };
  return {
    format_version: 1,
    name: "sources",
    description: variantName,
    tool_version: "0.1.0",
    created_at: "2025-01-01T00:00:00Z",
    finished: true,
    last_stage: "curate",
    replicates: 1,
    selection: "all",
    settings: { repos: ["/projects/project"] },
    machine,
    variants: [baseline, variant],
    changes: [{ id: "c1", subject: variantName, endings: [] }],
  };
}
