import { z } from "zod";

export const optimizationKinds = [
  "algorithm",
  "data_structure",
  "caching",
  "less_work",
  "fast_path",
  "vectorization",
  "native_code",
  "concurrency",
  "allocation",
  "io",
  "micro",
  "other",
] as const;

/** A model's reading of a change. Nothing in it was measured, and it gives the technique away. */
export const labelsSchema = z.object({
  source: z.literal("model-labelled").describe("Marks all of this as a model's opinion."),
  confidence: z.number().min(0).max(1).describe("How sure the model is that the change is an optimization."),
  saves: z.enum(["time", "memory", "both"]).describe("What the change saves."),
  kind: z.enum(optimizationKinds).describe("Its technique."),
  difficulty: z
    .enum(["easy", "medium", "hard"])
    .describe("How hard it would be for a programmer with a slow example and a profiler."),
  apis: z
    .array(z.string())
    .describe("The public functions, methods and classes that it affects, as dotted names that the base's source has."),
});
export type Labels = z.infer<typeof labelsSchema>;
