import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect } from "vitest";
import { perfmine, perfmineJson } from "../support/cli.js";
import { NAP_VERDICTS, tasksIn, verdictsOf } from "../support/naps.js";

/** PERFMINE_TEST_SEED tries other moments. */
export function moments(count: number, mostMilliseconds: number): number[] {
  const seed = Number(process.env.PERFMINE_TEST_SEED ?? 9);
  return fc.sample(fc.noBias(fc.integer({ min: 0, max: mostMilliseconds })), { numRuns: count, seed });
}

/** Starts a run, and returns when it has spent so long on its candidates, or has ended. */
export async function runFor(milliseconds: number, folder: string, args: string[], env = {}) {
  const running = perfmine(folder, args, env);
  const mined = new Promise((resolve) =>
    running.stderr.on("data", (text) => /candidates? among/.test(text) && resolve()),
  );
  await Promise.race([running, mined.then(() => sleep(milliseconds))]);
  return { running };
}

/** No fault has become a verdict, and repeating the command finishes the job. */
export async function expectRecovery(folder: string, args: string[], env = {}): Promise<void> {
  const [summary] = await perfmineJson(folder, args, env);
  expect(summary).toMatchObject({ finished: true, failures: [] });
  const workspace = args.includes("--workspace") ? args.slice(-2) : [];
  expect(verdictsOf(await perfmineJson(folder, ["list", ...workspace]))).toEqual(NAP_VERDICTS);
  expect((await tasksIn(folder)).map(({ tests }) => tests.length)).toEqual([1, 1]);
}
