import { readdir, stat } from "node:fs/promises";
import { extname, join } from "node:path";
import { ecosystems } from "../../ecosystems/registry.js";
import { InputError } from "../../errors.js";
import { readTextFile } from "../../formats/text.js";

const MAX_SCRIPT_BYTES = 1_000_000;
const COMMIT_PREFIX = /^[0-9a-f]{4,64}$/i;

export interface UserWorkload {
  /** Relative to the folder that the user named. */
  file: string;
  /** Empty for a workload that is tried on every candidate. */
  commit_prefix: string;
  code: string;
}

/** Reads `DIR/*` and `DIR/<commit prefix>/*`. */
export async function readUserWorkloads(directory: string): Promise<{ workloads: UserWorkload[]; warnings: string[] }> {
  if (!(await isDirectory(directory))) throw new InputError(`--workloads needs a folder, and ${directory} is not one.`);
  const extensions = ecosystems.map((ecosystem) => ecosystem.workloadExtension);
  const workloads: UserWorkload[] = [];
  const warnings: string[] = [];

  async function read(folder: string): Promise<void> {
    for (const name of (await readdir(join(directory, folder))).sort()) {
      const file = join(folder, name);
      if (name.startsWith(".") || name.startsWith("__")) continue;
      if (await isDirectory(join(directory, file))) {
        if (folder === "" && COMMIT_PREFIX.test(name)) await read(name);
        else warnings.push(`${join(directory, file)} is left out: a folder of workloads is named for a commit's id.`);
      } else if (extensions.includes(extname(name).toLowerCase())) {
        const code = await readTextFile(join(directory, file), { what: "workload", maxBytes: MAX_SCRIPT_BYTES });
        workloads.push({ file, commit_prefix: folder.toLowerCase(), code });
      }
    }
  }

  await read("");
  if (workloads.length === 0) {
    throw new InputError(`${directory} holds no workloads. Their names end in ${extensions.join(" or ")}.`);
  }
  return { workloads, warnings };
}

export function workloadsFor(workloads: UserWorkload[], commit: string): UserWorkload[] {
  return workloads.filter((workload) => commit.startsWith(workload.commit_prefix));
}

async function isDirectory(path: string): Promise<boolean> {
  return (await stat(path).catch(() => null))?.isDirectory() ?? false;
}
