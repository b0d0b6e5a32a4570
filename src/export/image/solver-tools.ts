// Puts the commands that `attempt` gives an agent into an exported image.

import { posix } from "node:path";
import { ecosystems, getEcosystem, planSolverTools } from "../../ecosystems/registry.js";
import { makeSolverRecipe } from "../../ecosystems/solver.js";
import type { Task } from "../../formats/task.js";
import type { Source } from "../../git/source.js";
import type { Sandbox } from "../../sandbox/contract.js";
import { PATHS } from "../../sandbox/docker/container.js";
import { makeSolverRequest, writeLaunchers, writeToolLaunchers } from "../../tasks/solver-tools.js";
import { type Files, type ImageOptions, REBUILD } from "../contract.js";
import { readHarness, under } from "../files.js";

const HOME = "/opt/perfmine/task";
/** Folders of the harness that no command of a solver's uses. */
const UNUSED = ["fleet", "image", "sandbox", "verifier"];

/** Files for the build context, and the steps that install them. The tree must be at its usual place. */
export async function planToolSteps(
  task: Task,
  source: Source,
): Promise<{ files: Files; steps: Pick<ImageOptions, "sharedSteps" | "steps"> }> {
  const ecosystem = getEcosystem(task.recipe.ecosystem);
  const { request, files: example } = makeSolverRequest(task, source, HOME);
  const recipe = makeSolverRecipe(
    ecosystem,
    task.recipe,
    task.workloads.find((workload) => workload.example),
  );
  // Nothing runs yet, and planning reads only the paths.
  const built = { sandbox: { paths: PATHS } as Sandbox, recipe };
  const parts = { suite: ecosystem.suite, sampler: ecosystem.sampler, profiler: ecosystem.profiler };
  const { files, tools, preparations } = await planSolverTools(built, request, parts, posix.dirname(HOME));
  const foreign = ecosystems
    .flatMap((each) => each.harnessFolders)
    .filter((name) => !ecosystem.harnessFolders.includes(name));
  return {
    files: {
      ...under("harness", await readHarness([...UNUSED, ...foreign])),
      ...under("task/example", example),
      ...under("task/data", files),
      ...under("task/bin", writeToolLaunchers({ ...tools, rebuild: { command: [REBUILD], env: {} } })),
      ...under("task", writeLaunchers(preparations)),
    },
    steps: {
      sharedSteps: [`COPY harness ${PATHS.harness}`, `RUN chmod -R a+rX ${PATHS.harness}`],
      steps: [
        `COPY task ${HOME}`,
        `RUN install -m 755 ${HOME}/bin/* /usr/local/bin/ && chmod -R a+rX ${HOME}`,
        ...Object.keys(preparations).map((name) => `RUN sh ${HOME}/${name}`),
        ...(request.example ? [`ENV PERFMINE_WORKLOAD_FILE=${request.example.script}`] : []),
      ],
    },
  };
}
