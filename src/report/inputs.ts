// Finds and reads what a report is to show.

import { existsSync } from "node:fs";
import { realpath, stat } from "node:fs/promises";
import { basename, dirname, join, sep } from "node:path";
import { z } from "zod";
import { InputError } from "../errors.js";
import { ABLATION_FILE, type Ablation, readAblation } from "../formats/ablation.js";
import { type Funnel, MANIFEST_FILE, TASKS_FILE } from "../formats/manifest.js";
import type { Task } from "../formats/task.js";
import { scanTaskSet } from "../formats/task-set.js";
import { parseHosted, withoutSuffix } from "../git/location.js";
import { readLastSummary } from "../pipeline/last-run.js";
import { Workspace } from "../store/workspace.js";
import { RESULTS_FILE, SCORES_FILE } from "../tasks/scores-folder.js";
import { readScores, type StoredScores } from "./read-scores.js";

/** What the report calls an input: the end of its path, never the whole. */
type Named<T> = T & { name: string };

export interface Inputs {
  taskSets: Named<{ checksum: string; tasks: Task[]; funnel?: Funnel; repositories: string[]; warnings: string[] }>[];
  scores: Named<StoredScores>[];
  ablations: Ablation[];
  /** The first line of each task's commit, by the task's id, where a workspace knows it. */
  subjects?: Map<string, string>;
}

const KINDS = {
  taskSets: [MANIFEST_FILE, TASKS_FILE],
  scores: [SCORES_FILE, RESULTS_FILE],
  ablations: [ABLATION_FILE],
};
/** Tasks that someone saved under another name. */
const ROWS_FILE = /\.(jsonl?|ndjson)$/i;
type Kind = keyof typeof KINDS;

/** Each path is a folder, which may hold more than one kind of input, or one of the files in such a folder. */
export async function readInputs(paths: string[], { answers = false } = {}): Promise<Inputs> {
  const found = new Map<string, { kind: Kind; folder: string; real: string }>();
  for (const path of paths) {
    const { folder, kinds } = await identify(path);
    const real = await realpath(folder);
    for (const kind of kinds) found.set(`${kind} ${real}`, { kind, folder, real });
  }
  const inputs: Inputs = { taskSets: [], scores: [], ablations: [] };
  const folders = [...found.values()].map(({ real }) => real);
  for (const { kind, folder, real } of found.values()) {
    const name = nameAmong(real, folders);
    if (kind === "ablations") inputs.ablations.push(await readAblation(folder));
    else if (kind === "scores") inputs.scores.push({ name, ...(await readScores(folder, answers)) });
    else inputs.taskSets.push(await namedTaskSet(name, folder));
  }
  return inputs;
}

/** A run that wrote no task set still has a funnel, which says why. */
export async function readLastRun(workspace: string): Promise<Inputs> {
  const { out, funnel, finished, running_since } = readLastSummary(workspace);
  const isThere = out !== null && existsSync(out);
  const inputs = await readInputs(isThere ? [out] : []);
  const set = inputs.taskSets[0] ?? {
    name: "the last run",
    checksum: "",
    tasks: [],
    repositories: Workspace.read(workspace, (store) => store.repositoriesOfLastRun()),
    warnings: [],
  };
  const warnings = [
    ...set.warnings,
    ...(finished ? [] : [running_since ? "A run is still under way." : "The last run is unfinished."]),
    ...(out !== null && !isThere
      ? ["The last run's task set has been moved or deleted. Name it to see its tasks."]
      : []),
  ];
  return { ...inputs, taskSets: [{ ...set, funnel: set.funnel ?? funnel, warnings }] };
}

export function readSubjects(workspace: string): Map<string, string> {
  try {
    return Workspace.read(workspace, (store) => store.subjectsOfTasks());
  } catch (error) {
    // Named inputs need no workspace.
    if (error instanceof InputError) return new Map();
    throw error;
  }
}

async function namedTaskSet(name: string, folder: string): Promise<Inputs["taskSets"][number]> {
  const { manifest, tasks, warnings, file, checksum } = await scanTaskSet(folder);
  return {
    name,
    tasks,
    checksum,
    funnel: manifest.funnel,
    repositories: nameRepositories(manifest.settings, tasks),
    warnings: warnings.map((warning) => warning.replaceAll(file, () => `${name}/${TASKS_FILE}`)),
  };
}

/** Those that a run mined, which may have given no task. A set can also hold the tasks of earlier runs. */
export function nameRepositories(settings: unknown, tasks: Task[]): string[] {
  const locations = z.object({ repos: z.array(z.string()) }).safeParse(settings).data?.repos ?? [];
  const names = locations.map((location) => {
    const own = tasks.find(({ repo_url, repo_path }) => location === repo_url || location === repo_path);
    return own?.repo ?? parseHosted(location)?.name ?? basename(withoutSuffix(location));
  });
  // Such as ".", which names nothing once the folder is left.
  const isNameless = names.length === 0 || names.some((name) => /^\.*$/.test(name));
  return [...new Set(isNameless ? tasks.map(({ repo }) => repo) : names)];
}

async function identify(path: string): Promise<{ folder: string; kinds: Kind[] }> {
  const found = await stat(path).catch(() => null);
  const isFolder = found?.isDirectory();
  const isPresent = (file: string) => (isFolder ? existsSync(join(path, file)) : basename(path) === file);
  const kinds = (Object.keys(KINDS) as Kind[]).filter((kind) => KINDS[kind].some(isPresent));
  if (found && kinds.length > 0) return { folder: isFolder ? path : dirname(path), kinds };
  if (found?.isFile() && ROWS_FILE.test(path)) return { folder: path, kinds: ["taskSets"] };
  throw new InputError(
    `${path || '""'} ${found ? "is nothing that a report can show" : "does not exist"}. Name a task set or a ` +
      `release (${TASKS_FILE}), what score --out wrote (${SCORES_FILE}), or what ablate wrote (${ABLATION_FILE}).`,
  );
}

/** The fewest last parts that tell it from the others. */
function nameAmong(path: string, all: string[]): string {
  const parts = path.split(sep);
  const endings = parts.map((_, at) => parts.slice(-at - 1));
  const isOwn = (ending: string[]) => all.every((other) => other === path || !other.endsWith(sep + ending.join(sep)));
  return (endings.find(isOwn) ?? parts).join("/");
}
