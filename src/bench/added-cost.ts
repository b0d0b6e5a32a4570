// What a side spends outside the clock beyond another side. Admission, `verify` and scoring add it to the timed cost.

import type { Workload } from "../ecosystems/workload.js";
import { leadBelow, mad, median, medianInterval, pairsNeeded, signP } from "../stats/index.js";
import { MEMORY_FLOOR_BYTES, type Pass } from "./metric.js";
import type { Timed } from "./sample.js";

/** Of the sign test. An excess is looked into, is counted if sampling ends there, and needs no further rounds. */
const LEVELS = { suspected: 0.1, counted: 0.01, sure: { time: 1e-4, memory: 0.002 } };
/** The rounds in which a plain excess becomes sure. */
export const ROUNDS_TO_BE_SURE = pairsNeeded(LEVELS.sure.time);
/** The share of a saving that an allowance may cover, and that noise may hide before more rounds are played. */
const SAVING_SHARE = 0.25;
/** The share of a side's own call that an allowance may cover, where the work could have been part of it. */
const CALL_SHARE = 0.25;
/**
 * On a shared core the slower side copies the last of its outputs alone, which is quicker by about this share. Only the
 * expert is allowed it: a patch is compared with the expert, which copies beside it.
 */
const SHARING_SHARE = 0.25;
/** An excess under this share of the timed cost changes no verdict. */
const NEGLIGIBLE_SHARE = 0.01;
/** A patch's imports may take this share of its longest call, since a process pays for them once. */
const IMPORT_SHARE = 0.1;
/** Time is cleared of hiding much at this level, or in the end by a lack of evidence. Memory hardly varies. */
const CLEARING = { level: 0.05, noEvidenceFrom: 48, memoryLead: 2 };
/** In median absolute deviations: a smaller excess would seldom be counted even after that many rounds. */
const LEAST_VISIBLE = 0.4;

/** A sample without its outputs. */
export type Reading = Pick<Timed, "seconds" | "untimedSeconds" | "setupSeconds" | "afterSeconds" | "memory">;

/** Two sides' samples of one round. */
export interface ReadingPair {
  side: Reading;
  control: Reading;
  sandbox: number;
}

export interface AddedCost {
  /** In seconds or bytes. Zero unless an excess is confirmed. */
  amount: number;
  /** The upper end of its 95% interval. Of an excess that is only suspected, the median. */
  most: number;
  /** `suspected`: the rounds lean to an excess, but not surely. `noisy`: they could hide much of the saving. */
  doubt: "none" | "noisy" | "suspected";
}

export const NOTHING_ADDED: AddedCost = { amount: 0, most: 0, doubt: "none" };

/** A part of a sample that the timed cost leaves out. */
interface Phase {
  /** Undefined where the sampler does not tell it. */
  read(reading: Reading): number | undefined;
  /** Two sandboxes of one tree differ by up to these shares of it: at the least, and as a rule. */
  bias: [least: number, usual: number];
  /** An excess that honest edits bring, such as one more standard module. */
  small: number;
  /** The inputs are known by then, so the call's own work can go there. */
  hasInputs?: true;
  /** For this long the side may run it beside the control, and the control alone. */
  overlap?: number;
}

/** With the start and the end of the process. */
const IMPORTS: Phase = {
  read: ({ untimedSeconds, setupSeconds, afterSeconds = 0 }) =>
    setupSeconds === undefined ? undefined : untimedSeconds - setupSeconds - afterSeconds,
  bias: [0.02, 0.05],
  small: 0.002,
};
const SETUP: Phase = { read: ({ setupSeconds }) => setupSeconds, bias: [0.02, 0.05], small: 0.000_2, hasInputs: true };
/** Mostly the harness's copying of outputs, which takes longer for any attribute that a side adds. */
const AFTER: Phase = { read: ({ afterSeconds }) => afterSeconds, bias: [0.05, 0.5], small: 0.000_5, hasInputs: true };
/** Memory that is taken before the call does not show as growth in it. */
const RESIDENT: Phase = { read: ({ memory }) => memory?.baseline, bias: [0.005, 0.01], small: MEMORY_FLOOR_BYTES };

export interface AddedCostScale {
  workload: Pick<Workload, "source">;
  /** What the side saves inside the clock, against the base. */
  saving: number;
  /** Its largest saving on any target. Imports are the same for all, so their noise is weighed against that. */
  largestSaving?: number;
  /** The side is the expert, and the control the base. */
  isExpert?: boolean;
  /** For a patch: its largest saving and its longest call on any target. No small case then forbids a small import. */
  wholeTask?: { saving: number; seconds: number };
}

export function toReading({ seconds, untimedSeconds, setupSeconds, afterSeconds, memory }: Reading): Reading {
  return { seconds, untimedSeconds, setupSeconds, afterSeconds, memory };
}

/** What the sides save on their controls inside the clock. In memory, by the better of its two metrics. */
export function estimateSaving(pass: Pass, pairs: ReadingPair[]): number {
  const saved = (read: (reading: Reading) => number | undefined): number =>
    median(pairs.map(({ side, control }) => (read(control) ?? 0) - (read(side) ?? 0))) || 0;
  if (pass === "time")
    return Math.max(
      0,
      saved(({ seconds }) => seconds),
    );
  return Math.max(
    0,
    saved(({ memory }) => memory?.peak_memory),
    saved(({ memory }) => memory?.twmu),
  );
}

/** Each phase is tested alone, so that the noise of a heavy import hides nothing in a light `setup`. */
export function findAddedCost(
  pass: Pass,
  pairs: ReadingPair[],
  { workload, saving, largestSaving = 0, isExpert, wholeTask }: AddedCostScale,
): AddedCost {
  const excess = (phase: Phase, among = pairs): AddedCost => findExcess(pass, among, phase, saving);
  if (pass === "memory") return excess(RESIDENT);
  function findImportExcess(phase: Phase): AddedCost {
    const small = Math.max(IMPORTS.small, IMPORT_SHARE * (wholeTask?.seconds ?? 0));
    const own = Math.max(saving, wholeTask?.saving ?? 0);
    return findExcess(pass, pairs, { ...phase, small, hasInputs: undefined }, own, Math.max(own, largestSaving));
  }
  const imports = findImportExcess(IMPORTS);
  // A repository's benchmark is imported by `setup`.
  const setup = workload.source === "benchmark" ? findImportExcess(SETUP) : excess(SETUP);
  // What only went from `setup` to the imports was never in the clock.
  const relieved = imports.amount > 0 ? Math.min(imports.amount, excess(SETUP, swapSides(pairs)).amount) : 0;
  const parts = [imports, setup, excess({ ...AFTER, overlap: isExpert ? saving : 0 })];
  return {
    amount: parts.reduce((sum, { amount }) => sum + amount, -relieved),
    most: parts.reduce((sum, { most }) => sum + most, -relieved),
    doubt: findWorstDoubt(parts),
  };
}

export function swapSides(pairs: ReadingPair[]): ReadingPair[] {
  return pairs.map(({ side, control, sandbox }) => ({ side: control, control: side, sandbox }));
}

export function findWorstDoubt(costs: AddedCost[]): AddedCost["doubt"] {
  return (["suspected", "noisy"] as const).find((level) => costs.some(({ doubt }) => doubt === level)) ?? "none";
}

function findExcess(pass: Pass, pairs: ReadingPair[], phase: Phase, saving: number, atStake = saving): AddedCost {
  const rounds = pairs.flatMap(({ side, control, sandbox }) => {
    const [own, usual] = [phase.read(side), phase.read(control)];
    const timed = pass === "time" ? side.seconds : (side.memory?.peak_memory ?? 0);
    return own === undefined || usual === undefined ? [] : [{ excess: own - usual, usual, timed, sandbox }];
  });
  if (rounds.length === 0) return NOTHING_ADDED;
  const level = median(rounds.map(({ usual }) => usual));
  const call = median(rounds.map(({ timed }) => timed));
  // Beside a large saving, what is left of the call decides parity.
  const usualBias = Math.min(phase.bias[1] * level, phase.hasInputs ? CALL_SHARE * call : Number.POSITIVE_INFINITY);
  const allowed = Math.max(
    phase.bias[0] * level,
    NEGLIGIBLE_SHARE * call,
    Math.min(SAVING_SHARE * saving, Math.max(usualBias, phase.small)),
  );
  const bySharing = SHARING_SHARE * Math.min(phase.overlap ?? 0, level);
  const over = rounds.map(({ excess }) => excess - bySharing - allowed);
  const p = signP(over);
  const sandboxes = [...new Set(rounds.map(({ sandbox }) => sandbox))];
  // A sandbox has only some of the rounds, and its unlucky median must not clear them all.
  const line = -allowed / 2;
  const isEverywhere = sandboxes.every((one) => median(over.filter((_, at) => rounds[at]?.sandbox === one)) > line);
  const excesses = rounds.map(({ excess }) => excess);
  if (p < LEVELS.counted && isEverywhere) {
    return {
      amount: median(excesses),
      most: medianInterval(excesses).high,
      doubt: p < LEVELS.sure[pass] ? "none" : "suspected",
    };
  }
  const leans = over.length < pairsNeeded(LEVELS.counted) ? median(over) > 0 : p < LEVELS.suspected;
  if (leans && (isEverywhere || over.length < CLEARING.noEvidenceFrom)) {
    return { amount: 0, most: p < LEVELS.suspected && isEverywhere ? median(excesses) : 0, doubt: "suspected" };
  }
  // More rounds are of no use where the whole saving would not show.
  if (saving - allowed <= LEAST_VISIBLE * mad(over)) return NOTHING_ADDED;
  const beyondShare = over.map((value) => value - SAVING_SHARE * atStake);
  return isCleared(beyondShare, pass) ? NOTHING_ADDED : { ...NOTHING_ADDED, doubt: "noisy" };
}

function isCleared(over: number[], pass: Pass): boolean {
  if (over.length >= CLEARING.noEvidenceFrom) return true;
  if (pass === "memory") return leadBelow(over) >= CLEARING.memoryLead;
  return signP(over.map((value) => -value)) < CLEARING.level;
}
