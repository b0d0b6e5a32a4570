import type { ReasonHelp } from "../contract.js";

const supplyRecipe =
  "Read the log with `perfmine show`, then supply what is missing in environment.recipes. If the machine lacked it, mend that and use --retry.";

export const reasons = {
  no_code_change: { meaning: "The change edits only comments, docstrings or annotations." },
  unresolvable: {
    meaning: "The dependencies do not resolve, as of the commit or today.",
    remedy: "List them under `dependencies` in environment.recipes.",
  },
  build_failed: { meaning: "The base does not build, or its code does not load.", remedy: supplyRecipe },
  tests_do_not_run: { meaning: "The base builds, but the tests near the change do not load.", remedy: supplyRecipe },
  expert_build_failed: { meaning: "The base builds, but not with the change applied.", remedy: supplyRecipe },
  submodule_missing: {
    meaning: "The build or the tests need a git submodule that could not be fetched.",
    remedy:
      "Check it out in your clone, or map its address to a mirror with git's `url.<base>.insteadOf`. Then use --retry.",
  },
  lfs_object_missing: { meaning: "The build or the tests need a file in Git LFS, and those are not fetched." },
} satisfies Record<string, ReasonHelp>;

export type EnvironmentReason = keyof typeof reasons;

/** Whether another recipe could help, from a nearby commit or from the agent. */
export function isRepairable(reason: string): boolean {
  return ["unresolvable", "build_failed", "tests_do_not_run", "expert_build_failed"].includes(reason);
}

export const nearbyReasons = {
  ...reasons,
  recipe_refused: {
    meaning: "A nearby commit's recipe builds this one only by altering its source or its tests.",
    remedy: supplyRecipe,
  },
} satisfies Record<string, ReasonHelp>;

export type NearbyReason = keyof typeof nearbyReasons;

export const agentReasons = {
  no_code_change: reasons.no_code_change,
  agent_needs_docker: {
    meaning: "No recipe works, and the agent runs a model's commands only in Docker.",
    remedy: "Run with `--sandbox docker`, or supply a recipe in environment.recipes.",
  },
  agent_gave_up: { meaning: "The agent found that no recipe can work.", remedy: supplyRecipe },
  agent_step_limit: { meaning: "The agent used all its replies.", remedy: "Raise environment.agent.max_steps." },
  agent_time_limit: {
    meaning: "The agent's commands and builds used all their time.",
    remedy: "Raise environment.agent.max_seconds.",
  },
  agent_token_limit: { meaning: "The agent used all its tokens.", remedy: "Raise environment.agent.max_tokens." },
} satisfies Record<string, ReasonHelp>;

export type AgentReason = keyof typeof agentReasons;
