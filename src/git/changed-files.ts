import type { FileChange } from "./source.js";

/** A changed file, with the ids of its content. An id is null where there is no file, or a submodule. */
export interface RawChange {
  file: FileChange;
  before: string | null;
  after: string | null;
}

/** How many paths follow a `:mode mode id id status` field in the output of `--raw -z`. */
function pathCount(header: string): number {
  return / R\d*$/.test(header) ? 2 : 1;
}

export function fileChange(header: string, [first = "", second]: string[]): FileChange {
  if (second !== undefined) return { path: second, status: "renamed", old_path: first };
  return { path: first, status: header.endsWith("A") ? "added" : header.endsWith("D") ? "deleted" : "modified" };
}

export function parseRawChanges(fields: string[]): RawChange[] {
  const changes: RawChange[] = [];
  for (let index = 0; index < fields.length; ) {
    const header = fields[index++] ?? "";
    const paths = fields.slice(index, index + pathCount(header));
    index += paths.length;
    const [oldMode = "", newMode = "", oldId = "", newId = ""] = header.slice(1).split(" ");
    changes.push({ file: fileChange(header, paths), before: blobId(oldMode, oldId), after: blobId(newMode, newId) });
  }
  return changes;
}

function blobId(mode: string, id: string): string | null {
  return /^1[02]/.test(mode) ? id : null;
}

export function pathsOf(file: FileChange): string[] {
  return file.old_path === undefined ? [file.path] : [file.old_path, file.path];
}
