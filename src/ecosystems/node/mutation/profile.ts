// Traces a profile of the files that really ran back to the points in the source that a build made them from.

import { z } from "zod";
import type { MutantRequest } from "../../mutants.js";
import type { Recipe } from "../../recipe.js";
import { functionsIn, loadHarness, type NamedFunction, type Node, parseScript } from "../changes/syntax.js";
import { findRole, scriptFile } from "../roles.js";

/** As docker/node/mutation/points.cjs describes it. */
export interface ProgramPoint {
  label: "enter" | "loop" | "if" | "statement" | "call" | "value" | "result" | "pause";
  node: Node;
  parent: Node;
  anchor: number;
  word: string;
  outer: ProgramPoint | null;
  owner: ProgramPoint;
}

interface Shared {
  visitPoints(program: Node, open: (point: ProgramPoint) => void): void;
  markPoints(points: ProgramPoint[], functions: NamedFunction[]): Map<ProgramPoint, { name: string; mark: string }>;
  listParameters(node: Node): string[];
  writeSubjects(entry: ProgramPoint): string;
  withoutLabels(node: Node): Node;
  afterDirectives(block: Node): number;
  stripBuildFolders(path: string): string;
  isSameName(built: string, source: string): boolean;
  spoil(value: unknown): unknown;
  makeKeyer(): unknown;
}

/** The harness's own code for naming the places in a program, so that both sides find the same ones. */
const shared = loadHarness<Shared>("code/locating", "code/rewriting", "mutation/points", "mutation/helpers");

export const { listParameters, writeSubjects, withoutLabels, afterDirectives, spoil, makeKeyer } = shared;
const { stripBuildFolders, isSameName } = shared;

interface Script {
  path: string;
  text: string;
  /** In the order of the text. */
  points: ProgramPoint[];
  functions: NamedFunction[];
  marks: Map<ProgramPoint, { name: string; mark: string }>;
}

/** Null if it cannot be parsed. */
export function readScript(path: string, text: string): Script | null {
  const program = parseScript(path, text);
  if (!program) return null;
  const points: ProgramPoint[] = [];
  shared.visitPoints(program, (point) => points.push(point));
  const functions = functionsIn(program);
  return { path, text, points, functions, marks: shared.markPoints(points, functions) };
}

/** How many source files are searched for the functions of a bundle that has no source map. */
const MOST_SEARCHED = 400;

const sightingSchema = z.object({
  id: z.number(),
  /** The id of its function's entry. */
  owner: z.number(),
  label: z.string(),
  anchor: z.number(),
  name: z.string(),
  mark: z.string(),
  /** Of the target's time, with what it calls, and without the points inside it. */
  share: z.number(),
  type: z.string().optional(),
  origin: z.object({ source: z.string(), line: z.number(), column: z.number() }).nullable(),
  entry: z
    .object({
      own: z.number(),
      callers: z.array(z.number()),
      /** Each ends in this function. */
      stacks: z.array(z.array(z.number())),
      parameters: z.array(z.string()),
      repeated: z.number(),
    })
    .optional(),
});
/** A point of a loaded file that ran. */
export type PointSighting = z.infer<typeof sightingSchema>;

export const profileSchema = z.array(z.object({ path: z.string(), points: z.array(sightingSchema) }));
type LoadedFile = z.infer<typeof profileSchema>[number];

/** What the profile saw of one function. */
export interface ProfiledFunction {
  script: Script;
  entry: ProgramPoint;
  /** Each with its anchor in `script`. The entry's is first. Empty if nothing was profiled. */
  sightings: PointSighting[];
}

interface Place {
  script: Script;
  anchor: number;
}

export class SourceScripts {
  private readonly scripts = new Map<string, Script | null>();

  private constructor(
    private readonly request: MutantRequest,
    private readonly paths: string[],
  ) {}

  static async open(request: MutantRequest): Promise<SourceScripts> {
    const files = await request.source.listFiles(request.tree);
    const changed = request.changed.map(({ path }) => path);
    const sources = files.filter((path) => findRole(path) === "source");
    return new SourceScripts(
      request,
      [...new Set([...changed, ...sources])].filter((path) => scriptFile.test(path)),
    );
  }

  async read(path: string): Promise<Script | null> {
    if (!this.scripts.has(path)) {
      const data = await this.request.source.readFile(this.request.tree, path);
      this.scripts.set(path, data && readScript(path, data.toString()));
    }
    return this.scripts.get(path) ?? null;
  }

  /** The functions of the source that a loaded file ran. `text` is that file as it is in the sandbox. */
  async trace(file: LoadedFile, text: string, recipe: Recipe): Promise<ProfiledFunction[]> {
    const places = new Map<PointSighting, Place>();
    const resolved = new Map<string, string | undefined>();
    const starts = new Map<Script, number[]>();
    for (const sighting of file.points) {
      const { origin } = sighting;
      if (origin && !resolved.has(origin.source)) resolved.set(origin.source, this.resolve(origin.source));
      const path = origin && resolved.get(origin.source);
      const script = path ? await this.read(path) : null;
      if (!origin || !script) continue;
      if (!starts.has(script)) starts.set(script, [0, ...[...script.text.matchAll(/\n/g)].map((at) => at.index + 1)]);
      places.set(sighting, { script, anchor: (starts.get(script)?.[origin.line] ?? 0) + origin.column });
    }
    if (places.size > 0) return groupByFunction(places);

    const twins = this.paths.filter(
      (path) => path !== file.path && stripBuildFolders(path) === stripBuildFolders(file.path),
    );
    const own = this.paths.includes(file.path) ? await this.read(file.path) : null;
    // A build's output may be committed, and an edit to it would be overwritten.
    const isOutput = recipe.build.length > 0 && twins.some((path) => /(^|\/)(src|source)\/|\.[cm]?tsx?$/.test(path));
    if (own && !isOutput && own.text.replace(/^\uFEFF/, "") === text.replace(/^\uFEFF/, "")) {
      return locateIn(own, file.points);
    }
    const searched = [...new Set([...twins, ...this.paths])].filter((path) => path !== file.path);
    return groupByFunction(await this.matchByName(file.points, searched.slice(0, MOST_SEARCHED)));
  }

  /** Bundlers put their own prefixes before a source's path, or count it from another folder. */
  private resolve(source: string): string | undefined {
    if (source.includes("node_modules/")) return undefined;
    if (this.paths.includes(source)) return source;
    const parts = source.split("/");
    for (let skipped = 1; skipped < parts.length; skipped++) {
      const rest = parts.slice(skipped).join("/");
      const found = this.paths.filter((path) => path === rest || path.endsWith(`/${rest}`));
      if (found.length === 1 || found.includes(rest)) return found.includes(rest) ? rest : found[0];
    }
    return undefined;
  }

  private async matchByName(sightings: PointSighting[], paths: string[]): Promise<Map<PointSighting, Place>> {
    const places = new Map<PointSighting, Place>();
    const missing = new Set(sightings.map(({ name }) => name).filter(Boolean));
    for (const path of paths) {
      const script = missing.size > 0 ? await this.read(path) : null;
      for (const name of script ? missing : []) {
        const found = script?.functions.find((each) => isSameName(name, each.name));
        if (!script || !found) continue;
        missing.delete(name);
        const own = [...script.marks].filter(([, mark]) => mark.name === found.name);
        const anchors = new Map(own.map(([point, { mark }]) => [mark, point.anchor]));
        // What a transpiler added counts for the point before it.
        let anchor: number = found.node.body.start;
        for (const sighting of sightings.filter((each) => each.name === name)) {
          anchor = anchors.get(sighting.mark) ?? anchor;
          places.set(sighting, { script, anchor });
        }
      }
    }
    return places;
  }
}

/** For sightings that were made in this very text. */
export function locateIn(script: Script, sightings: PointSighting[]): ProfiledFunction[] {
  // Node drops a byte order mark from some of the files that it loads.
  const isShifted = !script.points.some(({ anchor }) => anchor === sightings[0]?.anchor);
  return groupByFunction(new Map(sightings.map((each) => [each, { script, anchor: each.anchor + Number(isShifted) }])));
}

function groupByFunction(places: Map<PointSighting, Place>): ProfiledFunction[] {
  const entries = new Map<Script, ProgramPoint[]>();
  const functions = new Map<ProgramPoint, ProfiledFunction>();
  const firsts = new Map<number, Place>();
  for (const [{ label, owner }, place] of places) if (label !== "enter" && !firsts.has(owner)) firsts.set(owner, place);
  for (const [sighting, place] of places) {
    // Not every source map has an entry for the brace that opens a function.
    const { script, anchor } = (sighting.label === "enter" && firsts.get(sighting.id)) || place;
    if (!entries.has(script))
      entries.set(
        script,
        script.points.filter(({ label }) => label === "enter"),
      );
    const entry = entries.get(script)?.findLast(({ node: { body } }) => body.start <= anchor && anchor < body.end);
    if (!entry) continue;
    const profiled = functions.get(entry) ?? { script, entry, sightings: [] };
    functions.set(entry, profiled);
    profiled.sightings.push({ ...sighting, anchor: sighting.label === "enter" ? entry.anchor : anchor });
  }
  return [...functions.values()];
}
