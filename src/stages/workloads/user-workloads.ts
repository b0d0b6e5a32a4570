import { readdir, stat } from "node:fs/promises";
import { extname, join, parse } from "node:path";
import type { Recipe } from "../../ecosystems/recipe.js";
import { ecosystems, getEcosystem } from "../../ecosystems/registry.js";
import { listWorkloadExtensions, type Proposal } from "../../ecosystems/workload.js";
import { InputError, messageOf } from "../../errors.js";
import { MIB, readTextFile } from "../../io/text.js";

const MAX_SCRIPT_BYTES = MIB;
const MAX_WORKLOADS = 10_000;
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
  const extensions = [...new Set(ecosystems.flatMap(listWorkloadExtensions))];
  const workloads: UserWorkload[] = [];
  const warnings: string[] = [];

  async function read(folder: string): Promise<void> {
    for (const name of await listFolder(join(directory, folder))) {
      const file = join(folder, name);
      const path = join(directory, file);
      if (name.startsWith(".") || name.startsWith("__")) continue;
      if (await isDirectory(path)) {
        if (folder === "" && COMMIT_PREFIX.test(name)) await read(name);
        else
          warnings.push(`${path} is left out: a folder of workloads is named for 4 or more digits of a commit's id.`);
      } else if (extensions.includes(extname(name).toLowerCase())) {
        if (workloads.length >= MAX_WORKLOADS) {
          throw new InputError(`${directory} holds more than the limit of ${MAX_WORKLOADS} workloads.`);
        }
        workloads.push({ file, commit_prefix: folder.toLowerCase(), code: await readScript(path) });
      } else if (extensions.some((extension) => name.toLowerCase().endsWith(`${extension}.txt`))) {
        warnings.push(`${path} is left out: remove .txt from its name if it is a workload.`);
      }
    }
  }

  await read("");
  if (workloads.length === 0) {
    const problem = `${directory} holds no workloads. Their names end in ${extensions.join(" or ")}.`;
    throw new InputError([problem, ...warnings.slice(0, 3)].join("\n"));
  }
  return { workloads, warnings };
}

/** Those for any of these commits. */
export function selectWorkloads(workloads: UserWorkload[], ...commits: string[]): UserWorkload[] {
  return workloads.filter(({ commit_prefix }) => commits.some((commit) => commit.startsWith(commit_prefix)));
}

export function toUserProposal({ file, code }: UserWorkload, { ecosystem, modules }: Recipe): Proposal {
  const { name } = parse(file);
  const api = getEcosystem(ecosystem).findApi(code, modules);
  return { origin: file, workload: { name, source: "user", code, files: {}, fixed_input: false, ...(api && { api }) } };
}

async function listFolder(folder: string): Promise<string[]> {
  try {
    return (await readdir(folder)).sort();
  } catch (error) {
    throw new InputError(`The folder of workloads ${folder} cannot be read: ${messageOf(error)}`);
  }
}

/** Line ends become LF, so that the same script is the same workload however it was saved. */
export async function readScript(path: string): Promise<string> {
  // A pipe or a device would be waited on for ever.
  if ((await stat(path).catch(() => null))?.isFile() === false) {
    throw new InputError(`The workload ${path} is not a regular file.`);
  }
  const text = await readTextFile(path, { what: "workload", maxBytes: MAX_SCRIPT_BYTES });
  if (text.trim() === "")
    throw new InputError(`The workload ${path} is empty. It must define setup and run, or a COMMAND.`);
  return text.replace(/\r\n?/g, "\n");
}

async function isDirectory(path: string): Promise<boolean> {
  return (await stat(path).catch(() => null))?.isDirectory() ?? false;
}
