// The free probes of compiled code: a task's own workloads, with the whole numbers in their parameters made small.

import { isFinished } from "../../bench/probes/answers.js";
import { storedCalls } from "../../bench/probes/explore.js";
import { Random } from "../../bench/probes/random.js";
import type { Answerer } from "../../bench/probes/runner.js";
import type { Probe } from "../../ecosystems/probes.js";
import { takeTurnsBy } from "../../stats/index.js";
import type { ValidWorkload } from "../items.js";
import { findProbeFailure } from "../probe-scripts.js";

/** Short cuts go wrong on next to nothing, and on either side of a block's length. */
const SIZES = [
  0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 15, 16, 17, 23, 31, 32, 33, 47, 63, 64, 65, 100, 127, 128, 129, 255, 256, 257, 1000,
];
/** For each workload. A driver's compiler has to work through each. */
const MAX_CASES = 64;
/** While one number is made small, each other keeps its value once in so many cases, since it may be no size. */
const KEEPING_RARITY = 3;
/** Of the base's processor time. A slower case is not small, and every patch would pay for it. */
const SECONDS = { call: 0.2, workload: 20 };
/** docker/program/workload.py reads it beside the script, and numbers these cases in place of the script's own. */
const CASES_FILE = "perfmine_cases.json";

/** One of the workload's cases, and the values that take the place of some of its own. */
type SmallCase = [index: number, sizes: Record<string, number>];

/** Without the cases on which the base crashes, hangs or is slow. */
export async function makeSmallProbes(
  workloads: ValidWorkload[],
  base: Answerer,
): Promise<{ probes: Probe[]; notes: string[] }> {
  const probes: Probe[] = [];
  const notes: string[] = [];
  for (const { workload, cases } of workloads.filter((valid) => !valid.workload.fixed_input)) {
    const { name, code } = workload;
    const small = listSmallCases(cases);
    const files = { ...workload.files, [CASES_FILE]: JSON.stringify(small) };
    const probe: Probe = { source: "workload", origin: name, code, files, inputs: [], cases: [...small.keys()] };
    const request = { probes: [probe], ...storedCalls([probe], 0), variant: 0, effects: false };
    const answers = await base.answer({ ...request, callSeconds: SECONDS.call, budgetSeconds: SECONDS.workload });
    const quick = answers.flatMap((answer, at) => (isFinished(answer) && answer.seconds <= SECONDS.call ? [at] : []));
    if (quick.length > 0) probes.push({ ...probe, cases: quick });
    else if (small.length === 0) notes.push(`${name} gives no probe: PARAMS has no whole number to make smaller`);
    else notes.push(`${name} gives no probe: ${findProbeFailure(answers) ?? "it is slow at every size"}`);
  }
  return { probes, notes };
}

/** Every size has its turn before any has a second. */
export function listSmallCases(cases: ValidWorkload["cases"]): SmallCase[] {
  const random = new Random(1);
  const all = cases.flatMap(({ index, params }) => {
    const smaller = Object.entries(params).flatMap(([name, value]) =>
      Number.isInteger(value) ? [{ name, sizes: SIZES.filter((size) => size < Number(value)) }] : [],
    );
    // Another number of 0 would leave most calls with nothing to do.
    const drawOthers = (): [string, number][] =>
      smaller.flatMap(({ name, sizes }) =>
        sizes.length < 2 || random.oneIn(KEEPING_RARITY) ? [] : [[name, random.pick(sizes.slice(1))]],
      );
    return smaller.flatMap(({ name, sizes }) =>
      sizes.map((size) => {
        const changes = { ...Object.fromEntries(drawOthers()), [name]: size };
        return { index, size, changes, key: JSON.stringify({ ...params, ...changes }) };
      }),
    );
  });
  const distinct = [...new Map(all.map((one) => [one.key, one])).values()];
  return takeTurnsBy(random.shuffled(distinct), ({ size }) => size)
    .slice(0, MAX_CASES)
    .map(({ index, changes }) => [index, changes]);
}
