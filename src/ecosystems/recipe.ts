// The data from which an environment is built.

import { z } from "zod";

const testEditsSchema = z.object({
  files: z
    .record(z.string(), z.string())
    .describe(
      "Files of tests that a build uses in place of the repository's. Of a source file, it takes only the tests.",
    ),
  broken: z
    .array(
      z.object({
        test: z.string().describe("A declaration as `FILE::NAME`, or a whole target."),
        message: z.string().describe("What the compiler said."),
      }),
    )
    .describe("What the expert keeps from compiling, with no excuse. It is left out."),
  mended: z
    .array(z.string())
    .describe("Tests that used a private name which the commit removed. Each is as the commit has it, or is left out."),
  added: z.array(z.string()).describe("The commit's new tests in the same files. They are built if they compile."),
});
export type TestEdits = z.infer<typeof testEditsSchema>;

/** All that is needed to build a tree again, on any machine. */
export const recipeSchema = z.object({
  ecosystem: z.string().describe("The language's support in perfmine, such as `python` or `node`."),
  toolchain: z.string().describe("The language's version, such as `3.12`."),
  system_packages: z
    .array(z.string())
    .describe("Debian packages. Only Docker installs them: the local sandbox uses what the machine has."),
  dependencies: z
    .array(z.string())
    .describe(
      "The packages that the project and its tests need, without the project itself. In your own recipe they replace the whole list, and may be ranges. A task has exact versions.",
    ),
  build_dependencies: z.array(z.string()).describe("The packages that building needs."),
  resolved_as_of: z
    .string()
    .nullable()
    .describe("The date as of which versions were chosen. Null if current versions had to be used."),
  build: z
    .array(z.string())
    .describe(
      "Shell commands that build the code offline, from the repository's root. With none, the language's usual way is taken.",
    ),
  test_args: z.array(z.string()).describe("More arguments for the test runner."),
  env: z
    .record(z.string(), z.string())
    .describe(
      "Environment variables for the build, the tests and the workloads. Yours are added to those that perfmine sets.",
    ),
  modules: z.array(z.string()).describe("What must load from the checkout after a build."),
  files: z
    .record(z.string(), z.string())
    .optional()
    .describe(
      "Files that a build uses in place of the repository's, such as a lockfile, by path. An empty text removes the file.",
    ),
  test_edits: testEditsSchema
    .optional()
    .describe(
      "In Go and Rust, if some of the base's tests do not compile with the expert. A solver's build has none of it.",
    ),
});
export type Recipe = z.infer<typeof recipeSchema>;

/** A user's recipe. What it leaves out is derived, and its dependencies may be ranges. */
export const recipeOverrideSchema = z.strictObject(
  recipeSchema.omit({ ecosystem: true, resolved_as_of: true, files: true, test_edits: true }).partial().shape,
);
export type RecipeOverride = z.infer<typeof recipeOverrideSchema>;

/** A recipe for a user to start from. It is never tried unasked, since its flags decide what gets measured. */
export interface Suggestion {
  /** What the project was taken for. Null if nothing was recognized, and the recipe only shows the form. */
  kind: string | null;
  recipe: Pick<RecipeOverride, "system_packages" | "build">;
}

/** A recipe with nothing but what is `given`. */
export function makeRecipe(ecosystem: string, toolchain: string, given: RecipeOverride): Recipe {
  const { system_packages = [], dependencies = [], build_dependencies = [] } = given;
  const { build = [], test_args = [], env = {}, modules = [] } = given;
  const packages = { system_packages, dependencies, build_dependencies };
  return { ecosystem, toolchain, ...packages, resolved_as_of: null, build, test_args, env, modules };
}
