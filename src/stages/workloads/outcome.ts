// Turns a search for workloads into the stage's outcome and story, and a story back into a search.

import { getEcosystem } from "../../ecosystems/registry.js";
import type { Proposal, Workload } from "../../ecosystems/workload.js";
import type { Outcome } from "../contract.js";
import { behaviourChanged, type Environment, type ValidWorkload, type Workloads } from "../items.js";
import { type CaseCheck, type Checked, findChange } from "./case-check.js";
import type { WorkloadSearch } from "./search.js";

export const reasons = {
  not_reached: {
    meaning: "No test or benchmark reaches the changed code.",
    remedy: "Write a workload and pass its folder with --workloads, or let a model write one with --model.",
  },
  no_valid_workload: {
    meaning: "No proposed workload passed the checks.",
    remedy:
      "Write a workload and pass its folder with --workloads, or search longer with --set workloads.search_seconds=60.",
  },
  too_few_workloads: { meaning: "Fewer valid workloads than required.", remedy: "Lower workloads.least." },
  behaviour_changed: behaviourChanged,
};
export type WorkloadsReason = keyof typeof reasons;

const NEEDS_DRIVER = ". Calls of compiled code are not recorded, so it needs a driver or a command (docs/compiled.md)";

/** Only a kept workload has its `files`, which can be large. */
type ProposalStory = Workload & { origin: string };

export interface WorkloadsStory {
  notes: string[];
  proposals: (ProposalStory & { kept: boolean; cases: CaseCheck[]; untried: number })[];
  changed_behaviour?: ProposalStory;
}

export type WorkloadsOutcome = Outcome<Workloads, WorkloadsReason, WorkloadsStory>;

export function conclude(search: WorkloadSearch, environment: Environment, least: number): WorkloadsOutcome {
  const { neighbours = [] } = search;
  const names = nameDistinctly([...search.kept, ...search.tried, ...neighbours]);
  const getName = (checked: Checked): string => names.get(checked) as string;
  const story: WorkloadsStory = {
    notes: search.notes,
    proposals: [...search.tried, ...neighbours].map((checked) => {
      const { proposal, cases, untried } = checked;
      const kept = search.kept.includes(checked) || neighbours.includes(checked);
      return { ...toStory(proposal, kept), name: getName(checked), kept, cases, untried };
    }),
  };
  const drop = (reason: WorkloadsReason, detail: string) => ({ status: "dropped", reason, detail, story }) as const;

  for (const checked of search.tried) {
    const change = findChange(checked);
    if (!change) continue;
    story.changed_behaviour = toStory(checked.proposal, false);
    return drop("behaviour_changed", `${getName(checked)}, case ${change.index}: ${change.detail}`);
  }
  const rejections = search.tried.flatMap((checked) =>
    checked.cases.flatMap((check) => (check.valid ? [] : [{ workload: getName(checked), ...check }])),
  );
  if (search.kept.length === 0) {
    // A user's workload is tried on every candidate, so its missing this one explains least.
    const telling = rejections.find(({ reason }) => reason !== "misses_change") ?? rejections[0];
    if (telling) return drop("no_valid_workload", `${telling.workload} (${telling.reason}): ${telling.detail}`);
    if (environment.reaching_tests.length === 0)
      return drop(
        "not_reached",
        `${environment.covering_tests.length} tests cover the changed files, and none the edits`,
      );
    const advice = getEcosystem(environment.recipe.ecosystem).drivers ? NEEDS_DRIVER : "";
    return drop("no_valid_workload", `no source had a workload to propose${advice}`);
  }
  if (search.kept.length < least) {
    return drop("too_few_workloads", `${search.kept.length} valid, and workloads.least is ${least}`);
  }

  const valid = [...search.kept, ...neighbours].map(
    (checked): ValidWorkload => ({
      workload: { ...checked.proposal.workload, name: getName(checked) },
      cases: checked.cases.filter((check) => check.valid).map(({ index, params }) => ({ index, params })),
    }),
  );
  const disagreements = rejections
    .filter(({ differs }) => differs)
    .map(({ workload, detail }) => ({ workload, detail }));
  return { status: "kept", output: { valid, disagreements }, story };
}

/** The search that a story tells of, for the model's stage to go on with. */
export function restoreSearch({ notes, proposals }: WorkloadsStory): WorkloadSearch {
  const all = proposals.map(({ origin, kept: _kept, cases, untried, ...workload }) => ({
    proposal: { workload, origin },
    cases,
    untried,
  }));
  const neighbours = all.filter(({ proposal }) => proposal.workload.guard_only);
  const tried = all.filter((checked) => !neighbours.includes(checked));
  const kept = all.filter((checked, at) => proposals[at]?.kept && tried.includes(checked));
  return { tried, kept, notes, ...(neighbours.length > 0 && { neighbours }) };
}

function toStory({ workload, origin }: Proposal, kept: boolean): ProposalStory {
  return { ...workload, files: kept ? workload.files : {}, origin };
}

function nameDistinctly(all: Checked[]): Map<Checked, string> {
  const names = new Map<Checked, string>();
  for (const checked of new Set(all)) {
    const wish = checked.proposal.workload.name;
    let name = wish;
    for (let suffix = 2; [...names.values()].includes(name); suffix++) name = `${wish}-${suffix}`;
    names.set(checked, name);
  }
  return names;
}
