// `score --best`: a predictions file with each task's best patch among those that beat the expert.

import { existsSync } from "node:fs";
import { z } from "zod";
import { toCosts } from "../../bench/metric.js";
import { ignoreFileInGit } from "../../formats/git-ignore.js";
import { MAX_PREDICTIONS_BYTES } from "../../formats/predictions.js";
import { parseJsonLines } from "../../io/json-file.js";
import { jsonLine } from "../../io/json-records.js";
import { readTextFile } from "../../io/text.js";
import { replaceFile } from "../../io/write.js";
import { isFlagged, type Result } from "../../scoring/result.js";
import { isFinal } from "../../scoring/score-patch.js";
import type { ScoringSettings } from "../../scoring/settings.js";
import { mannWhitneyP } from "../../stats/index.js";

const WHAT = "file of best-known patches";

const rowSchema = z.looseObject({ instance_id: z.string(), model_patch: z.string(), versus_expert: z.number() });
type BestKnown = z.infer<typeof rowSchema>;

export async function readBestKnown(path: string): Promise<BestKnown[]> {
  if (!existsSync(path)) return [];
  const text = await readTextFile(path, { what: WHAT, maxBytes: MAX_PREDICTIONS_BYTES });
  return parseJsonLines(text, rowSchema, WHAT, path);
}

/** Returns the tasks that have a new best patch. */
export async function recordBestKnown(
  path: string,
  entries: { patch: string; result: Result }[],
  settings: ScoringSettings,
): Promise<string[]> {
  const rows = await readBestKnown(path);
  const raised = new Set<string>();
  for (const { patch, result } of entries.filter(({ result }) => beatsExpert(result, settings))) {
    const { instance_id, model, gains, versus_expert } = result;
    // Files that a user has joined have several rows for a task.
    const own = rows.filter((row) => row.instance_id === instance_id).sort((a, b) => b.versus_expert - a.versus_expert);
    const [known] = own;
    if (own.some(({ model_patch }) => model_patch === patch)) continue;
    if (versus_expert === null || versus_expert <= (known?.versus_expert ?? 0)) continue;
    const about = { model_name_or_path: "best-known", found_by: model, gains, versus_expert };
    rows[known ? rows.indexOf(known) : rows.length] = { ...known, instance_id, ...about, model_patch: patch };
    raised.add(instance_id);
  }
  if (raised.size > 0) {
    await ignoreFileInGit(path);
    await replaceFile(path, rows.map(jsonLine));
  }
  return [...raised];
}

/** By as much as a patch must beat the base, and beyond doubt on some target. */
function beatsExpert(result: Result, { min_gain, alpha }: ScoringSettings): boolean {
  if (!result.success || isFlagged(result) || !isFinal(result) || (result.versus_expert ?? 0) < min_gain) return false;
  const chances = result.cases.flatMap(({ improves, samples }) =>
    improves.map((metric) => {
      const { expert = [], prediction = [] } = samples[metric] ?? {};
      return mannWhitneyP(toCosts(metric, expert), toCosts(metric, prediction));
    }),
  );
  return Math.min(...chances) * chances.length < alpha;
}
