// What a person chose about a task set: rules for all tasks, and decisions on single ones.

import { z } from "zod";

export const CURATION_VERSION = 1;
export const CURATION_FILE = "curation.yaml";

const shareSchema = z.number().min(0).max(1);

export const rulesSchema = z.strictObject({
  min_speedup: z
    .number()
    .min(1)
    .optional()
    .describe("Leaves out a task whose largest gain, in time or memory, is smaller."),
  min_patch_lines: z
    .int()
    .positive()
    .optional()
    .describe("Leaves out a task whose patch adds and removes fewer lines."),
  max_patch_lines: z.int().positive().optional().describe("Leaves out a task whose patch adds and removes more lines."),
  min_call_depth: z
    .int()
    .positive()
    .optional()
    .describe("Leaves out a task whose `difficulty.call_depth` is smaller, or not known."),
  min_functions: z.int().positive().optional().describe("The same for `difficulty.functions`."),
  min_files: z.int().positive().optional().describe("The same for `difficulty.files`."),
  min_spread: z.number().min(1).optional().describe("The same for `difficulty.spread`."),
  with_flags: z.array(z.string().min(1)).min(1).optional().describe("Leaves out a task that lacks any of these flags."),
  without_flags: z
    .array(z.string().min(1))
    .min(1)
    .optional()
    .describe("Leaves out a task that has any of these flags."),
  min_solve_rate: shareSchema
    .optional()
    .describe("Leaves out a task whose entry in `solve_rates` is lower. A task with no rate stays."),
  max_solve_rate: shareSchema
    .optional()
    .describe("Leaves out a task whose rate is higher. 0 keeps what every attempt failed."),
  per_repo: z
    .int()
    .positive()
    .optional()
    .describe("Keeps only this many tasks of one repository, those with the largest gains."),
  per_api: z.int().positive().optional().describe("The same for one API, which is what a task's best workload calls."),
  max_similarity: z
    .number()
    .min(0)
    .max(1)
    .optional()
    .describe(
      "Of two patches that share more than this of their runs of three tokens (Jaccard's index), leaves out the later.",
    ),
  licences: z
    .array(z.string().min(1))
    .min(1)
    .optional()
    .describe(
      "Leaves out a task whose base has none of these SPDX ids. `unknown` stands for a base in which none was recognised.",
    ),
});
export type CurationRules = z.infer<typeof rulesSchema>;

export const choiceSchema = z.strictObject({
  decision: z
    .enum(["accept", "reject"])
    .optional()
    .describe(
      "`accept` keeps the task whatever the rules say, though it takes up room under a cap. `reject` leaves it out.",
    ),
  note: z.string().optional().describe("Any text."),
  rejected_workloads: z
    .array(z.string())
    .optional()
    .describe(
      "Workloads to take from the task. Its gain, example and statement are worked out again from the rest, but it is not hardened again.",
    ),
});
export type Choice = z.infer<typeof choiceSchema>;

export const curationSchema = z.strictObject({
  rules: rulesSchema
    .default({})
    .describe(
      "Rules for all tasks. They apply after the decisions, with `max_similarity`, `per_api` and `per_repo` last.",
    ),
  tasks: z.record(z.string(), choiceSchema).default({}).describe("Decisions on single tasks, by id."),
  solve_rates: z
    .record(z.string(), shareSchema)
    .optional()
    .describe(
      "By task id: the share of a solver's attempts that succeeded, or the highest among several solvers. `curate --scores` writes it.",
    ),
});
export type Curation = z.infer<typeof curationSchema>;

export function isEmpty(curation: Curation): boolean {
  return Object.values(curation).every((section) => Object.keys(section ?? {}).length === 0);
}

export function choicesById({ tasks }: Curation): (id: string) => Choice {
  const choices = new Map(Object.entries(tasks).map(([id, choice]) => [id.toLowerCase(), choice]));
  return (id) => choices.get(id.toLowerCase()) ?? {};
}
