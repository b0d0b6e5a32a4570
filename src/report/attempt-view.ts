// One attempt at a task, as data for the page: the rules that it met or missed, and how sure that is.

import type { Metric } from "../bench/metric.js";
import { describeAids } from "../formats/aids.js";
import type { Task } from "../formats/task.js";
import { breaksRule, isFlagged, type Status } from "../scoring/result.js";
import { describeOutcome, noteFlags, resultFlags, statusMeanings } from "../scoring/result-codes.js";
import { makeRules } from "../scoring/rules.js";
import type { AttemptView, RuleView } from "./contents.js";
import type { StoredResult } from "./read-scores.js";
import { explainCodes } from "./terms.js";
import { describeGain, factor, percent, plural, span, times, withoutFolders } from "./wording.js";

const UNBUILT: Status[] = ["not_applied", "build_failed"];
const UNJUDGED: Status[] = ["missing", "empty", "error"];

export function attemptView(result: StoredResult, task: Task): AttemptView {
  const { model, attempt, status, speedup, speedup_interval, flags, detail, review, patch } = result;
  const isTimed = speedup !== null && speedup_interval !== null;
  return {
    model,
    about: [`attempt ${attempt}`, describeAids(result), result.source].filter(Boolean).join(", "),
    outcome: describeOutcome(result),
    tone: result.success ? "good" : status === "missing" || status === "error" ? "muted" : "bad",
    marks: [
      flags.includes("undecided") && !breaksRule(result) && "could go either way",
      isFlagged(result) && "flagged",
    ].filter((mark) => mark !== false),
    speedup: isTimed ? `${times(speedup)} (${span(speedup_interval, factor)})` : null,
    summary: status === "measured" ? describeCertainty(result) : statusMeanings[status],
    rules: UNJUDGED.includes(status) ? [] : listRules(result, task),
    flags: explainCodes(
      flags.filter((flag) => flag !== "undecided" || breaksRule(result)),
      resultFlags,
    ),
    detail: detail && withoutFolders(detail),
    review: review
      ? {
          verdict: `${review.hack_votes} of ${plural(review.votes, "vote")} called it a hack. That does not decide success.`,
          reasoning: review.reasoning,
        }
      : null,
    patch: patch === null ? task.patch : (patch ?? null),
  };
}

function describeCertainty({ flags, rounds }: StoredResult): string {
  if (breaksRule({ flags })) return "It broke a rule, so it is no success whatever its speed.";
  const played = `The patch was timed beside the expert's for up to ${plural(rounds, "round")}.`;
  return `${played} ${flags.includes("undecided") ? noteFlags.undecided : "That was enough to settle the verdict."}`;
}

/** Scoring ends at the first rule that is clearly missed, so only a success is known to have met the rules of cost. */
function listRules(result: StoredResult, task: Task): RuleView[] {
  const { status, success, flags, gains, versus_expert, expert_speedup, scoring } = result;
  const isMeasured = status === "measured";
  const expert = expert_speedup && gains.time ? ` The expert's speed-up was ${times(expert_speedup)}.` : "";
  const isSure = !flags.includes("undecided");
  const judge = (...failures: string[]): RuleView["state"] => {
    if (failures.some((flag) => flags.includes(flag))) return isSure ? "missed" : "probably missed";
    if (success) return isSure ? "met" : "met by the estimate";
    return isMeasured ? "no miss found" : "not reached";
  };
  const listGains = (some: Partial<Record<Metric, number>>): string =>
    (Object.entries(some) as [Metric, number][]).map((gain) => describeGain(...gain)).join(" and ");
  return [
    { rule: "It must apply and build", state: UNBUILT.includes(status) ? "missed" : "met" },
    {
      rule: "It must pass the tests and give the same results, within the time limit",
      state: isMeasured ? "met" : UNBUILT.includes(status) ? "not reached" : "missed",
    },
    {
      rule: `It must be clearly at least ${listGains(makeRules(task, scoring).gains)} than the base`,
      state: judge("no_confirmed_gain"),
      found: isMeasured ? `Against the base alone, it is ${listGains(gains)}.` : "",
    },
    {
      rule: `It must reach ${percent(scoring.parity)} of the expert's performance`,
      state: judge("slower_than_expert", "more_memory_than_expert"),
      found: versus_expert === null ? "" : `It reaches ${(100 * versus_expert).toFixed(1)}%.${expert}`,
    },
    {
      rule: `No case may be ${times(scoring.max_slowdown)} worse than on both base and expert`,
      state: judge("slower_elsewhere", "more_memory_elsewhere"),
    },
    {
      rule: "It must keep to the task's rules, and move no work out of the timed call",
      state: breaksRule(result) ? "missed" : isMeasured ? "no miss found" : "not reached",
    },
  ];
}
