import { z } from "zod";
import { workloadSourceSchema } from "../../ecosystems/workload.js";

export const workloadsSettingsSchema = z
  .strictObject({
    sources: z.array(workloadSourceSchema).min(1).default(["user", "benchmark", "recorded"]),
    wanted: z.int().min(1).max(100).default(3),
    least: z.int().min(1).max(100).default(1),
    guards: z.int().min(0).max(100).default(1),
    promising_ratio: z.number().min(1).default(1.15),
    max_proposals: z.int().min(1).max(1_000).default(6),
    max_cases: z.int().min(1).max(1_000).default(12),
    grow: z.boolean().default(true),
    search_seconds: z.number().positive().max(86_400).default(20),
    min_seconds: z.number().min(0).default(0.000_2),
    aim_seconds: z.number().positive().default(0.01),
    max_seconds: z.number().positive().max(3_600).default(2),
  })
  .refine((settings) => settings.least <= settings.wanted, {
    path: ["least"],
    error: "must not exceed workloads.wanted",
  });
export type WorkloadsSettings = z.infer<typeof workloadsSettingsSchema>;
