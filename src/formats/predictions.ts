// Reads a predictions file: its rows, the columns that harnesses add, and each row's patch.

import { parse } from "node:path";
import { z } from "zod";
import { InputError } from "../errors.js";
import { type DiffBlock, findDiffBlocks, listNamedFiles } from "../git/patch-reply.js";
import { MalformedPatchError, mendPatch } from "../git/patch-text.js";
import { type JsonRecord, parseJsonMembers, parseJsonRecords, withNullForNaN } from "../io/json-records.js";
import { isObject, type Problem, problemsError, quoted } from "../io/problems.js";
import { MIB, readTextFile } from "../io/text.js";
import { groupBy } from "../stats/index.js";
import { signAsUser } from "../store/user-key.js";
import { type Aids, contextKinds } from "./aids.js";

const WHAT = "predictions file";
export const MAX_PREDICTIONS_BYTES = 256 * MIB;
const MAX_LINES_LISTED = 20;
const SHAPE = 'Each prediction is a JSON object with "instance_id", "model_patch" and "model_name_or_path".';

export const rowSchema = z.object({
  instance_id: z.string().trim().min(1).describe("The task."),
  model_patch: z
    .string()
    .nullable()
    .describe("A diff against the base, or a model's reply that holds one. Null or blank text is the empty patch."),
  model_name_or_path: z
    .string()
    .trim()
    .regex(/^\P{Cc}*$/u)
    .nullish()
    .describe(
      "The solver's name on the leaderboard, without control characters. By default the file's name without its extension, or its path if another file has the same name.",
    ),
});

type Key = keyof z.infer<typeof rowSchema>;

const EXPECTED: Record<Key, string> = {
  instance_id: "a task's id",
  model_patch: "text or null",
  model_name_or_path: "text without control characters",
};
/** What people call each key by mistake, in lower case and without punctuation. */
const LOOKALIKES: Record<Key, string[]> = {
  instance_id: ["instanceid", "id", "instance", "taskid", "task"],
  model_patch: ["modelpatch", "patch", "diff", "prediction", "modeldiff", "gitpatch", "gitdiff"],
  model_name_or_path: ["modelnameorpath", "model", "modelname", "modelid"],
};
const UNKNOWN = /^\s*(?:n\/?a|nan|none|null|unknown|-)?\s*$/i;
const NO_HINT = /^(?:|none|null|false|no|0|n\/a|\[\]|\{\})$/i;
interface Column {
  key: "attempt" | "cost_usd";
  /** What other harnesses call it. The first that a row has is used. */
  aliases: string[];
  spelling: RegExp;
  expected: string;
}

export const COLUMNS: Column[] = [
  {
    key: "attempt",
    aliases: ["attempt_id", "attempt_index", "attempt_number", "rollout", "rollout_id", "trial", "sample_index", "run"],
    spelling: /^(\d{1,15})(?:\.0+)?$/,
    expected: "a whole number from 0",
  },
  {
    key: "cost_usd",
    aliases: [
      "cost",
      "instance_cost",
      "total_cost_usd",
      "total_cost",
      "metrics.accumulated_cost",
      "info.model_stats.instance_cost",
    ],
    spelling: /^\$? ?((?:\d{1,15}(?:\.\d*)?|\.\d+)(?:e-\d+)?)(?: ?USD)?$/i,
    expected: "a number of US dollars such as 0.42",
  },
];

interface Extras {
  /** As the file numbers it, which may be from 0. */
  attempt?: number;
  /** The other name that `attempt` was read from, which may turn out to number the rows. */
  attemptAlias?: string;
  cost_usd?: number;
}

export interface Prediction extends Extras, Partial<Aids> {
  instance_id: string;
  model: string;
  /** As submitted, but taken out of any fence. Null and blank text are "". */
  patch: string;
  line: number;
  /** The solver could read the expert's change. */
  leaked?: true;
  /** For that reason this user's own `attempt` did not run it. */
  refused?: true;
  /** How many attempts each task was to get. If it is known, an attempt that has no row was never made. */
  planned?: number;
}

/** What was found while reading: problems stop the command, and doubts are warnings. */
interface ReadingProblems {
  problems: Problem[];
  doubts: Problem[];
}

/**
 * Reads JSON Lines, a JSON array or an object keyed by id, in the file's order. Several predictions for one model and
 * task are its attempts. Predictions for unknown tasks are left out.
 */
export async function readPredictions(
  path: string,
  knownIds: Iterable<string>,
  defaultModel = parse(path).name,
): Promise<{ predictions: Prediction[]; warnings: string[] }> {
  const text = await readTextFile(path, { what: WHAT, maxBytes: MAX_PREDICTIONS_BYTES });
  const { records, problems } = parseRecords(withNullForNaN(text), path);
  const found: ReadingProblems = { problems, doubts: [] };
  const rows = records.flatMap((record) => parseRow(record, defaultModel, found) ?? []);
  const known = new Set(knownIds);
  const unknown = rows.filter(({ instance_id }) => !known.has(instance_id));
  const predictions = rows.filter(({ instance_id }) => known.has(instance_id));
  checkRepeats(predictions, found);
  for (const prediction of predictions) {
    const { patch, problem, doubt } = extractPatch(prediction.patch);
    prediction.patch = patch;
    if (problem) problems.push({ line: prediction.line, message: problem });
    if (doubt) found.doubts.push({ line: prediction.line, message: doubt });
  }

  if (problems.length > 0) throw problemsError(WHAT, path, problems);
  if (rows.length === 0) throw new InputError(`The ${WHAT} ${path} holds no predictions. ${SHAPE}`);
  if (predictions.length === 0) {
    const [example] = known;
    const hint = example === undefined ? "The task set is empty." : `The task set's ids look like ${quoted(example)}.`;
    throw new InputError(`No id in the ${WHAT} ${path} is in the task set: ${listIds(unknown)}. ${hint}`);
  }
  const warnings = groupDoubts(path, found.doubts);
  if (unknown.length > 0) warnings.push(`${path}: not in the task set, and so not scored: ${listIds(unknown)}.`);
  return { predictions, warnings };
}

function checkRepeats(predictions: Prediction[], { problems, doubts }: ReadingProblems): void {
  const seen = new Map<string, Map<number | undefined, number>>();
  for (const { model, instance_id, attempt, line, hint, context } of predictions) {
    const identity = JSON.stringify([model, instance_id, hint, context]);
    const lines = seen.get(identity) ?? new Map<number | undefined, number>();
    if (attempt !== undefined && lines.has(attempt)) {
      const repeat = `${quoted(model)} already has attempt ${attempt} for ${quoted(instance_id)}`;
      problems.push({ line, message: `${repeat} on line ${lines.get(attempt)}; remove one, or number them apart` });
    } else if (lines.has(undefined) || (attempt === undefined && lines.size > 0)) {
      const message =
        'the model has an earlier prediction for this task, so this counts as another attempt. Give each an "attempt" number if that is meant';
      doubts.push({ line, message });
    }
    seen.set(identity, lines.set(attempt, lines.get(attempt) ?? line));
  }
}

/** One warning for each kind of doubt, with its lines. */
function groupDoubts(path: string, doubts: Problem[]): string[] {
  return [...groupBy(doubts, ({ message }) => message)].map(([message, same]) => {
    const lines = new Set(same.map(({ line }) => line));
    const rest = lines.size > MAX_LINES_LISTED ? ` and ${lines.size - MAX_LINES_LISTED} more` : "";
    const listed = [...lines].slice(0, MAX_LINES_LISTED).join(", ");
    return `${path}, ${lines.size === 1 ? "line" : "lines"} ${listed}${rest}: ${message}.`;
  });
}

function parseRecords(text: string, path: string): { records: JsonRecord[]; problems: Problem[] } {
  if (/^\s*(?:diff --git |--- |From [0-9a-f]{40} )/.test(text)) {
    throw new InputError(`The ${WHAT} ${path} is a bare patch, which does not say what task it is for. ${SHAPE}`);
  }
  const parsed = parseJsonRecords(text);
  const [only, ...others] = parsed.records;
  if (!only || others.length > 0 || parsed.problems.length > 0) return parsed;
  const isRow = findMisnamedKey(only.value, "instance_id") ?? findMisnamedKey(only.value, "model_patch");
  const isCollection = Array.isArray(only.value) || (isObject(only.value) && !isRow);
  if (!isCollection) return parsed;
  const members = parseJsonMembers(text);
  return { records: members.flatMap(splitAttempts), problems: findRepeatedKeys(members) };
}

/** A list under an id holds that task's attempts. */
function splitAttempts(member: JsonRecord): JsonRecord[] {
  const { key, value } = member;
  if (key === undefined || !Array.isArray(value)) return [member];
  return value.map((entry, attempt) => {
    const row = addInstanceId(key, entry);
    const unnumbered = isObject(row) && readExtras(row).extras.attempt === undefined;
    return { ...member, value: unnumbered ? { attempt, ...row } : row };
  });
}

/** Most programs would keep only the last, so nobody can tell what was meant. */
function findRepeatedKeys(members: JsonRecord[]): Problem[] {
  const first = new Map<string, number>();
  return members.flatMap(({ key, line }) => {
    if (key === undefined) return [];
    const earlier = first.get(key);
    first.set(key, earlier ?? line);
    if (earlier === undefined) return [];
    return { line, message: `line ${earlier} already has the key ${quoted(key)}; remove one, or put both in a list` };
  });
}

function listIds(predictions: Prediction[]): string {
  const shown = predictions.slice(0, 5).map(({ instance_id, line }) => `${quoted(instance_id)} (line ${line})`);
  const rest = predictions.length - shown.length;
  return shown.join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

function parseRow({ value, line, key }: JsonRecord, fallback: string, found: ReadingProblems): Prediction | undefined {
  const row = key === undefined ? value : addInstanceId(key, value);
  const parsed = rowSchema.safeParse(row);
  if (!parsed.success) {
    found.problems.push(
      ...parsed.error.issues.map(({ path }) => ({ line, message: explainBadKey(row, path[0] as Key) })),
    );
    return undefined;
  }
  const { instance_id, model_patch, model_name_or_path } = parsed.data;
  const { extras, problems, doubts } = readExtras(row);
  if (key !== undefined && key.trim() !== instance_id) {
    problems.push(`the key ${quoted(key)} holds a prediction for ${quoted(instance_id)}`);
  }
  const misnamed = model_name_or_path ? undefined : findMisnamedKey(row, "model_name_or_path");
  if (misnamed) {
    doubts.push(
      `${quoted(misnamed)} is ignored, and the model is called ${quoted(fallback)}. Rename the key to "model_name_or_path"`,
    );
  }
  found.problems.push(...problems.map((message) => ({ line, message })));
  found.doubts.push(...doubts.map((message) => ({ line, message })));
  const model = model_name_or_path || fallback;
  const fields = row as Record<string, unknown>;
  const leaked = Array.isArray(fields.leaks) && fields.leaks.length > 0;
  const planned = readPlanned(fields);
  const refused = leaked && !model_patch && fields.signature === signRefusal(instance_id, model);
  const marks = { ...(refused ? { refused } : leaked && { leaked }), ...(planned && { planned }) };
  return { instance_id, model, patch: model_patch ?? "", line, ...extras, ...readAids(fields), ...marks };
}

/** A refusal takes its task out of every model's figures, so a submitter's word is not enough for one. */
export function signRefusal(instanceId: string, model: string): string {
  return signAsUser(["refusal", instanceId, model.trim()]);
}

/** The first release of `attempt` wrote no count, and its rows are known by their `task_hash`. */
function readPlanned(row: Record<string, unknown>): number | undefined {
  const isOurs = typeof row.task_hash === "string" && isObject(row.settings);
  return z.int().positive().safeParse(row.planned_attempts).data ?? (isOurs ? 1 : undefined);
}

/** Under its id stands either a whole prediction or only the patch. */
function addInstanceId(id: string, value: unknown): unknown {
  if (isObject(value)) return { instance_id: id, ...value };
  return typeof value === "string" || value === null ? { instance_id: id, model_patch: value } : value;
}

function explainBadKey(row: unknown, key: Key): string {
  if (!isObject(row)) return `expected an object with "instance_id" and "model_patch", found ${quoted(row)}`;
  if (key in row) return `"${key}" must be ${EXPECTED[key]}, not ${quoted(row[key])}`;
  const other = findMisnamedKey(row, key);
  if (other) return `"${key}" is missing; rename ${quoted(other)} to "${key}"`;
  return `"${key}" is missing; the keys here are ${Object.keys(row).slice(0, 8).map(quoted).join(", ") || "none"}`;
}

function findMisnamedKey(row: unknown, key: Key): string | undefined {
  if (!isObject(row)) return undefined;
  return Object.keys(row).find(
    (name) =>
      LOOKALIKES[key].includes(name.toLowerCase().replace(/[^a-z]/g, "")) &&
      !/\d/.test(name) &&
      name !== "model_name_or_path",
  );
}

/** An alias may mean something else in its own harness, so a value that does not fit one is only a doubt. */
function readExtras(row: unknown): { extras: Extras; problems: string[]; doubts: string[] } {
  const found = { extras: {} as Extras, problems: [] as string[], doubts: [] as string[] };
  for (const { key, aliases, spelling, expected } of COLUMNS) {
    for (const name of [key, ...aliases]) {
      const value = name.split(".").reduce(findMember, row);
      if (value === undefined || value === null || (typeof value === "string" && UNKNOWN.test(value))) continue;
      const digits = typeof value === "object" ? undefined : spelling.exec(String(value).trim())?.[1];
      if (digits !== undefined) found.extras[key] = Number(digits);
      else if (name === key) found.problems.push(`"${key}" must be ${expected}, not ${quoted(value)}`);
      else found.doubts.push(`"${name}" is ignored, since it is not ${expected}`);
      if (digits !== undefined && key === "attempt" && name !== key) found.extras.attemptAlias = name;
      if (digits !== undefined || name === key) break;
    }
  }
  return found;
}

/** `costUsd` and `Cost (USD)` are `cost_usd`. */
function findMember(value: unknown, name: string): unknown {
  if (!isObject(value)) return undefined;
  const letters = (text: string) => text.toLowerCase().replace(/[^a-z\d]/g, "");
  return value[name] ?? Object.entries(value).find(([key]) => letters(key) === letters(name))?.[1];
}

/** Other harnesses may put anything under these keys. A hint is never overlooked, and any other context is. */
function readAids({ hint = null, context }: Record<string, unknown>): Partial<Aids> {
  const word = typeof hint === "string" ? hint.trim() : JSON.stringify(hint);
  const isShort = typeof hint === "string" && /^[\w.-]{1,20}$/.test(word);
  const kind = contextKinds.find((each) => typeof context === "string" && each === context.toLowerCase());
  return {
    ...(!NO_HINT.test(word) && { hint: isShort ? word.toLowerCase() : "other" }),
    ...(kind && { context: kind }),
  };
}

/** The patch in a `model_patch`, which may be a model's whole reply. With a `problem`, it has several readings. */
export function extractPatch(text: string): { patch: string; problem?: string; doubt?: string } {
  if (text.trim() === "") return { patch: "" };
  const blocks = dropRepeats(findDiffBlocks(text));
  if (blocks.length === 0) {
    const escaped = /\\n(?:\+\+\+|@@) /.test(text) ? " (its line ends look escaped twice)" : "";
    return { patch: text, doubt: `"model_patch" holds no unified diff${escaped}, and will count as not_applied` };
  }
  const ended = blocks.map(({ text }, at) => (at === blocks.length - 1 || text.endsWith("\n") ? text : `${text}\n`));
  const patch = ended.join("");
  const joined =
    blocks.length > 1 ? '"model_patch" holds several diffs of different files, and all are applied' : undefined;
  return { patch, problem: findConflict(blocks), doubt: findMalformedHunk(patch) ?? joined };
}

/** Models often repeat their answer at the end. */
function dropRepeats(blocks: DiffBlock[]): DiffBlock[] {
  const seen = new Set<string>();
  return blocks.filter(({ text }) => !seen.has(text.trim()) && seen.add(text.trim()));
}

/** A second diff of a file may be a correction, an alternative or a further step. */
function findConflict(blocks: DiffBlock[]): string | undefined {
  const first = new Map<string, number>();
  for (const { line, text } of blocks) {
    for (const file of listNamedFiles(text)) {
      const where = `at its lines ${first.get(file)} and ${line}`;
      if (first.has(file)) return `"model_patch" holds different diffs of ${quoted(file)}, ${where}; keep one`;
      first.set(file, line);
    }
  }
  return undefined;
}

function findMalformedHunk(patch: string): string | undefined {
  try {
    mendPatch(patch);
    return undefined;
  } catch (error) {
    if (!(error instanceof MalformedPatchError)) throw error;
    return 'a line in a hunk starts with none of " ", "+" and "-", so the patch will count as not_applied';
  }
}
