// Words the result of a script's check, for whoever is to repair it and for `show`.

import { MIB } from "../../../io/text.js";
import type { Model } from "../../../llm/contract.js";
import { type CaseCheck, roughGain, timeGain } from "../case-check.js";
import { AIM_SECONDS, type WorkloadsSettings } from "../settings.js";
import type { ScriptReview } from "./review.js";

const MAX_LOGS = 2;
const LOG_CHARACTERS = 2_500;

export const FEEDBACK_PROMPTS = { feedback: "workload-feedback", advice: "workload-advice" };

/** What a script did, and what to do about it. */
export function renderFeedback(
  model: Pick<Model, "render">,
  review: ScriptReview,
  settings: WorkloadsSettings,
): string {
  const evidence = gatherEvidence(review, settings);
  return model.render(FEEDBACK_PROMPTS.feedback, {
    ...evidence,
    advice: model.render(FEEDBACK_PROMPTS.advice, evidence),
  });
}

/** The values of the prompts that give feedback. */
export function gatherEvidence(
  { checked, broken }: Pick<ScriptReview, "checked" | "broken">,
  settings: WorkloadsSettings,
) {
  const { max_seconds, memory, written } = settings;
  const cases = checked?.cases ?? [];
  const rejected = cases.filter((check) => !check.valid);
  const logs = new Map(rejected.filter(({ log }) => log?.trim()).map(({ detail, log }) => [detail, log ?? ""]));
  const gain = roughGain({ cases });
  const problems = [
    ...broken.map(({ rule }) => rule),
    ...rejected.map(({ reason }) => reason),
    ...(gain > 0 && gain < written.promising_ratio ? ["no_gain"] : []),
    ...(cases.some((check) => check.valid && check.outside_seconds) ? ["slow_outside"] : []),
  ];
  return {
    problems: [...new Set(problems)],
    private_names: broken.find(({ rule }) => rule === "private_api")?.words ?? [],
    telling_words: broken.find(({ rule }) => rule === "reveals_change")?.words ?? [],
    preview: cases.flatMap((check) => (check.valid && check.preview) || [])[0] ?? "",
    cases: cases.map((check) => `case ${check.index} ${JSON.stringify(check.params)}: ${describeCase(check)}`),
    logs: [...logs.values()].slice(0, MAX_LOGS).map((log) => log.slice(-LOG_CHARACTERS)),
    aim_ms: 1_000 * AIM_SECONDS,
    max_seconds,
    memory,
    promising_ratio: written.promising_ratio,
  };
}

/** One line for `show`. */
export function summarizeCheck({ checked, broken }: ScriptReview): string {
  if (broken.length > 0) {
    return broken.map(({ rule, words }) => (words.length > 0 ? `${rule} (${words.join(", ")})` : rule)).join(", ");
  }
  const cases = checked?.cases ?? [];
  const [first] = cases;
  return first && roughGain({ cases }) === 0 ? describeCase(first) : `roughly ${roughGain({ cases }).toFixed(2)}x`;
}

function describeCase(check: CaseCheck): string {
  if (!check.valid) return `${check.reason}: ${check.detail}`;
  const [before, after] = [check.base_seconds, check.expert_seconds].map((seconds) => (1_000 * seconds).toFixed(1));
  const parts = [`${before} ms before, ${after} ms after, ratio ${timeGain(check).toFixed(2)}`];
  if (check.memory) {
    const { base_peak_bytes, expert_peak_bytes, gain } = check.memory;
    const [was, is] = [base_peak_bytes, expert_peak_bytes].map((bytes) => (bytes / MIB).toFixed(1));
    parts.push(`peak memory ${was} MiB before, ${is} MiB after, memory ratio ${gain.toFixed(2)}`);
  }
  if (check.outside_seconds) parts.push(`${check.outside_seconds.toFixed(1)} s outside \`run\``);
  if (!check.result_follows_seed) parts.push("the same result for three seeds");
  return parts.join("; ");
}
