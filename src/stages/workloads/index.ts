import { extname } from "node:path";
import { buildSides, withSides } from "../../bench/side.js";
import type { ProposalRequest } from "../../ecosystems/contract.js";
import { getEcosystem } from "../../ecosystems/registry.js";
import { listWorkloadExtensions, type Proposals } from "../../ecosystems/workload.js";
import type { Sandbox } from "../../sandbox/contract.js";
import type { Stage } from "../contract.js";
import type { Change, Environment, Workloads } from "../items.js";
import { makeTrees } from "../sides.js";
import { findNeighbours, wantsNeighbours } from "./neighbours.js";
import { conclude, reasons, type WorkloadsReason, type WorkloadsStory } from "./outcome.js";
import { searchWorkloads } from "./search.js";
import type { FreeSource, WorkloadsSlice } from "./settings.js";
import { toUserProposal, type UserWorkload } from "./user-workloads.js";

interface WorkloadsInput {
  change: Change;
  environment: Environment;
  user: UserWorkload[];
  /** The commit's message, and its pull request. */
  description?: string;
}

export const workloadsStage: Stage<WorkloadsInput, WorkloadsSlice, Workloads, WorkloadsReason, WorkloadsStory> = {
  name: "workloads",
  version: "10",
  runsCode: true,
  isRandom: true,
  reasons,
  async run({ change, environment, user, description }, settings, { engine, source, progress }) {
    const { recipe, changed } = environment;
    const ecosystem = getEcosystem(recipe.ecosystem);
    const trees = await makeTrees(source, change);
    const images = await buildSides(engine, recipe, trees);

    // The sources share a pair of sandboxes, so that nothing they leave behind is there when proposals are checked.
    let starting: [Promise<Sandbox>, Promise<Sandbox>] | undefined;
    async function request(): Promise<ProposalRequest> {
      starting ??= [engine.start(images.base), engine.start(images.expert)];
      const [base, expert] = await Promise.all(starting);
      return {
        base: { sandbox: base, recipe },
        expert: { sandbox: expert, recipe },
        trees,
        changed,
        description,
        tests: environment.reaching_tests,
        grow: settings.grow,
        budgetSeconds: settings.search_seconds,
      };
    }
    const own = user.filter(({ file }) => listWorkloadExtensions(ecosystem).includes(extname(file).toLowerCase()));
    const sources: Record<FreeSource, () => Promise<Proposals>> = {
      user: async () => ({
        proposals: own.map((script) => toUserProposal(script, recipe)),
        notes: [],
      }),
      benchmark: async () => ecosystem.proposeBenchmarks(await request()),
      recorded: async () => ecosystem.proposeRecorded(await request()),
    };

    try {
      const options = { sandboxes: 1, cores: environment.cores, trusted: true };
      const search = await withSides(engine, images, recipe, options, async (sides) => {
        const checker = { ...sides, changed, settings };
        const found = await searchWorkloads((name) => sources[name](), checker, progress);
        if (!wantsNeighbours(found, settings)) return found;
        progress("looking for neighbours");
        const { neighbours, notes } = await findNeighbours(ecosystem, await request(), found, checker);
        return { ...found, neighbours, notes: [...found.notes, ...notes] };
      });
      return conclude(search, environment, settings.least);
    } finally {
      const started = await Promise.allSettled(starting ?? []);
      await Promise.all(started.map((start) => (start.status === "fulfilled" ? start.value.close() : null)));
    }
  },
};
