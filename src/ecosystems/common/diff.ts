import { parsePatch, type StructuredPatch } from "diff";
import { InputError, messageOf } from "../../errors.js";

export interface DiffLine {
  sign: "+" | "-" | " ";
  text: string;
}

export interface Hunk {
  /** Its first line in the new file. */
  start: number;
  /** The nearest line above it that starts with a letter, as git quotes it. */
  heading: string;
  lines: DiffLine[];
}

export interface FileDiff {
  path: string;
  hunks: Hunk[];
}

/** Reads a patch as git writes it. Throws InputError if a hunk's counts are wrong. */
export function parseDiff(patch: string): FileDiff[] {
  // The library keeps no heading.
  const headings = patch.split("\n").flatMap((line) => /^@@ .*? @@ ?(.*)/.exec(line)?.[1] ?? []);
  return readFiles(patch).map(({ oldFileName, newFileName, hunks }) => ({
    path: ((newFileName === "/dev/null" ? oldFileName : newFileName) ?? "").replace(/^[ab]\//, ""),
    hunks: hunks.map(({ newStart, lines }) => ({
      start: newStart,
      heading: headings.shift() ?? "",
      lines: lines.flatMap((line): DiffLine[] => {
        const sign = line[0] === "+" || line[0] === "-" ? line[0] : " ";
        return line[0] === "\\" ? [] : [{ sign, text: line.slice(1).replace(/\r$/, "") }];
      }),
    })),
  }));
}

/** The numbers of the lines that a patch deletes or rewrites, under each file's old path. */
export function listRemovedLines(patch: string): Map<string, number[]> {
  return new Map(
    readFiles(patch).map(({ oldFileName = "", hunks }) => [
      oldFileName.replace(/^a\//, ""),
      hunks.flatMap(({ oldStart, lines }) =>
        lines.filter((line) => !/^[+\\]/.test(line)).flatMap((line, at) => (line[0] === "-" ? oldStart + at : [])),
      ),
    ]),
  );
}

function readFiles(patch: string): StructuredPatch[] {
  try {
    return parsePatch(patch);
  } catch (error) {
    throw new InputError(`A patch is malformed: ${messageOf(error)}`);
  }
}

/** One hunk for the whole file, given its text after the patch. */
function wholeFile({ hunks }: FileDiff, after: string): Hunk {
  const unchanged = after.split(/\r?\n/).map((text): DiffLine => ({ sign: " ", text }));
  let at = 0;
  const lines = hunks.flatMap((hunk) => {
    const length = hunk.lines.filter(({ sign }) => sign !== "-").length;
    const first = hunk.start - 1;
    const above = unchanged.slice(at, first);
    at = first + length;
    return above.concat(hunk.lines);
  });
  return { start: 1, heading: "", lines: lines.concat(unchanged.slice(at)) };
}

/** Each file as one hunk, where its text after the patch is known. */
export function wholeFiles(files: FileDiff[], texts: ReadonlyMap<string, string> | undefined): FileDiff[] {
  return files.map((file) => {
    const after = texts?.get(file.path);
    return after === undefined ? file : { ...file, hunks: [wholeFile(file, after)] };
  });
}
