// Profiles the target, finds edits in the source of the functions that ran, and tries them in the built files.

import { z } from "zod";
import { callHarness, findLastLine } from "../../common/harness.js";
import { treePath } from "../../common/layout.js";
import { chooseMutants, type EditTrial, type TryEdits } from "../../common/mutation/choose.js";
import {
  applySplices,
  findChange,
  type SourceEdit,
  type SurveyedFunction,
  writeTarget,
} from "../../common/mutation/edits.js";
import type { MutantProposals, MutantRequest } from "../../mutants.js";
import type { Built } from "../../trees.js";
import { harnessCommand, withPackages } from "../layout.js";
import { findEdits, type ScriptEdit } from "./edits.js";
import {
  listParameters,
  locateIn,
  type ProfiledFunction,
  profileSchema,
  readScript,
  SourceScripts,
} from "./profile.js";

/** A function that is neither changed nor a caller of one is edited if it has this share of the time. */
const LEAST_SHARE = 0.05;
const MOST_EDITED = 80;
/** Trials stop once they have cost this much processor time, but not before there have been so many. */
const TRIALS = { seconds: 5, least: 11 };

const trialSchema = z.object({ digest: z.string(), seconds: z.number() });

/** Runs the target under the profile, and finds the functions of the source that ran. */
export async function traceTarget(base: Built, request: MutantRequest) {
  const built = withPackages(base);
  const { sandbox, recipe } = built;
  const target = await writeTarget(built, request, "workload.mjs");
  const profiler = harnessCommand(built, "mutation/profile.cjs");
  const { reply, log } = await callHarness(profiler, target, profileSchema, request.timeoutSeconds);

  const sources = await SourceScripts.open(request);
  const profiled: ProfiledFunction[] = [];
  /** The functions of the files that really load, by the id of their entry. Edits are tried in these. */
  const loaded = new Map<number, ProfiledFunction>();
  for (const file of reply ?? []) {
    const text = (await sandbox.readFile(`${treePath(sandbox.paths)}/${file.path}`))?.toString() ?? "";
    const traced = await sources.trace(file, text, recipe);
    profiled.push(...traced);
    const script = traced.length > 0 ? readScript(file.path, text) : null;
    for (const each of script ? locateIn(script, file.points) : []) loaded.set(entryId(each), each);
  }
  const error = reply ? null : (/^\w*Error\b.*/m.exec(log)?.[0].slice(0, 300) ?? findLastLine(log));
  return { built, target, sources, profiled, loaded, error };
}

export async function proposeMutants(base: Built, request: MutantRequest): Promise<MutantProposals> {
  const { built, target, sources, profiled, loaded } = await traceTarget(base, request);
  const notes = profiled.length > 0 ? [] : ["no profile leads to the source, so only changed functions are edited"];
  if (profiled.length === 0) profiled.push(...(await findChanged(sources, request)));

  const owners = nameFunctions(profiled);
  const counterparts = new Map<SourceEdit, { path: string; text: () => string }>();
  const edits = chooseFunctions(owners, request).flatMap(([each, owner]) => {
    const twin = loaded.get(entryId(each));
    const paired = new Map(twin ? findEdits(twin, owner).map((edit) => [edit.key, edit]) : []);
    return findEdits(each, owner).map((edit): ScriptEdit => {
      const other = twin?.script.text === each.script.text ? edit : edit.key === null ? null : paired.get(edit.key);
      if (twin && other) {
        counterparts.set(edit, { path: twin.script.path, text: () => applySplices(twin.script.text, other.splices) });
      }
      return edit;
    });
  });
  const texts = new Map(profiled.map(({ script }) => [script.path, script.text]));
  const survey = { functions: [...new Set(owners.values())], stacks: listStacks(owners), edits, texts, notes };
  const tryEdits: TryEdits = (tried) => {
    const files = tried.map((edit) => counterparts.get(edit));
    return runTrials(built, target, files, request.timeoutSeconds);
  };
  return chooseMutants(survey, request.changed, tryEdits);
}

function entryId({ sightings }: ProfiledFunction): number {
  return sightings.find(({ label }) => label === "enter")?.id ?? 0;
}

async function findChanged(sources: SourceScripts, { changed }: MutantRequest): Promise<ProfiledFunction[]> {
  const found: ProfiledFunction[] = [];
  for (const path of new Set(changed.map((each) => each.path))) {
    const script = await sources.read(path);
    for (const entry of script?.points.filter(({ label }) => label === "enter") ?? []) {
      const place = { path, name: "", first_line: entry.node.loc.start.line, last_line: entry.node.loc.end.line };
      if (script && findChange(place, changed)) found.push({ script, entry, sightings: [] });
    }
  }
  return found;
}

/** A callback counts as the named function around it. */
export function nameFunctions(profiled: ProfiledFunction[]): Map<ProfiledFunction, SurveyedFunction> {
  const named = new Map<object, SurveyedFunction>();
  const owners = new Map<ProfiledFunction, SurveyedFunction>();
  const byId = new Map<number, SurveyedFunction>();
  for (const each of profiled) {
    const { script, entry, sightings } = each;
    const found = script.functions.findLast(({ node }) => node.start <= entry.node.start && entry.node.end <= node.end);
    const holder = found?.holder ?? entry.node;
    const place = { path: script.path, name: found?.name ?? "<anonymous>" };
    const lines = { first_line: holder.loc.start.line, last_line: holder.loc.end.line };
    const owner: SurveyedFunction = named.get(holder) ?? { ...place, ...lines, own: null, callers: [] };
    named.set(holder, owner);
    owners.set(each, owner);
    for (const { id, entry: seen } of sightings) {
      if (!seen) continue;
      byId.set(id, owner);
      owner.own = (owner.own ?? 0) + seen.own;
    }
  }
  for (const [{ sightings }, owner] of owners) {
    const callers = sightings.flatMap(({ entry }) => entry?.callers ?? []).flatMap((id) => byId.get(id) ?? []);
    owner.callers = [...new Set([...owner.callers, ...callers])];
  }
  return owners;
}

function listStacks(owners: Map<ProfiledFunction, SurveyedFunction>): SurveyedFunction[][] {
  const byId = new Map(
    [...owners].flatMap(([each, owner]) => {
      const frame = { owner, wraps: isWrapper(each) };
      return each.sightings.map(({ id }) => [id, frame] as const);
    }),
  );
  const stacks = [...owners.keys()].flatMap(({ sightings }) => sightings.flatMap(({ entry }) => entry?.stacks ?? []));
  return stacks.map((ids) =>
    ids.flatMap((id, at) => {
      const frame = byId.get(id);
      return frame && (!frame.wraps || at === ids.length - 1) ? [frame.owner] : [];
    }),
  );
}

/** It hands all its arguments on to a parameter of a function around it. */
function isWrapper({ script, entry: { node } }: ProfiledFunction): boolean {
  const code = script.text.slice(node.start, node.end);
  const callees = [...code.matchAll(/([\w$]+)(?:\.apply\(|(?:\.call)?\((?:this, *)?\.\.\.)/g)].map(([, name]) => name);
  return script.functions.some(
    ({ node: outer }) =>
      outer.start < node.start && node.end <= outer.end && listParameters(outer).some((name) => callees.includes(name)),
  );
}

/** Its share of the time, with all that it calls. */
export function sumShares({ sightings }: ProfiledFunction): number {
  return sightings.reduce((sum, { share }) => sum + share, 0);
}

/** The changed functions, the costly ones, and then those that lead to the change. */
function chooseFunctions(owners: Map<ProfiledFunction, SurveyedFunction>, { changed }: MutantRequest) {
  const all = [...owners].sort(([a], [b]) => sumShares(b) - sumShares(a));
  const own = all.filter(([, owner]) => findChange(owner, changed));
  const callers = new Set(own.map(([, owner]) => owner));
  for (const each of callers) for (const caller of each.callers) callers.add(caller);
  const costly = all.filter(([each]) => sumShares(each) >= LEAST_SHARE);
  const chosen = [...new Set([...own, ...costly, ...all.filter(([, owner]) => callers.has(owner))])];
  return (chosen.length > 0 ? chosen : all).slice(0, MOST_EDITED);
}

/** One cold run says too little about time, so these only tell what becomes of the outputs. */
async function runTrials(
  built: Built,
  target: object,
  files: ({ path: string; text: () => string } | undefined)[],
  timeoutSeconds: number,
): Promise<(EditTrial | null)[]> {
  if (!files.some(Boolean)) return [];
  const deadline = performance.now() + 1000 * timeoutSeconds;
  const left = () => (deadline - performance.now()) / 1000;
  const runner = harnessCommand(built, "mutation/trial.cjs");
  const { reply: base } = await callHarness(runner, target, trialSchema, timeoutSeconds);
  if (!base) return [];
  // A hang is told by its processor time, which other processes cannot add to.
  const limit = Math.ceil(2 * base.seconds + 1);
  const script = `ulimit -c 0; ulimit -t ${limit}; exec "$@"`;
  const limited = { ...runner, command: ["sh", "-c", script, "sh", ...runner.command] };
  const trials: (EditTrial | null)[] = [];
  let spent = 0;
  for (const file of files) {
    const isSpent = spent > TRIALS.seconds && trials.filter(Boolean).length >= TRIALS.least;
    if (isSpent || left() < limit) break;
    const request = file && { ...target, edit: { path: file.path, text: file.text() } };
    const own = request && (await callHarness(limited, request, trialSchema, Math.min(left(), 20 * limit)));
    const outcome = !own?.reply ? "fails" : own.reply.digest === base.digest ? "same" : "differs";
    trials.push(own && !own.timedOut ? { outcome, time: null, memory: null } : null);
    if (own) spent += own.reply?.seconds ?? (own.exitCode === 1 ? base.seconds : limit);
  }
  return trials;
}
