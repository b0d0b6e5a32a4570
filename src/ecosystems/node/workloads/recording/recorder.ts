// Runs tests on the base under docker/node/recording, for workloads or for probes.

import { z } from "zod";
import type { Repeat } from "../../../common/commit-inputs.js";
import { callHarness } from "../../../common/harness.js";
import { findTestFile } from "../../../suite.js";
import type { Built, ChangedCode } from "../../../trees.js";
import { harnessCommand, withPackages } from "../../layout.js";
import { compileTests, type TreeFiles } from "./test-modules.js";

const MAX_FILES = 40;
/** How much longer than its processor time a search may take on a busy machine. */
export const PATIENCE = 8;

const countsSchema = z.object({
  tests: z.number(),
  calls: z.number(),
  left_out: z.record(z.string(), z.number()),
  failures: z.array(z.string()),
});

interface RecorderOrder {
  tests: string[];
  changed: ChangedCode[];
  seconds: number;
  grow?: boolean;
  repeats?: Repeat[];
  /** Whether the files hold tests or benchmarks. */
  source?: "recorded" | "benchmark";
  /** Asks for the forms of probes, and no drafts. */
  probes?: boolean;
}

export async function runRecorder<T>(
  base: Built,
  tree: TreeFiles,
  { tests, ...order }: RecorderOrder,
  schema: z.ZodType<T>,
): Promise<{ reply: T | null; notes: string[] }> {
  const files = [...new Set(tests.map(findTestFile))].slice(0, MAX_FILES);
  const modules = await compileTests(tree, files);
  const { reply, log } = await callHarness(
    harnessCommand(withPackages(base), "recording/record.cjs"),
    { ...order, files, modules, packages: base.recipe.modules },
    countsSchema.and(schema),
    PATIENCE * order.seconds + 60,
  );
  if (!reply) return { reply, notes: [`the tests did not finish under the recorder: ${log.trim().slice(-500)}`] };
  const notes = [
    `recorded ${reply.calls} calls that reach changed code in ${reply.tests} tests`,
    ...files.filter((file) => !modules[file]).map((file) => `could not rewrite ${file}`),
    ...reply.failures.slice(0, 3).map((failure) => `could not load ${failure.slice(0, 300)}`),
    ...Object.entries(reply.left_out).map(([reason, count]) => `left out ${count} that need ${reason}`),
  ];
  return { reply, notes };
}
