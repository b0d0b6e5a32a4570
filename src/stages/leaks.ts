// Finds what a text or a script gives away of the expert's change.

import type { SolutionFingerprint } from "../ecosystems/image.js";
import type { Task } from "../formats/task.js";

interface Leak {
  kind: "commit" | "reference" | "identifier" | "technique" | "message" | "line";
  text: string;
}

interface HiddenFacts {
  task: Pick<Task, "repo" | "patch">;
  /** The change's message. */
  message: string;
  /** The example workload. A solver sees it, so nothing in it is secret. */
  example: string;
  /** Words for this change's technique, beyond the usual ones. */
  giveaways: string[];
  /** The qualified names of the functions that it edits. */
  edited?: string[];
}

const commitId = /\b(?=[\da-f]*\d)(?=[\da-f]*[a-f])[\da-f]{7,64}\b/gi;
const reference = /https?:\/\/\S+|(?:#|\bgh-|\b(?:pr|pull request|merge request|issue|commit)[ #]+)\d+/gi;
const identifier = /[\p{L}_][\p{L}\p{N}_]*/gu;
const copiedWords = 6;
const technique = new RegExp(
  `\\b(?:${[
    "cach(?:e|es|ed|ing)|memoi[sz]\\w+|pre-?(?:comput|calculat|compil|allocat)\\w+|re-?(?:comput|calculat)\\w+",
    "vectori[sz]\\w+|simd|unroll\\w*|inlin(?:e|ed|ing)|hoist\\w*|paralleli[sz]\\w+|multi-?thread\\w+|cython\\w*",
    "laz(?:y|ily)|short[ -]circuit\\w*|fast[ -]path|early (?:exit|return|termination)|(?:exit|return|stop)\\w* early",
    "binary search|bisect\\w*|hash (?:table|map|set)|lookup table|dynamic programming|regular expression|regex",
    "quadratic\\w*|(?:linear|constant)[ -]time|redundant\\w*|(?:single|one) pass|O\\([^)]{1,20}(?=\\))",
  ].join("|")})\\b`,
  "gi",
);

/** What a text would tell a solver about the change. */
export function findLeaks(text: string, { task, message, example, giveaways, edited = [] }: HiddenFacts): Leak[] {
  const shown = `${task.repo} ${example}`;
  const shownWords = splitWords(shown).join(" ");
  const words = ` ${splitWords(text).join(" ")} `;
  const names = new Set(findAll(text, identifier));
  const shownNames = new Set(findAll(shown, identifier));
  const numbers = new Set(findAll(text, /\b\d{3,}\b/g));

  const found: Record<Exclude<Leak["kind"], "line">, string[]> = {
    commit: findAll(text, commitId).filter((id) => !shown.includes(id)),
    reference: [
      ...findAll(text, reference),
      ...findAll(message, /(?<=#|\bgh-)\d+/gi).filter((number) => numbers.has(number) && !shown.includes(number)),
    ],
    identifier: [...findSecretNames(task.patch), ...findNamedAsCode(text, edited)].filter(
      (name) => names.has(name) && !shownNames.has(name),
    ),
    technique: [
      ...findAll(text, technique),
      ...giveaways.filter((phrase) => words.includes(` ${splitWords(phrase).join(" ")} `)),
    ].filter((phrase) => !shownWords.includes(splitWords(phrase).join(" "))),
    message: listRuns(splitWords(message), copiedWords)
      .filter((run) => words.includes(` ${run} `) && !shownWords.includes(run))
      .slice(0, 1),
  };
  return (Object.keys(found) as (keyof typeof found)[]).flatMap((kind) =>
    [...new Set(found[kind])].map((leaked) => ({ kind, text: leaked })),
  );
}

/** Whatever looks like a way to find the change: a commit id, a link, or the number of an issue or pull request. */
export function findReferences(text: string): Leak[] {
  return [
    ...findAll(text, commitId).map((id): Leak => ({ kind: "commit", text: id })),
    ...findAll(text, reference).map((found): Leak => ({ kind: "reference", text: found })),
  ];
}

export interface KnownAnswer extends SolutionFingerprint {
  patch: string;
  /** The changed files as the base has them. */
  before: string;
}

/**
 * What only someone who had seen the change could have written. This is for code, which uses the words of a technique
 * for its own ends, and may share one line with the change by chance.
 */
export function findAnswer(text: string, { commit, parts = [], lines, patch, before }: KnownAnswer): Leak[] {
  const [names, oldNames] = [new Set(findAll(text, identifier)), new Set(findAll(before, identifier))];
  const compact = text.replace(/\s/g, "");
  const added = Object.values(lines).flat();
  const quoted = added.filter((line) => compact.includes(line));
  const ids = findAll(text, /[\da-f]{7,64}/gi).filter((id) =>
    [commit, ...parts].some((own) => own.startsWith(id.toLowerCase())),
  );
  const newNames = findSecretNames(patch).filter((name) => /^_[^_].{4}/.test(name) && !oldNames.has(name));
  return [
    ...ids.map((id): Leak => ({ kind: "commit", text: id })),
    ...(quoted.length >= Math.min(2, added.length) ? quoted : []).map((line): Leak => ({ kind: "line", text: line })),
    ...[...new Set(newNames)]
      .filter((name) => names.has(name))
      .map((name): Leak => ({ kind: "identifier", text: name })),
  ];
}

/**
 * The names that a patch brings in, and the private ones that show where it lies. A plain word counts only where it is
 * called, imported or an attribute: comments and local variables are full of words that any description needs.
 */
function findSecretNames(patch: string): string[] {
  const lines = patch.split("\n").filter((line) => !/^(?:\+\+\+|---) /.test(line));
  const added = lines.filter((line) => line.startsWith("+")).join("\n");
  const before = new Set(findAll(lines.filter((line) => /^[- @]/.test(line)).join("\n"), identifier));
  const usedAsCode = new Set([
    ...findAll(added, /(?<=[.@])\w+|\b\w+(?=\(|\.\w)/g),
    ...findAll(added, /^\+\s*(?:from \S+ )?import .*/gm).flatMap((line) => findAll(line, identifier)),
  ]);
  for (const keyword of ["from", "import", "as"]) usedAsCode.delete(keyword);
  const introduced = findAll(added, identifier).filter(
    (name) => !before.has(name) && name.length > 2 && (usedAsCode.has(name) || /_|\p{Ll}\p{Lu}/u.test(name)),
  );
  return [...introduced, ...[...before].filter((name) => /^_(?!_.*__$)./.test(name))];
}

/** A function may be called by a plain word, which prose needs too. That counts only where it is set as code. */
function findNamedAsCode(text: string, qualified: string[]): string[] {
  const asCode = new Set(findAll(text, /(?<=`|\w\.)\w+|\w+(?=\(|`|\.\w)/g));
  const parts = qualified.flatMap((name) => findAll(name, identifier));
  return parts.filter((name) => asCode.has(name) || /_|\p{Ll}\p{Lu}/u.test(name));
}

function findAll(text: string, pattern: RegExp): string[] {
  return text.match(pattern) ?? [];
}

function splitWords(text: string): string[] {
  return findAll(text.toLowerCase(), /[\p{L}\p{N}]+/gu);
}

function listRuns(words: string[], length: number): string[] {
  return words.slice(length - 1).map((_, start) => words.slice(start, start + length).join(" "));
}
