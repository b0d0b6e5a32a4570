// A probe as a task holds it. Each input is JSON text, since tools for tables change lists of mixed types.

import { z } from "zod";
import { type Probe, probeSchema, probeValueSchema } from "../ecosystems/probes.js";
import { InputError } from "../errors.js";
import { quoted } from "../io/problems.js";

export const storedProbeSchema = probeSchema.extend({
  inputs: z.array(z.string()).describe("The input of each call, as JSON text."),
});
export type StoredProbe = z.infer<typeof storedProbeSchema>;

export function storeProbe(probe: Probe): StoredProbe {
  return { ...probe, inputs: probe.inputs.map((input) => JSON.stringify(input)) };
}

export function loadProbe(probe: StoredProbe): Probe {
  try {
    return { ...probe, inputs: probe.inputs.map((text) => probeValueSchema.parse(JSON.parse(text))) };
  } catch {
    throw new InputError(`An input of the probe from ${quoted(probe.origin)} is damaged. Restore the task's row.`);
  }
}
