// Reads from a profile how a target gets to the changed code.

import { sum } from "../../../stats/index.js";
import type { CallPath } from "../../mutants.js";
import type { ChangedCode } from "../../trees.js";
import { findChange, type MutationSurvey, type SurveyedFunction } from "./edits.js";

/** Null where no changed function was seen to run, as in compiled code. */
export function traceCallPath(
  { functions, stacks = [] }: Pick<MutationSurvey, "functions" | "stacks">,
  changed: ChangedCode[],
): CallPath | null {
  const profiled = functions.filter(({ own }) => own !== null);
  const affected = profiled.filter((each) => findChange(each, changed));
  const edited = affected.filter((each) => findChange(each, changed)?.direct);
  const ends = new Set(edited.length > 0 ? edited : affected);

  // Callers would not do: a function that many share, as a dispatcher is, joins ways that no call ever took.
  const shortest = new Map<SurveyedFunction | undefined, SurveyedFunction[]>();
  for (const stack of stacks) {
    const way = [...new Set(stack.slice(0, stack.findIndex((each) => ends.has(each)) + 1))];
    if (way.length > 0 && way.length < (shortest.get(way[0])?.length ?? Infinity)) shortest.set(way[0], way);
  }
  const ways = [...shortest.values()];
  if (ways.length === 0) return null;
  return {
    depth: Math.min(...ways.map(({ length }) => length - 1)),
    spread: measureSpread(profiled, ends),
    through: [...new Set(ways.flat().map(identify))],
    reached: profiled.map(identify),
  };
}

function identify({ path, name }: SurveyedFunction): string {
  return `${path}:${name}`;
}

/** The inverse Simpson index of the changed functions' time. Other functions' time goes to the nearest above them. */
function measureSpread(functions: SurveyedFunction[], changed: Set<SurveyedFunction>): number {
  const costs = new Map<SurveyedFunction, number>();
  for (const each of functions) {
    const above = new Set([each]);
    for (const one of above) if (!changed.has(one)) for (const caller of one.callers) above.add(caller);
    const payers = [...above].filter((one) => changed.has(one));
    for (const payer of payers) costs.set(payer, (costs.get(payer) ?? 0) + (each.own ?? 0) / payers.length);
  }
  const squares = sum([...costs.values()].map((cost) => cost ** 2));
  return squares > 0 ? sum([...costs.values()]) ** 2 / squares : 1;
}
