// What a commit itself shows of the input that it speeds up: in its tests and benchmarks, and in what it says.

import { parsePatch } from "diff";
import { TooLargeError } from "../../git/source.js";
import type { FileRole, ProposalRequest } from "../contract.js";
import type { ChangeTrees } from "../trees.js";

const MAX_FILES = 40;
const MAX_FILE_BYTES = 500_000;
const MAX_REPEATS = 6;
const CHANGELOG = /(^|\/)\.?(change|news|history|release)/i;

/** Stands for `head + part * n + tail`. */
export interface Repeat {
  head: string;
  part: string;
  tail: string;
}

export interface CommitInputs {
  /** The text of each file of tests or benchmarks that the commit adds or edits. */
  edits: Record<string, string>;
  /** The texts that it makes or describes by repeating a part. */
  repeats: Repeat[];
}

export async function readCommitInputs(
  { trees, description = "" }: Pick<ProposalRequest, "trees" | "description">,
  findRole: (path: string) => FileRole,
): Promise<CommitInputs> {
  const paths = await trees.source.listFiles(trees.commit);
  const tests = paths.filter((path) => ["test", "benchmark"].includes(findRole(path)));
  const edits: CommitInputs["edits"] = {};
  const code: string[] = [];
  for (const [path, lines] of await readAddedLines(trees, tests)) {
    const content = await trees.source.readFile(trees.commit, path);
    if (!content || content.length > MAX_FILE_BYTES) continue;
    edits[path] = content.toString("utf8");
    code.push(...lines);
  }
  const commented = [...paths.filter((path) => CHANGELOG.test(path)), ...trees.files.map(({ path }) => path)];
  const prose = [description, ...(await readAddedLines(trees, commented)).map(([, lines]) => lines.join(" "))];
  const found = [...findRepeats([...code, ...description.split("\n")]), ...prose.flatMap(findEllipses)];
  const distinct = new Map(found.map((each) => [JSON.stringify(each), each]));
  return { edits, repeats: [...distinct.values()].slice(0, MAX_REPEATS) };
}

async function readAddedLines({ source, base, commit }: ChangeTrees, paths: string[]): Promise<[string, string[]][]> {
  const files = paths.map((path) => ({ path, status: "modified" as const }));
  const patch = await source.patch(base, commit, files).catch((error) => {
    if (error instanceof TooLargeError) return "";
    throw error;
  });
  return parsePatch(patch)
    .slice(0, MAX_FILES)
    .flatMap(({ newFileName, hunks }): [string, string[]][] => {
      const added = hunks.flatMap(({ lines }) => lines.flatMap((line) => (line.startsWith("+") ? line.slice(1) : [])));
      return newFileName && hunks.length > 0 ? [[newFileName.replace(/^b\//, ""), added]] : [];
    });
}

const TEXT = String.raw`("(?:[^"\\]|\\.){0,80}"|'(?:[^'\\]|\\.){0,80}')`;
/** `"a" * 5000` in Python and `"a".repeat(5000)` in JavaScript. A count of one digit makes no large input. */
const REPEAT = new RegExp(
  String.raw`(?:${TEXT} *\+ *)?${TEXT}(?: *\* *(?!\d\b)[\w.]+|\.repeat\((?!\d\))[^()]+\))(?: *\+ *${TEXT}(?! *\*|\.repeat))?`,
  "g",
);
const MAX_LINE = 400;
const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", "\\": "\\", '"': '"', "'": "'" };

function findRepeats(lines: string[]): Repeat[] {
  return lines
    .filter((line) => line.length <= MAX_LINE)
    .flatMap((line) => [...line.matchAll(REPEAT)])
    .map(([, head, part, tail]) => ({ head: unquote(head), part: unquote(part), tail: unquote(tail) }))
    .filter(({ part }) => part !== "");
}

const CODE_SPAN = /`+([^`]+)`+/g;
const MAX_SPAN = 120;
/** A run of one part, as in `[a[a[a...`, or the last member of a list, as in `f(a, b, ...)`. */
const ELLIPSIS = /(?:(\W\S{0,7}? ?)\1+ ?|(\w+)( ?[^\w\s.]{1,3} ?))(?:\.\.\.|…)/g;

/** The inputs that prose sketches in code spans. */
function findEllipses(text: string): Repeat[] {
  const spans = [...text.matchAll(CODE_SPAN)].map(([, span = ""]) => span).filter(({ length }) => length <= MAX_SPAN);
  return spans.flatMap((span) =>
    [...span.matchAll(ELLIPSIS)].map(({ 0: whole, 1: run, 2: member = "", 3: separator, index }) => ({
      head: span.slice(0, index),
      part: run ?? member + separator,
      tail: member + span.slice(index + whole.length),
    })),
  );
}

function unquote(literal = ""): string {
  return literal
    .slice(1, -1)
    .replace(/\\(?:x([\da-f]{2})|u([\da-f]{4})|(.))/gi, (whole, byte, unit, letter) =>
      letter ? (ESCAPES[letter] ?? whole) : String.fromCharCode(Number.parseInt(byte ?? unit, 16)),
    );
}
