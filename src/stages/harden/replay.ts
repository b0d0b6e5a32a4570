import type { Case, Timed } from "../../bench/sample.js";
import type { Hardening } from "../../formats/hardening.js";
import { difference, type Outputs } from "../../outputs/index.js";
import type { TrueSamples } from "./true-samples.js";

/** On which a case must show that its outputs vary. */
const SEEDS = 12;
/** Outputs that all differ on this many seeds vary freely. */
const FIRST_SEEDS = 3;
/** Otherwise the best answer must be wrong this often. Being right on 2 seeds in 3 lasts nine rounds 3% of the time. */
const OFTEN = { times: 6, oneIn: 3 };
/** A case whose best answer is wrong twice in its seeds gets more of them, which a fair boolean needs. */
const EXTENSION = { wrong: 2, factor: 3 };

export type MemorizationCheck = Hardening["replays"][number];

/**
 * Whether a patch could memorize a case: each sample's outputs are offered for every other seed, and the best of them
 * must be wrong often. Varied outputs show that on three seeds, and a boolean takes a dozen or more.
 */
export async function replay(testCase: Case, truths: TrueSamples): Promise<MemorizationCheck> {
  const { workload, index } = testCase;
  const named = { workload: workload.name, index };
  if (workload.fixed_input && workload.source === "benchmark") return { ...named, seeds: 0, verdict: "exempt" };

  const samples = new Map<number, Timed>();
  let changesInputs = false;
  let wrong = 0;
  // A timestamp in a result would make a constant one seem to vary.
  const unspecified = await truths.findUnspecified(testCase, 1);
  const fewestWrong = (outputs: Outputs[]): number =>
    Math.min(...outputs.map((kept) => outputs.filter((expected) => difference(expected, kept, unspecified)).length));
  for (let seed = 1; seed <= SEEDS * (wrong >= EXTENSION.wrong ? EXTENSION.factor : 1); seed++) {
    const sample = await truths.take(testCase, seed);
    if (!sample) continue;
    samples.set(seed, sample);
    if (samples.size < FIRST_SEEDS) continue;

    const outputs = [...samples.values()].map((taken) => taken.outputs);
    wrong = fewestWrong(outputs.map(({ inputs: _, ...returned }) => returned));
    // A replay gets the next seed's inputs for nothing, so they count only where the call works on them in place.
    if (samples.size === FIRST_SEEDS && !isOften(wrong, samples.size)) {
      changesInputs = await worksInPlace(testCase, samples, truths);
    }
    if (changesInputs) wrong = fewestWrong(outputs);
    if (isOften(wrong, samples.size)) return { ...named, seeds: samples.size, verdict: "rejected" };
  }
  if (samples.size < FIRST_SEEDS) throw new Error(`${workload.name} no longer runs on the base.`);
  return { ...named, seeds: samples.size, verdict: "accepted" };
}

function isOften(wrong: number, seeds: number): boolean {
  return wrong === seeds - 1 || (wrong >= OFTEN.times && wrong * OFTEN.oneIn >= seeds);
}

async function worksInPlace(testCase: Case, samples: Map<number, Timed>, truths: TrueSamples): Promise<boolean> {
  for (const [seed, { outputs }] of samples) {
    if (!outputs.inputs) return false;
    const idle = await truths.take(testCase, seed, true);
    if (idle && difference({ inputs: outputs.inputs }, idle.outputs)) return true;
  }
  return false;
}
