// Writes a task's problem statement from the template.

import { readFileSync } from "node:fs";
import { Liquid } from "liquidjs";
import { assetPath } from "../assets.js";
import { getEcosystem } from "../ecosystems/registry.js";
import { findDriver, type Workload } from "../ecosystems/workload.js";
import type { Allows } from "../formats/hardening.js";
import type { Task } from "../formats/task.js";
import { scoringSettingsSchema } from "../scoring/settings.js";
import { geometricMean } from "../stats/index.js";
import { listEntryTargets } from "./call-paths.js";

const METRIC_NAMES = { time: "run time", peak_memory: "peak memory", twmu: "time-weighted memory use" };
/** Whatever the repository is written in. */
const COMMAND_SCRIPT_LANGUAGE = "python";

export const DEFAULT_PARITY = scoringSettingsSchema.parse({}).parity;

export const statementTemplate = readFileSync(assetPath("prompts/problem-statement.liquid"), "utf8");

/** All that a statement is made from. Of the change, it tells only the gains. */
export interface StatementFacts {
  /** One of them is the example. */
  workloads: (Workload & { example: boolean; cases: { params: object; role: string }[] })[];
  improves: Task["improves"];
  allows: Allows;
  recipe: { ecosystem: string };
  limits?: { cores: number };
  suite?: { scope: string };
  probes?: unknown[];
  gains?: Task["gains"];
  evidence?: Pick<Task["evidence"], "cases" | "hardening">;
}

export function nameMetrics(improves: Task["improves"]): string[] {
  return improves.map((metric) => METRIC_NAMES[metric]);
}

export function writeStatement(
  { workloads, improves, allows, recipe, limits, suite, probes = [], gains = {}, evidence }: StatementFacts,
  description = "",
): string {
  const example = workloads.find((workload) => workload.example);
  if (!example) throw new Error("A statement needs an example workload.");
  const targets = workloads.filter(({ cases }) => cases.some(({ role }) => role === "target"));
  const entries = listEntryTargets(workloads, evidence?.hardening);
  const shownCases = (evidence?.cases ?? []).filter(
    ({ workload, verdict }) => workload === example.name && verdict === "improved",
  );
  const ecosystem = getEcosystem(recipe.ecosystem);
  const driver = findDriver(ecosystem, example.code);
  const isCommand = ecosystem.drivers !== undefined && !driver;
  const longestFence = Math.max(2, ...(example.code.match(/`+/g) ?? []).map((run) => run.length));
  return new Liquid({ strictVariables: true, strictFilters: true }).parseAndRenderSync(statementTemplate, {
    description,
    language: isCommand ? COMMAND_SCRIPT_LANGUAGE : (driver?.language ?? recipe.ecosystem),
    is_driver: driver !== undefined,
    is_command: isCommand,
    is_benchmark: example.source === "benchmark",
    fence: "`".repeat(longestFence + 1),
    code: example.code.trimEnd(),
    // A user's or a written script that is marked for having no output still builds its inputs from the seed.
    seeded: !example.fixed_input || example.source === "user" || example.source === "written",
    has_params: example.cases.some(({ params }) => Object.keys(params).length > 0),
    files: Object.keys(example.files),
    apis: [...new Set(entries.flatMap(({ api }) => toPublicName(api)))].sort(),
    enters_lower: entries.length < targets.length,
    bars: improves.flatMap((metric) => {
      const [gain, shown] = [gains[metric], shownCases.filter((entry) => entry.metric === metric)];
      const example = shown.length > 0 ? formatFactor(geometricMean(shown.map(({ ratio }) => ratio))) : "";
      return gain === undefined ? [] : { metric: METRIC_NAMES[metric], factor: formatFactor(gain), example };
    }),
    parity: describeParity(DEFAULT_PARITY),
    metrics: nameMetrics(improves),
    time_counts: improves.includes("time"),
    memory_counts: improves.some((metric) => metric !== "time"),
    cores: limits?.cores ?? 1,
    allows,
    whole_suite: suite?.scope !== "covering",
    has_probes: probes.length > 0,
    is_compiled: ecosystem.drivers !== undefined,
  });
}

export function describeParity(parity: number): string {
  return `${Number((100 * parity).toPrecision(3))}% of the reference's factor`;
}

function formatFactor(gain: number): string {
  return String(Number(gain.toPrecision(gain < 2 ? 3 : 2)));
}

/** A private name would show where the change lies, so a private module is left out, and a private function whole. */
function toPublicName(api: Workload["api"]): string[] {
  const isPrivate = (name: string): boolean => /^_(?!_.*__$)/.test(name);
  if (!api) return [];
  const names = [...(api.class ? [api.class] : []), api.function];
  if (names.some(isPrivate)) return [];
  const modules = api.module.split(".");
  const shown = modules.some(isPrivate) ? [] : modules;
  return [[...shown, ...names].filter(Boolean).join(".")];
}
