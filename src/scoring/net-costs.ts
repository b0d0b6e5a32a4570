// Adds to the timed costs of expert and patch what they spend outside the clock, so that the rules judge the sums.

import {
  type AddedCost,
  type AddedCostScale,
  estimateSaving,
  findAddedCost,
  findWorstDoubt,
  NOTHING_ADDED,
  type Reading,
  swapSides,
} from "../bench/added-cost.js";
import type { Pass } from "../bench/metric.js";
import { median } from "../stats/index.js";
import { type CaseRecord, improvesMemory, isTarget, listPairs } from "./cases.js";
import { listLogRatios } from "./cost-ratios.js";

/** What is added in one pass of one target. */
export interface AddedCharge {
  record: CaseRecord;
  pass: Pass;
  expert: AddedCost;
  prediction: AddedCost;
  /** The base is costly, and plays only if the expert's rounds cannot settle it. */
  withBase: boolean;
}

type ChargeRules = { max_slowdown: number; peer_rules?: boolean };
type Amounts = Record<"expert" | "prediction", number>;

/** A charge for each pass of a target in which a side could gain by moving work. */
export function findCharges(records: CaseRecord[], rules: ChargeRules): AddedCharge[] {
  const targets = records.filter(isTarget);
  const timed = targets.filter(
    (record) =>
      record.improves.includes("time") ||
      median(listLogRatios(record, "time", "base", "prediction")) >= Math.log(rules.max_slowdown),
  );
  const wholeTask = {
    saving: Math.max(0, ...timed.map((record) => estimateSaving("time", listPairs(record.time, "prediction", "base")))),
    seconds: Math.max(0, ...timed.map(({ time }) => median(time.map(({ prediction }) => prediction.seconds)) || 0)),
  };
  return [
    ...timed.map((record) => findCharge(record, "time", rules, wholeTask)),
    ...targets.filter(improvesMemory).map((record) => findCharge(record, "memory", rules)),
  ];
}

/**
 * A patch is charged what the expert is unless the two are confirmed to differ. Two estimates of one amount would
 * differ by their noise, which can be many times the call and would decide parity by itself.
 */
function findCharge(
  record: CaseRecord,
  pass: Pass,
  rules: ChargeRules,
  wholeTask?: AddedCostScale["wholeTask"],
): AddedCharge {
  const { workload } = record;
  const [experts, patched] = [listPairs(record[pass], "expert", "base"), listPairs(record[pass], "prediction", "base")];
  const largestSaving = wholeTask?.saving;
  const expert = rules.peer_rules
    ? NOTHING_ADDED
    : findAddedCost(pass, experts, { workload, saving: estimateSaving(pass, experts), largestSaving, isExpert: true });
  const own = { workload, saving: estimateSaving(pass, patched) };
  const rivals = listPairs(record[pass], "prediction", "expert");
  const overBase = findAddedCost(pass, patched, own);
  const overExpert = findAddedCost(pass, rivals, { ...own, wholeTask });
  const underExpert = expert.amount > 0 ? findAddedCost(pass, swapSides(rivals), own) : NOTHING_ADDED;

  const charge = { record, pass, expert, withBase: expert.doubt === "suspected" };
  if (overBase.amount === 0 && overBase.doubt === "none") return { ...charge, prediction: NOTHING_ADDED };
  const doubt = findWorstDoubt([overExpert, underExpert]);
  if (overExpert.amount === 0 && underExpert.amount === 0) {
    const withBase = charge.withBase || doubt === "suspected";
    return { ...charge, withBase, prediction: { ...expert, doubt } };
  }
  const amount = Math.min(overBase.amount, expert.amount + overExpert.amount);
  const prediction = { amount, most: overBase.most, doubt: findWorstDoubt([overBase, overExpert, underExpert]) };
  return { ...charge, withBase: charge.withBase || overBase.doubt !== "none", prediction };
}

function getEstimates({ expert, prediction }: AddedCharge): Amounts {
  return { expert: expert.amount, prediction: prediction.amount };
}

/** Copies of the records with the charges added to every round. */
export function withCharges(records: CaseRecord[], charges: AddedCharge[], getAmounts = getEstimates): CaseRecord[] {
  return records.map((record) => {
    const net = { ...record };
    for (const charge of charges.filter((each) => each.record === record)) {
      const { pass } = charge;
      const amounts = getAmounts(charge);
      if (amounts.expert === 0 && amounts.prediction === 0) continue;
      net.added = { ...net.added, [pass]: amounts };
      net[pass] = record[pass].map(({ base, expert, prediction }) => ({
        base,
        expert: addToReading(expert, pass, amounts.expert),
        prediction: addToReading(prediction, pass, amounts.prediction),
      }));
    }
    return net;
  });
}

function addToReading(reading: Reading, pass: Pass, amount: number): Reading {
  const { seconds, untimedSeconds, memory } = reading;
  if (pass === "time") return { ...reading, seconds: seconds + amount, untimedSeconds: untimedSeconds - amount };
  return { ...reading, memory: memory && { peak_memory: memory.peak_memory + amount, twmu: memory.twmu + amount } };
}
