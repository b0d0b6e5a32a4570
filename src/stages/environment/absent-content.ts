import { posix } from "node:path";
import type { Source } from "../../git/source.js";

const lfsPointer = "version https://git-lfs.github.com/spec/";

/** A submodule or an LFS object that the tree only points to, and that the log of a failure mentions. */
export async function absentContent(source: Source, tree: string, log: string) {
  const submodules = (await source.readFile(tree, ".gitmodules"))?.toString("utf8") ?? "";
  for (const [, path = ""] of submodules.matchAll(/^\s*path\s*=\s*(.*\S)/gm)) {
    if (log.includes(path)) {
      return { reason: "submodule_missing", detail: `The submodule ${path} is needed.` } as const;
    }
  }
  const files = await source.listFiles(tree);
  let usesLfs = false;
  for (const path of files.filter((file) => posix.basename(file) === ".gitattributes")) {
    usesLfs ||= (await source.readFile(tree, path))?.includes("filter=lfs") ?? false;
  }
  for (const path of usesLfs ? files : []) {
    if (!log.includes(posix.basename(path))) continue;
    if ((await source.readFile(tree, path))?.toString("utf8", 0, lfsPointer.length) === lfsPointer) {
      return { reason: "lfs_object_missing", detail: `${path} is only a pointer to a Git LFS object.` } as const;
    }
  }
  return null;
}
