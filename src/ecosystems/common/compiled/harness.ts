import { randomUUID } from "node:crypto";
import type { z } from "zod";
import type { Built } from "../../contract.js";
import { treePath, treeVariables } from "../layout.js";
import { callModule } from "../module-call.js";

/** Beyond a step's own limit, for listing tests and reading line tables. */
const GRACE_SECONDS = 300;

/** What docker/compiled/targets.py needs to run a build's binaries. */
export function settingOf({ sandbox: { paths }, recipe }: Built) {
  const tree = treePath(paths);
  return { language: recipe.ecosystem, tree, build: paths.build, env: { ...recipe.env, ...treeVariables(tree) } };
}

/** `step` is a module of docker/compiled, and one of its steps. */
export async function askHarness<T>(
  built: Built,
  [module, step]: [string, string],
  request: { seconds: number; [field: string]: unknown },
  schema: z.ZodType<T>,
): Promise<T> {
  const { sandbox } = built;
  const name = `request-${randomUUID()}.json`;
  await sandbox.writeFiles(sandbox.paths.scratch, { [name]: JSON.stringify({ ...settingOf(built), ...request }) });
  return callModule(sandbox, {
    module: `compiled.${module}`,
    words: [step, `${sandbox.paths.scratch}/${name}`],
    schema,
    timeoutSeconds: 2 * request.seconds + GRACE_SECONDS,
    purpose: `run the ${module}`,
  });
}
