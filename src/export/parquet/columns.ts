// The columns of the Parquet export, and a task as a row of them.

import { z } from "zod";
import { CANARY } from "../../formats/manifest.js";
import { type Task, taskSchema } from "../../formats/task.js";
import { findUserKeys } from "../../formats/user-keys.js";
import type { ChosenTask } from "../contract.js";
import { portableTask } from "../portable.js";
import type { ColumnType } from "./column-types.js";

interface ParquetColumn {
  type: ColumnType;
  /** A solver may see it. */
  shown?: true;
  about: string;
}

const SCALARS: Record<string, ColumnType> = { string: "string", integer: "int64", number: "float64", boolean: "bool" };
const FILES: ColumnType = [{ path: "string", content: "string" }];
/** By field: Parquet has no open mappings and no values of any type, so `toRow` writes them as these. */
const RESHAPED: Record<string, ColumnType> = {
  files: FILES,
  env: [{ name: "string", value: "string" }],
  params: "string",
  inputs: "string",
};

type JsonSchema = z.core.JSONSchema.JSONSchema;
type ColumnName = Exclude<keyof Task, "repo_path"> | "licences" | "example_workload" | "user_keys" | "canary";

/** A field of a task needs no type here. */
const DESCRIPTIONS: Record<ColumnName, Omit<ParquetColumn, "type"> & { type?: ColumnType }> = {
  instance_id: { shown: true, about: "Unique in the dataset" },
  repo: { shown: true, about: "The repository's name" },
  repo_url: { about: "Where the repository is, with the answer in its history. Null if it has no URL" },
  licences: { shown: true, about: "SPDX ids recognised at the base commit. Empty means unknown" },
  stars: { shown: true, about: "The repository's popularity, if someone added it" },
  base_commit: { about: "The commit to start from. Give its tree without history: the answer is its child" },
  expert_commit: { about: "The commit of the real optimization" },
  series: { about: "If the task joins several commits: those, oldest first. Its `expert_commit` is then made of them" },
  created_at: { about: "The date of that commit, in ISO 8601" },
  public_at: { about: "The earliest date on which the solution is known to have been public" },
  problem_statement: { shown: true, about: "What a solver is told" },
  example_workload: {
    type: { name: "string", code: "string", files: FILES },
    shown: true,
    about: "The one workload that a solver is given",
  },
  patch: { about: "The expert's source edits, as a diff against the base" },
  speedup: { about: "Base time over expert time: the geometric mean over the targets" },
  speedup_interval: { about: "The two ends of its interval" },
  improves: { shown: true, about: "The metrics that count: `time`, `peak_memory` or `twmu`" },
  gains: { about: "Base cost over expert cost in each of those, and null in the others" },
  allows: { shown: true, about: "What a patch may change besides source" },
  recipe: { about: "The toolchain, locked dependencies and commands of the environment" },
  platform: { shown: true, about: "Where it was measured" },
  base_image: { shown: true, about: "The image on which it was measured, or null" },
  limits: { shown: true, about: "The cores, memory and time allowed" },
  workloads: { about: "Every workload, hidden ones too. A case's `params` is JSON text" },
  tests: { about: "The quick tests that run the changed code, and so point at it" },
  suite: { about: "Which of the project's tests a patch must pass, their durations, and the commit's own tests" },
  probes: { about: "The hidden calls that a patch must answer rightly. Each input is JSON text" },
  flags: { about: "Caveats about the task" },
  labels: { about: "Model-labelled, not measured: the kind of optimization. Null if no model read the change" },
  difficulty: { about: "Measured: how deep the change lies, how large it is and how spread out. Null in older tasks" },
  held_on: { about: "The machines on which the gain was verified" },
  evidence: {
    about: "The raw samples, in seconds or bytes, their statistics, and the attacks that the task withstood",
  },
  user_keys: { type: "string", about: "The keys that someone added to the task, as JSON text. Null if there are none" },
  canary: { type: "string", shown: true, about: "The canary string" },
};

const fields = z.toJSONSchema(taskSchema).properties ?? {};

/** The types follow from the schema of a task, so every file has the same ones whichever tasks it holds. */
export const COLUMNS: Record<string, ParquetColumn> = Object.fromEntries(
  Object.entries(DESCRIPTIONS).map(([name, column]) => [
    name,
    { ...column, type: column.type ?? deriveType(name, fields[name]) },
  ]),
);

function deriveType(field: string, schema: unknown): ColumnType {
  const { anyOf, type, items, prefixItems, properties, propertyNames, additionalProperties } = schema as JsonSchema;
  // The first is the one that is not null.
  if (anyOf) return deriveType(field, anyOf[0]);
  const keys = (propertyNames as JsonSchema | undefined)?.enum;
  const members = properties ?? (keys && Object.fromEntries(keys.map((key) => [key, additionalProperties])));
  if (members)
    return Object.fromEntries(Object.entries(members).map(([name, member]) => [name, deriveType(name, member)]));
  if (type === "array") return [deriveType(field, prefixItems?.[0] ?? items)];
  const found = SCALARS[String([type].flat()[0])] ?? RESHAPED[field];
  if (!found) throw new Error(`The field ${field} of a task has no type in Parquet.`);
  return found;
}

function listFiles(files: Record<string, string>): { path: string; content: string }[] {
  return Object.entries(files).map(([path, content]) => ({ path, content }));
}

export function toRow({ task: given, licence }: ChosenTask): Record<ColumnName, unknown> {
  const task = portableTask(given);
  const workloads = task.workloads.map((workload) => ({
    ...workload,
    files: listFiles(workload.files),
    cases: workload.cases.map((entry) => ({ ...entry, params: JSON.stringify(entry.params) })),
  }));
  return {
    ...task,
    public_at: task.public_at,
    series: task.series,
    stars: task.stars,
    labels: task.labels,
    difficulty: task.difficulty,
    suite: task.suite,
    probes: task.probes?.map(({ files, ...probe }) => ({ ...probe, files: files && listFiles(files) })),
    licences: licence.ids,
    example_workload: workloads.find(({ example }) => example),
    recipe: {
      ...task.recipe,
      env: Object.entries(task.recipe.env).map(([name, value]) => ({ name, value })),
      files: task.recipe.files && listFiles(task.recipe.files),
      test_edits: task.recipe.test_edits && {
        ...task.recipe.test_edits,
        files: listFiles(task.recipe.test_edits.files),
      },
    },
    workloads,
    user_keys: JSON.stringify(findUserKeys(task)),
    canary: CANARY,
  };
}
