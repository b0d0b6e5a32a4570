import { z } from "zod";

export const scoringSettingsSchema = z
  .strictObject({
    /** The least share of the expert's speed that a success reaches. */
    parity: z.number().positive().default(0.95),
    alpha: z.number().gt(0).lt(1).default(0.002),
    min_gain: z.number().min(1).default(1.1),
    max_slowdown: z.number().min(1).default(1.2),
    min_rounds: z.int().min(9).max(200).default(12),
    max_rounds: z.int().min(9).max(200).default(200),
  })
  .refine((settings) => settings.min_rounds <= settings.max_rounds, {
    path: ["max_rounds"],
    error: "must be at least scoring.min_rounds",
  });
export type ScoringSettings = z.infer<typeof scoringSettingsSchema>;
