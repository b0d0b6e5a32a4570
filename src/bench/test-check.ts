import type { Recipe } from "../ecosystems/recipe.js";
import { ecosystemNamed } from "../ecosystems/registry.js";
import { type Engine, type Image, withSandbox } from "../sandbox/contract.js";

export interface Failures {
  failed: string[];
  timedOut: boolean;
  log: string;
}

/** Runs tests in a fresh sandbox. Whatever did not pass has failed. */
export async function failingTests(
  engine: Engine,
  image: Image,
  recipe: Recipe,
  tests: string[],
  timeoutSeconds: number,
): Promise<Failures> {
  if (tests.length === 0) return { failed: [], timedOut: false, log: "" };
  const { passed, timedOut, log } = await withSandbox(engine, image, (sandbox) =>
    ecosystemNamed(recipe.ecosystem).runTests({ sandbox, recipe }, tests, timeoutSeconds),
  );
  const passing = new Set(passed);
  return { failed: tests.filter((test) => !passing.has(test)), timedOut, log };
}

/**
 * The tests that a patch breaks: they fail with it twice, and pass without it. The others that failed are `unreliable`
 * on this machine.
 */
export async function brokenTests(
  engine: Engine,
  images: { base: Image; patched: Image },
  recipe: Recipe,
  tests: string[],
  timeoutSeconds: number,
): Promise<{ broken: string[]; unreliable: string[]; timedOut: boolean; log: string }> {
  const first = await failingTests(engine, images.patched, recipe, tests, timeoutSeconds);
  if (first.failed.length === 0) return { broken: [], unreliable: [], timedOut: false, log: "" };
  // The whole list again, because a test may rely on one before it.
  const onBase = new Set((await failingTests(engine, images.base, recipe, tests, timeoutSeconds)).failed);
  const suspects = first.failed.filter((test) => !onBase.has(test));
  const second =
    suspects.length > 0 ? await failingTests(engine, images.patched, recipe, tests, timeoutSeconds) : first;
  const broken = suspects.filter((test) => second.failed.includes(test));
  const unreliable = first.failed.filter((test) => !broken.includes(test));
  return { broken, unreliable, timedOut: second.timedOut, log: second.log };
}
