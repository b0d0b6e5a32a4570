// Makes recipes from a toolchain's drafts, and checks those of a model.

import { z } from "zod";
import { BuildError, nullIfBuildError } from "../../../errors.js";
import { type Engine, type Sandbox, withSandbox } from "../../../sandbox/contract.js";
import { hashJson } from "../../../store/hash.js";
import type { Ecosystem, RecipeAttempts, RecipeRepair, RecipeRequest } from "../../contract.js";
import { makeRecipe, type Recipe } from "../../recipe.js";
import { asBuildError, buildBareImage } from "../build.js";
import { auditTree, checkRecipeForm, openShell } from "../repair.js";
import { TreeReader } from "../tree-reader.js";
import { buildLayer, makeLayerRequest, nameBaseImage, takeStep } from "./build.js";
import { TestMender } from "./mending.js";
import type { ChangeReaders } from "./test-code.js";
import { type BuildDraft, findFailedTargets, type Toolchain } from "./toolchain.js";

const MOST_RETREATS = 4;
/** Leaving out a declaration shows only in the next build which others used it. */
const MOST_MENDINGS = 10;

const resolvedSchema = z.object({
  toolchain: z.string(),
  files: z.record(z.string(), z.string()),
  dependencies: z.array(z.string()),
});

/**
 * Tests that the expert keeps from compiling are mended. Other tests and benchmarks that do not compile are given up one by
 * one. Other versions are tried last.
 */
export async function* recipes(tools: Toolchain, engine: Engine, request: RecipeRequest): RecipeAttempts {
  const drafts = await readDrafts(tools, request).catch(asBuildError);
  if (drafts instanceof BuildError) return void (yield { label: "the project's files", error: drafts.message });

  const tried = new Set<string>();
  for (const first of drafts) {
    for (const date of first.locked ? [request.date] : listDates(request.date)) {
      const label = first.locked
        ? first.label
        : `${first.label}, ${date ? `as of ${date.slice(0, 10)}` : "current versions"}`;
      let draft: BuildDraft | null = first;
      let blamesTree = false;
      const mender = new TestMender(tools.testCode, await openChange(request));
      for (let retreats = 0; draft && retreats <= MOST_RETREATS; retreats++) {
        const recipe = await lock(tools, engine, toRecipe(tools, draft, request), date).catch(asBuildError);
        if (recipe instanceof BuildError) {
          yield { label, error: recipe.message, log: recipe.log };
          break;
        }
        const key = hashJson({ ...recipe, resolved_as_of: null });
        if (tried.has(key)) break;
        tried.add(key);
        const fewer = retreats ? `${label}, with fewer tests or benchmarks` : label;
        let rejection = yield { label: fewer, recipe: mender.addEdits(recipe) };
        for (let mendings = 0; rejection?.kind === "build"; mendings++) {
          if (!(await mender.mend(recipe, rejection.error.log, rejection.side ?? "base"))) break;
          if (mendings === MOST_MENDINGS) return;
          rejection = yield { label: `${fewer}, with edited tests`, recipe: mender.addEdits(recipe) };
        }
        if (rejection?.kind !== "build") return;
        blamesTree = findFailedTargets(rejection.error.log).length > 0;
        draft = draft.retreat(rejection.error.log);
      }
      // The dependencies were built, and younger ones would hardly mend the project's own code.
      if (blamesTree && date === request.date) break;
    }
  }
}

async function readDrafts(tools: Toolchain, request: RecipeRequest): Promise<BuildDraft[]> {
  const { base, later } = await openChange(request);
  return tools.drafts(request, base, later);
}

async function openChange({ source, commit, after = commit, paths }: RecipeRequest): Promise<ChangeReaders> {
  return { base: await TreeReader.open(source, commit), later: await TreeReader.open(source, after), paths };
}

/** The start of the quarter comes first, so that commits share a layer. */
function listDates(date: string): (string | null)[] {
  const time = new Date(date);
  const quarter = new Date(Date.UTC(time.getUTCFullYear(), time.getUTCMonth() - (time.getUTCMonth() % 3)));
  return [quarter.toISOString(), date, null];
}

/** Its `dependencies` are still only those that the user pinned. */
function toRecipe(tools: Toolchain, { modules, files }: BuildDraft, { override }: RecipeRequest): Recipe {
  const given = { ...override, build_dependencies: [], modules };
  return { ...makeRecipe(tools.name, override?.toolchain ?? tools.version, given), files };
}

async function lock(tools: Toolchain, engine: Engine, draft: Recipe, date: string | null): Promise<Recipe> {
  const wrong = draft.dependencies.find((pin) => !/^\w[\w.~/-]*@\w[\w.+-]*$/.test(pin));
  if (wrong) throw new BuildError(`A dependency must read NAME@VERSION, unlike ${JSON.stringify(wrong)}.`, "");
  const bare = await buildBareImage(engine, nameBaseImage(tools, draft));
  const resolved_as_of = date && new Date(date).toISOString().replace(/\.\d+Z$/, "Z");
  const request = { ...makeLayerRequest(tools, draft), pins: draft.dependencies, date: resolved_as_of };
  const resolve = (sandbox: Sandbox) => takeStep(tools, sandbox, "resolve", { ...request, cache: sandbox.paths.cache });
  const reply = await withSandbox(engine, bare, resolve, { network: true });
  const { toolchain, files, dependencies } = resolvedSchema.parse(reply);
  return {
    ...draft,
    toolchain: /\d+\.\d+/.exec(toolchain)?.[0] ?? draft.toolchain,
    dependencies: [...dependencies, ...tools.listLocked(files)],
    resolved_as_of,
    files: { ...draft.files, ...files },
  };
}

export function makeRepair(tools: Toolchain, findRole: Ecosystem["findRole"]): RecipeRepair {
  return {
    guide: tools.guide,
    findDescribingFiles: tools.findDescribingFiles,
    adapt: (hint, request) => adapt(tools, hint, request),
    objections: async (_engine, draft) => [
      ...checkRecipeForm(draft, { reserved: tools.reservedVariable }),
      ...(draft.test_args ?? [])
        .filter((word) => !tools.testOption.test(word))
        .map((word) => `\`test_args\` may not hold \`${word}\`.`),
    ],
    audit: (built, source, tree) => auditTree(built, source, tree, (path) => findRole(path) === "test"),
    async openShell(engine, recipe, request) {
      const wanted = recipe && (await buildLayer(tools, engine, recipe).catch(nullIfBuildError));
      const layer = wanted ?? (await buildBareImage(engine, tools.baseImage(tools.version)));
      return openShell(engine, layer, request, async (sandbox, tree) => {
        const manifests = Object.entries(recipe?.files ?? {}).filter(([path]) => tools.lockFile.test(path));
        await sandbox.writeFiles(tree, Object.fromEntries(manifests));
        return { ...recipe?.env, ...tools.shellVariables(sandbox.paths.layer, `${sandbox.paths.scratch}/compiled`) };
      });
    },
  };
}

/** The hint's settings and locked versions, with this change's own tests and benchmarks. */
async function adapt(tools: Toolchain, hint: Recipe, request: RecipeRequest): Promise<Recipe> {
  const [draft] = (await readDrafts(tools, request).catch(nullIfBuildError)) ?? [];
  if (!draft) return { ...hint, modules: [], files: {}, test_edits: undefined };
  const locks = Object.entries(hint.files ?? {}).filter(([path]) => tools.lockFile.test(path));
  const own = toRecipe(tools, draft, { ...request, override: hint });
  return { ...own, resolved_as_of: hint.resolved_as_of, files: { ...own.files, ...Object.fromEntries(locks) } };
}
