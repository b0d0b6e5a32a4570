// The meanings here are of codes that only the reference explains. The compiler checks that each list is whole.

import type { Advice } from "../../src/commands/calibrate/conditions.js";
import { hackFlags, otherStaticFlags } from "../../src/ecosystems/static-flags.js";
import { taskFlags } from "../../src/formats/task-flags.js";
import { allReasons } from "../../src/pipeline/reasons.js";
import { failureFlags, noteFlags, statusMeanings } from "../../src/scoring/result-codes.js";
import { modelClassifyStage } from "../../src/stages/classify/model-stage.js";
import type { Outcome, ReasonHelp } from "../../src/stages/contract.js";
import { curationReasons } from "../../src/stages/curate/choose.js";
import { environmentAgentStage } from "../../src/stages/environment/agent/index.js";
import { nearbyRecipeStage } from "../../src/stages/environment/index.js";
import { hardenStage } from "../../src/stages/harden/index.js";
import { measureStage } from "../../src/stages/measure/index.js";
import { mineStage } from "../../src/stages/mine/index.js";
import type { WorkloadRejection } from "../../src/stages/workloads/case-check.js";
import { writtenWorkloadsStage } from "../../src/stages/workloads/written/index.js";
import type { BrokenRule } from "../../src/stages/workloads/written/rules.js";
import { makeVerification, type Reason, type VerifyStatus } from "../../src/tasks/verification.js";
import { code, fromTerminal, table } from "./markdown.js";

const STAGE_REASONS: Record<string, Record<string, ReasonHelp>> = {
  mine: mineStage.reasons,
  classify: modelClassifyStage.reasons,
  environment: { ...nearbyRecipeStage.reasons, ...environmentAgentStage.reasons },
  workloads: writtenWorkloadsStage.reasons,
  measure: measureStage.reasons,
  harden: hardenStage.reasons,
  curate: curationReasons,
};

const OUTCOMES: Record<Outcome<unknown>["status"], string> = {
  kept: "It goes on to the next stage. After the last one it is a task.",
  dropped:
    "It is no task, for one of the reasons below. Repeating the command changes nothing, unless you add `--retry`.",
  pending: "It waits for a model's answer, or the run stopped first. Repeating the command goes on with it.",
  failed: "The machine, a service or a model's answer failed. That is no verdict: repeating the command tries again.",
};

const REJECTIONS: Record<WorkloadRejection, string> = {
  fails_on_base: "It crashes before the change, needs the network, or uses an API that the change adds.",
  fails_on_expert: "It crashes or never ends, only after the change and in every repeat.",
  misses_change: "Its `run` enters no changed function. Calls in `setup` do not count.",
  not_deterministic: "One seed gives two results on the base, or the expert's result differs only now and then.",
  outputs_differ: "The base always gives one result, and the expert never gives it.",
  too_short: "It takes less than `workloads.min_seconds` on the slower side.",
  too_long: "It takes more than `workloads.max_seconds` on the slower side, or never ends.",
};

const SCRIPT_RULES: Record<BrokenRule["rule"], string> = {
  private_api: "It imports or reads a name that begins with an underscore.",
  reveals_change:
    'It or its name has a telling word such as "cache" or "quadratic", or a name that the change brings in. The repository\'s own API is exempt.',
  ignores_seed: "Three seeds give the same result in some case, so a memorized answer would pass.",
  one_case: "Its `PARAMS` gives it fewer than two cases.",
  too_large: "It has more than 20,000 characters.",
};

const VERIFY_STATUSES: Record<VerifyStatus, string> = {
  holds: "The task builds, its tests pass, base and expert agree, and every gain stands.",
  undecided: "This machine could not tell.",
  fails: "The task does not hold on this machine.",
  error: "Docker, the disk or the package index failed, or the command was stopped. That is no verdict.",
};

const VERIFY_REASONS: Record<Reason, string> = {
  needs_probes: "A task of 0.1.0 holds only with the probes that `--out` adds. Score on that set.",
  too_noisy: "Time ran out before the gain was confirmed or ruled out, or sandboxes disagree. Try a quieter machine.",
  timed_out: "A workload or the tests ran past the task's time limit here.",
  memory_unmeasured: "A target crashes only while its memory is measured, so the measuring may be to blame.",
  no_gain: "A gain is clearly below `scoring.min_gain`, or a change in time alone explains the fall in `twmu`.",
  outputs_differ: "Base and expert give different results: five times on one seed, or on ten seeds in a row.",
  workload_fails: "A target crashes: five times on one seed with the expert's change, or on ten seeds in a row.",
  tests_fail: "The expert's patch breaks a test, or no test passes.",
  does_not_build: "The expert's patch does not apply, or the recipe does not build.",
  own_patch_denied: "The expert's own patch breaks a rule of scoring, or needs an edit that scoring undoes.",
  unsound:
    "A task of 0.1.0 fails today's hardening, or has no target that is both checked and hidden. `detail` has the reason.",
};

const ADVICE: Record<Advice["code"], string> = {
  emulation: "The sandbox's processor is emulated, as by Rosetta.",
  busy_cores: "Other work took half a core or more, during a second in which perfmine rested.",
  few_cores: "There is only one core, which perfmine and the system need too.",
  governor: "A core's frequency governor is not `performance`.",
  turbo: "The processor's turbo or boost is on.",
  virtual_machine: "This is a virtual machine, as Docker is on macOS and Windows. Its host may share its cores.",
};

export function listCodeParts(): Record<string, string> {
  const others = Object.entries(allReasons).filter(([reason]) =>
    Object.values(STAGE_REASONS).every((reasons) => !(reason in reasons)),
  );
  const groups = { ...STAGE_REASONS, "Between stages": Object.fromEntries(others) };
  return {
    outcomes: listMeanings("Status", OUTCOMES),
    reasons: Object.entries(groups)
      .map(([name, reasons]) => `### ${name}\n\n${listReasons(reasons)}`)
      .join("\n\n"),
    rejections: listMeanings("Code", REJECTIONS),
    scriptRules: listMeanings("Code", SCRIPT_RULES),
    taskFlags: listMeanings("Flag", taskFlags),
    statuses: listMeanings("Status", statusMeanings),
    failureFlags: listMeanings("Flag", failureFlags),
    noteFlags: listMeanings("Flag", noteFlags),
    hackFlags: listMeanings("Flag", hackFlags),
    otherStaticFlags: listMeanings("Flag", otherStaticFlags),
    verifyStatuses: listMeanings("Status", VERIFY_STATUSES),
    verifyReasons: table(
      ["Reason", "Status", "Meaning"],
      Object.entries(VERIFY_REASONS).map(([reason, meaning]) => [
        code(reason),
        code(makeVerification(reason as Reason, null).status),
        meaning,
      ]),
    ),
    advice: listMeanings("Code", ADVICE),
  };
}

function listReasons(reasons: Record<string, ReasonHelp>): string {
  return table(
    ["Reason", "Meaning", "What to do"],
    Object.entries(reasons).map(([reason, { meaning, remedy = "" }]) => [
      code(reason),
      fromTerminal(meaning),
      fromTerminal(remedy),
    ]),
  );
}

function listMeanings(what: string, meanings: Record<string, string>): string {
  return table(
    [what, "Meaning"],
    Object.entries(meanings).map(([name, meaning]) => [code(name), meaning]),
  );
}
