import { posix } from "node:path";
import { treePath } from "../common/layout.js";
import { makeSolverKit } from "../common/solver.js";
import type { EquipSolver, Profiler } from "../solver.js";
import type { SandboxCommand } from "../trees.js";
import { prepareStep } from "./environment/build.js";
import { harnessCommand, launcherPath, makeSamplerCommands, pythonPath, venvPath } from "./layout.js";
import { suite } from "./tests.js";

const ARTEFACTS = [
  ...["__pycache__/", "*.py[cod]", "*.so", "*.dylib", "*.o", "*.egg-info/", ".eggs/", "cython_debug/"],
  ...[".pytest_cache/", ".hypothesis/", ".benchmarks/", ".mypy_cache/", ".ruff_cache/"],
  ...[".coverage", "*.prof", "*.lprof"],
];

/** A project may keep its own files under one of these names. */
const OUTPUT_FOLDERS = ["build", "dist", "target", "venv", ".venv", ".tox", ".nox", ".asv"];

export const profiler: Profiler = (built) => harnessCommand(built, "solver_profile");

export const equipSolver: EquipSolver = async (built, request) => {
  const { sandbox, recipe } = built;
  const { paths } = sandbox;
  const { source, directory } = request;
  const step = await prepareStep(paths, treePath(paths), recipe, source, request.tree);
  const python = (...words: string[]): SandboxCommand => ({ command: [pythonPath(paths), ...words], env: step.env });
  const files = await source.listFiles(request.tree);
  const project = step.request.directory;
  const outputs = OUTPUT_FOLDERS.flatMap((name) => [`${name}/`, posix.join(project, name, "/")]).filter(
    (folder) => !files.some((path) => path.startsWith(folder)),
  );
  return makeSolverKit(built, request, {
    rebuild: {
      command: [step.python, launcherPath(paths), "rebuild"],
      // Scoring builds a tree that has no repository.
      env: { ...step.env, PYTHONDONTWRITEBYTECODE: "1", GIT_DIR: `${directory}/none` },
      request: step.request,
    },
    suite,
    profiler,
    sampler: makeSamplerCommands,
    programs: { python: python(), python3: python(), pytest: python("-m", "pytest") },
    path: [`${venvPath(paths)}/bin`],
    artefacts: [...ARTEFACTS, ...new Set(outputs.map((folder) => `/${folder}`))],
  });
};
