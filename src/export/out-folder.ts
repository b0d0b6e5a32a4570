import { existsSync, mkdirSync, readdirSync, renameSync } from "node:fs";
import { copyFile, lstat, readdir, readFile, writeFile } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import { z } from "zod";
import { InfrastructureError, messageOf } from "../errors.js";
import { IGNORE_FILE } from "../formats/git-ignore.js";
import { quoted } from "../io/problems.js";
import { Destination, isDraftFolder, resolveLinks, withDraftFolder } from "../io/write.js";
import { hashFile } from "../store/hash.js";
import { RECORD_FILE } from "./contract.js";

const recordSchema = z.object({ tool_version: z.string(), checksums: z.record(z.string(), z.string()) });

/** Where an export goes: a new or empty folder, or one that holds an earlier export exactly as it was written. */
export class OutFolder {
  private readonly destination: Destination;

  private constructor(
    private readonly shown: string,
    readonly path: string,
  ) {
    this.destination = new Destination("the export", shown);
  }

  /** Creates nothing. `inUse` has the paths that the command needs, by what to call them. */
  static async check(out: string, inUse: Record<string, string>): Promise<OutFolder> {
    const folder = new OutFolder(out, await resolveLinks(out));
    await folder.destination.check();
    for (const [what, path] of Object.entries(inUse)) {
      const within = relative(folder.path, await resolveLinks(path));
      if (!/^\.\.(\/|$)/.test(within)) folder.destination.refuse(`${what} is in it`);
    }
    await folder.checkContents();
    return folder;
  }

  /** `write` fills a hidden folder and returns what the record should say. If it throws, nothing has changed. */
  async fill<T extends { tool_version: string }>(write: (directory: string) => Promise<T>): Promise<T> {
    // A folder that exists may be a mount point, or some shell's working directory, so it stays and its entries move.
    const home = await this.destination.check();
    return withDraftFolder(home, async (fresh) => {
      const record = await write(fresh);
      const checksums: Record<string, string> = {};
      for (const name of await filesUnder(fresh)) checksums[name] = await hashFile(join(fresh, name));
      await writeFile(join(fresh, RECORD_FILE), `${JSON.stringify({ ...record, checksums }, null, 2)}\n`);
      for (const name of await this.checkContents()) {
        if (name in checksums) await copyFile(join(this.path, name), join(fresh, name));
      }
      this.swap(fresh, `${fresh}-replaced`);
      return record;
    }).catch((error) => {
      if (!(error instanceof Error && "syscall" in error)) throw error;
      throw new InfrastructureError(`The export could not be written to ${this.shown}: ${messageOf(error)}`);
    });
  }

  /** Synchronous, so that no Ctrl-C comes between the steps. */
  private swap(fresh: string, old: string): void {
    if (!existsSync(this.path)) {
      mkdirSync(dirname(this.path), { recursive: true });
      renameSync(fresh, this.path);
      return;
    }
    mkdirSync(old);
    const moves = (from: string, to: string) =>
      readdirSync(from).flatMap((name) => (isDraftFolder(name) ? [] : [[join(from, name), join(to, name)] as const]));
    const done: (readonly [string, string])[] = [];
    try {
      for (const move of [...moves(this.path, old), ...moves(fresh, this.path)]) {
        renameSync(...move);
        done.unshift(move);
      }
    } catch (error) {
      for (const [from, to] of done) renameSync(to, from);
      throw error;
    }
  }

  /** Returns those of our .gitignore files that were edited, as they may be. */
  private async checkContents(): Promise<string[]> {
    const unreadable = (error: unknown): never => this.destination.refuse(messageOf(error));
    if (!existsSync(this.path)) return [];
    const entries = (await readdir(this.path).catch(unreadable)).filter((name) => !isDraftFolder(name));
    if (entries.length === 0) return [];
    const record = await readFile(join(this.path, RECORD_FILE), "utf8")
      .then((text) => recordSchema.parse(JSON.parse(text)))
      .catch(() => this.destination.refuse("it is neither empty nor an earlier export"));
    const written = new Map(Object.entries(record.checksums));
    const edited: string[] = [];
    for (const name of await filesUnder(this.path).catch(unreadable)) {
      // Python leaves these when it imports a module of the export.
      if (name === RECORD_FILE || /^__pycache__\/[^/]+\.pyc$/.test(name)) continue;
      const path = join(this.path, name);
      if (!written.has(name)) this.destination.refuse(`${quoted(name)} was added to the export that is there`);
      const isFile = (await lstat(path)).isFile();
      if (isFile && written.get(name) === (await hashFile(path).catch(unreadable))) continue;
      if (isFile && basename(name) === IGNORE_FILE) edited.push(name);
      else this.destination.refuse(`${quoted(name)} was edited in the export that is there`);
    }
    return edited;
  }
}

/** Links are listed and not followed. */
async function filesUnder(root: string, folder = ""): Promise<string[]> {
  const names: string[] = [];
  for (const entry of await readdir(join(root, folder), { withFileTypes: true })) {
    const name = join(folder, entry.name);
    if (!isDraftFolder(name)) names.push(...(entry.isDirectory() ? await filesUnder(root, name) : [name]));
  }
  return names.sort();
}
