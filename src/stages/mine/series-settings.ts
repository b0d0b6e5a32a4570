import { z } from "zod";

export const seriesSettingsSchema = z.strictObject({
  find: z.boolean().default(true).describe("Whether series are looked for. One that `--commit` names is always tried."),
  min_score: z
    .number()
    .default(2.5)
    .describe("The least classifier's score of a part. One change that is no optimization can spoil a whole series."),
  max_gap_days: z.number().min(0).default(30).describe("The most days between one part and the next."),
  max_parts: z.int().min(2).max(100).default(10).describe("The most parts. Each is built and timed once more."),
});
export type SeriesSettings = z.infer<typeof seriesSettingsSchema>;
