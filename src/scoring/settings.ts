import { z } from "zod";
import { pairsNeeded } from "../stats/index.js";

export const scoringSettingsSchema = z
  .strictObject({
    parity: z
      .number()
      .positive()
      .default(0.95)
      .describe(
        "The share of the expert's speed that a success must reach. In a task that saves memory, the same goes for the expert's memory divided by the patch's.",
      ),
    alpha: z
      .number()
      .gt(0)
      .lt(1)
      .default(0.002)
      .describe("The p-value under which a gain or a slowdown counts as confirmed."),
    min_gain: z
      .number()
      .min(1)
      .default(1.1)
      .describe(
        "The least gain over the base. A task whose own gain is small asks for only half of that, so one of 1.07× asks for 1.035×.",
      ),
    max_slowdown: z
      .number()
      .min(1)
      .default(1.2)
      .describe("A patch fails if any case is confirmed to be this much worse than on both base and expert."),
    min_rounds: z
      .int()
      .min(3)
      .max(200)
      .default(5)
      .describe("The rounds that each case starts with. More make the other benchmarks' metrics steadier."),
    max_rounds: z.int().min(9).max(200).default(200).describe("The most rounds of one case."),
    memory_rounds: z
      .int()
      .min(0)
      .max(200)
      .default(2)
      .describe("How often each case's memory is measured where it does not decide success. With 0, it is not."),
    max_seconds: z
      .number()
      .positive()
      .default(300)
      .describe("The time for sampling one patch, after the first rounds."),
  })
  .superRefine(({ alpha, min_rounds, max_rounds }, context) => {
    if (!(alpha > 0 && alpha < 1)) return;
    const least = Math.max(min_rounds, pairsNeeded(alpha));
    if (max_rounds >= least) return;
    const message = `must be at least ${least}, for min_rounds ${min_rounds} and to reach p < ${alpha}`;
    context.addIssue({ code: "custom", path: ["max_rounds"], message });
  });
export type ScoringSettings = z.infer<typeof scoringSettingsSchema>;
