// Runs the project's test command, and takes all tests that pass as reaching the change.

import { z } from "zod";
import { callHarness, moduleCommand } from "../common/harness.js";
import { treePath } from "../common/layout.js";
import type { Ecosystem } from "../contract.js";
import { makeBuiltSuite } from "../suite.js";
import type { Built } from "../trees.js";

/** Only ctest can be cut short as a search can, so a suite gets at least what measuring allows it by default. */
const LEAST_SECONDS = 120;
/** For copying the tree, which the limit leaves out. */
const GRACE_SECONDS = 120;

const replySchema = z.object({ results: z.record(z.string(), z.boolean()) });

export const suite = makeBuiltSuite(async (built) => ({
  ...moduleCommand(built.sandbox, "program.suite", "check"),
  setting: describeSuite(built),
}));

/** Nothing tells which tests run which code, so all that pass count. */
export const findTests: Ecosystem["findTests"] = async (base, _trees, _changed, budgetSeconds) => {
  const seconds = Math.max(budgetSeconds, LEAST_SECONDS);
  const runner = moduleCommand(base.sandbox, "program.suite", "find");
  const request = { ...describeSuite(base), seconds, budget: budgetSeconds };
  const { reply, log } = await callHarness(runner, request, replySchema, seconds + GRACE_SECONDS);
  // The tests may have brought their runner down, which is their failure.
  const results = reply?.results ?? { "The tests": false };
  const passed = Object.keys(results).filter((name) => results[name]);
  const unloadable = passed.length === 0 ? Object.keys(results) : [];
  return { ran: passed.length, unloadable, covering: passed, reaching: passed, log };
};

/** For docker/program/suite.py. */
function describeSuite({ sandbox: { paths }, recipe }: Built) {
  return { tree: treePath(paths), home: paths.build, command: recipe.test_args, env: recipe.env };
}
