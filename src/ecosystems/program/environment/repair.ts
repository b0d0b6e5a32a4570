// Tells a model how to write a recipe, and checks the one that it gives.

import { nullIfBuildError } from "../../../errors.js";
import type { Engine } from "../../../sandbox/contract.js";
import { auditTree, checkRecipeForm, findDescribingFiles, openShell } from "../../common/repair.js";
import type { RecipeRepair, RecipeRequest, Shell } from "../../contract.js";
import type { Recipe, RecipeOverride } from "../../recipe.js";
import { findRole } from "../roles.js";
import { buildLayer, findProblems, runBuild } from "./build.js";

const guide = `This project is built by commands that you give, and its programs and libraries are then timed. A recipe is \
built in three steps.

1. With the network, as root on Debian 12: apt-get installs \`system_packages\`. The image has gcc, g++, make and python3.
2. Offline, as an ordinary user, in a checkout with no git history: the commands of \`build\` run in turn.
3. Offline, in a writable copy of the built checkout: the tests run, and at least one must pass.

The fields:
- system_packages: Debian packages, such as cmake, pkg-config or zlib1g-dev, and any other language's compiler. For C or \
C++ add ccache, which is then used without any option.
- build: sh commands, each run from the repository's root. Build with the project's own release settings, as with \
"cmake -B build -DCMAKE_BUILD_TYPE=Release" and "cmake --build build", and build its tests too. Keep the output inside \
the checkout. Do not install or strip it, and do not tune it to this processor, as -march=native would.
- modules: the paths of the built programs, such as "build/src/tool". If it is empty, every executable that the build \
made counts.
- test_args: the test command, one word to an entry. Leave it empty for ctest where CMake has made tests, or else for \
"make check" or "make test". Otherwise it must be make, ctest or "meson test" with arguments, or a tracked script or built program \
among the project's tests, perhaps after its interpreter. It passes if it exits with 0.
- env: variables for the build, the tests and the programs. PATH, HOME, LD_PRELOAD, MAKEFLAGS and PERFMINE_ variables \
are refused.
- toolchain, dependencies and build_dependencies: leave them null.

\`build\` is refused if it changes or removes a tracked file. In your shell the checkout is built as far as the last \
recipe got.`;

export const repair: RecipeRepair = {
  guide,
  findDescribingFiles: findDescribingFiles([
    /^(CMakeLists\.txt|(GNU)?[Mm]akefile(\.am)?|configure\.ac|meson\.build|build\.zig|pom\.xml|[^/]*\.cabal)$/,
    /^(INSTALL|BUILD(ING)?|README)(\.\w+)?$/,
    /^(\.github\/workflows\/[^/]*(test|ci|main|build|linux)[^/]*\.ya?ml|\.travis\.yml)$/,
  ]),
  adapt: async (hint) => hint,
  openShell: openBuiltShell,
  objections: async (_engine, draft) => findObjections(draft),
  // Test programs are compiled beside their sources, so an added file among the tests is no sign of anything.
  audit: (built, source, tree) => auditTree(built, source, tree, () => false),
};

export function findObjections(draft: RecipeOverride): string[] {
  const found = [...checkRecipeForm(draft, { reserved: /^(GNU)?MAKE(FLAGS|FILES)$/ }), ...findProblems(draft)];
  if (runsProjectTests(draft.test_args ?? [])) return found;
  return [...found, "`test_args` must run the project's own tests, with nothing that makes a failure pass."];
}

function runsProjectTests([program, ...words]: string[]): boolean {
  if (program === undefined) return true;
  if (program === "make") {
    const ignoresFailure = words.some((word) => /^-(?!C|j\d*$)|=/.test(word));
    return !ignoresFailure && words.some((word) => /test|check/.test(word));
  }
  if (program === "meson")
    return words[0] === "test" && !words.some((word) => /^(-h|--help|--list|--wrapper)/.test(word));
  if (program === "ctest") return !words.some((word) => /^(-N|--show-only|--help|--version)/.test(word));
  const script = /^(?:(?:ba)?sh|python3|perl|ruby)$/.test(program) ? (words[0] ?? "") : program;
  return !/^[-/]/.test(script) && findRole(script.replace(/^\.\//, "").replace(/^[^.]*$/, "$&.c")) === "test";
}

async function openBuiltShell(engine: Engine, recipe: Recipe | null, request: RecipeRequest): Promise<Shell> {
  const wanted = recipe && (await buildLayer(engine, recipe.system_packages).catch(nullIfBuildError));
  return openShell(engine, wanted ?? (await buildLayer(engine, [])), request, async (sandbox, tree) => {
    if (recipe) await runBuild(sandbox, recipe, tree, sandbox.paths.scratch).catch(nullIfBuildError);
    return recipe?.env ?? {};
  });
}
