import type { ReasonHelp } from "../contract.js";

const supplyRecipe = "Read the log with `perfmine show`, then supply what is missing in environment.recipes.";

export const reasons = {
  no_code_change: { meaning: "The change edits only comments, docstrings or annotations." },
  unresolvable: {
    meaning: "The dependencies do not resolve, as of the commit or today.",
    remedy: "List them under `dependencies` in environment.recipes.",
  },
  build_failed: { meaning: "The base does not build, or its code does not load.", remedy: supplyRecipe },
  tests_do_not_run: { meaning: "The base builds, but the tests near the change do not load.", remedy: supplyRecipe },
  expert_build_failed: { meaning: "The base builds, but not with the change applied.", remedy: supplyRecipe },
  submodule_missing: { meaning: "The build or the tests need a git submodule, and those are not fetched." },
  lfs_object_missing: { meaning: "The build or the tests need a file in Git LFS, and those are not fetched." },
} satisfies Record<string, ReasonHelp>;

export type EnvironmentReason = keyof typeof reasons;
