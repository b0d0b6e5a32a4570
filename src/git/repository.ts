import { Readable } from "node:stream";
import { InfrastructureError, InputError, messageOf } from "../errors.js";
import { type BasePack, findBaseFlaw, mirrorBasePack, writeBasePack } from "./base-pack.js";
import { Git, toText } from "./command.js";
import { type Commit, parseCommit } from "./commits.js";
import { type ChangedFileLines, DiffReader } from "./diffs.js";
import { type HistoryRange, type LoggedChange, listChangedFiles, readHistory } from "./history.js";
import { parseLocation } from "./location.js";
import { type Mirror, mirrorLocal, mirrorRemote } from "./mirror.js";
import { checkId, ObjectReader, submoduleMode } from "./objects.js";
import { splitFields } from "./paths.js";
import { type Applied, type FileChange, MissingObjectError, type Source, type Submodule } from "./source.js";
import { Submodules } from "./submodules.js";
import { type NewCommit, type Picked, TreeEditor } from "./trees.js";

/** Opens a path, a git URL or owner/name. All that is written goes under `cacheDirectory`. */
export async function openRepository(location: string, cacheDirectory: string): Promise<Repository> {
  const parsed = parseLocation(location);
  return new Repository(
    parsed.kind === "path"
      ? await mirrorLocal(parsed.path, cacheDirectory)
      : await mirrorRemote(parsed.url, cacheDirectory),
  );
}

/** Opens commits that `packBases` wrote. They have no parents and no tags. */
export async function openBasePack(pack: BasePack, cacheDirectory: string): Promise<Repository> {
  return new Repository(await mirrorBasePack(pack, cacheDirectory));
}

export class Repository implements Source {
  /** owner/name where it is hosted, otherwise the folder's name. */
  readonly name: string;
  /** A network URL without credentials, and the absolute path of a local repository. */
  readonly origin: { url: string | null; path: string | null };
  readonly warnings: string[];
  private readonly git: Git;
  private readonly objects: ObjectReader;
  private readonly diffs: DiffReader;
  private readonly trees: TreeEditor;
  private readonly modules: Submodules;

  constructor(mirror: Mirror) {
    const { directory, borrowedObjects, name, origin, warnings } = mirror;
    this.name = name;
    this.origin = origin;
    this.warnings = warnings;
    this.git = Git.forMirror(directory, borrowedObjects);
    this.objects = new ObjectReader(this.git);
    this.diffs = new DiffReader(this.git);
    this.trees = new TreeEditor(directory, this.git, Git.forMirror(directory), this.objects);
    this.modules = new Submodules(mirror, this.git, this.objects);
  }

  /** The full id of the commit that a hash, branch, tag or expression such as `HEAD~2` names. */
  async resolveCommit(revision: string): Promise<string> {
    const id = await this.findCommit(revision);
    if (id) return id;
    throw new InputError(
      `Unknown commit ${JSON.stringify(revision)}: ${this.name} has no such commit, or more than one.`,
    );
  }

  /** A whole id costs no process, since one is asked about for every task of a set. */
  async hasCommit(revision: string): Promise<boolean> {
    const isId = /^[\da-f]{40,64}$/.test(revision);
    return (await (isId ? this.objects.find(`${revision}^{commit}`) : this.findCommit(revision))) !== null;
  }

  /** Where the first parents of HEAD end. */
  findRootCommit(): Promise<string> {
    return this.git.text(["rev-list", "--first-parent", "--max-parents=0", "HEAD", "--"]);
  }

  /** A commit has more than any of its ancestors, whatever their dates say. */
  async countAncestors(commit: string): Promise<number> {
    return Number(await this.git.text(["rev-list", "--count", checkId(commit), "--"]));
  }

  /** The first-parent changes of HEAD, or the commits named, newest first. */
  async *history({ since, until, commits }: HistoryRange): AsyncGenerator<LoggedChange> {
    const named: string[] = [];
    for (const revision of commits ?? []) named.push(await this.resolveCommit(revision));
    yield* readHistory(this.git, this.objects, { since, until, commits: named });
  }

  /** Null if the repository lacks it. */
  async commit(id: string): Promise<Commit | null> {
    const object = await this.objects.find(id);
    return object && parseCommit(id, object);
  }

  /** The files that differ between two commits, as `history` lists them. */
  async filesBetween(base: string, commit: string): Promise<FileChange[]> {
    for await (const files of listChangedFiles(this.git, [{ id: checkId(commit), base: checkId(base) }])) return files;
    throw new Error(`git listed no files for ${commit}`);
  }

  /** The lines that differ between two commits. Throws MissingObjectError or TooLargeError. */
  diff(base: string, commit: string): Promise<ChangedFileLines[]> {
    return this.diffs.read(base, commit);
  }

  /** Files and links, but not submodules. */
  async listFiles(tree: string): Promise<string[]> {
    return [...(await this.objects.entries(tree))]
      .filter(([, { mode }]) => mode !== submoduleMode)
      .map(([path]) => path);
  }

  async readFile(tree: string, path: string): Promise<Buffer | null> {
    const entry = await this.objects.entry(tree, path);
    return entry && entry.mode !== submoduleMode ? this.objects.read(entry.id, path) : null;
  }

  /** For each text file of a tree that has any of these as a whole word, those that it has. */
  async findWords(tree: string, words: string[]): Promise<Map<string, Set<string>>> {
    const found = new Map<string, Set<string>>();
    // One search for each word, since a list of files is short where a list of a common word's matches is not.
    for (const word of new Set(words)) {
      const options = ["--files-with-matches", "-z", "-I", "--word-regexp", "--fixed-strings"];
      const { ok, stdout, stderr } = await this.git.attempt(["grep", ...options, "-e", word, checkId(tree), "--"]);
      // No match is a failure too, and a file that a partial clone lacks is only an "error:".
      if (!ok && /^fatal:/m.test(stderr)) throw new InfrastructureError(`git grep failed: ${stderr}`);
      for (const path of splitFields(stdout).map((field) => field.slice(tree.length + 1))) {
        found.set(path, (found.get(path) ?? new Set<string>()).add(word));
      }
    }
    return found;
  }

  patch(from: string, to: string, files: FileChange[]): Promise<string> {
    return this.trees.patch(from, to, files);
  }

  async apply(tree: string, patch: string): Promise<Applied> {
    const result = await this.trees.apply(tree, patch);
    if (result.applied) this.modules.noteEdit(result.tree, tree);
    return result;
  }

  async restore(tree: string, from: string, paths: string[]): Promise<string> {
    const restored = await this.trees.restore(tree, from, paths);
    this.modules.noteEdit(restored, tree);
    return restored;
  }

  /** A cherry-pick. It fails only for a conflict in the paths of `strict`: elsewhere the change's version wins. */
  pick(onto: string, change: { base: string; commit: string }, strict: string[]): Promise<Picked> {
    return this.trees.pick(onto, change, strict);
  }

  /** Into our mirror only, and on no branch. */
  writeCommit(commit: NewCommit): Promise<string> {
    return this.trees.writeCommit(commit);
  }

  submodules(tree: string): Promise<Submodule[]> {
    return this.modules.list(tree);
  }

  archive(tree: string): Readable {
    return Readable.from(this.archiveChunks(tree), { objectMode: false });
  }

  /** Why `packBases` cannot take this commit, or null. */
  findBaseFlaw(commit: string): Promise<string | null> {
    return findBaseFlaw(this.git, commit);
  }

  /** Writes these commits and their trees, without history, to a new file. They may be those of submodules. */
  packBases(commits: string[], file: string): Promise<void> {
    return writeBasePack(this.git, commits, file);
  }

  async describe(commit: string): Promise<{ tag: string; distance: number } | null> {
    const { stdout } = await this.git.attempt(["describe", "--tags", "--long", checkId(commit)]);
    const [, tag, distance] = /^(.+)-(\d+)-g[\da-f]+$/.exec(toText(stdout)) ?? [];
    return tag === undefined ? null : { tag, distance: Number(distance) };
  }

  async readDate(tree: string): Promise<string | null> {
    const { stdout } = await this.git.attempt(["rev-list", "--timestamp", "--no-walk", `${checkId(tree)}^{commit}`]);
    const date = new Date(Number.parseInt(toText(stdout), 10) * 1_000);
    return Number.isNaN(date.getTime()) ? null : date.toISOString();
  }

  async close(): Promise<void> {
    await Promise.all([this.objects.close(), this.diffs.close()]);
  }

  private async findCommit(revision: string): Promise<string | null> {
    if (/^[-^]|\0/.test(revision)) return null;
    const { ok, stdout } = await this.git.attempt(["rev-parse", "--verify", "--quiet", `${revision}^{commit}`]);
    return ok ? toText(stdout) : null;
  }

  private async *archiveChunks(tree: string): AsyncGenerator<Uint8Array> {
    const present = (await this.submodules(tree)).filter(({ absent }) => absent === null);
    const whole = present.length > 0 ? await this.trees.graft(tree, present) : tree;
    // Given a commit, git would write its id into the tar.
    const args = ["-c", "tar.umask=022", "archive", "--format=tar", `${checkId(whole)}^{tree}`];
    try {
      yield* this.git.stream(args);
    } catch (error) {
      const missing = /invalid object \d+ \w+ for '(.*)'|cannot (?:read|stream blob) '?(\w+)/.exec(messageOf(error));
      throw missing ? new MissingObjectError(missing[1] ?? `the file with the id ${missing[2]}`) : error;
    }
  }
}
