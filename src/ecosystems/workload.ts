// A script that exercises the code, and how an ecosystem proposes one.

import { z } from "zod";

export const workloadSourceSchema = z.enum(["user", "benchmark", "recorded", "written"]);

export const apiSchema = z.object({
  module: z.string().min(1).describe("The module."),
  class: z.string().min(1).nullable().describe("The class, or null for a plain function."),
  function: z.string().min(1).describe("The function or method."),
});
export type Api = z.infer<typeof apiSchema>;

export const workloadSchema = z.object({
  name: z.string().min(1).describe("Says what it runs, and nothing of the change."),
  source: workloadSourceSchema.describe(
    "Where it came from: you, the repository's benchmarks, calls recorded from its tests, or a model.",
  ),
  code: z.string().describe("A script with `setup(seed, **params)`, `run(inputs)` and, optionally, `PARAMS`."),
  files: z
    .record(z.string(), z.string())
    .default({})
    .describe("Files beside the script that it can import, by relative path."),
  fixed_input: z
    .boolean()
    .default(false)
    .describe("True if it has no result to compare, as a benchmark has none. Only the tests then check a patch."),
  api: apiSchema
    .optional()
    .describe(
      "What it calls, for metrics by module, class and function. It is read from the workload, never from the change.",
    ),
  guard_only: z
    .boolean()
    .optional()
    .describe("True for one of the repository's unrelated benchmarks, kept to catch slowdowns. It is never a target."),
  long_call: z
    .boolean()
    .optional()
    .describe(
      "True if its call takes longer than `workloads.max_seconds`. It was kept because nothing shorter gained.",
    ),
  from_commit: z
    .boolean()
    .optional()
    .describe(
      "True for a benchmark whose files the change edited, or that is compiled with the change's own. It is the example only if no other target can be.",
    ),
  companion: z
    .boolean()
    .optional()
    .describe(
      "True for a copy of another workload with other sizes, made so that the task has a checked target to hide.",
    ),
});
export type Workload = z.infer<typeof workloadSchema>;

/** A language whose source files are workloads, compiled against the library. docs/compiled.md gives their form. */
export interface Driver {
  extension: string;
  /** As a fence in Markdown names it. */
  language: string;
  /** Tells it from the ecosystem's later languages. */
  matches?(code: string): boolean;
}

interface WorkloadForms {
  workloadExtension: string;
  drivers?: Driver[];
}

const COMMAND_SCRIPT = /^[ \t]*COMMAND *= *\[|^(COMMAND|PARAMS|OUTPUTS) *[:=]|^def (setup|run)\(/m;

/** Undefined for a script. Only the text can tell, since neither a task nor a model gives a file's name. */
export function findDriver({ drivers = [] }: WorkloadForms, code: string): Driver | undefined {
  return COMMAND_SCRIPT.test(code) ? undefined : drivers.find(({ matches }) => matches?.(code) ?? true);
}

/** The name of a workload's file in a sandbox. */
export function nameScript(forms: WorkloadForms, code: string): string {
  return `workload${findDriver(forms, code)?.extension ?? forms.workloadExtension}`;
}

export function listWorkloadExtensions({ workloadExtension, drivers = [] }: WorkloadForms): string[] {
  return [...drivers.map(({ extension }) => extension), workloadExtension];
}

export interface Proposal {
  workload: Workload;
  /** The test, benchmark or file that it came from. */
  origin: string;
  /** The same workload with its size multiplied, where it has a size to choose. */
  resized?: (factor: number) => Proposal;
  /** The same workload with smaller cases before its only one, which take about these shares of its time. */
  swept?: (shares: number[]) => Proposal;
  /** For a benchmark: variants that follow the seed and return its results, with sizes multiplied. The best first. */
  varied?: (factor: number) => Workload[];
}

export interface Proposals {
  /** The most promising first. */
  proposals: Proposal[];
  /** For `show`: what was found, and what could not be made into a proposal and why. */
  notes: string[];
}
