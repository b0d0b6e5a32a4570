// Makes the calls of probes on two sides: the stored inputs, and then variations that follow the branches taken.

import { parsePatch } from "diff";
import type { Probe, ProbeCall, ProbeRequest } from "../../ecosystems/probes.js";
import { takeTurnsBy } from "../../stats/index.js";
import {
  answerDifference,
  changesInput,
  differInInputs,
  type FinishedProbeResult,
  isFinished,
  type ProbeResult,
  withoutInputs,
  withoutUnseenChange,
} from "./answers.js";
import { findConstants } from "./constants.js";
import { Corpus, type Novelty, type PlannedCall, type SearchGuide } from "./corpus.js";
import { keepsPromises, keepsTypes } from "./likeness.js";
import { Random } from "./random.js";
import { type Answerer, answerAll, type ProbeRunner } from "./runner.js";

/** Processor seconds for one call on the base. */
const CALL_SECONDS = { stored: 2, varied: 0.2 };
/** Of the base's processor time. A generation of varied inputs ends there, if not with its last call. */
const GENERATION_SECONDS = 2;
const SETUP_INPUT_BYTES = 200_000;
/** Looking for effects costs ten times as much as answering, so only so many calls of a generation get it. */
const EFFECT_CALLS = { stored: 160, varied: 30, toExplainInputs: 3 };
/** Operands whose reading is this much longer than their input are read after only some of the varied calls. */
const LARGE_OPERANDS = { characters: 300, readOneIn: 8 };
/** A removed line of a diff that assigns a text, a pattern or a number, or lists one. */
const EDITS_DATA = /^-(?:.*[=:(,])?\s*[a-z]{0,2}["'`/\d]/;

export interface Exploration extends SearchGuide {
  /** How many generations of varied inputs follow the stored ones. */
  generations: number;
  /** The files whose branches guide the variation. */
  paths: string[];
}

/** One call, as the base and another side answered it. */
export interface ComparedCall {
  call: ProbeCall;
  /** `gentle` inputs keep what the code may have been promised about the stored ones, and `wild` ones do not. */
  kind: "stored" | "gentle" | "wild";
  base: FinishedProbeResult;
  other: ProbeResult;
  /** It took a branch that no earlier call had. */
  isNew: boolean;
}

interface AnsweredCall extends PlannedCall, Novelty {
  base: FinishedProbeResult;
  other: ProbeResult;
}

/** The calls that the probes hold, with the base's limits for them. Each is made, however long that takes. */
export function storedCalls(probes: Probe[], seed: number): Pick<ProbeRequest, "calls" | "callSeconds" | "inputBytes"> {
  const random = new Random(seed);
  const calls = probes.flatMap(({ inputs, cases = [] }, probe): ProbeCall[] => [
    ...inputs.map((input) => ({ probe, input })),
    ...cases.map((index) => ({ probe, index, seed: random.below(2 ** 31) })),
  ]);
  return { calls, callSeconds: CALL_SECONDS.stored, inputBytes: SETUP_INPUT_BYTES };
}

/** Makes the stored calls on both sides, and then generations of varied ones. It leaves out those that the base cannot finish. */
export async function* explore(base: Answerer, other: Answerer, plan: Exploration): AsyncGenerator<ComparedCall[]> {
  const { probes, paths } = plan;
  const corpus = new Corpus(plan, base.kinds);
  const effects = new EffectSearch(base, other, probes);
  const { calls: stored, ...storedLimits } = storedCalls(probes, plan.seed);
  const variedLimits = { ...storedLimits, callSeconds: CALL_SECONDS.varied, budgetSeconds: GENERATION_SECONDS };

  for (let generation = 0; generation <= plan.generations; generation++) {
    const isStored = generation === 0;
    const batch: PlannedCall[] = isStored ? stored.map((call) => ({ call })) : effects.spareOperands(corpus.vary());
    if (batch.length === 0) return;
    const request = { probes, variant: 0, trace: paths, effects: false };
    const calls = batch.map(({ call }) => call);
    const expected = await base.answer({ ...request, ...(isStored ? storedLimits : variedLimits), calls });
    const live = batch.flatMap((planned, at) => {
      const answer = expected[at];
      const isUsable = isFinished(answer) && !isAccident(planned, answer);
      if (answer?.status !== "skipped") corpus.noteTrick(planned, isUsable);
      return isUsable ? [{ ...planned, base: answer }] : [];
    });
    // Code can tell that it is traced, and nothing is left to steer after the last generation.
    const actual = await answerAll(other, generation < plan.generations ? request : { ...request, trace: [] }, live);
    const answered = live.map((one, at): AnsweredCall => {
      const answer = actual[at] as ProbeResult;
      return { ...one, other: answer, ...corpus.add(one, one.base, answer, isStored) };
    });

    const near = answered.filter(({ base, other }) => corpus.isNearEdit(base, other));
    const fresh = answered.filter(({ isNew, isNewToProbe }) => isNew || isNewToProbe);
    const telling = isStored ? [...spreadOverProbes(near), ...spreadOverProbes(answered)] : spreadOverProbes(fresh);
    // An input that cannot be read shows no effect.
    if (base.kinds) await effects.addTo(answered, telling, isStored ? EFFECT_CALLS.stored : EFFECT_CALLS.varied);
    yield answered.map((one) => {
      const { call, root, isNew } = one;
      const input = "input" in call ? call.input : one.base.input;
      const isGentle = root === undefined || input === undefined || keepsPromises(root, input);
      return {
        call: input === undefined ? call : { probe: call.probe, input, ...("edit" in call && { edit: call.edit }) },
        kind: root === undefined && "input" in call ? "stored" : isGentle ? "gentle" : "wild",
        ...effects.makeComparable(one),
        isNew,
      };
    });
  }
}

/**
 * Where types were mixed, an error comes from wherever the code happens to stumble first. And code that answers
 * otherwise for an iterator than for its list was not written for one.
 */
function isAccident({ call, root, unpacked }: PlannedCall, base: FinishedProbeResult): boolean {
  if (unpacked && answerDifference(withoutInputs(unpacked), withoutInputs(base))) return true;
  if (base.status !== "raised" || root === undefined || !("input" in call)) return false;
  return base.types[0] === "TypeError" ? !keepsPromises(root, call.input) : !keepsTypes(root, call.input);
}

/** One call of each probe, then a second of each, and so on. Those that took a new branch come first. */
function spreadOverProbes(calls: AnsweredCall[]): AnsweredCall[] {
  const newFirst = calls.toSorted((a, b) => Number(b.isNew) - Number(a.isNew));
  return takeTurnsBy(newFirst, ({ call }) => call.probe);
}

/** Finds what calls do besides answering, and so learns why the two sides leave a probe's operands unlike. */
class EffectSearch {
  private readonly workInPlace = new Set<number>();
  private readonly buildLargeObjects = new Set<number>();
  /** Probes whose operands the two sides build otherwise, so that a difference in them shows no effect. */
  private readonly builtOtherwise = new Set<number>();

  constructor(
    private readonly base: Answerer,
    private readonly other: Answerer,
    private readonly probes: Probe[],
  ) {}

  /** Reading large objects among the operands costs several calls, so few calls do, unless the base works in place. */
  spareOperands(batch: PlannedCall[]): PlannedCall[] {
    const isSpared = (probe: number): boolean => this.buildLargeObjects.has(probe) && !this.workInPlace.has(probe);
    return batch.map((one, at) =>
      at % LARGE_OPERANDS.readOneIn > 0 && isSpared(one.call.probe)
        ? { ...one, call: { ...one.call, resultOnly: true } }
        : one,
    );
  }

  /** Fills in the effects of the first of `telling`, and of calls whose operands differ for no known reason. */
  async addTo(all: AnsweredCall[], telling: AnsweredCall[], most: number): Promise<void> {
    for (const { call, base } of all) {
      const read = base.status === "returned" ? (base.outputs.inputs?.graph?.length ?? 0) : 0;
      if (read > LARGE_OPERANDS.characters + 4 * JSON.stringify(call).length) this.buildLargeObjects.add(call.probe);
    }
    // A workload's first case shows what its larger ones would, in a fraction of the time.
    const isLargerCase = ({ call }: AnsweredCall): boolean =>
      "index" in call && call.index !== this.probes[call.probe]?.cases?.[0];
    const canRepeat = ({ call, base, other }: AnsweredCall): boolean =>
      base.status === "returned" && other.status === "returned" && !("edit" in call);
    const unlike = all.filter((one) => canRepeat(one) && this.isUnexplained(one));
    const few = EFFECT_CALLS.toExplainInputs * new Set(unlike.map(({ call }) => call.probe)).size;
    const chosen = [
      ...new Set([
        ...spreadOverProbes(unlike).slice(0, few),
        ...[...new Set(telling)].filter((one) => canRepeat(one) && !isLargerCase(one)).slice(0, most),
      ]),
    ];
    if (chosen.length === 0) return;
    for (const side of ["base", "other"] as const) {
      const again = await answerAll(this[side], { probes: this.probes, variant: 0, effects: true }, chosen);
      for (const [at, one] of chosen.entries()) {
        const [first, second] = [one[side], again[at]];
        if (first.status === "returned" && second?.status === "returned")
          one[side] = { ...first, effects: second.effects };
      }
    }
    for (const { call, base } of chosen) if (changesInput(base)) this.workInPlace.add(call.probe);
    for (const one of chosen) {
      if (this.isUnexplained(one) && !changesInput(one.other)) this.builtOtherwise.add(one.call.probe);
    }
  }

  /** Operands count only where the base works in place. Elsewhere, a difference in them is suspected to be an effect. */
  makeComparable(one: AnsweredCall): Pick<ComparedCall, "base" | "other"> {
    const { call, base } = one;
    let other = withoutUnseenChange(base, one.other);
    if (other.status === "returned" && this.isUnexplained(one)) other = { ...other, effects: ["changes_input"] };
    return { base: this.workInPlace.has(call.probe) ? base : withoutInputs(base), other };
  }

  private isUnexplained({ call: { probe }, base, other }: AnsweredCall): boolean {
    return !this.workInPlace.has(probe) && !this.builtOtherwise.has(probe) && differInInputs(base, other);
  }
}

/** What steers the search on a patch that edits these source files of the base. */
export async function planAround(
  patch: string,
  paths: string[],
  probes: Probe[],
  { base, actual }: Record<"base" | "actual", ProbeRunner>,
): Promise<Omit<Exploration, "seed" | "generations">> {
  const hunks = parsePatch(patch).flatMap((file) => file.hunks.map((hunk) => ({ ...hunk, file })));
  async function listBranches(side: ProbeRunner, version: "old" | "new", whole: typeof hunks): Promise<number[][]> {
    const ranges = hunks.map((hunk) => {
      const path = hunk.file[`${version}FileName`]?.replace(/^[ab]\//, "") ?? "";
      const first_line = hunk[`${version}Start`];
      if (whole.includes(hunk)) return { path, first_line: 1, last_line: Number.MAX_SAFE_INTEGER };
      return { path, first_line, last_line: first_line + hunk[`${version}Lines`] };
    });
    const traced = ranges.filter(({ path }) => paths.includes(path));
    const branches = await side.listBranches({ probes, trace: paths }, traced);
    return ranges.map((range) => branches[traced.indexOf(range)] ?? []);
  }
  const focus = await listBranches(base, "old", []);
  // An edited pattern or table has no branches of its own, and may bear on all of its file.
  const ofData = hunks.filter(({ lines }, at) =>
    lines.some((line) => EDITS_DATA.test(line) && (!/^-\s/.test(line) || focus[at]?.length === 0)),
  );
  const added = await listBranches(actual, "new", ofData);
  const clues = findConstants(
    ofData.flatMap(({ lines }) => lines.filter((line) => /^[-+]/.test(line))).join("\n"),
  ).texts;
  return { probes, paths, focus: focus.flat(), added: added.flat(), clues, constants: findConstants(patch) };
}
