import { join } from "node:path";
import { z } from "zod";
import { contextKinds } from "../formats/aids.js";
import { parseJsonLines, readJsonFile } from "../io/json-file.js";
import { MIB, readTextFile } from "../io/text.js";
import { machineSchema } from "../sandbox/contract.js";
import { type FigureName, figureNames } from "../scoring/metrics/figures.js";
import { type Result, resultSchema } from "../scoring/result.js";
import { RESULTS_FILE, SCORES_FILE, SCORES_VERSION } from "../tasks/scores-folder.js";

const MAX_BYTES = 256 * MIB;

const interval = z.tuple([z.number(), z.number()]);
const aids = { hint: z.string().nullable().default(null), context: z.enum(contextKinds).nullable().default(null) };
const estimate = z.object({ value: z.number(), interval: interval.nullable(), tasks: z.int() }).nullable();
const figures = Object.fromEntries(figureNames.map((name) => [name, estimate])) as Record<FigureName, typeof estimate>;
const rows = z.array(
  z.object({
    model: z.string(),
    ...aids,
    attempts: z.int(),
    errors: z.int(),
    flagged: z.int(),
    undecided: z.int().optional(),
    with_errors: z.object({ success_rate: z.number() }).optional(),
    ...figures,
  }),
);

/** The part of a leaderboard that a report shows. */
const standingsSchema = z.object({
  tasks: z.int(),
  set_aside: z.array(z.string()),
  refused: z.array(z.string()).optional(),
  /** Absent if the first release ranked the models, each on its own tasks. */
  left_out: z.array(z.object({ instance_id: z.string(), models: z.array(z.string()) })).optional(),
  k: z.int(),
  rows,
  concentrations: z.array(
    z.object({ model: z.string(), figure: z.enum(figureNames), instance_ids: z.array(z.string()), share: z.number() }),
  ),
  split: z
    .object({
      by: z.string(),
      model_labelled: z.boolean(),
      groups: z.array(z.object({ name: z.string().nullable(), rows })),
    })
    .nullable(),
});
export type Standings = z.infer<typeof standingsSchema>;

const summarySchema = z.object({
  task_set: z.object({ checksum: z.string(), checksums: z.array(z.string()).optional() }),
  settings: z.object({ scoring: z.unknown() }),
  machine: machineSchema.nullable(),
  leaderboard: standingsSchema,
});

export type StoredScores = z.infer<typeof summarySchema> & { results: Result[] };

/** Reads the folder that `score --out` wrote. */
export async function readScores(directory: string): Promise<StoredScores> {
  const options = { what: "scores file", maxBytes: MAX_BYTES, version: SCORES_VERSION };
  const summary = await readJsonFile(join(directory, SCORES_FILE), summarySchema, options);
  const [path, what] = [join(directory, RESULTS_FILE), "results file"];
  const text = await readTextFile(path, { what, maxBytes: MAX_BYTES });
  return { ...summary, results: parseJsonLines(text, resultSchema.extend(aids), what, path) };
}
