// What `show` says of each stage that a change went through.

import { type Metric, metricSchema } from "../../bench/metric.js";
import type { Recipe } from "../../ecosystems/recipe.js";
import type { Task } from "../../formats/task.js";
import { taskFlags } from "../../formats/task-flags.js";
import type { Turn } from "../../llm/contract.js";
import type { Exchange } from "../../llm/session.js";
import type { ModelWork, StageStep } from "../../pipeline/change-state.js";
import type { RunSummary } from "../../pipeline/records.js";
import { explainCodes } from "../../report/terms.js";
import type { ModelClassifyStory } from "../../stages/classify/model-stage.js";
import type { StatementStory } from "../../stages/curate/statement-stage.js";
import type { EnvironmentStory } from "../../stages/environment/search.js";
import type { HardenStory } from "../../stages/harden/index.js";
import { describeMutant } from "../../stages/harden/mutation.js";
import type { Environment } from "../../stages/items.js";
import type { CaseFinding } from "../../stages/measure/findings.js";
import type { CaseStory, MeasureStory } from "../../stages/measure/index.js";
import type { Samples } from "../../stages/measure/sampling.js";
import type { CaseCheck } from "../../stages/workloads/case-check.js";
import type { WorkloadsStory } from "../../stages/workloads/outcome.js";
import {
  cost,
  count,
  formatGains,
  interval,
  listSome,
  METRIC_TITLES,
  mebibytes,
  milliseconds,
  percent,
  ratio,
} from "../common/figures.js";
import { indent, quoteBlock } from "../common/output.js";
import { formatGrid, formatGrowth, formatParams } from "./grid.js";

const LOG_LINES = 25;
const NAMES_SHOWN = 8;

/** A step with what its stage stored. */
export type StoredStep = Omit<StageStep, "key" | "others"> & { output: unknown; story: unknown; others?: StoredStep[] };
type ReadBlob = (hash: string) => string;

/** A section for each step, and for each earlier try of it. */
export function describeSteps(steps: StoredStep[], reasons: RunSummary["reasons"], readBlob: ReadBlob): string[] {
  return steps.flatMap((step) => [
    ...(step.others ?? []).map((other) => formatSection(other, `${other.stage}, another try`, readBlob)),
    formatSection(step, step.stage, readBlob, reasons[step.reason ?? ""]),
  ]);
}

/** A try that a later one took over from tells only what that one does not repeat. */
function formatSection(
  step: StoredStep,
  title: string,
  readBlob: ReadBlob,
  help?: RunSummary["reasons"][string],
): string {
  const repeated = title !== step.stage && step.stage !== "environment";
  const story = repeated ? [] : describeStep(step, readBlob);
  const transcript = step.model ? describeTranscript(step.model, JSON.parse(readBlob(step.model.transcript))) : [];
  const lines = [help?.meaning, step.detail, ...story, help?.remedy, ...transcript];
  const heading = `${title}: ${step.status}${step.reason ? ` (${step.reason})` : ""}`;
  return [heading, ...lines.flatMap((line) => (line ? [indent(line)] : []))].join("\n");
}

function describeStep({ stage, story, output }: StoredStep, readBlob: ReadBlob): string[] {
  if (stage === "curate" && output)
    return [...describeStatement(story as StatementStory | undefined), ...describeTask(output as Task)];
  if (!story) return [];
  if (stage === "classify") return describeScore(story as ModelClassifyStory);
  if (stage === "environment")
    return describeEnvironment(story as EnvironmentStory, output as Environment | undefined, readBlob);
  if (stage === "workloads") return describeWorkloads(story as WorkloadsStory);
  if (stage === "harden") return describeHardening(story as HardenStory);
  return stage === "measure" ? describeMeasurement(story as MeasureStory, readBlob) : [];
}

function describeScore({ score, signals, verdict }: ModelClassifyStory): string[] {
  const parts = signals.map(({ name, weight }) => `${name} ${weight > 0 ? "+" : ""}${weight.toFixed(2)}`);
  const labels = verdict?.is_optimization && [
    `model-labelled: saves ${verdict.saves}, ${verdict.kind}, ${verdict.difficulty}, confidence ${verdict.confidence}`,
    `affected APIs: ${some(verdict.apis)}`,
    verdict.unfound_apis.length > 0 ? `named, but not in the source: ${some(verdict.unfound_apis)}` : "",
  ];
  return [`score ${score.toFixed(2)}${parts.length > 0 ? `: ${parts.join(", ")}` : ""}`, ...(labels || [])];
}

function describeStatement(story?: StatementStory): string[] {
  return (story?.attempts ?? []).map(({ problems }) =>
    problems.length > 0 ? `the model's statement was refused: ${problems.join("; ")}` : "the model's statement is used",
  );
}

function describeEnvironment(story: EnvironmentStory, output: Environment | undefined, readBlob: ReadBlob): string[] {
  const attempts = story.attempts.flatMap(({ label, error, log }) => [
    `tried ${label}: ${error ?? "it works"}`,
    error && log ? quoteLog(readBlob(log)) : "",
  ]);
  const found = output && [
    `changed code: ${some(output.changed.map(({ name }) => name))}`,
    `${count(output.covering_tests.length, "covering test")}; ${output.reaching_tests.length} reach the changed code`,
  ];
  return [...attempts, story.recipe ? describeRecipe(story.recipe) : "", ...(found ?? [])];
}

function describeRecipe({
  ecosystem,
  toolchain,
  resolved_as_of,
  env,
  files = {},
  test_edits,
  ...lists
}: Recipe): string {
  const lines = Object.entries({
    ...lists,
    files: Object.keys(files),
    test_edits: Object.keys(test_edits?.files ?? {}),
    env: Object.entries(env).map((pair) => pair.join("=")),
  })
    .filter(([, items]) => items.length > 0)
    .map(([name, items]) => `\n  ${name}: ${items.join(", ")}`);
  const dated = resolved_as_of ? `as of ${resolved_as_of}` : "with current versions";
  return `recipe: ${ecosystem} ${toolchain}, ${dated}${lines.join("")}`;
}

function describeWorkloads({ notes, proposals, changed_behaviour }: WorkloadsStory): string[] {
  const told = proposals.map(({ name, source, origin, code, kept, cases, untried }) => {
    const fate = kept ? "kept" : cases.some(({ valid }) => valid) ? "valid, but not chosen" : "rejected";
    const lines = [...cases.map(describeCheck), ...(untried > 0 ? [`${count(untried, "case")} not tried`] : [])];
    return `\n${name} (${source}, from ${origin}): ${fate}\n${indent(lines.join("\n"))}\n${quoteBlock(code)}`;
  });
  return [
    ...notes,
    ...told,
    changed_behaviour ? `\nThe script whose result changed:\n${quoteBlock(changed_behaviour.code)}` : "",
  ];
}

export function describeCheck(check: CaseCheck): string {
  const name = formatParams(check.params) || "its one case";
  if (check.valid) {
    const { base_seconds, expert_seconds, memory } = check;
    const peaks =
      memory && [memory.base_peak_bytes, memory.expert_peak_bytes].map((bytes) => cost("peak_memory", bytes));
    const skipped = check.skipped ? `; not compared: ${check.skipped.join(", ")}` : "";
    const times = `about ${milliseconds(base_seconds)} ms, then ${milliseconds(expert_seconds)} ms`;
    return `${name}: ${times}${peaks ? `; at most ${peaks.join(", then ")}` : ""}${skipped}`;
  }
  return `${name}: ${check.reason}: ${check.detail}${check.log?.trim() ? `\n${quoteLog(check.log)}` : ""}`;
}

function describeMeasurement({ cases, tests, part_gains = [] }: MeasureStory, readBlob: ReadBlob): string[] {
  if (!tests) return describeCases(cases);
  const { passing, unreliable, broken, log, in_suite = 0, mended = [] } = tests;
  return [
    ...describeCases(cases),
    ...part_gains.map(
      (gain) =>
        `part ${gain.commit.slice(0, 12)} gains ${ratio(gain.ratio)} in ${METRIC_TITLES[gain.metric]} on ${gain.workload}`,
    ),
    `${count(passing.length, "test")} passed on both sides`,
    in_suite > 0 ? `${count(in_suite, "test")} of the suite passed with the change` : "",
    mended.length > 0 ? `mended or deleted with a helper that the change removed: ${some(mended)}` : "",
    unreliable.length > 0 ? `left out as unreliable: ${some(unreliable)}` : "",
    broken.length > 0 ? `broken by the change: ${some(broken)}` : "",
    log ? quoteLog(readBlob(log)) : "",
  ];
}

/** The overview first, and then every sample. */
function describeCases(cases: CaseStory[]): string[] {
  const judged = cases.filter(({ findings }) => findings.length > 0);
  const overview = judged.length > 0 ? [formatGrid(judged), formatGrowth(judged)] : [];
  return [...overview.filter(Boolean).map((part) => `${part}\n`), ...cases.map(describeCase)];
}

function describeCase({ workload, params, guard_only, screen, confirmation, findings }: CaseStory): string {
  const title = [workload, formatParams(params), guard_only ? "(a neighbour)" : ""].filter(Boolean).join(" ");
  const lines = [
    ...findings.map(describeFinding),
    ...describeSamples("screen", screen),
    ...describeSamples("confirm", confirmation),
  ];
  return `${title}:${findings.length > 0 ? "" : " only screened"}\n${indent(lines.join("\n"))}`;
}

function describeFinding({ metric, verdict, failed_on, p, snr, noise, base, ...gain }: CaseFinding): string {
  return (
    `${METRIC_TITLES[metric]}: ${verdict}${failed_on && verdict !== "regressed" ? ` (failed on ${failed_on})` : ""}, ` +
    `${ratio(gain.ratio)} (${interval(gain.interval)}), p ${p.toPrecision(2)}, SNR ${snr.toFixed(1)}, ` +
    `${count(base.length, "round")}, noise ${percent(noise.within)} within sandboxes and ${percent(noise.between)} between`
  );
}

function describeSamples(phase: string, samples: Samples): string[] {
  function line(metric: Metric, side: "base" | "expert"): string[] {
    const [unit, format] = metric === "time" ? ["ms", milliseconds] : [`${METRIC_TITLES[metric]}, MiB`, mebibytes];
    const values = samples[metric][side];
    return values.length > 0 ? [`${phase}, ${side} (${unit}): ${values.map(format).join(" ")}`] : [];
  }
  const { fault, memory_fault } = samples;
  return [
    ...metricSchema.options.flatMap((metric) => [...line(metric, "base"), ...line(metric, "expert")]),
    ...(fault ? [`${fault.kind}: ${fault.detail}`] : []),
    ...(memory_fault ? [`no memory figures: ${memory_fault}`] : []),
  ];
}

const NOTICED_BY = {
  output: "noticed in the output",
  workloads: "noticed by another case",
  tests: "noticed by the tests",
  harmless: "it changed no public result",
};
const REPLAYS = {
  rejected: "a replayed result fails, as it should",
  accepted: "a replayed result passes",
  exempt: "not replayed, since its input is fixed",
};

const MUTANT_VERDICTS = {
  outputs: "caught by an output",
  probes: "caught by a probe",
  tests: "caught by a test",
  slow: "no threat",
  equivalent: "presumably equivalent",
  survived: "nothing caught it",
};

function describeHardening(story: HardenStory): string[] {
  const { searched, replays, sabotages, removed, probes, mutants = [], notes = [] } = story;
  return [
    searched.length > 0 ? `searched for the answer: ${searched.join(", ")}` : "",
    ...replays.map(({ workload, index, verdict }) => `${workload}, case ${index}: ${REPLAYS[verdict]}`),
    ...notes,
    probes ? `the change differs on ${probes.differing} of ${count(probes.calls, "call")} of the probes` : "",
    ...(probes?.examples ?? []),
    ...mutants.map((mutant) => `${describeMutant(mutant)}: ${MUTANT_VERDICTS[mutant.verdict]} (${mutant.detail})`),
    ...sabotages.map(
      ({ workload, kind, function: name, noticed_by }) =>
        `${workload}, with ${name} ${kind}: ${noticed_by ? NOTICED_BY[noticed_by] : "nothing noticed"}`,
    ),
    ...removed.map(({ workload, cases, weakness, detail }) => {
      return `removed ${count(cases.length, "case")} of ${workload} (${weakness}): ${detail}`;
    }),
  ];
}

function describeTask({ instance_id, speedup, speedup_interval, gains, flags, workloads, patch }: Task): string[] {
  return [
    `task ${instance_id}: ${formatGains(gains)}`,
    `time over its targets: ${ratio(speedup)} (${interval(speedup_interval)})`,
    `a solver sees ${workloads.find(({ example }) => example)?.name}`,
    ...explainCodes(flags, taskFlags).map(({ name, meaning }) => `flag ${name}: ${meaning}`),
    `the expert's patch:\n${quoteBlock(patch)}`,
  ];
}

/** Every call that one step made, in order. */
function describeTranscript({ name, calls, input_tokens, output_tokens }: ModelWork, exchanges: Exchange[]): string[] {
  const told = new Set<string>();
  function once(role: string, text: string): string {
    const repeated = told.has(text);
    told.add(text);
    return repeated ? `${role}: as above` : `${role}:\n${quoteBlock(text)}`;
  }

  return [
    `\n${name}: ${count(calls, "call")}, ${input_tokens} tokens in and ${output_tokens} out`,
    ...exchanges.flatMap(({ system, turns, reply, rejected, sample }) => [
      system === null ? "" : `\nconversation, sample ${sample + 1}\n${once("system", system)}`,
      ...turns.map((turn) => once(turn.role, formatTurn(turn))),
      `assistant${rejected ? ` (not accepted: ${rejected})` : ""}:\n${quoteBlock(formatTurn(reply))}`,
    ]),
  ];
}

function formatTurn(turn: Turn): string {
  const calls = turn.role === "assistant" ? turn.calls : [];
  return [turn.text, ...calls.map(({ name, input }) => `${name} ${JSON.stringify(input)}`)].filter(Boolean).join("\n");
}

function some(names: string[]): string {
  return listSome(names, NAMES_SHOWN) || "none";
}

function quoteLog(log: string): string {
  const lines = log.trimEnd().split("\n");
  const cut = lines.length > LOG_LINES ? [`(${lines.length - LOG_LINES} earlier lines are in --json)`] : [];
  return quoteBlock([...cut, ...lines.slice(-LOG_LINES)].join("\n"));
}
