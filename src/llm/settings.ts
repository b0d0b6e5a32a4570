import { z } from "zod";
import type { ModelUse } from "./contract.js";
import { vendors } from "./providers/registry.js";

const VENDORS = Object.keys(vendors);
const MODEL_NAME = new RegExp(`^(?:(?:${VENDORS.join("|")})/\\S{1,200}|files/\\w[\\w.-]{0,99})$`);
const HOW_TO_NAME = `must be ${VENDORS.map((vendor) => `${vendor}/ID`).join(", ")} or files/NAME`;

const modelName = z.string().regex(MODEL_NAME, HOW_TO_NAME);
const modelForUse = z
  .string()
  .refine((name) => name === "none" || MODEL_NAME.test(name), `${HOW_TO_NAME}, or none`)
  .nullable()
  .default(null);

const dollarsPerMillionTokens = z.number().min(0);
const priceSchema = z.strictObject({
  model: modelName.describe("The model that the price is for."),
  input: dollarsPerMillionTokens.describe("US dollars for a million input tokens."),
  output: dollarsPerMillionTokens.describe("The same for output tokens, which include reasoning."),
  cache_read: dollarsPerMillionTokens
    .nullable()
    .default(null)
    .describe("The same for input that is read from the vendor's cache. Null is the price of `input`."),
  cache_write: dollarsPerMillionTokens
    .nullable()
    .default(null)
    .describe(
      "The same for input that is written to that cache, which often costs extra. Null is the price of `input`.",
    ),
  batch_factor: z.number().positive().max(1).default(1).describe("What the cost of a batch is multiplied by."),
});

export const modelSettingsSchema = z.strictObject({
  default: modelName
    .nullable()
    .default(null)
    .describe(
      "The model for one-call attempts, and for each use below that is null, except `statement`. `--model` sets it. Set a use to `none` to do it without a model.",
    ),
  classify: modelForUse.describe("The model that reads changes and says which are optimizations."),
  environment: modelForUse.describe("The model that repairs builds."),
  workloads: modelForUse.describe("The model that writes workloads."),
  probes: modelForUse.describe("The model that writes probes: small hidden calls that catch wrong patches."),
  statement: modelForUse.describe(
    "The model that writes the opening of a problem statement. Null keeps the template's.",
  ),
  judge: modelForUse.describe("The model that reviews patches in `score`."),
  plan: modelForUse.describe("The model that writes the plans for `attempt --hint plan`."),
  judge_votes: z.int().min(1).max(99).default(5).describe("How often the judge is asked about a correct patch."),
  max_cost: z
    .number()
    .positive()
    .nullable()
    .default(null)
    .describe("The most US dollars that a run may spend. Every model in use needs an entry in `prices`."),
  max_tokens: z
    .int()
    .min(1)
    .nullable()
    .default(null)
    .describe("The most input and output tokens that a run may spend."),
  // A list, because a model's id can hold dots, which `--set` reads as a path.
  prices: z.array(priceSchema).default([]).describe("What your models cost. perfmine knows no prices itself."),
  batch: z
    .boolean()
    .default(false)
    .describe(
      "Whether classifying and one-call attempts use the vendor's batch API. Repeat the command to collect the answers. It has no effect on `files/NAME`.",
    ),
  prompts: z
    .string()
    .min(1)
    .nullable()
    .default(null)
    .describe("A folder of templates that replace the bundled prompts of the same names."),
  output_tokens: z.int().min(16).max(1_000_000).default(16_000).describe("The longest reply, reasoning included."),
  context_tokens: z
    .int()
    .min(1_000)
    .max(2_000_000)
    .default(60_000)
    .describe("The most code that a one-call attempt is shown, at one token for three bytes."),
  concurrency: z.int().min(1).max(256).default(4).describe("How many calls to one model may be under way at once."),
  replicate: z
    .int()
    .min(0)
    .default(0)
    .describe("Answers are stored and used again. Another number here asks for new ones."),
  wait_seconds: z
    .number()
    .min(0)
    .max(86_400)
    .default(0)
    .describe("How long `files/NAME` waits for an answer before it leaves the change `pending`."),
});
export type ModelSettings = z.infer<typeof modelSettingsSchema>;

/** The template statement stays unless `statement` itself names a model. */
export function chooseModel(settings: ModelSettings, use: ModelUse): string | null {
  if (use === "attempt") return settings.default;
  const name = settings[use] ?? (use === "statement" ? null : settings.default);
  return name === "none" ? null : name;
}

/** The uses whose requests are many, and wait for no other answer. */
export function isBatched({ batch }: Pick<ModelSettings, "batch">, use: ModelUse): boolean {
  return batch && (use === "classify" || use === "attempt");
}
