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
  source: z.literal("model-labelled"),
  /** How sure the model is that the change is an optimization. */
  confidence: z.number().min(0).max(1),
  saves: z.enum(["time", "memory", "both"]),
  kind: z.enum(optimizationKinds),
  difficulty: z.enum(["easy", "medium", "hard"]),
  /** Dotted public names that the base's source has. */
  apis: z.array(z.string()),
});
export type Labels = z.infer<typeof labelsSchema>;
