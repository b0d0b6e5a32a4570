import { z } from "zod";
import { InputError } from "../errors.js";
import { type ScoreEvent, type Scores, scoreTaskSet } from "../pipeline/score.js";
import { loadSettings } from "../pipeline/settings-file.js";
import type { Result } from "../scoring/result.js";
import { FINISHED, UNFINISHED } from "./exit-status.js";
import { count, interval, ratio } from "./figures.js";
import type { SettingsFlags } from "./flags.js";
import { interruptibly } from "./interrupt.js";
import { brief, print, printJson, say } from "./output.js";
import type { Progress } from "./progress.js";
import { readSettings } from "./read-settings.js";
import { table } from "./table.js";

interface ScoreFlags extends SettingsFlags {
  predictions: string[];
  repo?: string[];
}

export async function score(taskSet: string, flags: ScoreFlags): Promise<number> {
  const { predictions, workspace } = flags;
  const repos = new Map((flags.repo ?? []).map(nameAndPath));
  const settings = await readSettings(flags);
  const memoryIsChosen = await choosesMemory(flags);
  const scores = await interruptibly((signal, progress) =>
    scoreTaskSet({
      taskSet,
      predictions,
      repos,
      settings,
      memoryIsChosen,
      workspace,
      signal,
      onEvent: (event) => report(event, progress),
    }),
  );
  if (flags.json) printJson(scores);
  else print(tablesOf(scores));

  const errors = scores.results.filter(({ status }) => status === "error").length;
  if (errors === 0) return FINISHED;
  say(`${count(errors, "result")} could not be scored, and no model is charged for that. Repeat the command to retry.`);
  return UNFINISHED;
}

/** Whether `--set` or the user's own pipeline file names the memory limit. A bundled pipeline only lists the default. */
export async function choosesMemory({ pipeline, set = [] }: Pick<SettingsFlags, "pipeline" | "set">): Promise<boolean> {
  const schema = z.object({ sandbox: z.object({ memory_mb: z.number().optional() }).optional() });
  const all = await loadSettings(schema, { pipeline, overrides: set });
  const { settings } =
    all.file === pipeline ? all : await loadSettings(schema, { pipeline, overrides: ["sandbox={}", ...set] });
  return settings.sandbox?.memory_mb !== undefined;
}

function nameAndPath(text: string): [string, string] {
  const [, name, path] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (name === undefined || path === undefined) throw new InputError(`--repo ${text}: write it as --repo NAME=PATH.`);
  return [name, path];
}

function report(event: ScoreEvent, progress: Progress): void {
  if (event.type === "warning") progress.note(`warning: ${event.text}`);
  if (event.type === "planned") progress.plan(event.total);
  if (event.type === "activity") progress.working(`${event.instance_id}, ${event.model}: ${event.activity}`);
  if (event.type === "settled") {
    const { instance_id, model, reused } = event.result;
    progress.finished(
      `${instance_id}, ${brief(model, 60)}: ${outcomeOf(event.result)}${reused ? " (reused)" : ""}`,
      event.seconds,
    );
  }
}

function outcomeOf({ success, status }: Result): string {
  return success ? "success" : status === "measured" ? "fell short" : status;
}

function tablesOf({ results, metrics }: Scores): string {
  const perTask = results.map((result) => [
    result.instance_id,
    brief(result.model, 40),
    outcomeOf(result),
    result.speedup && result.speedup_interval ? `${ratio(result.speedup)} (${interval(result.speedup_interval)})` : "",
    result.expert_speedup ? ratio(result.expert_speedup) : "",
    brief([...result.flags, ...(result.detail ? [result.detail] : [])].join(", "), 200),
  ]);
  const perModel = Object.entries(metrics).map(
    ([model, { successes, scored, success_rate, mean_speedup, statuses }]) => [
      brief(model, 40),
      `${successes} of ${scored}${success_rate === null ? "" : ` (${Math.round(100 * success_rate)}%)`}`,
      mean_speedup === null ? "" : ratio(mean_speedup),
      Object.entries(statuses)
        .flatMap(([status, amount]) => (amount > 0 ? [`${amount} ${status}`] : []))
        .join(", "),
    ],
  );
  return [
    table(["task", "model", "outcome", "speed-up (95% interval)", "expert", "notes"], perTask),
    table(["model", "successes", "mean speed-up", "statuses"], perModel),
  ].join("\n\n");
}
