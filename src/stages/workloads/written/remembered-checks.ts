import { Side } from "../../../bench/side.js";
import type { Proposal } from "../../../ecosystems/workload.js";
import type { StageContext } from "../../contract.js";
import type { Change, Environment } from "../../items.js";
import { buildSides, treesOf } from "../../sides.js";
import { type Checked, type CheckSettings, checkProposal } from "../check.js";

/**
 * Gives `use` the check that every source goes through. Its results are stored, because they are quoted to the model:
 * a stage that runs again must ask the same questions. Nothing is built or started until a new script has to run.
 */
export async function withRememberedChecks<T>(
  { change, environment: { recipe, changed } }: { change: Change; environment: Environment },
  { promising_ratio, max_cases, min_seconds, aim_seconds, max_seconds }: CheckSettings,
  { engine, source, remember }: StageContext,
  use: (check: (proposal: Proposal) => Promise<Checked>) => Promise<T>,
): Promise<T> {
  const settings = { promising_ratio, max_cases, min_seconds, aim_seconds, max_seconds };
  let sides: { base: Side; expert: Side } | undefined;

  async function openSides(): Promise<{ base: Side; expert: Side }> {
    const images = await buildSides(engine, recipe, await treesOf(source, change));
    const options = { sandboxes: 1, cores: 1 };
    return {
      base: new Side(engine, images.base, recipe, options),
      expert: new Side(engine, images.expert, recipe, options),
    };
  }

  async function check(proposal: Proposal): Promise<Checked> {
    const found = await remember(["check", change, recipe, changed, proposal.workload.code, settings], async () => {
      sides ??= await openSides();
      const { cases, untried } = await checkProposal(proposal, { ...sides, changed, settings });
      return { cases, untried };
    });
    return { proposal, ...found };
  }

  try {
    return await use(check);
  } finally {
    await Promise.all([sides?.base.close(), sides?.expert.close()]);
  }
}
