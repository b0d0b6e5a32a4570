import { publicDate, type Task } from "../formats/task.js";
import type { Machine } from "../sandbox/contract.js";
import type { Result } from "../scoring/result.js";
import type { CaseView, TaskDetail, TaskRow } from "./contents.js";
import { countLines, diffFiles } from "./diff-lines.js";
import { amount, plural } from "./wording.js";

export function machineText({ cpu, cores, memory_mb, platform, emulated, sandbox }: Machine): string {
  const system = emulated ? `emulated ${platform}` : platform;
  return `${cpu}, ${plural(cores, "core")}, ${amount(memory_mb / 1024)} GiB, ${system}, ${sandbox} sandbox`;
}

export function taskRow(task: Task, subject: string | null, results: Result[]): TaskRow {
  const files = diffFiles(task.patch);
  const date = new Date(publicDate(task));
  const scored = results.filter(({ status }) => status !== "error");
  return {
    instance_id: task.instance_id,
    repo: task.repo,
    language: task.recipe.ecosystem,
    subject,
    date: Number.isNaN(date.getTime()) ? null : date.toISOString().slice(0, -"T00:00:00.000Z".length),
    speedup: task.speedup,
    speedup_interval: task.speedup_interval,
    gains: task.gains,
    files: files.map(({ path }) => path),
    added: countLines(files, "added"),
    removed: countLines(files, "removed"),
    targets: task.workloads.flatMap(({ cases }) => cases).filter(({ role }) => role === "target").length,
    kind: task.labels?.kind ?? null,
    sources: [...new Set(task.workloads.map(({ source }) => source))],
    flags: task.flags,
    solved:
      scored.length > 0 ? { successes: scored.filter(({ success }) => success).length, attempts: scored.length } : null,
  };
}

export function taskDetail(task: Task, results: Result[]): TaskDetail {
  return {
    base_commit: task.base_commit,
    expert_commit: task.expert_commit,
    toolchain: task.recipe.toolchain,
    machine: machineText(task.evidence.machine),
    tests: task.tests.length,
    problem_statement: task.problem_statement,
    patch: task.patch,
    workloads: task.workloads.map(({ name, source, example, code, files }) => ({ name, source, example, code, files })),
    cases: casesOf(task),
    attempts: results.map(({ model, attempt, status, success, speedup, expert_speedup, flags }) => {
      return { model, attempt, status, success, speedup, expert_speedup, flags };
    }),
  };
}

function casesOf({ workloads, evidence }: Task): CaseView[] {
  return workloads.flatMap(({ name, cases }) =>
    cases.map(({ index, params, role }) => ({
      workload: name,
      params: Object.entries(params)
        .map(([key, value]) => `${key}=${JSON.stringify(value)}`)
        .join(", "),
      role,
      findings: Object.fromEntries(
        evidence.cases
          .filter((found) => found.workload === name && found.index === index)
          .map(({ metric, verdict, ratio, interval, base, expert }) => [
            metric,
            { verdict, ratio, interval, base: base.map(rounded), expert: expert.map(rounded) },
          ]),
      ),
    })),
  );
}

/** No plot shows a sixth digit, and the other eleven would be most of the file. */
function rounded(sample: number): number {
  return Number(sample.toPrecision(5));
}
