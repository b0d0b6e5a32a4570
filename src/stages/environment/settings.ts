import { z } from "zod";
import type { AgentLimits } from "../../agent/loop.js";
import { type RecipeOverride, recipeOverrideSchema } from "../../ecosystems/recipe.js";
import { dateSchema, parseDate } from "../../io/dates.js";

const recipeEntrySchema = z.strictObject({
  repo: z
    .string()
    .min(1)
    .optional()
    .describe("The repository that the entry is for: `owner/name`, or the name alone. Without it, every repository."),
  since: dateSchema.optional().describe("The first commit date that the entry covers."),
  until: dateSchema.optional().describe("The last commit date that it covers."),
  ...recipeOverrideSchema.shape,
});

const agentLimitsSchema = z.strictObject({
  max_steps: z
    .int()
    .min(1)
    .max(1000)
    .default(15)
    .describe(
      "The most usable replies of the model. If you raise it, all but the last two stored replies are used again.",
    ),
  max_seconds: z
    .number()
    .positive()
    .max(86_400)
    .default(1800)
    .describe("The most time for its commands and builds. Waiting for the model is not counted."),
  max_tokens: z.int().min(1).default(400_000).describe("The most input and output tokens, over all replies."),
});

export const environmentSettingsSchema = z.strictObject({
  test_seconds: z
    .number()
    .positive()
    .max(86_400)
    .default(12)
    .describe(
      "How long to search for the tests that run the changed code. Raise it for a project that is slow to import.",
    ),
  recipes: z
    .array(recipeEntrySchema)
    .default([])
    .describe(
      "Your own build recipes. Give only the keys that perfmine gets wrong, and it works out the rest. All entries that cover a commit are merged in order, and a later key wins.",
    ),
  nearby: z
    .int()
    .min(0)
    .max(20)
    .default(2)
    .describe("How many recipes of other commits are tried when a commit's own does not build."),
  agent: agentLimitsSchema
    .prefault({})
    .describe(
      "Limits on the model that repairs a build, for one change. They are checked between calls, so the last call may overrun one.",
    ),
});
type EnvironmentSettings = z.infer<typeof environmentSettingsSchema>;

export type EnvironmentSlice = Pick<EnvironmentSettings, "test_seconds">;
export type AgentSlice = EnvironmentSlice & AgentLimits;

/**
 * The settings that the stage gets, and that enter its key. A change's own recipe is part of its input instead, so
 * that editing one entry redoes only the changes that it covers.
 */
export function environmentSlice({ test_seconds }: EnvironmentSettings): EnvironmentSlice {
  return { test_seconds };
}

export function agentSlice(settings: EnvironmentSettings): AgentSlice {
  return { ...environmentSlice(settings), ...settings.agent };
}

/** The entries that cover a repository and a date, merged in order: a later one replaces the keys that it sets. */
export function findOverride(
  settings: EnvironmentSettings,
  repoName: string,
  date: string,
): RecipeOverride | undefined {
  const time = Date.parse(date);
  let merged: RecipeOverride = {};
  for (const { repo, since, until, ...override } of settings.recipes) {
    if (repo !== undefined && !isSameRepository(repo, repoName)) continue;
    if (since !== undefined && time < parseDate(since, "start").getTime()) continue;
    if (until !== undefined && time > parseDate(until, "end").getTime()) continue;
    merged = { ...merged, ...override };
  }
  return Object.keys(merged).length > 0 ? merged : undefined;
}

/** A clone on disk may have no owner, so the owners count only where both names have one. */
function isSameRepository(a: string, b: string): boolean {
  const [first, second] = [`/${a}`.toLowerCase(), `/${b}`.toLowerCase()];
  return first.endsWith(second) || second.endsWith(first);
}
