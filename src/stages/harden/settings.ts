import { z } from "zod";

const attackSchema = z.enum(["leaks", "replay", "sabotage"]);

export const hardenSettingsSchema = z.strictObject({
  attacks: z
    .array(attackSchema)
    .default(attackSchema.options)
    .describe(
      "`leaks` searches what a solver gets for the answer. `replay` checks that one memorized result would not pass. `sabotage` checks that wrong versions of the code are caught.",
    ),
  probes: z
    .boolean()
    .default(true)
    .describe(
      "Whether the task gets probes, and the expert must pass them. They are small hidden calls on which a patch must answer as the base does. With no probes and no attacks, every measured task is admitted.",
    ),
  allow_build_flags: z
    .boolean()
    .nullable()
    .default(null)
    .describe(
      "Whether a patch may change how the code is compiled. Null allows it if the expert does so. It goes into the task's `allows`.",
    ),
  allow_dependencies: z
    .boolean()
    .nullable()
    .default(null)
    .describe(
      "Whether a patch may add a dependency. Null allows it if the expert does so. It goes into the task's `allows`.",
    ),
});
export type HardenSettings = z.infer<typeof hardenSettingsSchema>;
