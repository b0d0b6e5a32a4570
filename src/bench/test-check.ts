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
 * The tests that a patch breaks: they fail every time with it, and pass on each control, run in turn. The others that
 * failed are `unreliable` on this machine.
 */
export async function brokenTests(
  engine: Engine,
  images: { patched: Image; controls: Image[] },
  recipe: Recipe,
  tests: string[],
  timeoutSeconds: number,
): Promise<{ broken: string[]; unreliable: string[]; timedOut: boolean; log: string }> {
  // Always the whole list, because a test may rely on one before it.
  const run = (image: Image): Promise<Failures> => failingTests(engine, image, recipe, tests, timeoutSeconds);
  const first = await run(images.patched);
  let last = first;
  let broken = first.failed;
  for (const control of images.controls) {
    if (broken.length === 0) break;
    const { failed } = await run(control);
    broken = broken.filter((test) => !failed.includes(test));
    if (broken.length === 0) break;
    last = await run(images.patched);
    broken = broken.filter((test) => last.failed.includes(test));
  }
  const unreliable = first.failed.filter((test) => !broken.includes(test));
  return { broken, unreliable, timedOut: last.timedOut, log: last.log };
}
