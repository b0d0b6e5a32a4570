import type { CoveringTests, Rejection } from "../../ecosystems/contract.js";
import type { Recipe, RecipeOverride } from "../../ecosystems/recipe.js";
import { ecosystemNamed } from "../../ecosystems/registry.js";
import type { Stage } from "../contract.js";
import type { Change, Environment } from "../items.js";
import { treesOf } from "../sides.js";
import { absentContent } from "./absent-content.js";
import { type EnvironmentReason, reasons } from "./reasons.js";
import type { EnvironmentSlice } from "./settings.js";
import { type Fault, type Trial, tryRecipe } from "./trial.js";

export type { EnvironmentReason } from "./reasons.js";
export {
  type EnvironmentSettings,
  type EnvironmentSlice,
  environmentSettingsSchema,
  environmentSlice,
  overrideFor,
} from "./settings.js";

export interface EnvironmentInput {
  change: Change;
  override?: RecipeOverride;
}

export interface EnvironmentStory {
  /** `log` is a blob's hash. */
  attempts: { label: string; error: string | null; log: string | null }[];
  /** The one that was kept, or else the one whose failure is reported. */
  recipe?: Recipe;
}

/** A drop reports the first attempt of those that got furthest. */
const progression: EnvironmentReason[] = ["unresolvable", "build_failed", "expert_build_failed", "tests_do_not_run"];

export const environmentStage: Stage<
  EnvironmentInput,
  EnvironmentSlice,
  Environment,
  EnvironmentReason,
  EnvironmentStory
> = {
  name: "environment",
  version: "1",
  runsCode: true,
  reasons,

  async run({ change, override }, settings, context) {
    const { source, engine } = context;
    const ecosystem = ecosystemNamed(change.ecosystem);
    const trees = await treesOf(source, change);
    const recipes = ecosystem.recipes(engine, {
      source,
      commit: change.base,
      after: change.commit,
      date: change.date,
      paths: change.files.map((file) => file.old_path ?? file.path),
      ...(override && { override }),
    });

    const attempts: EnvironmentStory["attempts"] = [];
    let best: { environment: Environment; tests: CoveringTests } | undefined;
    let furthest: { fault: Fault; recipe?: Recipe } | undefined;
    let rejection: Rejection | undefined;
    for (;;) {
      context.progress("resolving dependencies");
      const { done, value: attempt } = await recipes.next(rejection);
      if (done) break;
      const trial: Trial =
        "recipe" in attempt
          ? await tryRecipe(ecosystem, attempt.recipe, trees, settings.test_seconds, context)
          : { fault: { reason: "unresolvable", detail: attempt.error, log: attempt.log ?? "" } };
      const { fault } = trial;
      if (fault?.reason === "no_code_change") {
        return { status: "dropped", reason: fault.reason, detail: fault.detail, story: { attempts } };
      }
      const log = "tests" in trial ? trial.tests.log : trial.fault.log;
      attempts.push({
        label: attempt.label,
        error: fault?.detail ?? null,
        log: log ? await context.putBlob(log) : null,
      });

      if ("tests" in trial && (!best || isBetter(trial.tests, best.tests))) best = trial;
      // With a usable recipe in hand, the search goes on only while it pays.
      else if (best) break;
      if (!fault) break;
      if (!furthest || progression.indexOf(fault.reason) > progression.indexOf(furthest.fault.reason)) {
        furthest = { fault, ...("recipe" in attempt && { recipe: attempt.recipe }) };
      }
      rejection = fault.rejection;
    }

    if (best) return { status: "kept", output: best.environment, story: { attempts, recipe: best.environment.recipe } };
    if (!furthest) throw new Error(`The ${ecosystem.name} ecosystem offered no recipe for ${change.commit}.`);
    const { fault, ...tried } = furthest;
    const { reason, detail } = (await absentContent(source, change.base, fault.log)) ?? fault;
    return { status: "dropped", reason, detail, story: { attempts, ...tried } };
  },
};

/** Tests that reach the change matter most. Their number varies with the time budget, so only having any counts. */
function isBetter(tests: CoveringTests, than: CoveringTests): boolean {
  const reaches = Math.sign(tests.reaching.length) - Math.sign(than.reaching.length);
  return reaches > 0 || (reaches === 0 && tests.unloadable.length < than.unloadable.length);
}
