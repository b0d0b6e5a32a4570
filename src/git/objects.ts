import { InfrastructureError } from "../errors.js";
import { BatchProcess } from "./batch.js";
import type { Git } from "./command.js";
import { encodePath, splitFields } from "./paths.js";
import { MissingObjectError } from "./source.js";

export interface TreeEntry {
  mode: string;
  id: string;
}

export const submoduleMode = "160000";
const rememberedTrees = 8;
const FILE_LIMIT = { what: "A file of the repository", bytes: 256 * 2 ** 20 };

/** Guards against an id being read as an option, or as a second request to a batch process. */
export function checkId(id: string): string {
  if (!/^[\w][\w./^~{}-]*$/.test(id)) throw new InfrastructureError(`${JSON.stringify(id)} is not an object's id.`);
  return id;
}

function measureReply(output: Buffer): number | null {
  const end = output.indexOf("\n");
  if (end === -1) return null;
  const size = / (\d+)$/.exec(output.toString("latin1", 0, end))?.[1];
  return size === undefined ? end + 1 : end + Number(size) + 2;
}

/** Some tools have written a zero before the mode. */
function isFolder({ mode }: TreeEntry): boolean {
  return /^0*40000$/.test(mode);
}

/** `reply` holds a tree: a line that begins with its id, and then `MODE NAME\0` and a binary id for each entry. */
function findChild(reply: Buffer, name: Buffer): TreeEntry | undefined {
  const idBytes = reply.indexOf(0x20) / 2;
  for (let start = reply.indexOf(0x0a) + 1; start < reply.length - 1; ) {
    const space = reply.indexOf(0x20, start);
    const end = reply.indexOf(0, space);
    if (space === -1 || end === -1) break;
    const next = end + 1 + idBytes;
    if (end - space - 1 === name.length && name.compare(reply, space + 1, end) === 0) {
      return { mode: reply.toString("latin1", start, space), id: reply.toString("hex", end + 1, next) };
    }
    start = next;
  }
  return undefined;
}

/** Reads objects and trees without a process for each. */
export class ObjectReader {
  private readonly batch: BatchProcess;
  private readonly trees = new Map<string, Map<string, TreeEntry>>();

  constructor(private readonly git: Git) {
    this.batch = new BatchProcess(git, ["cat-file", "--batch"], measureReply, FILE_LIMIT);
  }

  /** Null when the object is missing. */
  async find(id: string): Promise<Buffer | null> {
    const reply = await this.batch.request(checkId(id));
    const start = reply.indexOf("\n") + 1;
    return start === reply.length ? null : reply.subarray(start, -1);
  }

  async read(id: string, description: string): Promise<Buffer> {
    const content = await this.find(id);
    if (content === null) throw new MissingObjectError(description);
    return content;
  }

  /** One of `entries`. Only the folders on its path are read, since listing a whole tree takes a process. */
  async entry(tree: string, path: string): Promise<TreeEntry | undefined> {
    const known = this.trees.get(tree);
    if (known) return known.get(path);
    let found: TreeEntry | undefined = { mode: "40000", id: checkId(tree) };
    for (const name of path.split("/")) {
      if (!found || !isFolder(found)) return undefined;
      const reply: Buffer = await this.batch.request(`${found.id}^{tree}`);
      // The folder is missing, and the listing's error says why.
      if (reply.indexOf(0x0a) === reply.length - 1) return (await this.entries(tree)).get(path);
      found = findChild(reply, encodePath(name));
    }
    return found && !isFolder(found) ? found : undefined;
  }

  /** Every file, link and submodule of a tree, by path. */
  async entries(tree: string): Promise<Map<string, TreeEntry>> {
    const known = this.trees.get(tree);
    if (known) return known;
    const entries = new Map<string, TreeEntry>();
    for (const line of splitFields(await this.git.bytes(["ls-tree", "-r", "-z", checkId(tree)]))) {
      const tab = line.indexOf("\t");
      const [mode = "", , id = ""] = line.slice(0, tab).split(" ");
      entries.set(line.slice(tab + 1), { mode, id });
    }
    this.trees.set(tree, entries);
    for (const oldest of [...this.trees.keys()].slice(0, -rememberedTrees)) this.trees.delete(oldest);
    return entries;
  }

  close(): Promise<void> {
    return this.batch.close();
  }
}
