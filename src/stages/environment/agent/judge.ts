import { shortenOutput } from "../../../agent/output.js";
import type { Recipe, RecipeOverride } from "../../../ecosystems/recipe.js";
import { getEcosystem } from "../../../ecosystems/registry.js";
import { BuildKilled } from "../../../errors.js";
import type { StageContext } from "../../contract.js";
import type { Environment } from "../../items.js";
import { makeTrees } from "../../sides.js";
import { auditBuilds, hasTests, noTestRan } from "../audit.js";
import { searchRecipes, type TriedRecipe, toRecipeRequest } from "../search.js";
import type { AgentInput } from "./briefing.js";

const LOG_CHARACTERS = 7000;

export interface RecipeVerdict {
  /** A `usable` recipe builds and runs tests, but none that passes runs a changed file. */
  status: "accepted" | "usable" | "failed" | "refused" | "no_code_change";
  problems: string[];
  log: string;
  attempts: TriedRecipe[];
  /** As it was locked. Null if it was refused or did not resolve. */
  recipe: Recipe | null;
  environment: Environment | null;
}

/** Puts a submitted recipe through the free way's trial, in sandboxes that the agent's shell has never touched. */
export async function judgeRecipe(
  draft: RecipeOverride,
  { change, override }: AgentInput,
  testSeconds: number,
  context: StageContext,
): Promise<RecipeVerdict> {
  const { repair } = getEcosystem(change.ecosystem);
  const merged = { ...override, ...draft, env: { ...override?.env, ...draft.env } };
  const request = { ...toRecipeRequest(change, context), override: merged };
  const objections = await repair.objections(context.engine, draft, request);
  if (objections.length > 0) return refuse(objections);

  const trees = await makeTrees(context.source, change);
  const search = await searchRecipes(change, merged, trees, testSeconds, context).catch((error) => {
    if (error instanceof BuildKilled) return null;
    throw error;
  });
  // The agent chose the commands, and would choose the same on every retry.
  if (!search) return refuse(["The build ran out of memory. Start fewer jobs at once, or build less."]);
  const attempts = search.attempts.map((attempt, index) => ({ ...attempt, label: labelAttempt(index) }));
  if ("fault" in search) {
    const { reason, detail, log } = search.fault;
    const status = reason === "no_code_change" ? reason : "failed";
    const problems = [...new Set([detail, ...attempts.flatMap(({ error }) => error ?? [])])];
    const recipe = search.recipe ?? null;
    return { status, problems, log: shortenOutput(log, LOG_CHARACTERS), attempts, recipe, environment: null };
  }

  const { environment, tests } = search;
  const { recipe } = environment;
  // Commands that the user wrote are the user's to answer for.
  const tampering = draft.build ? await auditBuilds(recipe, trees, context) : [];
  if (tampering.length > 0) return refuse(tampering);

  const tried = { log: shortenOutput(tests.log, LOG_CHARACTERS), attempts, recipe };
  if (tests.covering.length > 0 || !(await hasTests(change.ecosystem, trees))) {
    return { ...tried, status: "accepted", problems: [], environment };
  }
  if (tests.ran > 0) {
    const problem = `Of the ${tests.ran} tests that ran, none both passed and ran a file that must be tested.`;
    return { ...tried, status: "usable", problems: [problem], environment };
  }
  const marked = attempts.map((attempt) => ({ ...attempt, error: attempt.error ?? noTestRan }));
  return { ...tried, attempts: marked, status: "failed", problems: [noTestRan], environment: null };
}

function refuse(problems: string[]): RecipeVerdict {
  const attempts = [{ label: labelAttempt(0), error: `Refused. ${problems.join(" ")}`, log: null }];
  return { status: "refused", problems, log: "", attempts, recipe: null, environment: null };
}

function labelAttempt(index: number): string {
  return index === 0 ? "the agent's recipe" : "a variant of the agent's recipe";
}
