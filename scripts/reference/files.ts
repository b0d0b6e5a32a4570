import { z } from "zod";
import type { AttemptRow } from "../../src/commands/attempt/journal.js";
import { contextKinds } from "../../src/formats/aids.js";
import { contentsSchema } from "../../src/formats/bundle.js";
import { CURATION_VERSION, curationSchema } from "../../src/formats/curation.js";
import { manifestSchema } from "../../src/formats/manifest.js";
import { COLUMNS, rowSchema } from "../../src/formats/predictions.js";
import { decisionSchema, releaseSchema } from "../../src/formats/release.js";
import { taskSchema } from "../../src/formats/task.js";
import { machineSchema } from "../../src/sandbox/contract.js";
import { resultSchema } from "../../src/scoring/result.js";
import { type Key, listKeys } from "./keys.js";
import { code, codeList, table } from "./markdown.js";
import { estimateSchema, leaderboardRowSchema, scoresSchema } from "./scores.js";

/** perfmine reads these keys more freely than a schema can say, so this is their plain form. */
const predictionSchema = rowSchema.extend({
  attempt: z.int().min(0).nullish().describe("Orders a solver's attempts at the task. It may start at 0."),
  cost_usd: z.number().min(0).nullish().describe("What the attempt cost in US dollars."),
  hint: z
    .string()
    .nullish()
    .describe(
      "The hint that the solver had, such as `plan`. Rows that differ in this or in `context` count as different solvers.",
    ),
  context: z
    .enum(contextKinds)
    .nullish()
    .describe(
      "How the code for a single call was chosen: `oracle` is the files that the expert edited, and `bm25` a search.",
    ),
  leaks: z
    .array(z.string())
    .optional()
    .describe(
      "Files in which the solver could read the expert's change. With any, the row is flagged `answer_leaked`, or `refused` if your own `attempt` wrote it.",
    ),
  planned_attempts: z
    .int()
    .positive()
    .optional()
    .describe(
      "How many attempts each task was to get. `score` then refuses a file that lacks one, since it was never made.",
    ),
});

const ATTEMPT_KEYS: Record<Exclude<keyof AttemptRow, keyof typeof predictionSchema.shape>, string> = {
  status:
    "`finished`, `timed_out`, or `failed`: an exit status other than 0, or a reply with no usable edit. Each is scored on its patch. `refused` if there are `leaks`, so that the agent was not run.",
  exit_code: "The agent's exit status, or null.",
  problem: "Why the attempt did not finish, or null.",
  seconds: "How long the agent or the call took. Null for an answer that waited in a batch or a file.",
  finished_at: "When it ended.",
  input_tokens: "The tokens that it read. Null if unknown.",
  output_tokens: "The tokens that it wrote. Null if unknown.",
  refused_hosts: "The hosts that the agent asked for, and that `--allow-host` had not opened.",
  signature: "Only on a `refused` row: the proof that your own `attempt` wrote it.",
  log: "The agent's output, or the call's transcript. Past 16,000 characters it keeps both ends.",
  log_file: "If `log` was cut, the file under `FILE.logs/` that has up to 1 MiB of it.",
  settings: "What all attempts under one name must share. The agent's command and script appear only as hashes.",
  task_hash: "A hash of the task's statement and base, which a resumed command compares.",
};

/** By the name of its file in docs/reference/schemas. */
export const FILE_SCHEMAS = {
  task: taskSchema,
  manifest: manifestSchema,
  prediction: predictionSchema,
  result: resultSchema,
  scores: scoresSchema,
  curation: z.strictObject({
    format_version: z.literal(CURATION_VERSION).optional().describe("A newer version is refused."),
    ...curationSchema.shape,
  }),
  release: releaseSchema,
  change: decisionSchema,
};

/** The keys that have a table of their own, or repeat another's. */
const DESCRIBED_ELSEWHERE =
  /\bmachine$|^(task|curation|checksums)$|\.(saved|rows|before|after|from_commit\.files)$|^leaderboard\.differences\[\]\./;

export function listFileParts(): Record<string, string> {
  const tables = Object.entries(FILE_SCHEMAS).map(([name, schema]) => {
    const keys = listKeys(schema, DESCRIBED_ELSEWHERE);
    const text = ["task", "scores"].includes(name) ? toTables(keys) : toTable(keys);
    return [name, `JSON Schema: [${name}.json](schemas/${name}.json).\n\n${text}`];
  });
  return {
    ...Object.fromEntries(tables),
    machine: toTable(listKeys(machineSchema)),
    bundle: toTable(listKeys(contentsSchema, DESCRIBED_ELSEWHERE)),
    leaderboardRow: toTable(listKeys(leaderboardRowSchema, /^(?!with_errors$)/)),
    estimate: toTable(listKeys(estimateSchema)),
    aliases: table(
      ["Key", "Other names"],
      COLUMNS.map(({ key, aliases }) => [code(key), codeList(aliases)]),
    ),
    attempt: table(
      ["Key", "Meaning"],
      Object.entries(ATTEMPT_KEYS).map(([key, meaning]) => [code(key), meaning]),
    ),
  };
}

/** The top keys, and then a table for each that holds many others. */
function toTables(keys: Key[]): string {
  const listUnder = (top: Key): Key[] =>
    keys.filter(({ path, depth }) => depth > 0 && path.split(/[.[]/)[0] === top.path);
  const large = keys.filter((key) => key.depth === 0 && listUnder(key).length > 4);
  const apart = new Set(large.flatMap(listUnder));
  return [
    toTable(keys.filter((key) => !apart.has(key))),
    ...large.map((key) => `#### ${key.path}\n\n${toTable(listUnder(key))}`),
  ].join("\n\n");
}

function toTable(keys: Key[]): string {
  return table(
    ["Key", "Values", "Meaning"],
    keys.map(({ path, type, isOptional, meaning }) => [code(path), isOptional ? `${type} (optional)` : type, meaning]),
  );
}
