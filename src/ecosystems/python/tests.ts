import { z } from "zod";
import type { Built, ChangedCode, ChangeTrees, CoveringTests, TestRun } from "../contract.js";
import { expertModules, sourcePaths } from "./changed-code.js";
import { callHarness } from "./harness-call.js";

/** The harness keeps to its time by itself. This much later it is taken to be stuck. */
const GRACE_SECONDS = 20;

const foundSchema = z.object({
  ran: z.number(),
  unloadable: z.array(z.string()),
  covering: z.array(z.string()),
  reaching: z.array(z.string()),
});

const runSchema = z.object({ passed: z.array(z.string()), timed_out: z.boolean() });

export async function findTests(
  base: Built,
  trees: ChangeTrees,
  changed: ChangedCode[],
  budgetSeconds: number,
): Promise<CoveringTests> {
  const paths = sourcePaths(trees);
  const request = {
    changed,
    paths,
    native: paths.some((path) => !path.endsWith(".py")),
    expert: await expertModules(trees),
    test_args: base.recipe.test_args,
    seconds: budgetSeconds,
  };
  const { reply, log } = await callHarness(base, "suite.find", request, foundSchema, budgetSeconds + GRACE_SECONDS);
  // The process that replies loads nothing but pytest. Its silence must not pass for a repository with no tests.
  return { ...(reply ?? { ran: 0, unloadable: ["pytest"], covering: [], reaching: [] }), log };
}

export async function runTests(built: Built, tests: string[], timeoutSeconds: number): Promise<TestRun> {
  if (tests.length === 0) return { passed: [], timedOut: false, log: "" };
  const request = { tests, test_args: built.recipe.test_args, seconds: timeoutSeconds };
  const result = await callHarness(built, "suite.run", request, runSchema, timeoutSeconds + GRACE_SECONDS);
  // The harness writes its reply last. If it did not end well, a reply that is there came from the tested code.
  const reply = result.exitCode === 0 ? result.reply : null;
  return { passed: reply?.passed ?? [], timedOut: result.timedOut || reply?.timed_out === true, log: result.log };
}
