// Derives a recipe for C and C++, takes one that a user or a model gives, or suggests one to start from.

import { BuildError } from "../../../errors.js";
import { type Engine, withSandbox } from "../../../sandbox/contract.js";
import { asBuildError } from "../../common/build.js";
import { offerRecipes } from "../../common/recipes.js";
import type { RecipeAttempts, RecipeRequest } from "../../contract.js";
import { makeRecipe, type Recipe, type RecipeOverride, type Suggestion } from "../../recipe.js";
import { readText } from "../../trees.js";
import { findRole } from "../roles.js";
import { buildLayer, findProblems } from "./build.js";
import { findBuildSystems, findMissingPackages } from "./build-systems.js";

/** A `build` that the user or the agent gives is the one attempt. Otherwise each build system at the root is tried. */
export async function* recipes(engine: Engine, request: RecipeRequest): RecipeAttempts {
  const { source, commit, paths, override = {} } = request;
  const systems = override.build?.length ? [] : findBuildSystems(await source.listFiles(commit), paths);
  if (systems.length === 0) {
    const [label, recipe] = ["the given recipe", await complete(engine, override).catch(asBuildError)];
    yield recipe instanceof BuildError ? { label, error: recipe.message, log: recipe.log } : { label, recipe };
  }
  for (const { name, path, derive, defaultFlags } of systems) {
    const text = await readText(source, commit, path);
    yield* offerRecipes<{ packages: string[]; isQuiet: boolean }>(request, {
      first: { packages: [], isQuiet: false },
      describe: ({ packages, isQuiet }) => [name, ...packages, ...(isQuiet ? ["without warnings"] : [])],
      derive({ packages, isQuiet }) {
        const derived = derive(text, packages);
        const flags = [defaultFlags, isQuiet && "-w"].filter(Boolean).join(" ");
        const build = derived.build.map((command) => (flags ? `PERFMINE_CFLAGS='${flags}' ${command}` : command));
        const all = new Set(["ccache", ...derived.system_packages, ...(override.system_packages ?? []), ...packages]);
        return complete(engine, { ...derived, ...override, build, system_packages: [...all] });
      },
      afterError: () => null,
      afterRejection(options, _rejection, log) {
        const missing = findMissingPackages(log).filter((wanted) => !options.packages.includes(wanted));
        if (missing.length > 0) return { ...options, packages: [...options.packages, ...missing] };
        // Old code that forbids warnings meets new ones.
        return !options.isQuiet && log.includes("[-Werror") ? { ...options, isQuiet: true } : null;
      },
    });
  }
}

/** With the compiler that is really there. */
async function complete(engine: Engine, given: RecipeOverride): Promise<Recipe> {
  const [problem] = findProblems(given);
  if (problem) throw new BuildError(problem, "");
  return makeRecipe("program", await readCompilerVersion(engine, given.system_packages ?? []), given);
}

async function readCompilerVersion(engine: Engine, packages: string[]): Promise<string> {
  const { stdout } = await withSandbox(engine, await buildLayer(engine, packages), (sandbox) =>
    sandbox.exec(["sh", "-c", "cc --version"], { timeoutSeconds: 60 }),
  );
  const version = /\b\d+\.\d+/.exec(stdout)?.[0];
  return version ? `${/clang/.test(stdout) ? "clang" : "gcc"} ${version}` : "no C compiler";
}

const JAVA = "default-jdk-headless";

/** `files` are all of a tree's, and `edited` are those of a change to it. */
export function suggestRecipe(files: string[], edited: string[]): Suggestion | null {
  if (findBuildSystems(files, edited).length > 0) return null;
  if (edited.some((path) => findRole(path) === "source" && path.endsWith(".java"))) return suggestForJava(files);
  return { kind: null, recipe: { system_packages: ["DEBIAN-PACKAGE"], build: ["COMMAND THAT BUILDS IT OFFLINE"] } };
}

/** Maven and Gradle download as they build, and a build has no network. */
function suggestForJava(files: string[]): Suggestion {
  const roots = ["src/main/java", "src"];
  const root = roots.find((folder) => files.some((path) => path.startsWith(`${folder}/`) && path.endsWith(".java")));
  const sources = `find ${root ?? "."} -name '*.java' ! -name module-info.java ! -path '*/test/*' ! -path '*/tests/*'`;
  return { kind: "Java", recipe: { system_packages: [JAVA], build: [`${sources} -exec javac -d classes {} +`] } };
}
