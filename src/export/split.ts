// `--split`: divides tasks into train and test, with near-duplicates on one side.

import { InputError, messageOf } from "../errors.js";
import { publicDate, type Task } from "../formats/task.js";
import { parseDate } from "../io/dates.js";
import { indentedList, quoted } from "../io/problems.js";
import { groupBy, sum } from "../stats/index.js";
import { sha256 } from "../store/hash.js";
import { findLinks, groupConnected, repeatsPatch, type Traits } from "./near-duplicates.js";

const DEFAULT_SHARE = 0.2;

/** `share` is that of the test tasks. */
export type SplitRule =
  { by: "repository" | "date"; share: number } | { by: "repository"; names: string[] } | { by: "date"; from: Date };

/** Reads `--split repository[:SHARE|:NAME,...]` or `--split date[:SHARE|:DATE]`. */
export function parseSplit(text: string): SplitRule {
  function refuse(advice: string): never {
    throw new InputError(`--split ${quoted(text)}: ${advice}`);
  }

  const [, by, value] = /^([^:]*)(?::(.*))?$/s.exec(text) ?? [];
  if (by !== "repository" && by !== "date") {
    refuse("write repository or date, or one with a value: repository:owner/name, date:2025-01-01, date:30%.");
  }
  if (value === undefined) return { by, share: DEFAULT_SHARE };
  if (/^(-?[\d.]+%|-?\d?\.\d+|[01])$/.test(value)) {
    const share = value.endsWith("%") ? Number(value.slice(0, -1)) / 100 : Number(value);
    return share > 0 && share < 1 ? { by, share } : refuse("the test tasks' share must lie between 0% and 100%.");
  }
  if (by === "repository") {
    const names = value.split(",").map((name) => name.trim());
    return names.includes("") ? refuse("name the test repositories, with commas between them.") : { by, names };
  }
  try {
    return { by, from: parseDate(value, "start") };
  } catch (error) {
    refuse(`${messageOf(error)} A share looks like 30%.`);
  }
}

export type Member = Pick<Task, "instance_id" | "repo" | "created_at" | "public_at" | "series"> & { traits: Traits };

export interface Split {
  by: SplitRule["by"];
  /** Of a split by date: no test task is older. */
  from: string | null;
  train: string[];
  test: string[];
  near_duplicates: { tasks: [string, string]; reason: string }[];
  /** Tasks that a near-duplicate took from the side where their own repository or date would put them. */
  moved: string[];
}

interface Division {
  test: Member[];
  moved: Member[];
  from: number | null;
}

type Refuse = (reason: string) => never;

/** The same tasks and rule give the same split, in whatever order they come. */
export function splitTasks(unordered: Member[], rule: SplitRule): Split {
  const members = unordered.toSorted((a, b) => (a.instance_id < b.instance_id ? -1 : 1));
  const links = findLinks(members.map(({ traits }) => traits));
  const near_duplicates = links.map(({ pair, reason }) => ({
    tasks: pair.map((at) => members[at]?.instance_id) as [string, string],
    reason,
  }));

  function refuse(reason: string): never {
    const listed = indentedList(near_duplicates.map(({ tasks, reason }) => `${tasks.join(" and ")}: ${reason}`));
    const kin = listed && reason.includes("near-duplicate") ? `\n${listed}` : "";
    throw new InputError(`Cannot split by ${rule.by}: ${reason}${kin}`);
  }

  if (members.length < 2) refuse("there is only one task.");
  const pairs = links.map(({ pair }) => pair);
  const { test, moved, from } = (rule.by === "date" ? byDate : byRepository)(members, pairs, rule, refuse);
  const inTest = new Set(test);
  const listIds = (some: Member[]) => some.map(({ instance_id }) => instance_id).sort();
  return {
    by: rule.by,
    from: from === null ? null : new Date(from).toISOString(),
    train: listIds(members.filter((member) => !inTest.has(member))),
    test: listIds(test),
    near_duplicates,
    moved: listIds(moved),
  };
}

function byRepository(members: Member[], pairs: [number, number][], rule: SplitRule, refuse: Refuse): Division {
  const repos = members.map(({ repo }) => repo);
  const known = [...new Set(repos)];
  const names = "names" in rule ? rule.names : [];
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) refuse(`no task is from ${quoted(unknown)}. They are from ${known.join(", ")}.`);
  if (known.length === 1) refuse(`all tasks are from ${known[0]}. Use --split date.`);
  if (known.every((name) => names.includes(name))) refuse("every repository is named, which leaves none for train.");

  const lasts = new Map(repos.map((repo, at) => [repo, at]));
  const sameRepository = repos.map((repo, at): [number, number] => [lasts.get(repo) ?? at, at]);
  const groups = groupConnected(members, [...pairs, ...sameRepository]);
  const isNamed = ({ repo }: Member) => names.includes(repo);
  const test =
    "share" in rule
      ? nearestTotal(groups, rule.share * members.length)
      : groups.filter((group) => group.some(isNamed)).flat();
  if (test.length === 0 || test.length === members.length) {
    refuse("near-duplicates tie all the repositories to one side. Leave some out with --task, or use --split date.");
  }
  return { test, moved: "names" in rule ? test.filter((member) => !isNamed(member)) : [], from: null };
}

/** Some groups but not all, as near to `wanted` tasks as any. Their names' hashes decide among equals. */
function nearestTotal(groups: Member[][], wanted: number): Member[] {
  const hashed = groups.map((group) => ({ group, hash: sha256(group.map(({ repo }) => repo).sort()[0] ?? "") }));
  const all = sum(groups.map(({ length }) => length));
  // For each total that can be reached, the group that first reached it.
  const lastTaken = new Array<Member[] | undefined>(all + 1).fill(undefined);
  for (const { group } of hashed.sort((a, b) => (a.hash < b.hash ? -1 : 1))) {
    for (let before = all - group.length; before >= 0; before--) {
      if (before === 0 || lastTaken[before]) lastTaken[before + group.length] ??= group;
    }
  }
  const proper = [...lastTaken.keys()].filter((total) => total < all && lastTaken[total]);
  let [left = 0] = proper.sort((a, b) => Math.abs(a - wanted) - Math.abs(b - wanted) || a - b);
  const taken: Member[][] = [];
  for (let group = lastTaken[left]; group; group = lastTaken[left]) {
    taken.push(group);
    left -= group.length;
  }
  return taken.flat();
}

function parseTime(date: string): number {
  return Date.parse(/T[\d:.]+$/.test(date) ? `${date}Z` : date);
}

function parsePublicTime(member: Member): number {
  return parseTime(publicDate(member));
}

/** Near-duplicates on both sides of the date all go to train, so that no test task is older than the date. */
function byDate(members: Member[], pairs: [number, number][], rule: SplitRule, refuse: Refuse): Division {
  const undated = members.find((member) => Number.isNaN(parsePublicTime(member)));
  if (undated) refuse(`the date of ${quoted(undated.instance_id)}, ${quoted(publicDate(undated))}, is no date.`);
  const times = members.map(parsePublicTime).sort((a, b) => a - b);
  const [first = 0, last = 0] = [times[0], times.at(-1)];
  const span = `The tasks date from ${new Date(first).toISOString()} to ${new Date(last).toISOString()}.`;
  if (first === last) refuse(`all tasks date from ${new Date(first).toISOString()}.`);

  const groups = groupConnected(members, pairs).map((group) => ({
    group,
    start: group.reduce((least, member) => Math.min(least, parsePublicTime(member)), Infinity),
  }));
  const testFrom = (time: number) => groups.flatMap(({ group, start }) => (start >= time ? group : []));
  const wanted = "share" in rule ? rule.share * members.length : 0;
  const tested = new Map<number, number>();
  let total = 0;
  for (const { group, start } of groups.toSorted((a, b) => b.start - a.start)) {
    total += group.length;
    if (start > first) tested.set(start, total);
  }
  const [nearest] = [...tested]
    .map(([start, size]) => ({ start, miss: Math.abs(size - wanted) }))
    .sort((a, b) => a.miss - b.miss || b.start - a.start);
  const from = "from" in rule ? rule.from.getTime() : (nearest?.start ?? last);
  if (from <= first) refuse(`no task is older than that date, which leaves none for train. ${span}`);
  if (from > last) refuse(`no task is as new as that date, which leaves none for test. ${span}`);

  const test = new Set(testFrom(from));
  if (test.size === 0) refuse("each of the newer tasks has an older near-duplicate. Leave some out with --task.");
  return {
    test: [...test],
    moved: members.filter((member) => parsePublicTime(member) >= from && !test.has(member)),
    from,
  };
}

/** The train tasks whose base trees or patches may hold a test task's answer, each with the reason. */
export function findGiveaways(members: Member[], split: Split): Map<string, string> {
  const reasons = new Map<string, string>();
  if (split.by !== "date") return reasons;
  const [tested, moved] = [new Set(split.test), new Set(split.moved)];
  const oldestFirst = members
    .filter(({ instance_id }) => tested.has(instance_id))
    .sort((a, b) => parseStartTime(a) - parseStartTime(b));
  const testsByRepo = groupBy(oldestFirst, ({ repo }) => repo);
  for (const member of members.filter(({ instance_id }) => !tested.has(instance_id))) {
    const { instance_id, repo, created_at, series, traits } = member;
    const tests = testsByRepo.get(repo) ?? [];
    const isOlder = parseStartTime(member) < (tests[0] ? parseStartTime(tests[0]) : Infinity);
    // What landed amid a series is not in its tree, but a later part may have copied it.
    const isCopied = (one: Member) => parseStartTime(one) <= parseTime(created_at) && repeatsPatch(traits, one.traits);
    const test = isOlder ? series && tests.find(isCopied) : tests[0];
    if (!test) continue;
    const cause = moved.has(instance_id)
      ? "It has a near-duplicate in train"
      : "It was public early, and so is in train";
    const holder = isOlder ? "patch" : "tree";
    reasons.set(
      instance_id,
      `${cause}, where its ${holder} would give away the test task ${quoted(test.instance_id)}.`,
    );
  }
  return reasons;
}

/** A task's tree is the one before this time, and later trees hold some of its answer. */
function parseStartTime({ series, created_at }: Member): number {
  return parseTime(series?.[0]?.date ?? created_at);
}
