// Remakes a finished task after its workloads or its checks have changed.

import { getEcosystem } from "../../ecosystems/registry.js";
import type { Task } from "../../formats/task.js";
import type { Measurement } from "../items.js";
import { writeStatement } from "../statement.js";
import { measureDifficulty } from "./difficulty.js";
import { listHiddenMetrics, toWholeName } from "./example.js";
import { findTargets, listRaisedFlags, type targetReasons } from "./targets.js";

type NoTask = { reason: keyof typeof targetReasons; detail: string };

/** The task as if it had never had these workloads, or why it would then be none. */
export function withoutWorkloads(task: Task, names: string[]): Task | NoTask {
  const gone = names.map((name) => toWholeName(name, task));
  const stays = (name: string): boolean => !gone.includes(toWholeName(name, task));
  if (task.workloads.every(({ name }) => stays(name))) return task;

  const whole = toMeasurement(task);
  const evidence = { ...task.evidence, cases: task.evidence.cases.filter(({ workload }) => stays(workload)) };
  const workloads = whole.workloads.filter(({ workload }) => stays(workload.name));
  const probes = task.probes?.filter(({ source, origin }) => source !== "workload" || stays(origin));
  const reduced = withMeasurement(task, { ...whole, workloads, evidence, probes });
  return "reason" in reduced ? reduced : { ...reduced, flags: [...new Set([...reduced.flags, "workload_rejected"])] };
}

/** A task with the checks that another version of it has gained. */
export function adoptChecks({ probes, suite, evidence: { hardening } }: Task, task: Task): Task {
  const checked = { ...task, probes, suite, evidence: { ...task.evidence, hardening } };
  const whole = withMeasurement(checked, toMeasurement(checked));
  return "reason" in whole ? checked : whole;
}

export function toMeasurement(task: Task): Measurement {
  return { ...task, workloads: task.workloads.map(({ cases, ...workload }) => ({ workload, cases })) };
}

/** The task with other workloads, evidence or probes, and all that follows from them. */
export function withMeasurement(task: Task, measurement: Measurement): Task | NoTask {
  // Go's and Rust's benchmarks once made a task by themselves.
  const isCompiled = getEcosystem(task.recipe.ecosystem).drivers !== undefined;
  const hidesNone = listHiddenMetrics({ workloads: task.workloads, cases: [] }).length === 0;
  const targets = findTargets(measurement, isCompiled && hidesNone);
  if ("reason" in targets) return targets;

  const reduced = { ...task, ...targets, ...(measurement.probes && { probes: measurement.probes }), flags: [] };
  // A model's opening describes the example and the metrics, and holds for as long as they do.
  const isAlike =
    findExampleCode(reduced) === findExampleCode(task) && reduced.improves.join() === task.improves.join();
  const opening = isAlike && task.flags.includes("model_written_statement") ? extractOpening(task) : undefined;
  const flags = {
    ...Object.fromEntries(task.flags.map((flag) => [flag, true])),
    ...targets.flags,
    model_written_statement: opening !== undefined,
  };
  const problem_statement = writeStatement(reduced, opening);
  return { ...reduced, ...measureDifficulty(reduced), problem_statement, flags: listRaisedFlags(flags) };
}

function findExampleCode({ workloads }: Pick<Task, "workloads">): string | undefined {
  return workloads.find(({ example }) => example)?.code;
}

/** What the template was given. Undefined if another template made the statement. */
function extractOpening(task: Task): string | undefined {
  const [before = "", after = ""] = writeStatement(task, "\0").split("\0");
  const { problem_statement: text } = task;
  return text.startsWith(before) && text.endsWith(after)
    ? text.slice(before.length, text.length - after.length)
    : undefined;
}
