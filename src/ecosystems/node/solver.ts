import { posix } from "node:path";
import { z } from "zod";
import { makeIgnorePattern } from "../../git/paths.js";
import { treePath } from "../common/layout.js";
import { makeSolverKit } from "../common/solver.js";
import type { EquipSolver, Profiler } from "../solver.js";
import type { Built } from "../trees.js";
import { buildCommand, makeBuildRequest } from "./environment/build.js";
import {
  harnessCommand,
  ignorePatterns,
  makeSamplerCommands,
  modulesPath,
  nodePath,
  packageFolder,
  programFolders,
  withPackages,
} from "./layout.js";
import { suite } from "./tests/index.js";

/** A project may keep its own files under one of these names. */
const OUTPUT_FOLDERS = ["dist", "build", "lib", "out", "coverage"];

export const profiler: Profiler = (built) => harnessCommand(withPackages(built), "solver-profile.cjs");

export const equipSolver: EquipSolver = async (built, request) => {
  const { sandbox, recipe } = built;
  const { paths } = sandbox;
  const { source, directory } = request;
  const rebuild = await makeBuildRequest(paths, treePath(paths), recipe, source, request.tree);
  const files = await source.listFiles(request.tree);
  const outputs = await readOutputs(built);
  // A solver's own new source files may go into any folder that the build leaves alone.
  const folders = OUTPUT_FOLDERS.map((name) => posix.join(packageFolder(recipe), name, "/"))
    .filter((folder) => !files.some((path) => path.startsWith(folder)))
    .filter((folder) => folder.endsWith("coverage/") || outputs.some((path) => path.startsWith(folder)));
  const others = outputs.filter((path) => !folders.some((folder) => path.startsWith(folder)));
  return makeSolverKit(built, request, {
    // Scoring builds a tree that has no repository.
    rebuild: { command: buildCommand(paths), env: { GIT_DIR: `${directory}/none` }, request: rebuild },
    suite,
    profiler,
    sampler: makeSamplerCommands,
    programs: { node: { command: [nodePath(paths)], env: { ...rebuild.env, NODE_PATH: modulesPath(paths) } } },
    path: programFolders(paths, treePath(paths), recipe),
    artefacts: [...ignorePatterns, ...[...folders, ...others].map(makeIgnorePattern)],
  });
};

async function readOutputs({ sandbox }: Built): Promise<string[]> {
  const record = await sandbox.readFile(`${sandbox.paths.build}/built.json`);
  return z.object({ outputs: z.array(z.string()) }).parse(JSON.parse(String(record))).outputs;
}
