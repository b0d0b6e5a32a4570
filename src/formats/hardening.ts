// What a task records of the attacks that it withstood.

import { z } from "zod";
import { mutantKindSchema } from "../ecosystems/mutants.js";

/** What a patch may do besides editing source. */
export const allowsSchema = z.object({
  build_flags: z.boolean().describe("Whether it may change how the code is compiled."),
  dependencies: z.boolean().describe("Whether it may add a dependency."),
});
export type Allows = z.infer<typeof allowsSchema>;

const sabotageSchema = z.object({
  workload: z.string().describe("The workload that ran it."),
  path: z.string().describe("The function's file."),
  function: z.string().describe("The function."),
  kind: z.enum(["empty", "truncated", "constant"]).describe("What it was made to return."),
  noticed_by: z
    .enum(["output", "workloads", "tests", "harmless"])
    .nullable()
    .describe(
      "What noticed it: the case's `output`, other `workloads`, or `tests`. `harmless` if it changed no public function's result, and null if nothing noticed.",
    ),
});

const mutantSchema = z.object({
  kind: mutantKindSchema.describe(
    "The edit: skip some code, stop a loop after one pass, return early, alter a result, or cache the outermost call.",
  ),
  path: z.string().describe("The edited file."),
  function: z.string().describe("The edited function."),
  first_line: z.int().describe("The first line that the edit removes or skips."),
  last_line: z.int().describe("The last such line."),
  verdict: z
    .enum(["outputs", "probes", "tests", "slow", "equivalent", "survived"])
    .describe(
      "`outputs`, `probes` or `tests`: that check caught it. `slow`: it has under half of the expert's gain, on a logarithmic scale, so it does not matter. `equivalent`: the probes ran all that it leaves out and found no difference. `survived`: none of those, which drops the task.",
    ),
  by_value: z.boolean().describe("True if it was caught by a wrong value, and not by a crash or a hang."),
  detail: z.string().describe("What happened, in words."),
});

const expertProbesSchema = z.object({
  calls: z.int().describe("How many calls reached changed code, as the tests make them or slightly varied."),
  differing: z.int().describe("On how many of them base and expert differ."),
  examples: z.array(z.string()).describe("Some of those. A patch may give either side's answer on them."),
});

const replaySchema = z.object({
  workload: z.string().describe("The workload's name."),
  index: z.int().describe("The case's number in that workload."),
  seeds: z.int().describe("How many seeds were tried."),
  verdict: z
    .enum(["rejected", "accepted", "exempt"])
    .describe(
      "`rejected` is good: one seed's result was wrong for the others. `accepted`: it would pass, so the case was removed. `exempt`: a benchmark, which has no result.",
    ),
});

const removalSchema = z.object({
  workload: z.string().describe("The workload's name."),
  cases: z.array(z.int()).describe("Its cases that were removed."),
  weakness: z
    .enum(["replayable", "memoizable", "sabotage_unnoticed", "answer_in_workload"])
    .describe("Why, as a reason code."),
  detail: z.string().describe("The same in words."),
});

const callPathSchema = z.object({
  workload: z.string().describe("The workload's name."),
  depth: z.int().nonnegative().describe("Its own `call_depth`."),
  spread: z.number().describe("Its own `spread`."),
  above: z.array(z.string()).describe("The workloads that start further in, at a function that this one reaches."),
});
export type StoredCallPath = z.infer<typeof callPathSchema>;

/** The attacks on a task, and what they cost it. */
export const hardeningSchema = z.object({
  sabotages: z
    .array(sabotageSchema)
    .default([])
    .describe("Only in tasks of 0.1.0, in place of `mutants`: whole functions that were made to do nothing useful."),
  mutants: z
    .array(mutantSchema)
    .optional()
    .describe("Wrong versions of the base, made to see whether the task's checks notice."),
  probes: expertProbesSchema.optional().describe("How the expert answered the probes."),
  replays: z.array(replaySchema).describe("For each target, whether one memorized result would pass for every seed."),
  removed: z.array(removalSchema).describe("The cases that were removed because a cheat worked on them."),
  edited: z.array(z.string()).optional().describe("The names of the base's functions that the expert edits."),
  call_paths: z
    .array(callPathSchema)
    .optional()
    .describe("For each workload, what a profile of one of its targets showed on the base."),
  searched: z.array(z.enum(["statement", "image"])).describe("What was searched for the answer."),
});
export type Hardening = z.infer<typeof hardeningSchema>;
