import { z } from "zod";
import { sampleTimeout } from "../../bench/sample.js";
import { workloadSourceSchema } from "../../ecosystems/workload.js";
import type { Workloads } from "../items.js";

/** The time on the faster side that sizes are chosen for. */
export const AIM_SECONDS = 0.01;

const freeSourceSchema = workloadSourceSchema.exclude(["written"]);
export type FreeSource = z.infer<typeof freeSourceSchema>;

const contextPartSchema = z.enum(["message", "pull_request", "diff", "source", "example"]);
export type ContextPart = z.infer<typeof contextPartSchema>;

const writtenSettingsSchema = z.strictObject({
  context: z
    .array(contextPartSchema)
    .default([...contextPartSchema.options])
    .describe(
      "What the model is shown: the commit's `message`, its `pull_request`, its `diff`, the `source` before it, and an `example` from the tests. Without `diff` it sees nothing of the code after the change.",
    ),
  max_apis: z
    .int()
    .min(1)
    .max(100)
    .default(2)
    .describe(
      "How many of the affected functions get workloads. This and the next three apply only to a model without tools.",
    ),
  samples: z
    .int()
    .min(1)
    .max(100)
    .default(2)
    .describe("How many conversations each of those functions gets in a round."),
  repairs: z.int().min(0).max(20).default(2).describe("How often a script that fails or shows no gain is sent back."),
  rounds: z.int().min(1).max(20).default(2).describe("How many rounds of new conversations there may be."),
  promising_ratio: z
    .number()
    .min(1)
    .default(1.3)
    .describe(
      "The model is asked, or asked again, while fewer than `workloads.wanted` workloads seem to gain this much.",
    ),
});

const authorToolSchema = z.enum(["read", "search", "compare", "profile"]);

const authorSettingsSchema = z.strictObject({
  max_steps: z
    .int()
    .min(0)
    .max(1_000)
    .default(16)
    .describe(
      "The most replies of the model. With 0 it gets no tools, and each script is asked for and tried in turn, as `workloads.written` says.",
    ),
  max_tokens: z.int().min(1).default(600_000).describe("The most input and output tokens, over all replies."),
  max_seconds: z
    .number()
    .positive()
    .max(86_400)
    .default(900)
    .describe("The most time for its tools, without measuring and hardening."),
  max_submissions: z
    .int()
    .min(1)
    .max(20)
    .default(3)
    .describe(
      "How often one candidate may be measured, the try without the model included. Each time is one more chance of accepting a false gain.",
    ),
  tools: z
    .array(authorToolSchema)
    .default([...authorToolSchema.options])
    .describe("The tools that it has besides `submit` and `give_up`."),
  whole_commit: z
    .boolean()
    .default(true)
    .describe("Whether it also sees the commit's edits to tests, benchmarks, changelog and versions."),
});

export const workloadsSettingsSchema = z
  .strictObject({
    sources: z
      .array(freeSourceSchema)
      .default(["user", "benchmark", "recorded"])
      .describe(
        "Where workloads come from, in order: your own from `--workloads`, the repository's benchmarks, and calls recorded from its tests. A model, if you name one, comes last.",
      ),
    wanted: z.int().min(1).max(100).default(3).describe("The search ends when this many workloads seem to gain."),
    least: z.int().min(1).max(100).default(1).describe("A candidate with fewer valid workloads is dropped."),
    neighbours: z
      .int()
      .min(0)
      .max(1_000)
      .default(3)
      .describe(
        "How many of the repository's unrelated benchmarks a task keeps, to catch a patch that slows other code.",
      ),
    companions: z
      .boolean()
      .default(true)
      .describe(
        "Whether a workload is copied with other sizes if the task would otherwise have no checked case to hide from the solver.",
      ),
    promising_ratio: z
      .number()
      .min(1)
      .default(1.15)
      .describe(
        "The gain in a quick trial at which a workload seems to gain. It only chooses among workloads, and is never evidence.",
      ),
    memory: z.boolean().default(true).describe("Whether a saving of memory counts as a gain in that trial."),
    max_cases: z
      .int()
      .min(1)
      .max(1_000)
      .default(12)
      .describe("The most cases of one workload that are tried, spread from its first to its last."),
    grow: z
      .boolean()
      .default(true)
      .describe(
        "Whether the inputs of recorded calls are made larger and varied by seed. Without that, hardening removes them all.",
      ),
    search_seconds: z
      .number()
      .positive()
      .max(86_400)
      .default(20)
      .describe(
        "About how much processor time one source may search for. Where nothing gains, recording may take a few times as much. Raise it for a slow project.",
      ),
    min_seconds: z
      .number()
      .min(0)
      .default(0.000_2)
      .describe("A case that is quicker than this both before and after the change is too short to time."),
    max_seconds: z
      .number()
      .positive()
      .max(3_600)
      .default(2)
      .describe("A case that takes longer than this, before or after the change, is too long."),
    long_seconds: z
      .number()
      .min(0)
      .max(3_600)
      .default(60)
      .describe("The same limit as a last resort, if nothing shorter gains. 0 turns that off."),
    written: writtenSettingsSchema.prefault({}).describe("How a model is asked for workloads."),
    author: authorSettingsSchema
      .prefault({})
      .describe(
        "The model that writes workloads has tools to read, run and profile code. These limits are for one candidate.",
      ),
  })
  .refine((settings) => settings.least <= settings.wanted, {
    path: ["least"],
    error: "must not exceed workloads.wanted",
  })
  .refine((settings) => settings.min_seconds < settings.max_seconds, {
    path: ["min_seconds"],
    error: "must be less than workloads.max_seconds",
  });
export type WorkloadsSettings = z.infer<typeof workloadsSettingsSchema>;

/** What the free stage reads, so that the model's settings stay out of its key. */
export type WorkloadsSlice = Omit<WorkloadsSettings, "written" | "author">;

export function workloadsSlice({ written: _written, author: _author, ...slice }: WorkloadsSettings): WorkloadsSlice {
  return slice;
}

/** The time limit of a sample's whole process, for the later stages and the task. */
export function chooseSampleSeconds({ valid }: Workloads, { max_seconds, long_seconds }: WorkloadsSlice): number {
  return sampleTimeout(valid.some(({ workload }) => workload.long_call) ? long_seconds : max_seconds);
}
