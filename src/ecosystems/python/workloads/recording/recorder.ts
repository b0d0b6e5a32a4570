// Runs tests on the base under docker/python/perfmine_harness/recording, for workloads or for probes.

import type { z } from "zod";
import { callHarness, type HarnessResult } from "../../../common/harness.js";
import type { Built } from "../../../trees.js";
import { harnessCommand } from "../../layout.js";

/** A busy machine, or code that waits, gets this many times a budget by the clock. */
export const PATIENCE = 3;
/** Loading a large library and its tests may take this long, whatever the budget. */
const MIN_WALL_SECONDS = 60;
/** For the recorder to act on its own limits. */
const GRACE_SECONDS = 20;

/** `seconds` are the processor's. */
export function runRecorder<T>(
  base: Built,
  module: string,
  request: { seconds: number; counting_seconds?: number; [field: string]: unknown },
  schema: z.ZodType<T>,
): Promise<HarnessResult<T>> {
  const wall_seconds = Math.max(MIN_WALL_SECONDS, PATIENCE * (request.seconds + (request.counting_seconds ?? 0)));
  const asked = { ...request, wall_seconds, test_args: base.recipe.test_args };
  return callHarness(harnessCommand(base, module), asked, schema, 1.5 * wall_seconds + GRACE_SECONDS);
}
