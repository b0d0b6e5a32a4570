// What a task stores of its project's tests. It is enough to tell, without running base or expert, that a patch passed them.
import { z } from "zod";

export const testScopeSchema = z.enum(["whole", "covering"]);

/** How a file of tests went on the expert. */
const suiteFileSchema = z.object({
  name: z.string().describe("The test file."),
  seconds: z.number().nonnegative().describe("How long it took on the expert."),
  passed: z.int().nonnegative().describe("How many of its tests passed."),
  digest: z.string().describe("A hash of those tests' ids."),
  failed: z.int().positive().optional().describe("How many failed, besides those listed in `failing`."),
  first: z
    .int()
    .positive()
    .optional()
    .describe("If the file takes too long, only this many tests from its start are run."),
});
export type SuiteFile = z.infer<typeof suiteFileSchema>;

const testGroupSchema = z.object({
  files: z
    .array(suiteFileSchema)
    .default([])
    .describe("The test files in the order in which they run, the nearest to the expert's files first."),
  longest: z.number().nonnegative().default(0).describe("The seconds of the slowest test."),
  failing: z.array(z.string()).default([]).describe("Tests and files that fail without any patch. They are not run."),
  excused: z
    .array(z.string())
    .default([])
    .describe("Tests that fail now and then, or pass on only one of base and expert. They are not run."),
  optional_names: z
    .array(z.string())
    .default([])
    .describe(
      "Undocumented names that tests import, and that only one of base and expert has. A patch may keep or remove them.",
    ),
});
export type TestGroup = z.infer<typeof testGroupSchema>;

export const taskSuiteSchema = testGroupSchema.extend({
  scope: testScopeSchema.describe("With `covering`, a patch has to pass only the task's `tests`."),
  partial: z
    .boolean()
    .default(false)
    .describe("True if the suite takes too long, so that `files` is only a part of it."),
  from_commit: testGroupSchema
    .extend({ patch: z.string().describe("The commit's edits to test files, as a diff against the base.") })
    .optional()
    .describe("The same for the tests that the commit adds or mends."),
});
export type TaskSuite = z.infer<typeof taskSuiteSchema>;
