// Measures one call's memory, from outside and where needed by a trace.

import { z } from "zod";
import { MEMORY_FLOOR_BYTES, type MemoryMetric } from "./metric.js";
import type { MemoryUse, Sample } from "./sample.js";

/** The resident figure stands alone if it is known to within this share. */
const TOLERANCE = 0.05;
/** A lag of the kernel's counts that cannot move a ratio as far as the gate, given the floor. */
const HARMLESS_LAG_BYTES = MEMORY_FLOOR_BYTES / 8;
/** Address space that allocators reserve ahead of use. */
const USUAL_RESERVE_BYTES = 1.5 * 2 ** 20;
/** Tracing stops after this many times the untraced call, well inside a sample's time limit. */
const TRACE_BUDGET = { factor: 3, leastSeconds: 1 };

/** What to tell the user about a pass with no `baseline`. */
export const PARTIAL_MEMORY =
  "This sandbox has no /proc, so memory figures leave out child processes and some native memory. Use --sandbox docker.";

type Take = (order: { trace_seconds: number }) => Promise<{ sample: Sample; outside: unknown; inside: unknown }>;

const bytes = z.number().nonnegative();

const outsideSchema = z
  .object({
    peak: bytes,
    average: bytes,
    baseline: bytes,
    /** Growth of the address space, touched or not. */
    reserved: bytes,
    /** How far the high-water mark may lag, if it could be reset. */
    resolution: bytes.nullable(),
    /** A child that starts another program takes over its parent's mark. */
    inherited_high_water: bytes,
    largest_child: z.object({ high_water: bytes, level: z.number() }),
  })
  .nullable();
type Outside = NonNullable<z.infer<typeof outsideSchema>>;

// These two come from the sample's own process, so they may be anything. They can only raise a figure.
const insideSchema = z
  .object({ holes_filled: z.boolean(), high_water_growth: bytes, child_high_water: bytes })
  .catch({ holes_filled: false, high_water_growth: 0, child_high_water: 0 });
const tracedSchema = z.object({ peak: bytes, average: bytes });

/**
 * Measures one call's memory. The first process runs untraced and is watched from outside. A second one traces the
 * language's heap, only if the first may have missed something.
 */
export async function runMemoryPass(take: Take): Promise<Sample> {
  const first = await take({ trace_seconds: 0 });
  const { sample } = first;
  if (!sample.ok) return sample;
  const outside = outsideSchema.parse(first.outside ?? null);
  const inside = insideSchema.parse(first.inside);
  const peak = outside
    ? Math.max(outside.peak, lastChildPeak(outside, inside.child_high_water))
    : inside.high_water_growth;
  const resident = { peak, average: outside?.average ?? 0 };

  const memory: MemoryUse = { ...toFigures(resident), baseline: outside?.baseline };
  if (outside && inside.holes_filled && !isInDoubt(outside)) return { ...sample, memory };

  const second = await take({
    trace_seconds: Math.max(TRACE_BUDGET.leastSeconds, TRACE_BUDGET.factor * sample.seconds),
  });
  // The call has just worked untraced, so a failure is the tracer's, and ends the pass only if there is no other figure.
  if (!second.sample.ok && !outside) return second.sample;
  const traced = tracedSchema.safeParse(second.inside).data;
  if (!traced) return { ...sample, memory: { ...memory, trace_failed: true } };
  const larger = { peak: Math.max(resident.peak, traced.peak), average: Math.max(resident.average, traced.average) };
  return { ...sample, memory: { ...memory, ...toFigures(larger), untraced: toFigures(resident) } };
}

/** If one side's trace failed, no side's counts: what only a trace can see would otherwise look like a saving. */
export function alignMemoryTraces<Sides extends Record<string, Sample>>(samples: Sides): Sides {
  if (!Object.values(samples).some((sample) => sample.ok && sample.memory?.trace_failed)) return samples;
  const untraced = (sample: Sample): Sample =>
    sample.ok && sample.memory ? { ...sample, memory: { ...sample.memory, ...sample.memory.untraced } } : sample;
  return Object.fromEntries(Object.entries(samples).map(([name, sample]) => [name, untraced(sample)])) as Sides;
}

function toFigures({ peak, average }: { peak: number; average: number }): Record<MemoryMetric, number> {
  return { peak_memory: Math.round(peak), twmu: Math.round(Math.min(peak, average)) };
}

/** Memory was reserved and not touched, or the kernel's counts are too coarse for so small a peak. */
function isInDoubt({ peak, reserved, resolution }: Outside): boolean {
  if (resolution === null || resolution > Math.max(HARMLESS_LAG_BYTES, TOLERANCE * peak)) return true;
  return reserved - peak > Math.max(USUAL_RESERVE_BYTES, TOLERANCE * peak);
}

/** A child may grow after the last look at it, and its parent learns how far. */
function lastChildPeak({ inherited_high_water, largest_child }: Outside, highWater: number): number {
  if (highWater <= inherited_high_water + MEMORY_FLOOR_BYTES || largest_child.high_water === 0) return 0;
  return largest_child.level + highWater - largest_child.high_water;
}
