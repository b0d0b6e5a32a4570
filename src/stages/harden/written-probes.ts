/** Asks a model for probes: of the code that patches will rewrite, and for each mutant that the free checks left alive. */

import { parsePatch } from "diff";
import { z } from "zod";
import { answerDifference, isFinished, type ProbeResult } from "../../bench/probes/answers.js";
import { storedCalls } from "../../bench/probes/explore.js";
import { answerAll, ProbeRunner } from "../../bench/probes/runner.js";
import type { Probe, ProbeValue } from "../../ecosystems/probes.js";
import { getEcosystem } from "../../ecosystems/registry.js";
import { readText } from "../../ecosystems/trees.js";
import type { Conversation, Model, ModelTurn } from "../../llm/contract.js";
import { cut } from "../../llm/cut.js";
import type { StageContext } from "../contract.js";
import { nameLanguagePrompt } from "../language-prompt.js";
import { findProbeFailure, PROBE_LIMITS, PROBE_SEEDS, toWrittenProbe } from "../probe-scripts.js";
import type { ProbedFunction } from "./attack.js";
import { findUnrunLines } from "./coverage.js";
import type { HardenSubject } from "./harden.js";

const TRIES = { behaviour: 2, mutant: 3 };
const CONTEXT_LINES = 150;
const MAX_CHARACTERS = { script: PROBE_LIMITS.characters, source: 30_000, patch: 12_000 };

export const PROBE_PROMPTS = ["probe", "probe-retry", "probe-behaviour", "probe-behaviour-retry"];

const behaviourSchema = z.object({ reasoning: z.string(), scripts: z.array(z.string()) });
const mutantSchema = z.object({ reasoning: z.string(), script: z.string() });

/** What the free checks leave for a model. */
export interface ProbeGaps {
  functions: ProbedFunction[];
  /** Mutants, as patches. */
  survivors: string[];
}

/** What a script did. It is quoted to the model. */
interface ScriptTrial {
  outcome: "runs" | "differs" | "agrees" | "fails" | "not_plain" | "private_api";
  detail: string;
  /** The one on which base and mutant differ. */
  input?: ProbeValue;
  /** The functions, with the lines that it did not run. */
  functions?: ProbedFunction[];
}

export class ProbeWriter {
  readonly probes: Probe[] = [];
  readonly notes: string[] = [];
  /** Tells of each mutant that was shown wrong, but only by an input that cannot be stored. */
  readonly unstorable: string[] = [];
  private written = 0;

  constructor(
    private readonly subject: HardenSubject,
    private readonly context: StageContext & { model: Model },
  ) {}

  async write({ functions, survivors }: ProbeGaps): Promise<void> {
    this.context.progress("asking for probes");
    if (functions.length > 0) await this.cover(functions);
    for (const mutant of survivors) await this.tellApart(mutant);
  }

  private async cover(given: ProbedFunction[]): Promise<void> {
    const { model } = this.context;
    let functions = given;
    let conversation = this.begin("probe-behaviour", {
      source: await this.showFunctions(functions),
      patch: cut(this.subject.trees.patch, MAX_CHARACTERS.patch),
      most: PROBE_LIMITS.scripts,
      characters: MAX_CHARACTERS.script,
    });
    for (let tries = 1; tries <= TRIES.behaviour; tries++) {
      const { value, turn } = await model.answer(conversation, behaviourSchema);
      const problems: string[] = [];
      for (const [at, script] of value.scripts.slice(0, PROBE_LIMITS.scripts).entries()) {
        const trial = await this.tryScript(script, given, (probe, base) => this.trace(probe, base, given));
        if (!trial.functions) problems.push(`Script ${at + 1}: ${trial.detail}`);
        functions = functions.map((one, place) => ({
          ...one,
          unrun: one.unrun.filter((line) => trial.functions?.[place]?.unrun.includes(line) ?? true),
        }));
      }
      const source = await this.showFunctions(functions.filter(({ unrun }) => unrun.length > 0));
      if (value.scripts.length === 0 || (source === "" && problems.length === 0)) return;
      const feedback = model.render("probe-behaviour-retry", { source, problems: problems.join("\n") });
      conversation = goOn(conversation, turn, feedback);
    }
  }

  private async tellApart(mutant: string): Promise<void> {
    const { model } = this.context;
    const [file] = parsePatch(mutant);
    const lines = await this.readLines(file?.oldFileName?.replace(/^a\//, "") ?? "");
    const start = Math.max(0, (file?.hunks[0]?.oldStart ?? 0) - CONTEXT_LINES);
    const source = cut(lines.slice(start, start + 2 * CONTEXT_LINES).join("\n"), MAX_CHARACTERS.source);
    let conversation = this.begin("probe", { mutant, source, seeds: PROBE_SEEDS });
    let unstorable: string[] = [];
    for (let tries = 1; tries <= TRIES.mutant; tries++) {
      const { value, turn } = await model.answer(conversation, mutantSchema);
      const trial = await this.tryScript(value.script, mutant, (probe, base) => this.compare(probe, base, mutant));
      if (trial.outcome === "differs") return;
      if (trial.outcome === "not_plain") unstorable = [trial.detail];
      conversation = goOn(conversation, turn, model.render("probe-retry", { ...trial }));
    }
    this.unstorable.push(...unstorable);
  }

  private begin(prompt: string, values: Record<string, unknown>): Conversation {
    const { model } = this.context;
    const { recipe, measurement } = this.subject;
    const { ecosystem: language, toolchain } = recipe;
    return model.begin(prompt, {
      is_compiled: getEcosystem(language).drivers !== undefined,
      language_rules: model.render(nameLanguagePrompt(language), { language, toolchain }),
      workload: cut(measurement.workloads[0]?.workload.code ?? "", MAX_CHARACTERS.script),
      ...values,
    });
  }

  /** A script that runs is kept even if it finds nothing, since it may take branches that no other probe does. */
  private async tryScript(
    code: string,
    aim: unknown,
    run: (probe: Probe, base: ProbeRunner) => Promise<ScriptTrial>,
  ): Promise<ScriptTrial> {
    const { recipe, trees } = this.subject;
    const { engine, remember } = this.context;
    const { build, findPrivateNames } = getEcosystem(recipe.ecosystem);
    const origin = `a model's script ${++this.written}`;
    const probe = toWrittenProbe(code, origin);
    const trial = await remember(["script", trees.base, recipe, aim, code], async (): Promise<ScriptTrial> => {
      const names = findPrivateNames(code);
      if (names.length > 0) return { outcome: "private_api", detail: `it uses the private ${names.join(", ")}` };
      if (code.length > MAX_CHARACTERS.script) return { outcome: "fails", detail: "the script is too long" };
      const base = new ProbeRunner(engine, await build(engine, recipe, trees.source, trees.base), recipe);
      return run(probe, base).finally(() => base.close());
    });
    this.notes.push(`${origin} ${trial.outcome}: ${trial.detail}`);
    if (trial.input !== undefined) probe.inputs.push(trial.input);
    if (trial.outcome !== "fails" && trial.outcome !== "private_api") this.probes.push(probe);
    return trial;
  }

  private async trace(probe: Probe, base: ProbeRunner, functions: ProbedFunction[]): Promise<ScriptTrial> {
    const request = { probes: [probe], trace: [...new Set(functions.map(({ path }) => path))] };
    const answers = await base.answer({ ...request, ...storedCalls([probe], 1), variant: 0, effects: false });
    const taken = new Set(answers.flatMap((answer) => (isFinished(answer) ? (answer.branches ?? []) : [])));
    const detail = `on ${answers.filter(isFinished).length} seeds`;
    return (
      findFailure(answers) ?? {
        outcome: "runs",
        detail,
        functions: await findUnrunLines(base, request, functions, taken),
      }
    );
  }

  private async compare(probe: Probe, base: ProbeRunner, mutant: string): Promise<ScriptTrial> {
    const { recipe, trees } = this.subject;
    const { engine } = this.context;
    const mutated = await trees.source.apply(trees.base, mutant);
    if (!mutated.applied) throw new Error(`A mutant no longer applies: ${mutated.message}`);
    const image = await getEcosystem(recipe.ecosystem).build(engine, recipe, trees.source, mutated.tree, trees.base);
    const request = { probes: [probe], variant: 0, effects: false };
    const { calls, ...limits } = storedCalls([probe], 1);
    const answers = await base.answer({ ...request, ...limits, calls });
    const finished = calls.flatMap((call, at) => (isFinished(answers[at]) ? [{ call, base: answers[at] }] : []));
    const onMutant = new ProbeRunner(engine, image, recipe);
    const actual = await answerAll(onMutant, request, finished).finally(() => onMutant.close());
    for (const [at, { base: expected }] of finished.entries()) {
      const { input } = expected;
      const detail = actual[at] && answerDifference(expected, actual[at]);
      if (detail) return { outcome: input === undefined ? "not_plain" : "differs", detail, input };
    }
    return findFailure(answers) ?? { outcome: "agrees", detail: `on ${finished.length} seeds` };
  }

  private async showFunctions(functions: ProbedFunction[]): Promise<string> {
    const shown: string[] = [];
    for (const { path, first_line, last_line, unrun } of functions) {
      const lines = (await this.readLines(path)).slice(first_line - 1, last_line);
      const marked = lines.map((line, at) => `${unrun.includes(first_line + at) ? "!" : " "} ${line}`);
      shown.push([`${path}, from line ${first_line}:`, ...marked].join("\n"));
    }
    return cut(shown.join("\n\n"), MAX_CHARACTERS.source);
  }

  private async readLines(path: string): Promise<string[]> {
    const { source, base } = this.subject.trees;
    return (await readText(source, base, path)).split("\n");
  }
}

/** Null if the script returned on some seed. */
function findFailure(answers: ProbeResult[]): ScriptTrial | null {
  const detail = findProbeFailure(answers);
  return detail === null ? null : { outcome: "fails", detail };
}

function goOn(conversation: Conversation, turn: ModelTurn, text: string): Conversation {
  return { ...conversation, turns: [...conversation.turns, turn, { role: "user", text }] };
}
