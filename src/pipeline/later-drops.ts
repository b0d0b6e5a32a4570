// Which drops of the later stages go back to the author of the workloads, and what it is told of them.

import { cut } from "../llm/cut.js";
import type { Outcome } from "../stages/contract.js";
import type { HardenStory } from "../stages/harden/index.js";
import type { LaterDrop, Workloads } from "../stages/items.js";
import { hashJson } from "../store/hash.js";
import { allReasons } from "./reasons.js";

const MOST = { mutants: 3, characters: 4_000 };

/** Any other drop is the change's own fault, which other workloads could only hide. */
const MENDABLE = [
  ...["no_gain", "gain_too_small", "not_confirmed", "no_net_gain", "unstable_workloads"],
  ...["answer_in_workload", "replayable", "memoizable", "sabotage_unnoticed", "not_attacked"],
  ...["unchecked", "no_hidden_target", "one_part_gains"],
];

/** Null unless other workloads or probes could mend it. */
export function toLaterDrop(workloads: Workloads, outcome: Outcome<unknown>): LaterDrop | null {
  if (outcome.status !== "dropped" || !MENDABLE.includes(outcome.reason)) return null;
  const { reason, detail = "" } = outcome;
  const meaning = allReasons[reason]?.meaning ?? "";
  return { workloads: hashJson(workloads), reason, meaning, detail, ...listWeaknesses(outcome) };
}

/** What hardening found against the workloads. Empty for any other outcome than its drop. */
export function listWeaknesses(outcome?: Outcome<unknown>): Pick<LaterDrop, "removed" | "mutants"> {
  const { removed = [], survivors = [] } = ((outcome?.status === "dropped" && outcome.story) ||
    {}) as Partial<HardenStory>;
  return {
    removed: removed.map(({ workload, weakness, detail }) => `${workload} (${weakness}): ${detail}`),
    mutants: survivors.slice(0, MOST.mutants).map((patch) => cut(patch, MOST.characters)),
  };
}
