import { posix } from "node:path";
import type { Source } from "../../git/source.js";
import { licencesIn } from "./licence-texts.js";

export interface FoundLicence {
  /** The SPDX ids of the texts that were recognised. Empty says nothing about the terms. */
  ids: string[];
  /** By their paths in the repository. Empty if it has no licence file. */
  files: Record<string, Buffer>;
}

const TERMS = /^([\w.]+[-_])?((un)?licen[cs]es?|copying3?|copyright)([-_.][\w .+-]*)?$/i;
const NOTICES = /^(notices?|patents)([-_.][\w.+-]*)?$/i;
const IN_FOLDER = /^licen[cs]es?\/\w[\w .+-]*$/i;
const CODE = /\.(py[ic]?|[cm]?[jt]s|go|rs|c|h|cpp|java|rb|sh|json|ya?ml|toml|cfg|ini|tmpl|tpl)$/i;
const LONGEST_LINK = 1024;

/** The licence files at the root of a tree, and those in its folder of licences. */
export async function findLicence(source: Source, tree: string): Promise<FoundLicence> {
  const paths = (await source.listFiles(tree)).filter((path) => !CODE.test(path)).sort();
  // The plainest name is the project's own.
  const terms = paths.filter((path) => TERMS.test(path)).sort((a, b) => a.length - b.length);
  const inFolder = paths.filter((path) => IN_FOLDER.test(path));
  const files: Record<string, Buffer> = {};
  for (const path of [...terms, ...inFolder, ...paths.filter((path) => NOTICES.test(path))]) {
    const content = await readThroughLink(source, tree, path);
    if (content) files[path] = content;
  }
  // Beside a licence at the root, the folder holds those of other people's code.
  const ids = (terms.length > 0 ? terms : inFolder).flatMap((path) => licencesIn(textOf(files[path])));
  return { ids: [...new Set(ids)], files };
}

/** A link's content is the path of its target, which is looked for only in the tree. */
async function readThroughLink(source: Source, tree: string, path: string): Promise<Buffer | null> {
  const content = await source.readFile(tree, path);
  if (!content || content.length > LONGEST_LINK) return content;
  return (await source.readFile(tree, posix.join(posix.dirname(path), content.toString("utf8")))) ?? content;
}

/** The words that matter are ASCII, which UTF-16 only pads with zeros. */
function textOf(content: Buffer | undefined): string {
  return content?.toString("latin1").replaceAll("\0", "") ?? "";
}
