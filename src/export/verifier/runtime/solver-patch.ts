import { randomUUID } from "node:crypto";
import { lstatSync, readlinkSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join, posix } from "node:path";
import { execa } from "execa";
import { messageOf } from "../../../errors.js";
import type { Task } from "../../../formats/task.js";
import { Git, sealedEnvironment } from "../../../git/command.js";
import { parseRawChanges } from "../../../git/diffs.js";
import { encodePath, splitFields } from "../../../git/paths.js";
import type { FileChange, Source } from "../../../git/source.js";
import { unmeasured, type Verdict } from "../../../scoring/result.js";
import { describeLeftOut, keepWithinLimits } from "../../../tasks/patch-size.js";

const TRIAL_BYTES = 16 * 2 ** 20;
const MACHINE_FAULT = /No space left on device|Read-only file system|Dis[ck] quota exceeded|Input\/output error/;

interface Trees {
  task: Task;
  source: Source;
  /** That of `source`. */
  gitDirectory: string;
  /** For copies. */
  work: string;
  /** Folders: the tree before the solver's work, and after it. */
  start: string;
  end: string;
  /** Hears which files are not in the patch. */
  note(text: string): void;
}

/** What the solver changed, as a patch to the base, or a verdict if there is nothing to score. */
export async function solverPatch(trees: Trees): Promise<string | Verdict> {
  const { task, source, gitDirectory } = trees;
  const base = task.base_commit;
  const git = new Git({ ...sealedEnvironment(), GIT_DIR: gitDirectory });
  const expert = await source.apply(base, task.patch);
  const experts = new Set(expert.applied ? expert.files.map(({ path }) => path) : []);
  const start = await snapshot(git, trees, trees.start, experts);
  const end = await snapshot(git, trees, trees.end, experts).catch((error) => blameTree(error, trees.work));
  if (typeof end !== "string") return end;

  // What a build adds is made again from the patched source. A stale copy could keep that from happening.
  const built = (await changes(git, base, start)).filter(
    ({ status, path }) => status === "added" && !experts.has(path),
  );
  const products = new Set(built.map(({ path }) => path));
  const edited = new Set((await changes(git, start, end)).map(({ path }) => path));
  const files = (await changes(git, base, end)).filter(
    (file) => edited.has(file.path) && !products.has(file.path) && !isLostLink(trees.start, file),
  );
  if (files.length === 0) return unmeasured("empty", "the tree is unchanged");
  const kept = dropOversized(files, await readSizes(git, end), trees);
  if (kept.length === 0) return unmeasured("empty", "the changed files are too large");
  return source.patch(base, end, kept);
}

function dropOversized(files: FileChange[], sizes: Map<string, number>, { note }: Trees): FileChange[] {
  const sized = files.map((file) => ({ ...file, size: sizes.get(file.path) ?? 0 }));
  const added = sized.filter(({ status }) => status === "added");
  const edited = sized.filter(({ status }) => status !== "added");
  return keepWithinLimits({ edited, added }, (why, out) => {
    const paths = out.map(({ path }) => path);
    note(describeLeftOut(why, paths));
  });
}

/** The same steps have just worked on the starting tree. So if the disk still takes a file, it is what the solver left. */
async function blameTree(error: unknown, work: string): Promise<Verdict> {
  await writeFile(join(work, randomUUID()), Buffer.alloc(TRIAL_BYTES, 1));
  return unmeasured("not_applied", `the tree cannot be read: ${messageOf(error).slice(-300)}`);
}

/** A folder as a git tree: the base's files, and new ones that are not ignored or that the expert adds too. */
async function snapshot(git: Git, { task, work, start }: Trees, folder: string, experts: Set<string>): Promise<string> {
  // Git must not meet a solver's repository, whose settings can run commands, or a pipe, on which it would wait.
  const copy = join(work, randomUUID());
  await execa("cp", ["-RP", "--preserve=mode", "--", folder, copy]);
  const foreign = ["(", "-iname", ".git", "-o", "!", "-type", "d", "!", "-type", "f", "!", "-type", "l", ")"];
  await execa("find", [copy, ...foreign, "-prune", "-execdir", "rm", "-rf", "--", "{}", "+"]);

  // The image's own list of what builds and tests leave behind.
  const excludes = ["-c", `core.excludesFile=${join(start, ".git/info/exclude")}`];
  const tree = new Git({ ...git.env, GIT_WORK_TREE: copy, GIT_INDEX_FILE: `${copy}.index` }, ["-C", copy, ...excludes]);
  await tree.bytes(["read-tree", task.base_commit]);
  // A name that git cannot hold is no part of a patch.
  const { ok, stderr } = await tree.attempt(["add", "--all", "--ignore-errors"]);
  if (!ok && (MACHINE_FAULT.test(stderr) || /^fatal: /m.test(stderr))) throw new Error(`git add failed: ${stderr}`);
  const ignored = splitFields(await tree.bytes(["ls-files", "-z", "--others"])).filter((path) => experts.has(path));
  const input = Buffer.concat(ignored.map((path) => encodePath(`${path}\0`)));
  await tree.bytes(["update-index", "--add", "-z", "--stdin"], { input });
  const id = await tree.text(["write-tree"]);
  await execa("rm", ["-rf", "--", copy]);
  return id;
}

/** Harbor does not deliver a link that leads out of the tree. */
function isLostLink(start: string, { path, status }: FileChange): boolean {
  const link = encodePath(join(start, path));
  if (status !== "deleted" || !lstatSync(link, { throwIfNoEntry: false })?.isSymbolicLink()) return false;
  const target = readlinkSync(link);
  return posix.isAbsolute(target) || /^\.\.(\/|$)/.test(posix.join(posix.dirname(path), target));
}

async function changes(git: Git, from: string, to: string): Promise<FileChange[]> {
  const listing = await git.bytes(["diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules", from, to]);
  return parseRawChanges(splitFields(listing)).map(({ file }) => file);
}

async function readSizes(git: Git, tree: string): Promise<Map<string, number>> {
  const lines = splitFields(await git.bytes(["ls-tree", "-r", "-z", "--long", tree]));
  return new Map(
    lines.map((line) => {
      const tab = line.indexOf("\t");
      return [line.slice(tab + 1), Number(line.slice(0, tab).split(" ").at(-1))];
    }),
  );
}
