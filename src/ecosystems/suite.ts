// What an ecosystem does so that a project's whole suite can be run. Every runner takes the same request.

import { z } from "zod";
import type { Source } from "../git/source.js";
import type { Built, SandboxCommand } from "./trees.js";

export interface SourceTree {
  source: Source;
  tree: string;
}

export const coveringTestsSchema = z.object({
  /** How many tests ran. Zero if there are none, or if the recipe cannot run those near the change. */
  ran: z.number(),
  /** Test files that failed to load or in which nothing passed, such as for a missing dependency. */
  unloadable: z.array(z.string()),
  /** Tests that passed and ran code in a changed file. */
  covering: z.array(z.string()),
  /** Those that reached changed code, the most direct first, with the slow tests and the examples that `covering` omits. */
  reaching: z.array(z.string()),
});
export type CoveringTests = z.infer<typeof coveringTestsSchema> & { log: string };

interface FileRequest {
  /** From `Suite.list`. */
  name: string;
  /** Only the tests with these ids. */
  only?: string[];
  /** Only this many tests from its start. */
  first?: number;
  /** The run ends once more of its tests than this have failed. */
  failures?: number;
  /** The limit for the whole file, where tests cannot be stopped one by one. */
  seconds: number;
}

export interface SuiteRequest {
  /** In the order in which they run. */
  files: FileRequest[];
  /** Tests that are not run, or whose results are dropped if they have to be. */
  left_out: string[];
  /** The limits for one test and for the whole run. */
  test_seconds: number;
  seconds: number;
  /** Nothing more is started once the tests have taken this long. */
  budget?: number;
  /** The run ends after this file. Those that follow may still be loaded. */
  last?: string;
  /** Test files to use in place of the tree's, in base64. Tests that they leave as they were need not run. */
  edits: Record<string, string>;
  /** The base's version of the edited files that hold tests, in base64. */
  originals: Record<string, string>;
  /** A test file may import these though they are absent. Only the tests that use one fail. */
  optional_names: string[];
}

const testFailureSchema = z.object({
  /** A test's id, or the name of a file that failed as a whole. */
  test: z.string(),
  /** `assertion` is a wrong value. `timeout` is a limit of the request's, and not one of the project's own. */
  kind: z.enum(["assertion", "crash", "timeout"]),
  message: z.string(),
  seconds: z.number(),
});
export type TestFailure = z.infer<typeof testFailureSchema>;

const fileResultSchema = z.object({
  name: z.string(),
  seconds: z.number(),
  /** The seconds of its slowest test that passed. */
  longest: z.number(),
  /** False if the run ended before all its tests had. */
  finished: z.boolean(),
  passed: z.array(z.string()),
  skipped: z.array(z.string()),
  failed: z.array(testFailureSchema),
});
export type FileResult = z.infer<typeof fileResultSchema>;

export const suiteReplySchema = z.object({
  /** Those that were reached. */
  files: z.array(fileResultSchema),
  /** `done` includes a stop at `last`. With `crash`, the runner itself gave no reply. */
  ended: z.enum(["done", "failure", "budget", "time", "crash"]),
});
export type SuiteReply = z.infer<typeof suiteReplySchema>;

export interface Suite {
  /** Whether a test can run without the others of its file. */
  readonly picksTests: boolean;
  /** Whether `edits` are obeyed, which they cannot be where tests are compiled with the build. */
  readonly takesEdits: boolean;
  /**
   * The files that hold tests of behaviour. A name is a path, which ` [LABEL]` may follow, or stands for tests that have
   * no file of their own. `at` is the built tree with the edits.
   */
  list(built: Built, at: SourceTree, edits: SuiteRequest["edits"]): Promise<string[]>;
  /**
   * Where `list` has to run code: a command that does so later, for a solver's image. It takes the path of the request of
   * docker/common/solver_tests.py, to which `request` has been added, and fills in its `files` and `originals`.
   */
  planListing?(built: Built, base: SourceTree): Promise<SandboxCommand & { request: object }>;
  /** The name of the file that has a test. */
  findFile(test: string): string;
  /** Whether a source file holds tests, such as examples, which a patch must pass as the base has them. */
  holdsTests(text: string): boolean;
  /** A command that takes the paths of a request and of its reply. `setting` is added to each request. */
  runner(built: Built, base: SourceTree): Promise<SandboxCommand & { setting: object }>;
}

/** For a language whose tests are built with the tree, and known only by their names. */
export function makeBuiltSuite(runner: Suite["runner"]): Suite {
  return {
    picksTests: true,
    takesEdits: false,
    list: async () => ["tests"],
    findFile: () => "tests",
    holdsTests: () => false,
    runner,
  };
}

/** For ids of the form `FILE::NAME`. */
export function findTestFile(id: string): string {
  return id.split("::", 1)[0] ?? id;
}
