// Chooses the tests and benchmarks that are worth compiling for a change.

import type { TextFiles } from "../../common/compiled/toolchain.js";
import { type Declaration, parse } from "../../common/syntax/index.js";
import type { TreeReader } from "../../common/tree-reader.js";
import { type DeclaredTarget, readSources } from "./targets.js";
import { findUnits, type Unit, without, withoutNightly } from "./units.js";

interface UnitLimits {
  /** Farther units are added until there are this many. */
  enough: number;
  most: number;
  /** Each costs a run of the compiler in every build. */
  targets: number;
}

export const BENCHMARKS: UnitLimits = { enough: 2, most: 12, targets: 3 };
/** A suite that is no larger is built whole. */
const TESTS: UnitLimits = { enough: 600, most: 600, targets: 16 };

/** A target, with its sources as they may be built: the best first, and then what to try if that does not compile. */
export interface ChosenTarget extends Pick<DeclaredTarget, "kind" | "folder" | "path" | "features"> {
  versions: TextFiles[];
}

/** The whole suite. Where that would make every build too long, the tests that are nearest to the change. */
export async function chooseTests(all: DeclaredTarget[], reader: TreeReader, relevance: Relevance) {
  // A runner's cases lie in data, so names tell nothing of what it reaches, and none can be cut out.
  const runners = all
    .filter((target) => target.kind === "runner" && canRun(target, ""))
    .slice(0, TESTS.targets)
    .map((target): ChosenTarget => ({ ...target, versions: [{}] }));
  const declared = all.filter(({ kind }) => kind === "test");
  const whole: ChosenTarget[] = [];
  let count = 0;
  for (const target of declared) {
    const texts = Object.values(await readSources(target.path, reader));
    if (!canRun(target, texts.join("\n"))) continue;
    whole.push({ ...target, versions: [{}] });
    count += texts.flatMap(findUnits).length;
  }
  const isSmall = whole.length <= TESTS.targets && count <= TESTS.most;
  return [...runners, ...(isSmall ? whole : await chooseUnits(declared, reader, relevance, TESTS))];
}

/** The targets with the units nearest to a change, each with the other units cut out. */
export async function chooseUnits(
  declared: DeclaredTarget[],
  reader: TreeReader,
  relevance: Relevance,
  quota: UnitLimits,
): Promise<ChosenTarget[]> {
  const read = [];
  for (const target of declared) {
    const sources = await readSources(target.path, reader);
    if (!canRun(target, Object.values(sources).join("\n"))) continue;
    const measureDistance = relevance.among(Object.entries(sources).flatMap(([path, text]) => findHelpers(path, text)));
    const units = Object.entries(sources).flatMap(([path, text]) =>
      findUnits(text).map((unit) => ({ ...unit, path, target, distance: measureDistance(unit.words) })),
    );
    // Such as a `main` that does it all.
    if (units.length === 0) {
      const words = new Set(Object.values(sources).join(" ").match(/\w+/g));
      units.push({ words, path: target.path, target, distance: measureDistance(words) });
    }
    read.push({ target, sources, units });
  }

  const all = read
    .flatMap(({ units }) => units)
    .sort((a, b) => (a.distance === b.distance ? 0 : a.distance - b.distance));
  const linked = all.filter(({ distance }) => distance < Infinity);
  const farthest = linked[Math.min(quota.enough, linked.length) - 1]?.distance ?? Infinity;
  // Names do not show every use, so a small suite is built whole if none seems to lead to the change.
  const near = linked.length > 0 || all.length <= quota.most ? all.filter(({ distance }) => distance <= farthest) : [];
  const kept = new Set<Unit>(near.slice(0, quota.most));
  const targets = [...new Set(near.slice(0, quota.most).map(({ target }) => target))].slice(0, quota.targets);

  return read
    .filter(({ target }) => targets.includes(target))
    .map(({ target, sources, units }) => {
      const unwanted = (path: string): Unit[] => units.filter((unit) => unit.path === path && !kept.has(unit));
      const versionWith = (cut: (path: string) => Unit[]): TextFiles =>
        Object.fromEntries(
          Object.entries(sources).map(([path, text]) => {
            const rest = without(cut(path), text) || "\n";
            return [path, target.kind === "bench" && target.harness ? withoutNightly(rest) : rest];
          }),
        );
      return { ...target, versions: [versionWith(unwanted), versionWith(() => [])] };
    });
}

function canRun({ kind, harness, features }: DeclaredTarget, text: string): boolean {
  if (features.some((feature) => /nightly|unstable/.test(feature))) return false;
  if (kind !== "bench") return true;
  return harness ? text.includes("#[bench]") : /\bcriterion/i.test(text);
}

/** A macro's input defines no name that could be told. */
function findHelpers(path: string, text: string): Declaration[] {
  return (parse(path, text)?.declarations ?? []).filter(
    ({ test, code }) => !test && !/^(?!macro_rules)[\w :]+ ! /.test(code),
  );
}

/** For each name, through how many declarations it leads to changed code. */
type Distances = Map<string, number>;

/** Generic code is compiled where it is used, so what uses a change has to be guessed, from names, before compiling. */
export class Relevance {
  private readonly types: Set<string>;
  /** Names that say nothing of which type is meant, such as `next`. */
  private readonly common: Set<string>;
  private readonly distances: Distances;

  constructor(library: Declaration[], changed: Declaration[]) {
    this.types = new Set(library.flatMap(({ name, defines }) => (name ? [] : defines)));
    this.common = new Set([
      "new",
      "main",
      ...library.flatMap(({ name, overrides }) => (overrides ? lastPart(name) : [])),
    ]);
    const seeds = changed.flatMap((declaration) => this.listNames(declaration));
    this.distances = this.spread(new Map(seeds.map((name) => [name, 0])), library);
  }

  /** Gives how near some words are, among helpers of their own. Infinity if they do not lead to the change. */
  among(helpers: Declaration[]): (words: Set<string>) => number {
    const distances = this.spread(new Map(this.distances), helpers);
    return (words) => nearest(words, distances);
  }

  private spread(distances: Distances, declarations: Declaration[]): Distances {
    for (let grew = true; grew; ) {
      grew = false;
      for (const declaration of declarations) {
        const distance = nearest(declaration.words, distances) + 1;
        if (distance === Infinity) continue;
        for (const name of this.listNames(declaration).filter((own) => distance < (distances.get(own) ?? Infinity))) {
          distances.set(name, distance);
          grew = true;
        }
      }
    }
    return distances;
  }

  /** What code that uses a declaration has to mention. */
  private listNames({ name, defines, owner, code }: Declaration): string[] {
    const own = lastPart(name);
    if (name !== null && !name.endsWith("!"))
      return owner && this.common.has(own) && this.types.has(owner) ? [owner] : [own];
    const generated = name
      ? [...code.matchAll(/\b(?:fn|struct|enum|for) ([A-Za-z]\w+)/g)].map(([, word = ""]) => word)
      : [];
    return [...defines, ...generated].filter((word) => word.length > 2 && !this.common.has(word));
  }
}

function lastPart(name: string | null): string {
  return name?.split("::").at(-1) ?? "";
}

function nearest(words: Set<string>, distances: Distances): number {
  let least = Infinity;
  for (const word of words) least = Math.min(least, distances.get(word) ?? Infinity);
  return least;
}
