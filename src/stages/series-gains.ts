// A series is a task only while one of its workloads gains from several of its parts.

import type { PartGain } from "../formats/task.js";
import { SHOWN_PART } from "./call-paths.js";

export const onePartGains = {
  meaning: "It is a series, and no workload gains from more than one of its commits.",
  remedy: "Write a workload that runs the code of several, and pass its folder with --workloads.",
};

/** An example that was cut from a workload counts as that workload. */
export function countGainingParts(name: string, gains: PartGain[] = []): number {
  return gains.filter(({ workload }) => [workload, workload + SHOWN_PART].includes(name)).length;
}

/** Why these workloads make no series, or null if they do or the change is none. */
export function explainOnePartGains(names: string[], gains: PartGain[] | undefined): string | null {
  if (!gains || names.some((name) => countGainingParts(name, gains) > 1)) return null;
  const found = gains
    .filter(({ workload }) => names.includes(workload))
    .map(({ workload, commit }) => `${workload} gains only from ${commit.slice(0, 12)}`);
  return found.join("; ") || "no part has a gain of its own";
}
