import { isDeepStrictEqual } from "node:util";
import { toolVersion } from "../assets.js";
import type { Funnel } from "../formats/manifest.js";
import type { Task } from "../formats/task.js";
import { allReasons } from "../pipeline/reasons.js";
import { machineSchema } from "../sandbox/contract.js";
import type { Result } from "../scoring/result.js";
import { ablationView } from "./ablation-view.js";
import type { FunnelView, Overview, TaskDetail } from "./contents.js";
import { differences } from "./differences.js";
import type { Inputs } from "./inputs.js";
import { mergeScores } from "./merge-scores.js";
import { machineText, taskDetail, taskRow } from "./task-views.js";
import { plural } from "./wording.js";

const MEANINGS = new Map([
  ...Object.entries(allReasons).map(([reason, { meaning }]) => [reason, meaning] as const),
  ["pending", "The run had not got to it, or it waited for a model's answer."],
  ["failed", "A fault of perfmine, the machine or a model's answer. Repeating the run tries it again."],
]);

export function assemble(inputs: Inputs): { overview: Overview; details: TaskDetail[] } {
  const { taskSets, scores, ablations, subjects } = inputs;
  const all = taskSets.flatMap(({ name, tasks }) => tasks.map((task) => ({ name, task })));
  const byId = new Map(all.map(({ task }) => [task.instance_id, task]));
  const tasks = [...byId.values()];
  const { results, leaderboards, warnings } = mergeScores(inputs, tasks);
  const attempts = new Map(tasks.map(({ instance_id }): [string, Result[]] => [instance_id, []]));
  for (const result of results) attempts.get(result.instance_id)?.push(result);
  const attemptsAt = ({ instance_id }: Task) => attempts.get(instance_id) ?? [];
  const ablated = ablations.map(({ name, machine }) => ({ name, machine: machineSchema.safeParse(machine).data }));
  const machines = [...tasks.map(({ evidence }) => evidence), ...scores, ...ablated].flatMap(
    ({ machine }) => machine ?? [],
  );

  const overview: Overview = {
    tool_version: toolVersion(),
    warnings: [
      ...taskSets.flatMap((set) => set.warnings),
      ...conflictWarnings(
        all.map(({ task }) => task),
        byId,
      ),
      ...differences("The tasks were measured on different machines", all, ({ task }) =>
        machineText(task.evidence.machine),
      ),
      ...warnings,
      ...differences("The ablations ran on different machines", ablated, ({ machine }) =>
        machine ? machineText(machine) : null,
      ),
      ...ablations.filter(({ finished }) => !finished).map(({ name }) => `The ablation ${name} is unfinished.`),
    ],
    machines: [...new Set(machines.map(machineText))],
    funnels: taskSets.flatMap(({ name, funnel }) => (funnel?.length ? [funnelView(name, funnel)] : [])),
    tasks: tasks.map((task) => taskRow(task, subjects?.get(task.instance_id) ?? null, attemptsAt(task))),
    leaderboards,
    ablations: ablations.map((ablation) =>
      ablationView(
        ablation,
        ablation.variants.map(({ name, funnel }) => funnelView(name, funnel)),
      ),
    ),
  };
  return { overview, details: tasks.map((task) => taskDetail(task, attemptsAt(task))) };
}

/** Releases repeat their tasks, so only a repeat that says something else is worth a word. */
function conflictWarnings(all: Task[], shown: Map<string, Task>): string[] {
  const conflicts = all.filter((task) => !isDeepStrictEqual(task, shown.get(task.instance_id)));
  const count = new Set(conflicts.map(({ instance_id }) => instance_id)).size;
  return count > 0
    ? [`The task sets differ in ${plural(count, "task")} that they share. The last named is shown.`]
    : [];
}

function funnelView(title: string, funnel: Funnel): FunnelView {
  const stages = funnel.map(({ stage, input, kept, dropped, pending, failed }) => ({
    stage,
    input,
    kept,
    losses: Object.entries({ ...dropped, pending, failed })
      .filter(([, count]) => count > 0)
      .sort(([, a], [, b]) => b - a)
      .map(([reason, count]) => ({ reason, count, meaning: MEANINGS.get(reason) ?? "Unknown to this perfmine." })),
  }));
  return { title, stages };
}
