import { classifyStage } from "../stages/classify/index.js";
import type { ReasonHelp } from "../stages/contract.js";
import { curateStage } from "../stages/curate/index.js";
import { environmentStage } from "../stages/environment/index.js";
import { measureStage } from "../stages/measure/index.js";
import { mineStage } from "../stages/mine/index.js";
import { workloadsStage } from "../stages/workloads/index.js";
import { selectionReasons } from "./selection.js";

/** The closed list of reason codes. */
export const allReasons: Record<string, ReasonHelp> = {
  ...mineStage.reasons,
  ...classifyStage.reasons,
  ...selectionReasons,
  ...environmentStage.reasons,
  ...workloadsStage.reasons,
  ...measureStage.reasons,
  ...curateStage.reasons,
};
