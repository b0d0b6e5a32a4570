// What `score --out` writes.

import { existsSync } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { toolVersion } from "../assets.js";
import { InfrastructureError, messageOf } from "../errors.js";
import { ANSWERS, ignoreInGit } from "../formats/git-ignore.js";
import type { Task } from "../formats/task.js";
import { jsonLine } from "../io/json-records.js";
import { isObject } from "../io/problems.js";
import { Destination, replaceAndKeep } from "../io/write.js";
import type { SandboxChoice } from "../runner/session.js";
import type { Machine } from "../sandbox/contract.js";
import type { ExpertCheck } from "../scoring/expert-check.js";
import type { summarize } from "../scoring/metrics/index.js";
import { leaderboardCsv } from "../scoring/metrics/leaderboard-csv.js";
import type { Result } from "../scoring/result.js";
import type { ScoringSettings } from "../scoring/settings.js";
import { sha256 } from "../store/hash.js";

export const SCORES_VERSION = 1;
export const SCORES_FILE = "scores.json";
export const RESULTS_FILE = "results.jsonl";
/** Apart from the results, so that those can be shared without them. */
export const PATCHES_FILE = "scored-patches.jsonl";
const LEADERBOARD_FILE = "leaderboard.csv";

export interface Scores extends ReturnType<typeof summarize> {
  results: Result[];
  /** Tasks whose expert shows no gain on this machine. They count for no model. */
  set_aside: { instance_id: string; expert_gains: ExpertCheck["gains"] }[];
  /** Null if no patch had to run. */
  machine: Machine | null;
}

/** Refuses a place where scores cannot go, or would overwrite someone else's files. It creates nothing. */
export async function checkScoresFolder(directory: string): Promise<void> {
  const out = new Destination("the scores", directory);
  await out.check();

  const present = [SCORES_FILE, RESULTS_FILE, PATCHES_FILE, LEADERBOARD_FILE].filter((name) =>
    existsSync(join(directory, name)),
  );
  if (present.length === 0) return;
  for (const name of present)
    if (!(await stat(join(directory, name))).isFile()) out.refuse(`its ${name} is not a file`);
  const summary: unknown = await readFile(join(directory, SCORES_FILE), "utf8")
    .then(JSON.parse)
    .catch(() => null);
  if (!isObject(summary) || summary.format_version !== SCORES_VERSION || !("task_set" in summary)) {
    out.refuse(`its ${present[0]} is not one that this perfmine wrote`);
  }
}

export function hasScores(directory: string): boolean {
  return existsSync(join(directory, SCORES_FILE));
}

/** `checksums` are those of the task sets. Returns the folder in which earlier scores are kept, if there were others. */
export async function writeScores(
  directory: string,
  { results, ...scores }: Scores,
  { settings, checksums }: { settings: { scoring: ScoringSettings; sandbox: SandboxChoice }; checksums: string[] },
  entries: { task: Pick<Task, "patch">; result: Result; patch: string }[] = [],
): Promise<string | null> {
  const [checksum, ...more] = checksums;
  try {
    const { kind, memory_mb, base_image } = settings.sandbox;
    const summary = {
      format_version: SCORES_VERSION,
      tool_version: toolVersion(),
      task_set: more.length === 0 ? { checksum } : { checksum: sha256(checksums.toSorted().join()), checksums },
      settings: { scoring: settings.scoring, sandbox: { kind, memory_mb, base_image } },
      ...scores,
    };
    // Results tell of the hidden workloads, and a review of the expert's patch.
    await ignoreInGit(directory, ANSWERS);
    return await replaceAndKeep(directory, {
      [SCORES_FILE]: `${JSON.stringify(summary, null, 2)}\n`,
      [RESULTS_FILE]: results.map(jsonLine),
      [PATCHES_FILE]: entries.flatMap(({ result: { instance_id, model, attempt }, patch, task }) =>
        // The expert's patch stays in the task set alone.
        patch === "" ? [] : jsonLine({ instance_id, model, attempt, patch: patch === task.patch ? null : patch }),
      ),
      [LEADERBOARD_FILE]: leaderboardCsv(scores.leaderboard),
    });
  } catch (error) {
    throw new InfrastructureError(
      `The scores could not be written to ${directory}: ${messageOf(error)}. The workspace keeps the verdicts.`,
    );
  }
}
