import type { ChangeTrees, Ecosystem } from "../../ecosystems/contract.js";
import type { Sandbox } from "../../sandbox/contract.js";

/** Enough to show a parallel gain, and few enough that most machines can score the task. */
const MOST_CORES = 4;
const COUNT_SECONDS = 60;

/** One, unless the change starts more threads or processes than the base. `sandbox` must have all the cores. */
export async function coresFor(ecosystem: Ecosystem, trees: ChangeTrees, sandbox: Sandbox): Promise<number> {
  if (!(await addsConcurrency(ecosystem, trees))) return 1;
  // macOS has no nproc, and getconf does not know which cores a container may use.
  const { stdout } = await sandbox.exec(["sh", "-c", "nproc || getconf _NPROCESSORS_ONLN"], {
    timeoutSeconds: COUNT_SECONDS,
  });
  return Math.min(MOST_CORES, Number.parseInt(stdout, 10) || 1);
}

async function addsConcurrency(
  { idioms, roleOf }: Ecosystem,
  { source, base, expert, files }: ChangeTrees,
): Promise<boolean> {
  async function startsIn(tree: string, path: string): Promise<number> {
    const lines = (await source.readFile(tree, path))?.toString("utf8").split("\n") ?? [];
    return lines.filter((line) => idioms.concurrent.test(line) && !idioms.inert.test(line.trim())).length;
  }

  let added = 0;
  for (const { path, old_path = path } of files.filter(({ path }) => roleOf(path) === "source")) {
    added += (await startsIn(expert, path)) - (await startsIn(base, old_path));
  }
  return added > 0;
}
