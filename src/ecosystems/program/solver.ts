import { z } from "zod";
import { makeIgnorePattern } from "../../git/paths.js";
import { commandWorkloads } from "../common/command-workloads.js";
import { moduleCommand } from "../common/harness.js";
import { binPath, treePath } from "../common/layout.js";
import { makeSolverKit } from "../common/solver.js";
import { listFolders } from "../common/tree-reader.js";
import type { SolverKit, SolverRequest } from "../solver.js";
import type { Built } from "../trees.js";
import { IGNORE_PATTERNS, makeBuildRequest } from "./environment/build.js";
import { suite } from "./tests.js";

export async function equipSolver(built: Built, request: SolverRequest): Promise<SolverKit> {
  const { sandbox, recipe } = built;
  const { paths } = sandbox;
  const products = await listProductPatterns(built, await request.source.listFiles(request.tree));
  return makeSolverKit(built, request, {
    rebuild: {
      ...moduleCommand(sandbox, "program.build"),
      request: makeBuildRequest(recipe, treePath(paths), paths.build, paths.harness),
    },
    suite,
    sampler: commandWorkloads.sampler,
    programs: {},
    path: [binPath(paths)],
    artefacts: [...IGNORE_PATTERNS, ...products],
  });
}

/** What the build made. A folder that it made stands for all that is in it. */
async function listProductPatterns({ sandbox }: Built, tracked: string[]): Promise<string[]> {
  const record = await sandbox.readFile(`${sandbox.paths.build}/products.json`);
  const products = z.array(z.string()).parse(JSON.parse(record?.toString("utf8") ?? "[]"));
  const known = new Set(tracked.flatMap(listFolders));
  const outermost = products.map(
    (path) =>
      listFolders(path)
        .find((folder) => !known.has(folder))
        ?.concat("/") ?? path,
  );
  return [...new Set(outermost)].map(makeIgnorePattern);
}
