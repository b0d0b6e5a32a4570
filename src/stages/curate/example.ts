// Chooses what a solver is shown, so that a target whose result is compared stays hidden.

import { type Metric, metricSchema } from "../../bench/metric.js";
import { narrowParams } from "../../ecosystems/script-literals.js";
import type { CaseEvidence, PartGain, Task } from "../../formats/task.js";
import { type ChangePlace, findCallPath, findEditedNames, SHOWN_PART } from "../call-paths.js";
import { countGainingParts } from "../series-gains.js";

type TaskWorkload = Task["workloads"][number];

/** A task's workloads, one of them marked as the example, and its evidence under their names. */
export interface Showing {
  workloads: TaskWorkload[];
  cases: CaseEvidence[];
}

export function hasTarget({ cases }: Pick<TaskWorkload, "cases">): boolean {
  return cases.some(({ role }) => role === "target");
}

export function hasCheckedTarget(workload: TaskWorkload): boolean {
  return hasTarget(workload) && !workload.fixed_input;
}

/** The two parts of a workload that was cut have one name here, so that they stay or go together. */
export function toWholeName(name: string, { workloads }: Pick<Task, "workloads">): string {
  const whole = name.slice(0, -SHOWN_PART.length);
  const isPart = workloads.some((workload) => workload.example && workload.name === name && name.endsWith(SHOWN_PART));
  return isPart && workloads.some((workload) => workload.name === whole) ? whole : name;
}

/** The farthest target that is easiest to read, whatever that leaves hidden. */
export function showAnyTarget(all: Showing, place: ChangePlace): Showing {
  const choices = sortByEffort(all.workloads.filter(hasTarget)).map((workload) => showWhole(all, workload));
  return keepFarthest(choices, place)[0] ?? all;
}

/** Finding the place is part of the task, and what the commit itself wrote shows it at any distance. */
function keepFarthest(choices: Showing[], place: ChangePlace): Showing[] {
  const gaining = choices.flatMap((choice) => {
    const example = choice.workloads.find((workload) => workload.example && hasTarget(workload));
    return example ? { choice, example, distance: measureDistance(example, place) } : [];
  });
  const others = gaining.filter(({ example }) => !example.from_commit);
  const rivals = others.length > 0 ? others : gaining;
  const most = Math.max(...rivals.map(({ distance }) => distance));
  return rivals.length > 0 ? rivals.flatMap(({ choice, distance }) => (distance === most ? choice : [])) : choices;
}

/** Of two that are equally deep, one may still enter above the other. Where no profile tells more, names must. */
function measureDistance({ name, code, files }: TaskWorkload, { call_paths, edited }: ChangePlace): number {
  const path = findCallPath(name, call_paths);
  const depth = path ? path.depth + (path.above.length > 0 ? 0.5 : 0) : 0;
  return depth > 0 ? depth : -findEditedNames([code, ...Object.values(files)].join("\n"), edited).length;
}

/** The metrics in which a checked target stays hidden. */
export function listHiddenMetrics({ workloads }: Showing): Metric[] {
  const hidden = workloads.filter((workload) => !workload.example && hasCheckedTarget(workload));
  const improved = hidden.flatMap(({ cases }) => cases.flatMap(({ improves }) => improves));
  return metricSchema.options.filter((metric) => improved.includes(metric));
}

/** Time outweighs all the other metrics together. */
function scoreHidden(showing: Showing): number {
  const metrics = listHiddenMetrics(showing);
  return metrics.length + (metrics.includes("time") ? metricSchema.options.length : 0);
}

/**
 * Hides a checked target for as many metrics as it can, and is null if for none. Among such choices, it shows an
 * example that gains, and that enters as far from the change as any. In a series, it then gains from the most parts.
 */
export function showAndHide(all: Showing, place: ChangePlace, partGains?: PartGain[]): Showing | null {
  const showable = sortByEffort(all.workloads.filter(({ guard_only }) => !guard_only));
  const wholes = showable.map((workload) => showWhole(all, workload));
  const parts = showable.filter(hasCheckedTarget).flatMap((workload) => showParts(all, workload));
  const choices = [...wholes, ...parts];
  const most = Math.max(1, ...choices.map(scoreHidden));
  const countParts = ({ workloads }: Showing): number =>
    countGainingParts(workloads.find(({ example }) => example)?.name ?? "", partGains);
  const sound = keepFarthest(
    choices.filter((choice) => scoreHidden(choice) === most),
    place,
  ).sort((a, b) => countParts(b) - countParts(a));
  const showing = (suits: (example: TaskWorkload) => boolean): Showing | undefined =>
    sound.find(({ workloads }) => workloads.some((workload) => workload.example && suits(workload)));
  return (
    showing((example) => hasCheckedTarget(example) && !example.companion) ??
    showing(hasTarget) ??
    sound.find((choice) => parts.includes(choice)) ??
    sound[0] ??
    null
  );
}

function showWhole({ workloads, cases }: Showing, example: TaskWorkload | undefined): Showing {
  return { workloads: workloads.map((workload) => ({ ...workload, example: workload === example })), cases };
}

/**
 * Each way to cut a workload in two. The example is a script of its own, which tells nothing of the other cases, so
 * whatever hands a solver the example needs to know nothing of this. Sizes are hidden first, and the largest of them.
 */
function showParts({ workloads, cases: evidence }: Showing, whole: TaskWorkload): Showing[] {
  const name = `${whole.name}${SHOWN_PART}`;
  if (workloads.some((workload) => workload.name === name)) return [];
  const narrowings = narrowParams(whole.code).sort((a, b) => Number(b.isSize) - Number(a.isSize));
  return narrowings.flatMap(({ code, indexOf }) => {
    const shown = whole.cases.flatMap((entry) => {
      const index = indexOf(entry.index);
      return index === null ? [] : [{ ...entry, index }];
    });
    const hidden = { ...whole, cases: whole.cases.filter(({ index }) => indexOf(index) === null) };
    if (shown.length === 0 || !hasTarget(hidden)) return [];
    const example = { ...whole, name, code, cases: shown, example: true };
    return {
      workloads: workloads.flatMap((workload) => (workload === whole ? [example, hidden] : [workload])),
      cases: evidence.map((entry) => {
        const index = entry.workload === whole.name ? indexOf(entry.index) : null;
        return index === null ? entry : { ...entry, workload: name, index };
      }),
    };
  });
}

/** A solver is best served by a short script that stands alone, and as its author wrote it. */
function sortByEffort(workloads: TaskWorkload[]): TaskWorkload[] {
  const effort = ({ code, files, fixed_input }: TaskWorkload): number =>
    (code.length + Object.values(files).join("").length) * (fixed_input ? 10 : 1);
  return workloads.toSorted((a, b) => Number(a.companion ?? 0) - Number(b.companion ?? 0) || effort(a) - effort(b));
}
