// Chooses the targets to build for a change, and what to give up if some do not compile.

import { posix } from "node:path";
import { type BuildDraft, findFailedTargets, type TextFiles } from "../../common/compiled/toolchain.js";
import { changedCode } from "../../common/syntax/changes.js";
import { type Declaration, parse } from "../../common/syntax/index.js";
import type { TreeReader } from "../../common/tree-reader.js";
import type { RecipeRequest } from "../../contract.js";
import { findRole } from "../roles.js";
import { merged, rewriteManifests } from "./manifests.js";
import { BENCHMARKS, type ChosenTarget, chooseTests, chooseUnits, Relevance } from "./selection.js";
import { findLibrary, findTargets, formatTarget, parseTarget } from "./targets.js";
import { type CargoWorkspace, findPackage, findWorkspace, type Manifests, readManifests } from "./workspace.js";

const MOST_PACKAGES = 8;
const MOST_PROGRAMS = 3;

interface Trees {
  base: TreeReader;
  later: TreeReader;
  laterManifests: Manifests;
}

export async function drafts({ paths, override }: RecipeRequest, base: TreeReader, later: TreeReader) {
  const [before, current] = [await readManifests(base), await readManifests(later)];
  const edited = paths.filter((path) => findRole(path) === "source");
  const workspace = findWorkspace(edited, before);
  const { root } = workspace;
  const derived = await findTargetsNear(edited, workspace, { base, later, laterManifests: current });
  const chosen =
    override?.modules?.map((name) => derived.find((target) => formatTarget(target) === name) ?? toChosenTarget(name)) ??
    derived;

  async function makeDraftWith(
    label: string,
    manifests: Manifests,
    tree: TreeReader,
    wanted = chosen,
  ): Promise<BuildDraft> {
    const lockPath = posix.join(root, "Cargo.lock");
    const lock = await tree.text(lockPath);
    const filesFor = (targets: ChosenTarget[]): TextFiles => ({
      ...rewriteManifests(targets, root, manifests, base),
      [lockPath]: lock,
    });
    return makeDraft({ label: lock ? `${label} and Cargo.lock` : label, locked: lock !== "" }, wanted, filesFor);
  }
  const first = await makeDraftWith("Cargo.toml", merged(before, current), base);
  const second = await makeDraftWith("the change's Cargo.toml", merged(current, before), later);
  const all = JSON.stringify(first.files) === JSON.stringify(second.files) ? [first] : [first, second];
  // A package that uses the changed ones may need what the image lacks, as a binding to another language does.
  const own = chosen.filter(({ folder }) => workspace.changed.includes(folder));
  if (override?.modules || own.length === chosen.length) return all;
  return [...all, await makeDraftWith("the changed packages' Cargo.toml", merged(before, current), base, own)];
}

function toChosenTarget(name: string): ChosenTarget {
  return { ...parseTarget(name), features: [], versions: [{}] };
}

async function findTargetsNear(edited: string[], workspace: CargoWorkspace, trees: Trees): Promise<ChosenTarget[]> {
  const { base, later, laterManifests } = trees;
  const { manifests, changed } = workspace;
  const folders = workspace.affected.slice(0, Math.max(MOST_PACKAGES, changed.length));
  const declared = (kind: "bin" | "test" | "bench", all: Manifests, reader: TreeReader) =>
    folders.flatMap((folder) => findTargets(kind, folder, all.get(folder) ?? {}, reader));
  const plain = (kind: ChosenTarget["kind"], folder: string, path: string): ChosenTarget =>
    toChosenTarget(formatTarget({ kind, folder, path }));

  const { relevance, withTests } = await readLibraries(edited, folders, manifests, trees);
  const added = await chooseUnits(declared("bench", laterManifests, later), later, relevance, BENCHMARKS);
  const known = await chooseUnits(declared("bench", manifests, base), base, relevance, BENCHMARKS);
  // The change's own version may use what only the expert has.
  const benchmarks = added.map((target) => {
    const old = known.find(({ path }) => path === target.path)?.versions ?? [];
    return {
      ...target,
      versions: [target.versions[0], ...old, target.versions[1]].filter((version) => version !== undefined),
    };
  });
  const allPrograms = declared("bin", manifests, base).filter(({ features }) => features.length === 0);
  const programs = allPrograms.slice(0, MOST_PROGRAMS).map(({ folder, path }) => plain("bin", folder, path));
  const roots = folders.flatMap((folder) => {
    const library = findLibrary(folder, manifests.get(folder) ?? {}, base);
    const path = library ?? allPrograms.find((program) => program.folder === folder)?.path;
    return path ? [plain(library ? "lib" : "bin", folder, path)] : [];
  });
  const libraries = roots.filter(({ kind }) => kind === "lib");
  const units = roots
    .filter(({ folder }) => withTests.has(folder))
    .map(({ folder, path }) => plain("unit", folder, path));
  const tests = await chooseTests(declared("test", manifests, base), base, relevance);
  return [...libraries, ...programs, ...benchmarks, ...units, ...tests];
}

/** `withTests` has the packages that have unit tests. */
async function readLibraries(edited: string[], folders: string[], manifests: Manifests, { base, later }: Trees) {
  const byPath = new Map<string, Declaration[]>();
  for (const path of base.files.filter(
    (file) => file.endsWith(".rs") && folders.includes(findPackage(file, manifests) ?? ""),
  )) {
    if (findRole(path) === "source" || /(^|\/)src\//.test(path))
      byPath.set(path, parse(path, await base.text(path))?.declarations ?? []);
  }
  const seeds: Declaration[] = [];
  for (const path of edited) {
    const all = (byPath.get(path) ?? []).filter(({ test }) => !test);
    const lines = changedCode(path, await base.text(path), await later.text(path)).map(({ first_line }) => first_line);
    seeds.push(...(lines.length > 0 ? all.filter(({ first_line }) => lines.includes(first_line)) : all));
  }
  const relevance = new Relevance(
    [...byPath.values()].flat().filter(({ test }) => !test),
    seeds,
  );
  const tested = [...byPath].filter(([, all]) => all.some(({ test }) => test));
  return { relevance, withTests: new Set(tested.map(([path]) => findPackage(path, manifests))) };
}

function makeDraft(
  facts: Pick<BuildDraft, "label" | "locked">,
  chosen: ChosenTarget[],
  filesFor: (targets: ChosenTarget[]) => TextFiles,
): BuildDraft {
  return {
    ...facts,
    modules: chosen.map(formatTarget),
    files: Object.assign({}, ...chosen.map(({ versions }) => versions[0]), filesFor(chosen)),
    retreat(log) {
      const failed = findFailedTargets(log);
      if (
        failed.length === 0 ||
        /could not compile `[^`]*` \((lib|build script)\)|failed to run custom build/.test(log)
      )
        return null;
      const rest = chosen.flatMap((target) => {
        if (!failed.includes(formatTarget(target))) return [target];
        const versions = target.versions.filter(
          (version) => JSON.stringify(version) !== JSON.stringify(target.versions[0]),
        );
        return versions.length > 0 ? [{ ...target, versions }] : [];
      });
      const lostProgram = chosen.some((target) => target.kind === "bin" && !rest.includes(target));
      return rest.length === 0 || lostProgram ? null : makeDraft(facts, rest, filesFor);
    },
  };
}
