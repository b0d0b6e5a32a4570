import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { InfrastructureError } from "../errors.js";
import { type Git, type GitVariables, toText } from "./command.js";
import { parseRawChanges, type RawChange, splitByFile } from "./diffs.js";
import { diffDriver } from "./mirror.js";
import { checkId, type ObjectReader, submoduleMode, type TreeEntry } from "./objects.js";
import { type PlainPatch, rewriteHeaders } from "./patch-sections.js";
import { MalformedPatchError, mendPatch, splitCommits } from "./patch-text.js";
import { encodePath, splitFields } from "./paths.js";
import { type Applied, type FileChange, listPaths, type Submodule } from "./source.js";

const MOST_NAME_BYTES = 255;
/** Well under Linux's 4,096, since the tree lies in a folder and builds add their own. */
const MOST_PATH_BYTES = 1_000;
const LINK_MODE = "120000";
const MOST_ADDED_BYTES = 64 * 2 ** 20;

const machineFault = /: (No space left on device|Read-only file system|Permission denied|Dis[ck] quota exceeded)$/m;

type Step = { tree: string } | { message: string };

export type Picked = { tree: string } | { conflict: string };
export type NewCommit = Record<"tree" | "parent" | "date" | "message", string>;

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

  /** `onto` with the edits from `base` to `commit`. A conflict ends it in the paths of `strict`. Elsewhere the commit wins. */
  async pick(onto: string, { base, commit }: { base: string; commit: string }, strict: string[]): Promise<Picked> {
    const [removals, additions]: [string[], string[]] = [[], []];
    for (const { file } of await this.changes(base, commit, "--no-renames")) {
      const { path } = file;
      const [ours, old, theirs] = await Promise.all([onto, base, commit].map((tree) => this.objects.entry(tree, path)));
      let entry = theirs;
      if (ours?.id !== old?.id && ours?.id !== theirs?.id) {
        const merged = ours && old && theirs && (await this.mergeFile(path, [ours, old, theirs]));
        if (merged) entry = { mode: theirs.mode, id: merged };
        else if (strict.includes(path)) return { conflict: path };
      }
      if (entry) additions.push(`${entry.mode} ${entry.id}\t${path}\0`);
      else if (ours) removals.push(`0 ${ours.id}\t${path}\0`);
    }
    return { tree: await this.edit(onto, encodePath([...removals, ...additions].join(""))) };
  }

  /** The same arguments give the same id on any machine. */
  writeCommit({ tree, parent, date, message }: NewCommit): Promise<string> {
    const signature = `perfmine <> ${Math.floor(Date.parse(date) / 1_000)} +0000`;
    const input = `tree ${tree}\nparent ${parent}\nauthor ${signature}\ncommitter ${signature}\n\n${message}\n`;
    // commit-tree would look for the parent, which the writer does not see.
    return this.writer.text(["hash-object", "-t", "commit", "-w", "--stdin"], { input });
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
    const target = await this.restore(from, to, files.flatMap(listPaths));
    const notUtf8 = new Set<string>();
    for (const { file, before, after } of await this.changes(from, target, "--no-renames")) {
      for (const id of [before, after]) if (id && !isUtf8(await this.objects.read(id, file.path))) notUtf8.add(id);
    }
    const command = ["diff-tree", "-r", "--patch", "--binary", "--full-index", "--find-renames", from, target];
    const text = await this.reader.bytes(command);
    if (notUtf8.size === 0) return text.toString("utf8");

    const binary = splitSections(await this.reader.bytes(["-c", `diff.${diffDriver}.binary=true`, ...command]));
    const chosen = splitSections(text).map((section, index) => {
      const ids = /^index (\w+)\.\.(\w+)/m.exec(section)?.slice(1) ?? [];
      return ids.some((id) => notUtf8.has(id)) ? binary[index] : section;
    });
    return Buffer.from(chosen.join(""), "latin1").toString("utf8");
  }

  async apply(tree: string, patch: string): Promise<Applied> {
    const skipped: string[] = [];
    const step = await this.applyInTurn(tree, patch, skipped).catch((error: unknown): Step => {
      if (error instanceof MalformedPatchError) return { message: error.message };
      throw error;
    });
    if ("message" in step) {
      const binary =
        skipped.length > 0 ? `\nThe patch has no content for these binary files: ${skipped.join(", ")}` : "";
      return { applied: false, message: step.message + binary };
    }
    const changes = await this.changes(tree, step.tree, "--find-renames");
    if (changes.length === 0) return { applied: false, message: "The patch changes nothing." };
    const flaw = await findUnpackable(this.reader, this.objects, step.tree, changes);
    if (flaw !== null) return { applied: false, message: flaw };
    return {
      applied: true,
      tree: step.tree,
      files: changes.map(({ file }) => file),
      ...(skipped.length > 0 && { skipped }),
    };
  }

  /** The merged content's id, or null if the edits conflict. `merge-tree` would need git 2.40. */
  private async mergeFile(path: string, versions: TreeEntry[]): Promise<string | null> {
    if (!versions.every(({ mode }) => mode.startsWith("100"))) return null;
    const copies = versions.map(({ id }) => ({ id, file: join(this.directory, `merge-${randomUUID()}`) }));
    try {
      for (const { id, file } of copies) await writeFile(file, await this.objects.read(id, path));
      const { ok, stdout: input } = await this.writer.attempt(["merge-file", "-p", ...copies.map(({ file }) => file)]);
      return ok ? await this.writer.text(["hash-object", "-w", "--stdin"], { input }) : null;
    } finally {
      for (const { file } of copies) await rm(file, { force: true });
    }
  }

  /** Given a series at once, git would rename or copy a file as it was before the first commit. */
  private async applyInTurn(tree: string, patch: string, skipped: string[]): Promise<Step> {
    const commits = splitCommits(patch);
    if (commits.length > 1 && !/^From [\da-f]{40}/m.test(patch)) {
      const paths = (await Promise.all(commits.map((commit) => this.pathsIn(commit)))).flat();
      if (new Set(paths).size < paths.length) {
        return { message: "A log does not say in which order its commits apply. Use git diff or git format-patch." };
      }
    }
    let step: Step = { tree };
    for (const commit of commits) {
      if ("message" in step) break;
      const mended = mendPatch(commit);
      skipped.push(...mended.skipped);
      step = await this.applyAnyReading(step.tree, mended.readings);
    }
    return step;
  }

  private async applyAnyReading(tree: string, readings: string[]): Promise<Step> {
    let message = "";
    for (const reading of readings) {
      const step = await this.applyExactly(tree, rewriteHeaders(reading, await this.objects.entries(tree)));
      if ("tree" in step) return step;
      message ||= step.message;
    }
    return { message };
  }

  private edit(tree: string, input: Buffer): Promise<string> {
    return this.withIndex(tree, async (env) => {
      await this.writer.bytes(["update-index", "--add", "--replace", "-z", "--index-info"], { env, input });
      return this.writer.text(["write-tree", "--missing-ok"], { env });
    });
  }

  private async applyExactly(tree: string, { text: input, unanchored }: PlainPatch): Promise<Step> {
    const paths = await this.pathsIn(input);
    const outside = paths.find((path) => /^\/|(^|[/\\])(\.\.|\.git)([/\\]|$)/i.test(path));
    if (outside !== undefined) return { message: `The path ${outside} is outside the tree.` };
    await this.copyFiles(tree, paths);

    function failed(stderr: string): Step {
      // Git repeats names and lines of the patch, which can be made to read like a fault.
      const fault = machineFault.exec(stderr)?.[1];
      if (fault && ![input, ...paths].some((text) => text.includes(fault))) {
        throw new InfrastructureError(`git apply failed: ${stderr}`);
      }
      return { message: stderr };
    }
    return this.withIndex(tree, async (env) => {
      // Without the first flag, git moves a hunk that has no context to the end of its file.
      const exact = unanchored.some((hunks) => hunks.length > 0) ? ["--unidiff-zero", "--verbose"] : [];
      const { ok, stderr } = await this.writer.attempt(["apply", "--cached", "--whitespace=nowarn", ...exact], {
        // A few bytes of a binary patch can stand for gigabytes.
        env: { ...env, GIT_ALLOC_LIMIT: "512m" },
        input,
      });
      if (!ok) return failed(stderr.replace(/^Checking patch .*\n/gm, ""));
      const reports = stderr.split(/^Checking patch /m).slice(1);
      if (unanchored.some((hunks, at) => hunks.some((hunk) => reports[at]?.includes(`\nHunk #${hunk} succeeded`)))) {
        return { message: "A hunk without context does not fit at the line that its header names." };
      }
      const written = await this.writer.attempt(["write-tree", "--missing-ok"], { env });
      return written.ok ? { tree: toText(written.stdout) } : failed(written.stderr);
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

  private async withIndex<T>(tree: string, work: (env: GitVariables) => Promise<T>): Promise<T> {
    const env = { GIT_INDEX_FILE: join(this.directory, `index-${randomUUID()}`) };
    try {
      await this.reader.bytes(["read-tree", checkId(tree)], { env });
      return await work(env);
    } finally {
      await rm(env.GIT_INDEX_FILE, { force: true });
    }
  }
}

/** One for each file, as Latin-1, which keeps every byte. */
function splitSections(patch: Buffer): string[] {
  return splitByFile(patch.toString("latin1"));
}

/**
 * Why the changes that gave `tree` cannot be written to a disk, or null. Git can hold trees that no file system can. A
 * patch that makes one has failed, and must not look like a fault.
 */
async function findUnpackable(
  git: Git,
  objects: ObjectReader,
  tree: string,
  changes: RawChange[],
): Promise<string | null> {
  for (const { file } of changes) {
    if (file.status !== "added" && file.status !== "renamed") continue;
    const shown = `The path ${JSON.stringify(file.path.slice(0, 60))}…`;
    if (encodePath(file.path).length > MOST_PATH_BYTES) return `${shown} is longer than ${MOST_PATH_BYTES} bytes.`;
    if (file.path.split("/").some((name) => encodePath(name).length > MOST_NAME_BYTES)) {
      return `${shown} has a name of more than ${MOST_NAME_BYTES} bytes.`;
    }
  }
  // A few lines of a patch can stand for many copies of a large file.
  if ((await countAddedBytes(git, changes)) > MOST_ADDED_BYTES) {
    return `The patch adds more than ${MOST_ADDED_BYTES / 2 ** 20} MiB to the tree.`;
  }
  for (const { file, after } of changes) {
    if (after === null || (await objects.entry(tree, file.path))?.mode !== LINK_MODE) continue;
    const target = await objects.read(after, file.path);
    if (target.length === 0 || target.length > MOST_PATH_BYTES || target.includes(0)) {
      return `The link ${JSON.stringify(file.path)} has no target of 1 to ${MOST_PATH_BYTES} bytes that a disk can hold.`;
    }
  }
  return null;
}

async function countAddedBytes(git: Git, changes: RawChange[]): Promise<number> {
  const signed = changes.flatMap(({ before, after }) => [
    ...(before ? [{ id: before, sign: -1 }] : []),
    ...(after ? [{ id: after, sign: 1 }] : []),
  ]);
  const input = signed.map(({ id }) => `${id}\n`).join("");
  const sizes = (await git.text(["cat-file", "--batch-check=%(objectsize)"], { input })).split("\n");
  return signed.reduce((sum, { sign }, at) => sum + sign * (Number(sizes[at]) || 0), 0);
}
