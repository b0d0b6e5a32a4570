// Measures a known allocation that is kept for half of the call, so that the true TWMU is half of the peak.

import { z } from "zod";
import { buildBundledSample, inRealSandboxes } from "../../src/commands/calibrate/workloads.js";
import { InfrastructureError } from "../../src/errors.js";
import { median } from "../../src/stats/index.js";
import { type Bench, workloadNamed } from "./bench.js";

const paramsSchema = z.object({ kind: z.string(), size: z.number() });
/** The workload holds its memory for half of the call. */
const HELD_SHARE = 0.5;

export async function memory(bench: Bench): Promise<object> {
  const workload = workloadNamed("allocation");
  const journal = bench.journal("memory");
  const withSamplers = inRealSandboxes(await buildBundledSample(bench.session));
  return withSamplers(bench.settings.measure.sandboxes, async ({ sides, timeoutSeconds }) => {
    const pass = (index: number, round: number) =>
      journal.remember(`case ${index}, round ${round}`, async () => {
        const sample = await sides.base.sample(
          { workload, index },
          { seed: round, round, timeoutSeconds, memory: true },
        );
        if (!sample.ok) throw new InfrastructureError(`The allocation failed: ${sample.detail}`);
        if (!sample.memory) throw new InfrastructureError("This sandbox does not measure memory.");
        return { ...paramsSchema.parse(sample.cases[index]), ...sample.memory, cases: sample.cases.length };
      });

    const allocations: object[] = [];
    const { cases } = await pass(0, 0);
    for (let index = 0; index < cases; index++) {
      const { kind, size } = await pass(index, 0);
      bench.note(`allocating ${kind}`);
      const passes = [];
      for (let round = 0; round < bench.flags.memorySamples; round++) passes.push(await pass(index, round));
      const [peaks, usages] = [passes.map((taken) => taken.peak_memory), passes.map((taken) => taken.twmu)];
      allocations.push({ kind, peak_memory: against(size, peaks), twmu: against(size * HELD_SHARE, usages) });
    }
    return { allocations };
  });
}

function against(known: number, measured: number[]): object {
  const errors = measured.map((bytes) => bytes / known - 1);
  return { known, measured: median(measured), error: median(errors), worst_error: Math.max(...errors.map(Math.abs)) };
}
