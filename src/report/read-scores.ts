import { existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { metricSchema } from "../bench/metric.js";
import { contextKinds } from "../formats/aids.js";
import { parseJsonLines, readJsonFile } from "../io/json-file.js";
import { MIB, readTextFile } from "../io/text.js";
import { machineSchema } from "../sandbox/contract.js";
import { disagreementKinds } from "../scoring/metrics/disagreements.js";
import { type FigureName, figureNames } from "../scoring/metrics/figures.js";
import { type Result, resultSchema } from "../scoring/result.js";
import { type ScoringSettings, scoringSettingsSchema } from "../scoring/settings.js";
import { PATCHES_FILE, RESULTS_FILE, SCORES_FILE, SCORES_VERSION } from "../tasks/scores-folder.js";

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
    missing: z.int().optional(),
    swe_pro_verdicts: z.record(metricSchema, z.record(z.string(), z.number())).optional(),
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
  differences: z
    .array(z.object({ model: z.string(), versus: z.string(), success_rate: estimate, mean_speedup: estimate }))
    .optional(),
  disagreements: z
    .array(z.object({ model: z.string(), kind: z.enum(disagreementKinds), instance_ids: z.array(z.string()) }))
    .optional(),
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

const barsSchema = z.object({ parity: z.number(), min_gain: z.number(), max_slowdown: z.number() });
const patchSchema = z.object({
  instance_id: z.string(),
  model: z.string(),
  attempt: z.int(),
  patch: z.string().nullable(),
});

export interface StoredResult extends Result {
  /** The settings that judged it. */
  scoring: ScoringSettings;
  /** Null if it is the expert's own. */
  patch?: string | null;
  /** The name of its scores, where a report has several leaderboards. */
  source?: string;
}

export type StoredScores = z.infer<typeof summarySchema> & { results: StoredResult[] };

/** Reads the folder that `score --out` wrote. */
export async function readScores(directory: string, withPatches = false): Promise<StoredScores> {
  const options = { what: "scores file", maxBytes: MAX_BYTES, version: SCORES_VERSION };
  const summary = await readJsonFile(join(directory, SCORES_FILE), summarySchema, options);
  async function readLines<T>(name: string, what: string, schema: z.ZodType<T>): Promise<T[]> {
    const path = join(directory, name);
    return parseJsonLines(await readTextFile(path, { what, maxBytes: MAX_BYTES }), schema, what, path);
  }
  const results = await readLines(RESULTS_FILE, "results file", resultSchema.extend(aids));
  const hasPatches = withPatches && existsSync(join(directory, PATCHES_FILE));
  const rows = hasPatches ? await readLines(PATCHES_FILE, "patches file", patchSchema) : [];
  const patches = new Map(rows.map((row) => [identifyAttempt(row), row.patch]));
  const scoring = { ...scoringSettingsSchema.parse({}), ...barsSchema.safeParse(summary.settings.scoring).data };
  const { rows: models, set_aside, refused = [] } = summary.leaderboard;
  const gaps = results.filter(
    ({ status, instance_id }) => status === "missing" && ![...set_aside, ...refused].includes(instance_id),
  );
  for (const row of models) row.missing ??= gaps.filter(({ model }) => model === row.model).length;
  return {
    ...summary,
    results: results.map((result) => ({ ...result, scoring, patch: patches.get(identifyAttempt(result)) })),
  };
}

export function identifyAttempt({
  model,
  instance_id,
  attempt,
}: Pick<Result, "model" | "instance_id" | "attempt">): string {
  return JSON.stringify([model, instance_id, attempt]);
}
