import type { Params } from "../bench/side.js";
import type { Recipe } from "../ecosystems/recipe.js";
import type { Task } from "../formats/task.js";
import type { Step } from "../pipeline/trail.js";
import type { ModelClassifyStory } from "../stages/classify/model-stage.js";
import type { StatementStory } from "../stages/curate/statement-stage.js";
import type { EnvironmentStory } from "../stages/environment/index.js";
import type { Environment } from "../stages/items.js";
import type { CaseStory, MeasureStory } from "../stages/measure/index.js";
import type { Series } from "../stages/measure/sampling.js";
import type { CaseCheck } from "../stages/workloads/check.js";
import type { WorkloadsStory } from "../stages/workloads/index.js";
import { count, interval, milliseconds, ratio } from "./figures.js";
import { indent, quoted } from "./output.js";

const LOG_LINES = 25;
const NAMES_SHOWN = 8;

/** A step with what its stage stored. */
export type Told = Omit<Step, "key" | "others"> & { output: unknown; story: unknown; others?: Told[] };
type ReadBlob = (hash: string) => string;

/** The paragraphs of `show` for one step. */
export function tellStep({ stage, story, output }: Told, readBlob: ReadBlob): string[] {
  if (stage === "curate" && output)
    return [...tellStatement(story as StatementStory | undefined), ...tellTask(output as Task)];
  if (!story) return [];
  if (stage === "classify") return tellScore(story as ModelClassifyStory);
  if (stage === "environment")
    return tellEnvironment(story as EnvironmentStory, output as Environment | undefined, readBlob);
  if (stage === "workloads") return tellWorkloads(story as WorkloadsStory);
  return stage === "measure" ? tellMeasurement(story as MeasureStory, readBlob) : [];
}

function tellScore({ score, signals, verdict }: ModelClassifyStory): string[] {
  const parts = signals.map(({ name, weight }) => `${name} ${weight > 0 ? "+" : ""}${weight.toFixed(2)}`);
  const labels = verdict?.is_optimization && [
    `model-labelled: saves ${verdict.saves}, ${verdict.kind}, ${verdict.difficulty}, confidence ${verdict.confidence}`,
    `affected APIs: ${some(verdict.apis)}`,
    verdict.unfound_apis.length > 0 ? `named, but not in the source: ${some(verdict.unfound_apis)}` : "",
  ];
  return [`score ${score.toFixed(2)}${parts.length > 0 ? `: ${parts.join(", ")}` : ""}`, ...(labels || [])];
}

function tellStatement(story?: StatementStory): string[] {
  return (story?.attempts ?? []).map(({ problems }) =>
    problems.length > 0 ? `the model's statement was refused: ${problems.join("; ")}` : "the model's statement is used",
  );
}

function tellEnvironment(story: EnvironmentStory, output: Environment | undefined, readBlob: ReadBlob): string[] {
  const attempts = story.attempts.flatMap(({ label, error, log }) => [
    `tried ${label}: ${error ?? "it works"}`,
    error && log ? quotedLog(readBlob(log)) : "",
  ]);
  const found = output && [
    `changed code: ${some(output.changed.map(({ name }) => name))}`,
    `${count(output.covering_tests.length, "covering test")}; ${output.reaching_tests.length} reach the changed code`,
  ];
  return [...attempts, story.recipe ? tellRecipe(story.recipe) : "", ...(found ?? [])];
}

function tellRecipe({ ecosystem, toolchain, resolved_as_of, env, ...lists }: Recipe): string {
  const lines = Object.entries({ ...lists, env: Object.entries(env).map((pair) => pair.join("=")) })
    .filter(([, items]) => items.length > 0)
    .map(([name, items]) => `\n  ${name}: ${items.join(", ")}`);
  const dated = resolved_as_of ? `as of ${resolved_as_of}` : "with current versions";
  return `recipe: ${ecosystem} ${toolchain}, ${dated}${lines.join("")}`;
}

function tellWorkloads({ notes, proposals, changed_behaviour }: WorkloadsStory): string[] {
  const told = proposals.map(({ name, source, origin, code, kept, cases, untried }) => {
    const fate = kept ? "kept" : cases.some(({ valid }) => valid) ? "valid, but not chosen" : "rejected";
    const lines = [...cases.map(tellCheck), ...(untried > 0 ? [`${count(untried, "case")} not tried`] : [])];
    return `\n${name} (${source}, from ${origin}): ${fate}\n${indent(lines.join("\n"))}\n${quoted(code)}`;
  });
  return [
    ...notes,
    ...told,
    changed_behaviour ? `\nThe call whose result changed:\n${quoted(changed_behaviour.code)}` : "",
  ];
}

function tellCheck(check: CaseCheck): string {
  const name = labelOf(check.params) || "its one case";
  if (check.valid)
    return `${name}: about ${milliseconds(check.base_seconds)} ms, then ${milliseconds(check.expert_seconds)} ms`;
  return `${name}: ${check.reason}: ${check.detail}${check.log?.trim() ? `\n${quotedLog(check.log)}` : ""}`;
}

function tellMeasurement({ cases, tests }: MeasureStory, readBlob: ReadBlob): string[] {
  if (!tests) return cases.map(tellCase);
  const { passing, unreliable, broken, log } = tests;
  return [
    ...cases.map(tellCase),
    `${count(passing.length, "test")} passed on both sides`,
    unreliable.length > 0 ? `left out as unreliable: ${some(unreliable)}` : "",
    broken.length > 0 ? `broken by the change: ${some(broken)}` : "",
    log ? quotedLog(readBlob(log)) : "",
  ];
}

function tellCase({ workload, params, screen, confirmation, verdict }: CaseStory): string {
  const finding = verdict
    ? `${verdict.passed ? "confirmed" : `failed on ${verdict.failed_on}`}, ${ratio(verdict.ratio)} ` +
      `(${interval([verdict.low, verdict.high])}), p ${verdict.p.toPrecision(2)}, SNR ${verdict.snr.toFixed(1)}, ` +
      count(verdict.rounds, "round")
    : "only screened";
  const samples = [...tellSeries("screen", screen), ...(confirmation ? tellSeries("confirm", confirmation) : [])];
  return `${`${workload} ${labelOf(params)}`.trim()}: ${finding}\n${indent(samples.join("\n"))}`;
}

function tellSeries(phase: string, { base, expert, fault }: Series): string[] {
  const line = (side: string, seconds: number[]): string =>
    `${`${phase}, ${side} (ms):`.padEnd(22)}${seconds.map(milliseconds).join(" ")}`;
  return [line("base", base), line("expert", expert), ...(fault ? [`${fault.kind}: ${fault.detail}`] : [])];
}

function tellTask({ instance_id, speedup, speedup_interval, flags, workloads, patch }: Task): string[] {
  return [
    `task ${instance_id}: ${ratio(speedup)} faster (${interval(speedup_interval)})`,
    `a solver sees ${workloads.find(({ example }) => example)?.name}`,
    flags.length > 0 ? `flags: ${flags.join(", ")}` : "",
    `the expert's patch:\n${quoted(patch)}`,
  ];
}

function labelOf(params: Params): string {
  return Object.entries(params)
    .map(([name, value]) => `${name}=${JSON.stringify(value)}`)
    .join(" ");
}

function some(names: string[]): string {
  const more = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : "";
  return names.slice(0, NAMES_SHOWN).join(", ") + more || "none";
}

function quotedLog(log: string): string {
  const lines = log.trimEnd().split("\n");
  const cut = lines.length > LOG_LINES ? [`(${lines.length - LOG_LINES} earlier lines are in --json)`] : [];
  return quoted([...cut, ...lines.slice(-LOG_LINES)].join("\n"));
}
