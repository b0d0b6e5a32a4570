// The attempts that another benchmark's rule judges otherwise than perfmine does.

import type { TaskEntry } from "./entries.js";
import { listOptPasses } from "./gso.js";

export const disagreementKinds = ["gso_fails", "gso_passes", "swe_pro_cannot_measure", "swe_pro_sees_no_gain"] as const;

export interface Disagreement {
  model: string;
  kind: (typeof disagreementKinds)[number];
  /** One for each attempt. */
  instance_ids: string[];
}

export function findDisagreements(model: string, entries: TaskEntry[]): Disagreement[] {
  const found = entries.flatMap((entry) => listKinds(entry).map((kind) => ({ kind, id: entry.task.instance_id })));
  return disagreementKinds.flatMap((kind) => {
    const instance_ids = found.filter((each) => each.kind === kind).map(({ id }) => id);
    return instance_ids.length > 0 ? { model, kind, instance_ids } : [];
  });
}

/** SWE-Pro does not compare a patch with the expert, so its gain in a patch that fell short contradicts nothing. */
function listKinds({ task, scored, timings, swePro }: TaskEntry): Disagreement["kind"][] {
  const byGso = listOptPasses(timings).flatMap((passes, at) => {
    if (passes === timings.scored[at]?.result.success) return [];
    return passes ? ("gso_passes" as const) : ("gso_fails" as const);
  });
  const bySwePro = swePro.scored.flatMap((verdicts, at) => {
    const unseen = task.improves.map((metric) => verdicts[metric].verdict).filter((name) => name !== "improved");
    if (!scored[at]?.success || unseen.length === 0) return [];
    return unseen.includes("not_measurable") ? ("swe_pro_cannot_measure" as const) : ("swe_pro_sees_no_gain" as const);
  });
  return [...byGso, ...bySwePro];
}
