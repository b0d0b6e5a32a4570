// Why a change is no task although some case looked faster or leaner inside the clock.
import type { Case } from "../../bench/sample.js";
import { followsPeerRules } from "../../formats/task.js";
import { median } from "../../stats/index.js";
import { behaviourChanged } from "../items.js";
import type { CaseFinding } from "./findings.js";
import { listPasses, type Samples, type Series } from "./sampling.js";
import { screenedRatios } from "./screen.js";
import { type MeasureSettings, SCREEN_RATIO } from "./settings.js";

/** A smaller slowdown elsewhere is the usual price of a fast path, whatever the gain. */
const MUCH_SLOWER = 1.5;

export const refusalReasons = {
  behaviour_changed: behaviourChanged,
  no_net_gain: {
    meaning: "What the change saves, it spends in imports or set-up, or it loses more time than it gains.",
    remedy: "If set-up pays off over many calls, write a workload that makes them and pass it with --workloads.",
  },
};

export interface Refusal {
  reason: keyof typeof refusalReasons;
  detail: string;
}

export interface MeasuredCase {
  screen: Samples;
  confirmation: Samples;
  /** One for each metric that confirmation tried. None if the case has a fault. */
  findings: CaseFinding[];
}

type JudgedCase = Case & MeasuredCase;

export function findFault({ screen, confirmation }: MeasuredCase): Samples["fault"] {
  return screen.fault ?? confirmation.fault;
}

/** The fault by which the expert is known to differ from the base on this case. */
export function findRepeatedFault(measured: MeasuredCase): Samples["fault"] {
  const fault = findFault(measured);
  return fault?.repeats ? fault : undefined;
}

export function findRefusal(cases: JudgedCase[], settings: MeasureSettings): Refusal | undefined {
  const contenders = cases.filter(({ workload }) => !workload.guard_only);
  for (const entry of contenders) {
    const fault = findRepeatedFault(entry);
    const siblings = contenders.filter(({ workload }) => workload.name === entry.workload.name);
    if (fault && siblings.some((sibling) => showsGain(sibling, settings))) {
      return { reason: "behaviour_changed", detail: `${entry.workload.name}, case ${entry.index}: ${fault.detail}` };
    }
  }
  const detail = followsPeerRules(settings) ? undefined : explainNoNetGain(cases, contenders);
  return detail ? { reason: "no_net_gain", detail } : undefined;
}

/** A case that differs is judged on the rounds that it had, and on the repeats of its difference. */
function showsGain(entry: JudgedCase, { gate, metrics }: MeasureSettings): boolean {
  const fault = findRepeatedFault(entry);
  if (!fault) return entry.findings.some(({ verdict }) => verdict === "improved");
  const least = Math.max(gate.min_ratio, SCREEN_RATIO);
  return listPasses(metrics).some((pass) => {
    const rounds = [entry.screen, entry.confirmation].flatMap((samples) => screenedRatios(samples, pass, metrics));
    const repeats = pass === "time" && fault.gain ? [fault.gain] : [];
    return median([...rounds, ...repeats]) >= least;
  });
}

function explainNoNetGain(cases: JudgedCase[], contenders: JudgedCase[]): string | undefined {
  const found = contenders.flatMap(({ findings }) => findings);
  const [best] = found.filter(({ verdict }) => verdict === "improved").sort((a, b) => b.ratio - a.ratio);
  if (!best) return found.flatMap(({ outweighed }) => outweighed ?? [])[0];
  const savings = found.flatMap((one) => (one.metric === "time" && one.verdict === "improved" ? savedBy(one) : []));
  const mostSaved = best.metric === "time" ? Math.max(...savings) : 0;
  // Inside the clock alone: next to the smallest case, any import would be a great loss.
  const [worst] = cases
    .filter(({ findings }) => findings.some(({ metric, verdict }) => metric === "time" && verdict === "regressed"))
    .filter(({ confirmation }) => -savedBy(confirmation.time) > mostSaved)
    .map((entry) => ({ entry, slowdown: 1 / median(screenedRatios(entry.confirmation, "time", [])) }))
    .sort((a, b) => b.slowdown - a.slowdown);
  if (!worst || worst.slowdown < Math.max(MUCH_SLOWER, best.ratio)) return undefined;
  const { entry, slowdown } = worst;
  return (
    `${best.workload} gains ${best.ratio.toFixed(2)}× in ${best.metric}, ` +
    `but ${entry.workload.name}, case ${entry.index}, is ${slowdown.toFixed(2)}× slower`
  );
}

function savedBy({ base, expert }: Series): number {
  return median(base) - median(expert);
}
