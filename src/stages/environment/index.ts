// The environment stage's free ways: a derived recipe, and then those of nearby commits.

import type { Recipe, RecipeOverride } from "../../ecosystems/recipe.js";
import { getEcosystem } from "../../ecosystems/registry.js";
import type { Outcome, Stage } from "../contract.js";
import type { Change, Environment } from "../items.js";
import { makeTrees } from "../sides.js";
import { findAbsentContent, findUnevenSubmodule } from "./absent-content.js";
import { auditBuilds, hasTests, noTestRan } from "./audit.js";
import { type EnvironmentReason, type NearbyReason, nearbyReasons, reasons } from "./reasons.js";
import { type EnvironmentStory, recordAttempt, searchRecipes, toRecipeRequest } from "./search.js";
import type { EnvironmentSlice } from "./settings.js";
import { tryRecipe } from "./trial.js";

interface EnvironmentInput {
  change: Change;
  override?: RecipeOverride;
}

export const environmentStage: Stage<
  EnvironmentInput,
  EnvironmentSlice,
  Environment,
  EnvironmentReason,
  EnvironmentStory
> = {
  name: "environment",
  version: "10",
  runsCode: true,
  reasons,

  async run({ change, override }, settings, context) {
    const trees = await makeTrees(context.source, change);
    const uneven = await findUnevenSubmodule(context.source, trees.base, trees.expert);
    if (uneven) return { status: "dropped", ...uneven, story: { attempts: [] } };
    const search = await searchRecipes(change, override, trees, settings.test_seconds, context);
    if ("environment" in search) {
      const { attempts, environment } = search;
      return { status: "kept", output: environment, story: { attempts, recipe: environment.recipe } };
    }
    const { fault, ...tried } = search;
    const failed = fault.reason === "expert_build_failed" ? trees.expert : trees.base;
    const { reason, detail } = (await findAbsentContent(context.source, failed, fault.log)) ?? fault;
    const story = { ...tried, ...(fault.log && { log: await context.putBlob(fault.log) }) };
    return { status: "dropped", reason, detail, story };
  },
};

interface NearbyInput {
  change: Change;
  /** A recipe that worked at another commit, in the change's ecosystem. */
  hint: Recipe;
}

/** Tries one recipe from another commit. Its versions are kept, so the two commits share a layer. */
export const nearbyRecipeStage: Stage<NearbyInput, EnvironmentSlice, Environment, NearbyReason, EnvironmentStory> = {
  name: "environment",
  version: "nearby-3",
  runsCode: true,
  reasons: nearbyReasons,

  async run({ change, hint }, settings, context) {
    const ecosystem = getEcosystem(change.ecosystem);
    const trees = await makeTrees(context.source, change);
    const recipe = await ecosystem.repair.adapt(hint, toRecipeRequest(change, context));
    const trial = await tryRecipe(ecosystem, recipe, trees, settings.test_seconds, context);
    const attempt = await recordAttempt("a nearby commit's recipe", trial, context);
    function dropped(reason: NearbyReason, detail: string): Outcome<never, NearbyReason, EnvironmentStory> {
      return { status: "dropped", reason, detail, story: { attempts: [{ ...attempt, error: detail }], recipe } };
    }

    if (!("tests" in trial)) return dropped(trial.fault.reason, trial.fault.detail);
    // Commands that were harmless at one commit may overwrite a file that another one tracks.
    const [objection] = await auditBuilds(recipe, trees, context);
    if (objection) return dropped("recipe_refused", objection);
    if (trial.tests.ran === 0 && (await hasTests(change.ecosystem, trees))) {
      return dropped("tests_do_not_run", noTestRan);
    }
    return { status: "kept", output: trial.environment, story: { attempts: [attempt], recipe } };
  },
};
