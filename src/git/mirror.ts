import { createHash, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { simpleGit } from "simple-git";
import { sealedEnvironment } from "./command.js";

/** Our own bare repository for one of the user's, and what was learnt while bringing it up to date. */
export interface Mirror {
  directory: string;
  /** The object folder of a local repository, which is only ever read. */
  borrowedObjects: string | null;
  name: string;
  origin: { url: string | null; path: string | null };
  warnings: string[];
}

/** The diff driver of every file. It is undefined, and so has no effect, unless a command defines it. */
export const diffDriver = "perfmine";

// These outrank every .gitattributes in the history.
const attributes = `* -text -ident -filter -export-ignore -export-subst !eol !working-tree-encoding !whitespace diff=${diffDriver}\n`;

export function mirrorDirectory(cacheDirectory: string, name: string, identity: string): string {
  const hash = createHash("sha256").update(identity).digest("hex").slice(0, 12);
  return resolve(cacheDirectory, `${name.replace(/[^\w-]+/g, "-").slice(0, 60)}-${hash}.git`);
}

/** Creates the repository unless it exists. It appears whole or not at all, even if `fill` is interrupted. */
export async function createMirror(
  directory: string,
  sampleId: string,
  fill?: (draft: string) => Promise<void>,
): Promise<void> {
  if (existsSync(directory)) return;
  await mkdir(dirname(directory), { recursive: true });
  const draft = await mkdtemp(`${directory}.draft-`);
  try {
    const env = { ...sealedEnvironment(), GIT_DEFAULT_REF_FORMAT: "files" };
    const git = simpleGit(draft, { allowEnvironment: Object.keys(env), unsafe: { allowUnsafeConfigPaths: true } });
    await git.env(env).init(true, [`--object-format=${sampleId.length === 64 ? "sha256" : "sha1"}`]);
    await mkdir(join(draft, "info"), { recursive: true });
    await writeFile(join(draft, "info", "attributes"), attributes);
    await fill?.(draft);
    await rename(draft, directory).catch((error: unknown) => {
      // Another run may have got there first.
      if (!existsSync(directory)) throw error;
    });
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

export async function replaceFile(path: string, content: string | Buffer): Promise<void> {
  const draft = `${path}.${randomUUID()}`;
  await writeFile(draft, content);
  await rename(draft, path);
}
