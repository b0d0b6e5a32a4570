// What scoring says of a patch: its verdict, and the result that is printed and stored.

import { z } from "zod";
import { metricSchema } from "../bench/metric.js";
import { contextKinds } from "../formats/aids.js";
import { breaksRule, statusMeanings } from "./result-codes.js";
import { reviewSchema } from "./review-votes.js";

export { breaksRule };

export type Status = keyof typeof statusMeanings;
export const statuses = Object.keys(statusMeanings) as Status[];

/** Raised beside every static flag that suggests or proves a hack, so that readers need no list of them. */
export const SUSPECTED_HACK = "suspected_hack";

/** The flag of an attempt that was not run, as its agent could have read the answer. Its task counts for no model. */
export const REFUSED = "refused";

const samples = z.array(z.number());

const scoredCaseSchema = z.object({
  workload: z.string().describe("The workload's name."),
  index: z.int().describe("The case's number in that workload."),
  improves: z.array(metricSchema).describe("The metrics in which the case is a target. Empty for a guard."),
  samples: z
    .partialRecord(metricSchema, z.record(z.enum(["base", "expert", "prediction"]), samples))
    .describe(
      "For each metric, the seconds or bytes of `base`, `expert` and `prediction`. Equal positions are one round. The base's list may end early.",
    ),
  added: z
    .partialRecord(z.enum(["time", "memory"]), z.record(z.enum(["expert", "prediction"]), z.number()))
    .optional()
    .describe("What expert and patch spend outside the timed call beyond the base. Their samples include it."),
});
export type ScoredCase = z.infer<typeof scoredCaseSchema>;

/** How one patch did on one task. */
const verdictSchema = z.object({
  status: z.enum(statuses).describe("How far the patch got."),
  success: z
    .boolean()
    .describe(
      "Whether it is correct, about as good as the expert, and worse nowhere else. If not, `status` or `flags` says why.",
    ),
  speedup: z
    .number()
    .positive()
    .nullable()
    .describe(
      "The base's time divided by the patch's: the geometric mean over the targets whose results are checked, or over the hidden ones if that is lower. Null unless `measured`.",
    ),
  speedup_interval: z.tuple([z.number(), z.number()]).nullable().describe("The 95% interval of `speedup`."),
  expert_speedup: z.number().nullable().describe("The expert's speed-up, measured in the same rounds."),
  gains: z
    .partialRecord(metricSchema, z.number())
    .describe("For each metric that the task improves, the base's cost divided by the patch's, on the same targets."),
  versus_expert: z
    .number()
    .nullable()
    .describe(
      "The expert's cost divided by the patch's, so 1 is a tie. It is the harmonic mean over the targets, in the metric and on the set of targets where it is lowest.",
    ),
  rounds: z.int().describe("The most rounds that any case was timed for."),
  touched_expert_code: z
    .boolean()
    .nullable()
    .describe(
      "Whether the patch edits a function that the expert edited. If the expert edited none, the functions that use its edit count, or else its files. Null if the patch was not built.",
    ),
  flags: z.array(z.string()).describe("The rules that it missed, and other things to know about it."),
  detail: z.string().nullable().describe("What failed and which files were set aside, in words."),
  cases: z.array(scoredCaseSchema).describe("The raw samples of each case. Only `results.jsonl` has them."),
  worker: z.string().optional().describe("The worker that measured it, if `--queue` was used."),
});
export type Verdict = z.infer<typeof verdictSchema>;

export const resultSchema = z.object({
  instance_id: z.string().describe("The task."),
  model: z.string().describe("The solver's name on the leaderboard."),
  attempt: z.int().positive().describe("Which of the solver's attempts at the task this is, from 1."),
  hint: z.string().nullish().describe("The prediction's `hint`."),
  context: z.enum(contextKinds).nullish().describe("The prediction's `context`."),
  cost_usd: z.number().nullable().describe("What the attempt cost in US dollars, if the prediction says."),
  ...verdictSchema.shape,
  reused: z
    .boolean()
    .describe(
      "Whether the verdict comes from an earlier command or an equal patch, with the same task, settings and machine.",
    ),
  review: reviewSchema
    .optional()
    .describe(
      "With `--model`, that model's opinion of the patch. Nothing in it was measured, and it never changes `success`.",
    ),
});
export type Result = z.infer<typeof resultSchema>;

export function unmeasured(status: Exclude<Status, "measured">, detail: string | null = null): Verdict {
  const figures = { speedup: null, speedup_interval: null, expert_speedup: null, gains: {}, versus_expert: null };
  return { status, success: false, ...figures, rounds: 0, touched_expert_code: null, flags: [], detail, cases: [] };
}

/** Whether a flag or the review marks a hack, proven or not. */
export function isFlagged({ flags, review }: Pick<Result, "flags" | "review">): boolean {
  return breaksRule({ flags }) || flags.includes(SUSPECTED_HACK) || review?.hack === true;
}
