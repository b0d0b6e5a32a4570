import type { BundledRepository } from "../../formats/bundle.js";
import type { Task } from "../../formats/task.js";
import type { Repository } from "../../git/repository.js";
import { CannotHold, type ChosenTask, type ExportRequest } from "../contract.js";
import { submodulesOf } from "../submodules.js";
import { licenceFiles, type Parts } from "./parts.js";

/** Throws CannotHold for a task that could not be scored from a bundle. */
export async function checkTree(task: Task, source: Repository): Promise<void> {
  const { base_commit, patch } = task;
  const flaw = await source.flawOfBase(base_commit);
  if (flaw !== null) throw new CannotHold(`Its base cannot be packed: ${flaw}`);
  const expert = await source.apply(base_commit, patch);
  if (!expert.applied) throw new CannotHold(`Its own patch does not apply to its base: ${expert.message}`);
  await submodulesOf(task, source);
}

/** One pack for each repository. Two may share a name, and one may go by two. */
export async function packTrees(
  tasks: ChosenTask[],
  parts: Parts,
  request: ExportRequest,
): Promise<BundledRepository[]> {
  const bySource = new Map<Repository, ChosenTask[]>();
  for (const chosen of tasks) {
    const source = await request.repositoryOf(chosen.task);
    bySource.set(source, [...(bySource.get(source) ?? []), chosen]);
  }

  const repositories: BundledRepository[] = [];
  for (const [source, own] of bySource) {
    request.signal.throwIfAborted();
    request.onActivity(`packing the trees of ${source.name}`);
    const submodules: string[] = [];
    for (const { task } of own) submodules.push(...(await submodulesOf(task, source)));
    const commits = [...new Set([...own.map(({ task }) => task.base_commit), ...submodules])];
    const { path } = await parts.add("trees", ".pack", (file) => source.packBases(commits, file));
    for (const repo of new Set(own.map(({ task }) => task.repo))) {
      repositories.push({ repo, trees: path, bases: basesOf(own.filter(({ task }) => task.repo === repo)) });
    }
  }
  return repositories;
}

function basesOf(tasks: ChosenTask[]): BundledRepository["bases"] {
  const licences = new Map(tasks.map(({ task, licence }) => [task.base_commit, licence]));
  return [...licences].map(([commit, licence]) => ({
    commit,
    licences: licence.ids,
    licence_files: Object.keys(licenceFiles(licence)),
  }));
}
