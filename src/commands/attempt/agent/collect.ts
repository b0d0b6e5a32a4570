// Makes a patch of the files that an agent left in its sandbox.

import { randomUUID } from "node:crypto";
import { z } from "zod";
import type { SandboxCommand } from "../../../ecosystems/trees.js";
import { InfrastructureError } from "../../../errors.js";
import type { Sandbox } from "../../../sandbox/contract.js";
import { describeLeftOut, keepWithinLimits } from "../../../tasks/patch-size.js";
import type { SecretMask } from "../secrets.js";
import { type FileReplacement, type StartingPoint, toBytes } from "./starting-point.js";

/** Git refuses these names on some file system or other. */
const UNSTORABLE = /(^|[/\\])(\.\.?|\.git[ .]*|git~1[ .]*)([/\\:]|$)|^\/|\/\/|\/$|\0/i;
const READ_SECONDS = 600;

export interface Collection {
  start: StartingPoint;
  reader: SolverTreeReader;
  /** The tree after its build, before the agent ran. */
  built: Listing;
  artefacts: string[];
  secrets: SecretMask;
}

/** The patch from the base to the files that the agent left. The notes say what is not in it. */
export async function collectPatch(
  collection: Collection,
): Promise<{ patch: string; notes: string[]; masked: boolean }> {
  const { start, reader, built } = collection;
  const now = await reader.list();
  const changed = [...now.files.values()].filter(({ path, mode, digest }) => {
    const before = built.files.get(path);
    return before?.digest !== digest || before.mode !== mode;
  });
  const deleted = [...start.files.keys()].filter((path) => built.files.has(path) && !now.files.has(path));
  const { files, notes } = await chooseFiles(changed, now.staged, collection);

  const contents = await reader.read(files);
  // What the repository already says is no secret, and masking it would break the code.
  const texts = [...contents, ...files.map(({ path }) => toBytes(path))];
  const secrets = await collection.secrets.newIn(texts, (text) => start.holds(text));
  if (secrets.any) notes.push("The agent wrote a value of --env into the tree. The patch has *** in its place.");
  const written = files.map(({ path, mode }, at): FileReplacement => {
    const name = start.files.has(path) ? path : secrets.maskBytes(toBytes(path)).toString("latin1");
    return { path: name, file: { mode, content: secrets.maskBytes(contents[at] ?? Buffer.alloc(0)) } };
  });
  const patch = await start.makePatch([...deleted.map((path) => ({ path, file: null })), ...written]);
  return { patch, notes, masked: secrets.any };
}

/** An edit of the base's files always counts. A new file does unless it is a by-product. */
async function chooseFiles(changed: ListedFile[], staged: Set<string>, { start, built, artefacts }: Collection) {
  const notes: string[] = [];
  function note(why: string, files: ListedFile[]): void {
    const paths = files.map(({ path }) => toBytes(path).toString());
    notes.push(describeLeftOut(why, paths));
  }
  function without(files: ListedFile[], why: string | null, isOut: (file: ListedFile) => boolean): ListedFile[] {
    const out = new Set(files.filter(isOut));
    if (why !== null && out.size > 0) note(why, [...out]);
    return files.filter((file) => !out.has(file));
  }

  const edited = changed.filter(({ path }) => start.files.has(path));
  let added = changed.filter(({ path }) => !start.files.has(path));
  added = without(added, "as git cannot store the name", ({ path }) => UNSTORABLE.test(path));
  const paths = added.map(({ path }) => path);
  const [byProducts, ignored] = [await start.findIgnored(paths, artefacts), await start.findIgnored(paths)];
  added = without(added, null, ({ path }) => byProducts.has(path) && !staged.has(path));
  added = without(added, "as build artefacts", ({ path }) => byProducts.has(path) || built.files.has(path));
  added = without(added, "as ignored and not staged", ({ path }) => ignored.has(path) && !staged.has(path));
  return { files: keepWithinLimits({ edited, added }, note), notes };
}

const listingSchema = z.object({
  files: z.array(z.tuple([z.string(), z.enum(["100644", "100755", "120000"]), z.string(), z.int().nonnegative()])),
  staged: z.array(z.string()),
});

interface ListedFile {
  path: string;
  mode: string;
  digest: string;
  size: number;
}

export interface Listing {
  files: Map<string, ListedFile>;
  /** What git's index names, if it can still be read. */
  staged: Set<string>;
}

/** Runs an ecosystem's `SolverKit.reader`. */
export class SolverTreeReader {
  constructor(
    private readonly sandbox: Sandbox,
    private readonly reader: SandboxCommand,
  ) {}

  async list(): Promise<Listing> {
    const { files, staged } = listingSchema.parse(JSON.parse((await this.call(["list"], [])).toString()));
    return {
      files: new Map(files.map(([path, mode, digest, size]) => [path, { path, mode, digest, size }])),
      staged: new Set(staged),
    };
  }

  async read(files: ListedFile[]): Promise<Buffer[]> {
    if (files.length === 0) return [];
    const paths = files.map(({ path }) => path);
    const all = await this.call(["read", "paths.json"], paths);
    let at = 0;
    const contents = files.map(({ size }) => {
      at += size;
      return all.subarray(at - size, at);
    });
    if (at !== all.length) throw new InfrastructureError("The tree changed while it was being read.");
    return contents;
  }

  private async call(words: string[], paths: string[]): Promise<Buffer> {
    const { sandbox, reader } = this;
    const cwd = `${sandbox.paths.scratch}/.read-${randomUUID()}`;
    await sandbox.writeFiles(cwd, { "paths.json": JSON.stringify(paths) });
    const options = { cwd, env: reader.env, timeoutSeconds: READ_SECONDS };
    const { exitCode, timedOut, stderr } = await sandbox.exec([...reader.command, ...words, "out"], options);
    const output = exitCode === 0 ? await sandbox.readFile(`${cwd}/out`) : null;
    if (output) return output;
    const reason = timedOut ? "it took too long" : stderr.trim().split("\n").at(-1) || `status ${exitCode}`;
    throw new InfrastructureError(`The tree could not be read: ${reason}`);
  }
}
