import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { InfrastructureError } from "../errors.js";
import { parseRawChanges, pathsOf, type RawChange } from "./changed-files.js";
import type { Environment, Git } from "./command.js";
import { diffDriver } from "./mirror.js";
import { checkedId, type ObjectReader, submoduleMode } from "./objects.js";
import { MalformedPatchError, type MendedPatch, mendPatch } from "./patch-text.js";
import { encodePath, splitFields } from "./paths.js";
import type { Applied, FileChange, Submodule } from "./source.js";

const machineFault = /: (No space left on device|Read-only file system|Permission denied|Dis[ck] quota exceeded)$/m;

/** Makes trees and patches in a temporary index, with no work tree. */
export class TreeEditor {
  /** `writer` does not see borrowed objects: git touches the file that holds an object when asked to write it again. */
  constructor(
    private readonly directory: string,
    private readonly reader: Git,
    private readonly writer: Git,
    private readonly objects: ObjectReader,
  ) {}

  async restore(tree: string, from: string, paths: string[]): Promise<string> {
    const [current, wanted] = await Promise.all([this.objects.entries(tree), this.objects.entries(from)]);
    // Removals come first, since a file may take the place of a folder.
    const lines = [
      ...paths.flatMap((path) => (current.has(path) ? [[`0 ${current.get(path)?.id}`, path]] : [])),
      ...paths.flatMap((path) =>
        wanted.has(path) ? [[`${wanted.get(path)?.mode} ${wanted.get(path)?.id}`, path]] : [],
      ),
    ];
    return this.edit(tree, Buffer.concat(lines.map(([entry, path]) => encodePath(`${entry}\t${path}\0`))));
  }

  /** The tree with the files of these submodules in their places. An outer one comes before those inside it. */
  async graft(tree: string, submodules: Submodule[]): Promise<string> {
    const lines: string[] = [];
    for (const { path, commit } of submodules) {
      lines.push(`0 ${commit}\t${path}\0`);
      for (const [name, { mode, id }] of await this.objects.entries(commit)) {
        lines.push(`${mode} ${id}\t${path}/${name}\0`);
      }
    }
    return this.edit(tree, encodePath(lines.join("")));
  }

  async patch(from: string, to: string, files: FileChange[]): Promise<string> {
    // Comparing whole trees keeps paths, which may be many or not UTF-8, off the command line.
    const target = await this.restore(from, to, files.flatMap(pathsOf));
    const notUtf8 = new Set<string>();
    for (const { file, before, after } of await this.changes(from, target, "--no-renames")) {
      for (const id of [before, after]) if (id && !isUtf8(await this.objects.read(id, file.path))) notUtf8.add(id);
    }
    const command = ["diff-tree", "-r", "--patch", "--binary", "--full-index", "--find-renames", from, target];
    const text = await this.reader.bytes(command);
    if (notUtf8.size === 0) return text.toString("utf8");

    const binary = sections(await this.reader.bytes(["-c", `diff.${diffDriver}.binary=true`, ...command]));
    const chosen = sections(text).map((section, index) => {
      const ids = /^index (\w+)\.\.(\w+)/m.exec(section)?.slice(1) ?? [];
      return ids.some((id) => notUtf8.has(id)) ? binary[index] : section;
    });
    return Buffer.from(chosen.join(""), "latin1").toString("utf8");
  }

  async apply(tree: string, patch: string): Promise<Applied> {
    let mended: MendedPatch;
    try {
      mended = mendPatch(patch);
    } catch (error) {
      if (error instanceof MalformedPatchError) return { applied: false, message: error.message };
      throw error;
    }
    const { readings, skipped } = mended;
    let message = "";
    for (const reading of readings) {
      const result = await this.applyExactly(tree, reading);
      if (result.applied) return skipped.length > 0 ? { ...result, skipped } : result;
      message ||= result.message;
    }
    if (skipped.length > 0) message += `\nThe patch has no content for these binary files: ${skipped.join(", ")}`;
    return { applied: false, message };
  }

  private edit(tree: string, input: Buffer): Promise<string> {
    return this.withIndex(tree, async (env) => {
      await this.writer.bytes(["update-index", "--add", "--replace", "-z", "--index-info"], { env, input });
      return this.writer.text(["write-tree", "--missing-ok"], { env });
    });
  }

  private async applyExactly(tree: string, input: string): Promise<Applied> {
    const paths = await this.pathsIn(input);
    const outside = paths.find((path) => /^\/|(^|[/\\])(\.\.|\.git)([/\\]|$)/i.test(path));
    if (outside !== undefined) return { applied: false, message: `The path ${outside} is outside the tree.` };
    await this.copyFiles(tree, paths);

    return this.withIndex(tree, async (env) => {
      const { ok, stderr } = await this.writer.attempt(["apply", "--cached", "--whitespace=nowarn"], {
        // A few bytes of a binary patch can stand for gigabytes.
        env: { ...env, GIT_ALLOC_LIMIT: "512m" },
        input,
      });
      if (!ok && machineFault.test(stderr)) throw new InfrastructureError(`git apply failed: ${stderr}`);
      if (!ok) return { applied: false, message: stderr };
      const patched = await this.writer.text(["write-tree", "--missing-ok"], { env });
      const files = (await this.changes(tree, patched, "--find-renames")).map(({ file }) => file);
      if (files.length === 0) return { applied: false, message: "The patch changes nothing." };
      return { applied: true, tree: patched, files };
    });
  }

  private async changes(from: string, to: string, renames: "--find-renames" | "--no-renames"): Promise<RawChange[]> {
    return parseRawChanges(splitFields(await this.reader.bytes(["diff-tree", "-r", "-z", "--raw", renames, from, to])));
  }

  /** Git lists only the new name of a renamed file, so the reversed patch is listed too. Nothing is applied. */
  private async pathsIn(input: string): Promise<string[]> {
    const listings = await Promise.all(
      [[], ["--reverse"]].map((flags) => this.writer.attempt(["apply", "--numstat", "-z", ...flags], { input })),
    );
    const lines = listings.flatMap(({ stdout }) => splitFields(stdout));
    return [...new Set(lines.map((line) => line.replace(/^\S+\t\S+\t/, "")))];
  }

  /** Gives the writer its own copy of the files that a patch reads. */
  private async copyFiles(tree: string, paths: string[]): Promise<void> {
    const entries = await this.objects.entries(tree);
    let input = "";
    for (const path of paths) {
      const entry = entries.get(path);
      if (!entry || entry.mode === submoduleMode) continue;
      await this.objects.read(entry.id, path);
      input += `${entry.id}\n`;
    }
    if (input === "") return;
    const pack = await this.reader.bytes(["pack-objects", "--quiet", "--stdout", "--window=0"], { input });
    await this.writer.bytes(["unpack-objects", "-q"], { input: pack });
  }

  private async withIndex<T>(tree: string, work: (env: Environment) => Promise<T>): Promise<T> {
    const env = { GIT_INDEX_FILE: join(this.directory, `index-${randomUUID()}`) };
    try {
      await this.reader.bytes(["read-tree", checkedId(tree)], { env });
      return await work(env);
    } finally {
      await rm(env.GIT_INDEX_FILE, { force: true });
    }
  }
}

/** One for each file, as Latin-1, which keeps every byte. */
function sections(patch: Buffer): string[] {
  return patch.toString("latin1").split(/(?<=\n)(?=diff --git )/);
}
