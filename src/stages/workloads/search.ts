import type { Proposal, Proposals, WorkloadSource } from "../../ecosystems/workload.js";
import { type Checked, type Checker, checkProposal, confirmDifference, roughGain } from "./check.js";

export interface Search {
  tried: Checked[];
  kept: Checked[];
  notes: string[];
  /** A call from the tests whose result the change alters. */
  changedBehaviour?: { proposal: Proposal; detail: string };
}

/** The one rejection-sampling loop: asks each source in turn, until enough valid workloads show a gain. */
export async function searchWorkloads(
  propose: (source: WorkloadSource) => Promise<Proposals>,
  checker: Checker,
  progress: (activity: string) => void,
): Promise<Search> {
  const { settings } = checker;
  const tried: Checked[] = [];
  const notes: string[] = [];

  for (const source of new Set(settings.sources)) {
    if (source !== "user" && hasEnough(tried, checker, false)) continue;
    progress(`looking for ${source} workloads`);
    const found = await propose(source);
    notes.push(...found.notes.map((note) => `${source}: ${note}`));

    for (const proposal of found.probes) {
      const detail = await confirmDifference(proposal.workload, checker);
      if (detail) return { tried, kept: [], notes, changedBehaviour: { proposal, detail } };
    }
    // The user asked for each of theirs to be tried.
    for (const proposal of source === "user" ? found.proposals : found.proposals.slice(0, settings.max_proposals)) {
      const { name, code, fixed_input } = proposal.workload;
      if (source !== "user" && hasEnough(tried, checker, fixed_input)) continue;
      if (tried.some((other) => other.proposal.workload.code === code)) continue;
      progress(`checking ${name}`);
      tried.push(await checkProposal(proposal, checker));
    }
  }
  return { tried, kept: choose(tried, checker), notes };
}

/** Workloads with a fixed input check no output, so they leave the last place open for one that does. */
function hasEnough(tried: Checked[], { settings }: Checker, fixedInput: boolean): boolean {
  const promising = tried.filter((checked) => roughGain(checked) >= settings.promising_ratio);
  const fixed = promising.filter((checked) => checked.proposal.workload.fixed_input).length;
  const seeded = promising.length - fixed;
  if (fixedInput) return promising.length >= settings.wanted || fixed >= Math.max(1, settings.wanted - 1);
  return seeded + Math.min(fixed, settings.wanted - 1) >= settings.wanted;
}

function choose(tried: Checked[], { settings }: Checker): Checked[] {
  const valid = tried.filter((checked) => roughGain(checked) > 0).sort((a, b) => roughGain(b) - roughGain(a));
  return valid.filter(
    (checked, place) => place < settings.wanted + settings.guards || checked.proposal.workload.source === "user",
  );
}
