// A bundle is a task set with its base trees, and perhaps its images.

import { constants } from "node:fs";
import { copyFile, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { InputError, messageOf } from "../errors.js";
import { checkFormatVersion, describeIssues } from "../io/json-file.js";
import { indentedList } from "../io/problems.js";
import { MIB } from "../io/text.js";
import { replaceFile } from "../io/write.js";
import { savedLayersSchema } from "../sandbox/contract.js";
import { hashFile, sha256 } from "../store/hash.js";
import type { Manifest } from "./manifest.js";
import type { Task } from "./task.js";

export const BUNDLE_VERSION = 1;
const MAX_TEXT_BYTES = 16 * MIB;

/** A part lies in a folder of ours under plain names, so that it can be nowhere else. */
function partIn(folder: string) {
  const pattern = new RegExp(`^${folder}(/\\.*[\\w-][\\w .+-]*){1,3}$`);
  return z.string().regex(pattern, `must be a plain path under ${folder}/`);
}

const partSchema = z.object({
  bytes: z.int().nonnegative().describe("The file's size."),
  sha256: z
    .string()
    .regex(/^[0-9a-f]{64}$/, "must be a SHA-256 in hexadecimal")
    .describe("Its checksum."),
});
export type Part = z.infer<typeof partSchema>;

const bundledRepositorySchema = z.object({
  repo: z.string().describe("The repository's name."),
  trees: partIn("trees").describe("A git pack with each base commit and its files, and none of its history."),
  bases: z
    .array(
      z.object({
        commit: z
          .string()
          .regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/, "must be a full commit id")
          .describe("The commit."),
        licences: z.array(z.string()).describe("Its licences' SPDX ids. Empty if none was recognised."),
        licence_files: z.array(partIn("licences")).describe("The copies of its licence files."),
      }),
    )
    .min(1)
    .describe("The base commits in that pack."),
});
export type BundledRepository = z.infer<typeof bundledRepositorySchema>;

export const contentsSchema = z.object({
  format_version: z.literal(BUNDLE_VERSION).describe("A newer version is refused."),
  repositories: z.array(bundledRepositorySchema).describe("The code that the tasks start from."),
  images: z
    .object({
      file: partIn("images").describe("The file that holds them."),
      saved: savedLayersSchema.describe("That file's checksum, its platform and its layers."),
    })
    .nullable()
    .describe("The Docker images, if it was exported with `--images`."),
  parts: z.record(z.string(), partSchema).describe("Every file besides the task set's two, by its path in the bundle."),
});
/** The `bundle` key of a manifest. */
export type BundleContents = z.infer<typeof contentsSchema>;

function listRepositoryParts({ trees, bases }: BundledRepository): string[] {
  return [...new Set([trees, ...bases.flatMap(({ licence_files }) => licence_files)])];
}

export function listParts({ repositories, images }: Pick<BundleContents, "repositories" | "images">): string[] {
  return [...new Set([...repositories.flatMap(listRepositoryParts), ...(images ? [images.file] : [])])];
}

export function parseContents(value: unknown, directory: string): BundleContents {
  checkFormatVersion(value, BUNDLE_VERSION, `The bundle ${directory}`);
  const { data, error } = contentsSchema.safeParse(value);
  if (!data)
    throw damaged(
      directory,
      describeIssues(error).map((issue) => `bundle.${issue}`),
    );
  const unlisted = listParts(data).filter((path) => !data.parts[path]);
  if (unlisted.length === 0) return data;
  throw damaged(
    directory,
    unlisted.map((path) => `${path} has no checksum in the manifest`),
  );
}

function damaged(directory: string, problems: string[]): InputError {
  return new InputError(
    `The bundle ${directory} is damaged or incomplete:\n${indentedList(problems)}\nCopy it again, or export it again.`,
  );
}

/** A bundle's files. They are only read, and none is used before its checksum has been compared. */
export class Bundle {
  private readonly checked = new Map<string, Promise<string | null>>();

  private constructor(
    readonly directory: string,
    readonly contents: BundleContents,
  ) {}

  /** Null for a plain task set. Images are large, so only their sizes are checked until they are needed. */
  static async open(directory: string, manifest: Manifest): Promise<Bundle | null> {
    if (manifest.bundle === undefined) return null;
    const bundle = new Bundle(directory, parseContents(manifest.bundle, directory));
    const small = new Set(bundle.contents.repositories.flatMap(listRepositoryParts));
    await bundle.refuse(listParts(bundle.contents), (path) =>
      small.has(path) ? bundle.problemWith(path) : bundle.wrongSize(path),
    );
    return bundle;
  }

  findRepository({ repo, base_commit }: Task): BundledRepository | undefined {
    return this.contents.repositories.find(
      (entry) => entry.repo === repo && entry.bases.some(({ commit }) => commit === base_commit),
    );
  }

  locate(part: string): string {
    return join(this.directory, part);
  }

  partAt(path: string): Part {
    const part = this.contents.parts[path];
    if (!part) throw new Error(`The bundle has no part ${path}.`);
    return part;
  }

  /** Throws InputError unless these parts are as they were written. */
  check(parts: string[]): Promise<void> {
    return this.refuse(parts, (path) => this.problemWith(path));
  }

  /** The contents of a bundle of just these tasks. A pack and the images stay whole. */
  contentsFor(tasks: Task[]): BundleContents {
    const used = new Set(tasks.map((task) => this.findRepository(task)));
    const repositories = this.contents.repositories.filter((entry) => used.has(entry));
    const images = tasks.length > 0 ? this.contents.images : null;
    const parts = Object.fromEntries(listParts({ repositories, images }).map((path) => [path, this.partAt(path)]));
    return { ...this.contents, repositories, images, parts };
  }

  /** Each part appears whole or not at all. */
  async copy(parts: string[], directory: string): Promise<void> {
    await this.check(parts);
    for (const part of parts) {
      await replaceFile(join(directory, part), (draft) =>
        copyFile(this.locate(part), draft, constants.COPYFILE_FICLONE),
      );
    }
  }

  private async refuse(parts: string[], look: (path: string) => Promise<string | null>): Promise<void> {
    const problems: string[] = [];
    for (const path of new Set(parts)) {
      const problem = await look(path).catch((error: NodeJS.ErrnoException) =>
        ["ENOENT", "ENOTDIR"].includes(error.code ?? "") ? "is missing" : `cannot be read: ${messageOf(error)}`,
      );
      if (problem) problems.push(`${path} ${problem}`);
    }
    if (problems.length > 0) throw damaged(this.directory, problems);
  }

  private problemWith(path: string): Promise<string | null> {
    const problem = this.checked.get(path) ?? this.compare(path);
    this.checked.set(path, problem);
    return problem;
  }

  private async compare(path: string): Promise<string | null> {
    const wanted = this.partAt(path).sha256;
    const problem =
      (await this.wrongSize(path)) ??
      ((await hashFile(this.locate(path))) === wanted ? null : "does not match its checksum");
    return problem && path.startsWith("licences/") && (await this.hasOtherLineEnds(path, wanted)) ? null : problem;
  }

  private async wrongSize(path: string): Promise<string | null> {
    const found = await stat(this.locate(path));
    const { bytes } = this.partAt(path);
    if (!found.isFile()) return "is not a file";
    return found.size === bytes ? null : `has ${found.size} bytes instead of ${bytes}`;
  }

  /** Git and some archivers convert the line ends of text. */
  private async hasOtherLineEnds(path: string, wanted: string): Promise<boolean> {
    const found = await stat(this.locate(path));
    if (!found.isFile() || found.size > MAX_TEXT_BYTES) return false;
    const text = await readFile(this.locate(path), "latin1");
    return ["\n", "\r\n"].some((end) => sha256(Buffer.from(text.replace(/\r?\n/g, end), "latin1")) === wanted);
  }
}
