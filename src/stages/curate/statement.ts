import { readFileSync } from "node:fs";
import { Liquid } from "liquidjs";
import { assetPath } from "../../assets.js";
import type { Task } from "../../formats/task.js";

const METRIC_NAMES = { time: "run time", peak_memory: "peak memory", twmu: "time-weighted memory use" };

export const statementTemplate = readFileSync(assetPath("prompts/problem-statement.liquid"), "utf8");

export function metricNames(improves: Task["improves"]): string[] {
  return improves.map((metric) => METRIC_NAMES[metric]);
}

/** But for `description`, it is given nothing of the change, so it cannot leak the commit or the technique. */
export function problemStatement(
  example: Task["workloads"][number],
  language: string,
  improves: Task["improves"],
  description = "",
): string {
  const longestFence = Math.max(2, ...(example.code.match(/`+/g) ?? []).map((run) => run.length));
  return new Liquid({ strictVariables: true, strictFilters: true }).parseAndRenderSync(statementTemplate, {
    description,
    language,
    fence: "`".repeat(longestFence + 1),
    code: example.code.trimEnd(),
    fixed_input: example.fixed_input,
    has_params: example.cases.some(({ params }) => Object.keys(params).length > 0),
    files: Object.keys(example.files),
    metrics: metricNames(improves),
  });
}
