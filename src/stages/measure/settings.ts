import { z } from "zod";
import { roundsNeeded } from "../../stats/index.js";

export const measureSettingsSchema = z
  .strictObject({
    gate: z
      .strictObject({
        alpha: z.number().gt(0).lt(1).default(0.002),
        min_ratio: z.number().min(1).default(1.2),
        min_snr: z.number().min(0).default(2),
      })
      .prefault({}),
    screen_rounds: z.int().min(1).max(100).default(4),
    screen_ratio: z.number().min(0).default(1.12),
    min_rounds: z.int().min(3).max(200).default(12),
    max_rounds: z.int().min(3).max(200).default(48),
    max_seconds: z.number().positive().default(60),
    sandboxes: z.int().min(3).max(20).default(3),
    test_seconds: z.number().positive().max(86_400).default(120),
    broken_tests: z.enum(["drop", "exclude"]).default("drop"),
  })
  .superRefine(({ gate, min_rounds, max_rounds }, context) => {
    if (!(gate.alpha > 0 && gate.alpha < 1)) return;
    const least = Math.max(min_rounds, roundsNeeded(gate.alpha, 1));
    if (max_rounds >= least) return;
    const message = `must be at least ${least}, for min_rounds ${min_rounds} and to reach p < ${gate.alpha}`;
    context.addIssue({ code: "custom", path: ["max_rounds"], message });
  });
export type MeasureSettings = z.infer<typeof measureSettingsSchema>;

/** The screen must not throw away what the gate would take. */
export function screenRatio({ screen_ratio, gate }: MeasureSettings): number {
  return Math.min(screen_ratio, gate.min_ratio);
}
