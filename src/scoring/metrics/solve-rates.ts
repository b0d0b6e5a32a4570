import { InputError } from "../../errors.js";
import { describeAids } from "../../formats/aids.js";
import { quoted } from "../../io/problems.js";
import { groupBy } from "../../stats/index.js";
import type { Result } from "../result.js";

/** They try a task's checks or were picked for their success, and say nothing of its difficulty. */
const CONTROLS = ["gold", "empty", "best-known"];

/** By task, the highest share of successes of any of the solvers. If none is named, every model is one. */
export function measureSolveRates(results: Result[], solvers: string[]): Map<string, number> {
  const models = [...new Set(results.map(({ model }) => model))];
  const unknown = solvers.find((name) => !models.includes(name));
  if (unknown !== undefined) {
    throw new InputError(`The scores have no model ${quoted(unknown)}. They have ${models.map(quoted).join(", ")}.`);
  }
  const isSolver = ({ model }: Result): boolean =>
    solvers.length > 0 ? solvers.includes(model) : !CONTROLS.includes(model);
  const byTask = groupBy(results.filter(isSolver).filter(isJudged), ({ instance_id }) => instance_id);
  return new Map(Array.from(byTask, ([id, own]) => [id, findBestRate(own)]));
}

function isJudged({ status, flags }: Result): boolean {
  return (
    status !== "error" && status !== "missing" && !flags.includes("undecided") && !flags.includes("expert_no_gain")
  );
}

function findBestRate(results: Result[]): number {
  const bySolver = groupBy(results, (result) => `${result.model}\n${describeAids(result)}`);
  return Math.max(...Array.from(bySolver.values(), (own) => own.filter(({ success }) => success).length / own.length));
}
