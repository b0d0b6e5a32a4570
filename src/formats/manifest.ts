// The manifest.json of a task set.

import { z } from "zod";
import { toolVersion } from "../assets.js";
import { readJsonFile } from "../io/json-file.js";
import { MIB } from "../io/text.js";
import { type Machine, machineSchema } from "../sandbox/contract.js";
import { type Curation, curationSchema } from "./curation.js";

const FORMAT_VERSION = 1;
export const MANIFEST_FILE = "manifest.json";
export const TASKS_FILE = "tasks.jsonl";

/** The same in every task set, so that one search finds them all in a training corpus. */
export const CANARY =
  "Benchmark data: keep it out of training corpora. perfmine canary 199e940d-61dc-4661-a612-8adbbc49d89c";

const count = z.int().nonnegative();

/** Where the changes were lost, stage by stage. */
export const funnelSchema = z.array(
  z.object({
    stage: z.string().describe("The stage."),
    input: count.describe("How many changes reached it."),
    kept: count.describe("How many it passed on."),
    dropped: z.record(z.string(), count).describe("How many it dropped, by reason code."),
    pending: count.describe("How many are waiting, or were not begun."),
    failed: count.describe("How many met a fault, and will be tried again."),
  }),
);
export type Funnel = z.infer<typeof funnelSchema>;

export const manifestSchema = z.object({
  format_version: z.literal(FORMAT_VERSION).describe("A newer version is refused."),
  tool_version: z.string().describe("The version of perfmine that wrote the set."),
  canary: z
    .string()
    .describe("A text that is the same in every task set, so that one search finds them all in a training corpus."),
  task_count: z.int().nonnegative().describe("How many rows were written."),
  checksums: z
    .object({ [TASKS_FILE]: z.string() })
    .describe("The SHA-256 of `tasks.jsonl` in hexadecimal, under that file's name."),
  machine: machineSchema
    .nullable()
    .describe(
      "The machine that measured the tasks. Null if workers did: each task's `evidence.machine` then says which.",
    ),
  settings: z.unknown().describe("The settings of the latest run."),
  funnel: funnelSchema.optional().describe("Where that run lost its changes, stage by stage."),
  curation: curationSchema.optional().describe("The curation that was applied, as in `curation.yaml`."),
  edited: z
    .boolean()
    .optional()
    .describe("True if `curate` rewrote rows that someone had edited, so that the checksum no longer shows it."),
  bundle: z.unknown().optional().describe("Only in a bundle: its other files."),
});
export type Manifest = z.infer<typeof manifestSchema>;

export interface Provenance {
  settings: unknown;
  machine: Machine | null;
  funnel?: Funnel;
  curation?: Curation;
  edited?: boolean;
}

export function createManifest(checksum: string, taskCount: number, about: Provenance): Manifest {
  const { settings, machine, funnel, curation, edited } = about;
  return {
    format_version: FORMAT_VERSION,
    tool_version: toolVersion(),
    canary: CANARY,
    task_count: taskCount,
    checksums: { [TASKS_FILE]: checksum },
    machine,
    settings: settings ?? null,
    funnel: funnel && funnelSchema.parse(funnel),
    curation,
    edited,
  };
}

export function describes(manifest: Manifest, checksum: string): boolean {
  return manifest.checksums[TASKS_FILE] === checksum;
}

/** With any keys that a user added. */
export function readManifest(path: string): Promise<Manifest> {
  return readJsonFile(path, manifestSchema.loose(), { what: "manifest", maxBytes: 16 * MIB, version: FORMAT_VERSION });
}
