// A release is a task set with all that the next refresh needs: release.json, changes.jsonl and the tasks' base trees.

import { join } from "node:path";
import { z } from "zod";
import { InputError } from "../errors.js";
import { hashFile } from "../store/hash.js";
import { taskSchema } from "./task.js";
import { pickUserKeys, withUserKeys } from "./user-keys.js";

export const RELEASE_VERSION = 1;
export const RELEASE_FILE = "release.json";
export const CHANGES_FILE = "changes.jsonl";
/** The folder of releases, beside the current task set. */
export const RELEASES = "releases";
/** A day, and a number from the second release of that day on. */
export const RELEASE_NAME = /^\d{4}-\d\d-\d\d(\.\d{1,9})?$/;

const nameSchema = z.string().regex(RELEASE_NAME);
const sha256Schema = z.string().regex(/^[0-9a-f]{64}$/);
const commitSchema = taskSchema.shape.base_commit;
const stageSchema = z.enum(["mine", "classify", "environment", "workloads", "measure", "harden", "curate"]);

const repoRecordSchema = z.object({
  name: z.string().min(1).describe("The repository's name."),
  url: z.string().nullable().describe("Its URL, if it has one."),
  path: z.string().nullable().describe("Its path on the machine that mined it."),
  mined: z
    .object({
      head: commitSchema.describe("The newest commit."),
      since: z.string().nullable().describe("The first date, if one was set."),
      until: z.string().nullable().describe("The last date, if one was set."),
    })
    .nullable()
    .describe("The history that has been mined. Null if only named commits were."),
});
export type RepoRecord = z.infer<typeof repoRecordSchema>;

const solutionSchema = z.object({
  marks: z.array(z.string()).describe("Hashes and ids of its edits, commits and pull request."),
  public_at: z.iso.datetime().describe("The earliest date on which it is known to have been public."),
});
export type Solution = z.infer<typeof solutionSchema>;

const vetoSchema = z.object({
  stage: stageSchema.describe("The stage under which the funnel counts it."),
  reason: z.string().describe("The reason code."),
  detail: z.string().optional().describe("The same in words."),
});
export type Veto = z.infer<typeof vetoSchema>;

/** A line of changes.jsonl: how far one change got. */
export const decisionSchema = z.object({
  repo: z.string().min(1).describe("The repository's name."),
  commit: commitSchema.describe("The change's commit."),
  subject: z.string().describe("The first line of its message."),
  date: z.string().describe("Its date."),
  score: z.number().optional().describe("The classifier's score."),
  parts: z.array(commitSchema).optional().describe("If it is a series: its commits, oldest first."),
  stage: stageSchema.describe("The last stage that it reached."),
  status: z.enum(["kept", "dropped", "pending", "failed"]).describe("How that stage ended."),
  reason: z.string().optional().describe("Why it was dropped, as a reason code."),
  detail: z.string().optional().describe("The same in words."),
  second_try: z.literal(true).optional().describe("True once a refresh has reopened it after `not_confirmed`."),
  solution: solutionSchema.optional().describe("For a candidate: how a repeat of it is recognised."),
  veto: vetoSchema
    .optional()
    .describe("A later choice against it, such as a task's retirement. It can be lifted without measuring again."),
  task: taskSchema
    .loose()
    .transform((row) => withUserKeys(taskSchema.parse(row), pickUserKeys(row)))
    .optional()
    .describe("Its task as it was measured, if `tasks.jsonl` does not hold that."),
});
export type Decision = z.infer<typeof decisionSchema>;

const treePackSchema = z.object({
  repo: z.string().describe("The repository's name."),
  sha256: sha256Schema.describe("The pack's checksum, and its name in `trees/`."),
  commits: z.array(commitSchema).min(1).describe("The base commits in it."),
});
export type TreePack = z.infer<typeof treePackSchema>;

const listedSchema = z.object({
  instance_id: z.string().describe("The task's id."),
  repo: z.string().describe("Its repository."),
  commit: commitSchema.describe("The expert's commit."),
  subject: z.string().describe("The first line of that commit's message."),
});

export const releaseSchema = z.object({
  format_version: z.literal(RELEASE_VERSION).describe("A newer version is refused."),
  name: nameSchema.describe("Its day in UTC, with a number from the second release of that day on."),
  created_at: z.string().describe("When it was written."),
  added: z.array(listedSchema).describe("The tasks that the release before it lacked."),
  retired: z
    .array(
      listedSchema.extend({
        reason: z.string().describe("Why it left, as a reason code."),
        detail: z.string().nullable().describe("The same in words, or your note."),
      }),
    )
    .describe("The tasks that the release before it had, and this one lacks."),
  unfinished: z.int().nonnegative().describe("How many changes are left for the next refresh."),
  earlier: z
    .array(
      z.object({
        name: nameSchema.describe("That release's name."),
        added: z.array(z.string()).describe("The ids of the tasks that it added."),
      }),
    )
    .describe("The releases before this one, oldest first."),
  repositories: z.array(repoRecordSchema).describe("What has been mined."),
  trees: z
    .array(treePackSchema)
    .describe("The git packs that hold the tasks' bases, so that a task outlives its repository."),
  checksums: z
    .object({ [CHANGES_FILE]: sha256Schema })
    .describe("The SHA-256 of `changes.jsonl`, under that file's name."),
});
export type ReleaseNotes = z.infer<typeof releaseSchema>;

/** Every release up to this one. */
export function listLineage({ earlier, name, added }: ReleaseNotes): ReleaseNotes["earlier"] {
  return [...earlier, { name, added: added.map(({ instance_id }) => instance_id) }];
}

/** A git pack of base commits, and where it is. */
export type StoredTrees = TreePack & { file: string };

/** In a release or a workspace. */
export function treesPath(directory: string, sha256: string): string {
  return join(directory, "trees", `${sha256}.pack`);
}

export function treesIn(directory: string, packs: TreePack[]): StoredTrees[] {
  return packs.map((pack) => ({ ...pack, file: treesPath(directory, pack.sha256) }));
}

export async function checkTrees({ file, sha256 }: StoredTrees): Promise<void> {
  if ((await hashFile(file).catch(() => null)) === sha256) return;
  throw new InputError(`${file} is missing or has changed since it was released. Copy the whole release again.`);
}
