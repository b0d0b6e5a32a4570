// Which files of a long suite to run. It reads only the base's text and stored durations, so a choice can be repeated.
import { posix } from "node:path";
import type { SourceTree } from "../../ecosystems/suite.js";
import { readText } from "../../ecosystems/trees.js";
import { sum } from "../../stats/index.js";
import type { SuiteFile } from "./task-suite.js";

const WORD = /[A-Za-z_$][\w$]*/g;
const DEFINITION =
  /\b(?:def|class|function\*?|const|let|var|func|fn|struct)\s+([\w$]+)|^(?:\s*(?:self|this|exports)\.|\s*)([\w$]+)\s*(?::[^=\n]+)?=(?!=)|^\s+(?:(?:static|async|get|private|public)\s+)*(?!(?:if|for|while|switch|catch)\b)([\w$]+)\([^()\n]*\)(?::[^{\n]+)?\s*\{/gm;
/** Even the shortest file has to be loaded. */
const LEAST_SECONDS = 0.1;

export interface TestFile {
  name: string;
  bytes: number;
  words: Set<string>;
}

export function toTestPath(name: string): string {
  return name.replace(/(^| )\[[^\]]*\]$/, "");
}

/** `testsIn` gives the part of a file's text that is tests. */
export async function readTestFiles(
  at: SourceTree,
  names: string[],
  testsIn: (path: string, text: string) => string,
): Promise<TestFile[]> {
  const known = new Set(await at.source.listFiles(at.tree));
  const files: TestFile[] = [];
  for (const name of names.toSorted()) {
    const path = toTestPath(name);
    const text = known.has(path) ? testsIn(path, await readText(at.source, at.tree, path)) : "";
    files.push({ name, bytes: text.length, words: new Set(text.match(WORD)) });
  }
  return files;
}

/** The names that a source file defines or assigns, once for each place, in any of the languages. */
export function findDefinedNames(text: string): string[] {
  return [...text.matchAll(DEFINITION)].map(([, declared, assigned, method]) => declared ?? assigned ?? method ?? "");
}

/** The name by which other files refer to this one. */
export function moduleName(path: string): string {
  const stem = posix.basename(path).split(".")[0] ?? "";
  return /^(__init__|index)$/.test(stem) ? posix.basename(posix.dirname(path)) : stem;
}

/** How near each file is to a path: by its name, its folder, and the names of that path that it uses and few others do. */
async function scoreNearness(at: SourceTree, files: TestFile[], path: string): Promise<number[]> {
  const subject = (each: string) => moduleName(each).replace(/^(tests?)?[_-]*|[_-]+(test|spec)s?$/g, "");
  const weights = [...new Set([moduleName(path), ...findDefinedNames(await readText(at.source, at.tree, path))])]
    .filter((name) => name.length > 2)
    .map((name) => ({ name, weight: 1 / Math.max(1, files.filter(({ words }) => words.has(name)).length) }));
  const mentions = files.map(({ words }) => sum(weights.map(({ name, weight }) => (words.has(name) ? weight : 0))));
  const most = Math.max(Number.MIN_VALUE, ...mentions);
  const folders = new Set(posix.dirname(path).split("/"));
  return files.map(({ name }, index) => {
    const own = toTestPath(name);
    const shared = new Set(own.split("/").filter((part) => folders.has(part))).size / folders.size;
    return Number(subject(own) === subject(path)) + (mentions[index] ?? 0) / most + shared / 2;
  });
}

/** The files, nearest first. Each path has its nearest before any has two, and `likely` ones come before all. */
export async function rankByNearness(
  at: SourceTree,
  files: TestFile[],
  paths: string[],
  likely: string[] = [],
): Promise<TestFile[]> {
  const places = new Map(files.map((file) => [file, files.length]));
  for (const path of paths) {
    const scores = await scoreNearness(at, files, path);
    const ranked = files.map((file, index) => ({ file, score: scores[index] ?? 0 })).sort((a, b) => b.score - a.score);
    for (const [place, { file, score }] of ranked.entries()) {
      if (score > 0) places.set(file, Math.min(place, places.get(file) ?? place));
    }
  }
  const isLikely = ({ name }: TestFile) => Number(likely.includes(name));
  return files.toSorted((a, b) => isLikely(b) - isLikely(a) || (places.get(a) ?? 0) - (places.get(b) ?? 0));
}

/**
 * The files nearest to `path` that were not `timed` whole, up to `seconds`. They are taken to run at the pace of those
 * that were.
 */
export async function chooseFurtherFiles(
  at: SourceTree,
  files: TestFile[],
  timed: SuiteFile[],
  path: string,
  seconds: number,
): Promise<string[]> {
  const known = new Map(timed.map((file) => [file.name, file]));
  const bytes = sum(files.map((file) => (known.has(file.name) ? file.bytes : 0)));
  const pace = sum(timed.map((file) => file.seconds)) / Math.max(1, bytes);
  const scores = await scoreNearness(at, files, path);
  const ranked = files.map((file, index) => ({ ...file, score: scores[index] ?? 0 })).sort((a, b) => b.score - a.score);
  const chosen: string[] = [];
  let left = seconds;
  for (const [place, { name, bytes, score }] of ranked.entries()) {
    const part = known.get(name);
    if (part && part.first === undefined) continue;
    const estimate = Math.max(LEAST_SECONDS, bytes * pace, part?.seconds ?? 0);
    // The nearest file runs whatever it seems to cost, and so does a suite's only one.
    const isNearest = place === 0 && (score > 0 || files.length === 1);
    if (estimate > left && !isNearest) continue;
    chosen.push(name);
    left -= estimate;
  }
  return chosen;
}
