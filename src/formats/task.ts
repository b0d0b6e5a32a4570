import { z } from "zod";
import { recipeSchema } from "../ecosystems/recipe.js";
import { workloadSchema } from "../ecosystems/workload.js";
import { machineSchema } from "../sandbox/contract.js";
import { labelsSchema } from "./labels.js";

const commitSchema = z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/, "must be a full commit id");

const taskCaseSchema = z.object({
  /** Its position among the combinations of the workload's `PARAMS`. */
  index: z.int().nonnegative(),
  params: z.record(z.string(), z.unknown()),
  role: z.enum(["target", "guard"]),
});

const taskWorkloadSchema = workloadSchema.extend({
  /** The one workload that a solver is shown. */
  example: z.boolean(),
  cases: z.array(taskCaseSchema).min(1),
});

const caseEvidenceSchema = z.object({
  workload: z.string(),
  index: z.int(),
  metric: z.string(),
  confirmed: z.boolean(),
  speedup: z.number(),
  interval: z.tuple([z.number(), z.number()]),
  /** After Holm's correction. */
  p: z.number(),
  snr: z.number(),
  /** Confirmation samples in seconds, a pair for each round. */
  base: z.array(z.number()),
  expert: z.array(z.number()),
});

export const taskSchema = z.object({
  instance_id: z.string().min(1),
  repo: z.string().min(1),
  /** Where the repository is: its URL if it has one, and its path on the machine that mined it. */
  repo_url: z.string().nullable(),
  repo_path: z.string().nullable(),
  base_commit: commitSchema,
  expert_commit: commitSchema,
  created_at: z.string(),
  problem_statement: z.string(),
  patch: z.string(),
  /** The geometric mean over the targets. */
  speedup: z.number().positive(),
  speedup_interval: z.tuple([z.number(), z.number()]),
  improves: z.array(z.enum(["time", "peak_memory", "twmu"])).min(1),
  recipe: recipeSchema,
  platform: z.string(),
  base_image: z.object({ name: z.string(), digest: z.string() }).nullable(),
  limits: z.object({
    cores: z.int().positive(),
    memory_mb: z.number().positive(),
    sample_seconds: z.number().positive(),
    test_seconds: z.number().positive(),
  }),
  workloads: z
    .array(taskWorkloadSchema)
    .refine((workloads) => workloads.some((w) => w.cases.some((c) => c.role === "target")), "must hold a target"),
  tests: z.array(z.string()),
  flags: z.array(z.string()),
  labels: labelsSchema.optional(),
  evidence: z.object({
    machine: machineSchema,
    gate: z.object({ alpha: z.number(), min_ratio: z.number(), min_snr: z.number() }),
    cases: z.array(caseEvidenceSchema),
    /** Workloads that were rejected because the two sides gave different outputs. */
    disagreements: z.array(z.object({ workload: z.string(), detail: z.string() })),
  }),
});
export type Task = z.infer<typeof taskSchema>;
