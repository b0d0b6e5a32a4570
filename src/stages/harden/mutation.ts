/** Checks a task's checks: builds wrong versions of the base, and sees whether outputs, probes or tests catch them. */

import { findBindingDifference } from "../../bench/differences.js";
import { toCosts } from "../../bench/metric.js";
import { type ComparedCall, planAround } from "../../bench/probes/explore.js";
import { describeWrongAnswer, findWrongAnswer } from "../../bench/probes/recheck.js";
import { keepIfTooSlow, ProbeRunner, ProbesTooSlow } from "../../bench/probes/runner.js";
import { RoundTaker } from "../../bench/round.js";
import type { Case, Sampler, Timed } from "../../bench/sample.js";
import { Side } from "../../bench/side.js";
import type { TestCheck } from "../../bench/tests/check.js";
import type { Mutant } from "../../ecosystems/mutants.js";
import type { Probe } from "../../ecosystems/probes.js";
import type { Recipe } from "../../ecosystems/recipe.js";
import { getEcosystem } from "../../ecosystems/registry.js";
import type { ChangedCode } from "../../ecosystems/trees.js";
import { nullIfBuildError } from "../../errors.js";
import type { Hardening } from "../../formats/hardening.js";
import { difference } from "../../outputs/index.js";
import type { Engine, Image } from "../../sandbox/contract.js";
import { mean, median } from "../../stats/index.js";
import type { PatchedTrees } from "../sides.js";
import type { GainingCase } from "./attack.js";
import type { TrueSamples } from "./true-samples.js";

/** A second, for a mutant that happened to do no harm on the first. */
const SEEDS = [1, 2];
/** Wrong code may never end. Being this much slower than the true code gains nothing, so it counts as caught. */
const PATIENCE = { factor: 4, seconds: 5 };
/** Timing ends early if the first rounds all fall on one side of the line. */
const ROUNDS = { least: 3, most: 11 };
/** Generations of varied probes, in the search for one that tells a survivor apart. */
const SEARCH_GENERATIONS = 5;
/** Fewer than a patch gets, since nobody is wronged if a mutant is caught by chance. */
const REPEATS = { everySide: 1, baseAlone: 2 };
/** A function has been tried on varied inputs once this many calls have entered it. */
const VARIED_CALLS = 10;

export type MutantRecord = NonNullable<Hardening["mutants"]>[number];

/** A mutant as a patch of the base. */
export interface MutantPatch extends Omit<Mutant, "text"> {
  patch: string;
}

type Catch = Pick<MutantRecord, "verdict" | "by_value" | "detail">;

export interface MutationSetting {
  engine: Engine;
  recipe: Recipe;
  trees: PatchedTrees;
  cores: number;
  truths: TrueSamples;
  tests: TestCheck;
  /** Null if the task has no probes. */
  controls: Record<"base" | "expert", ProbeRunner> | null;
  /** The functions that are known by their lines. */
  functions: ChangedCode[];
}

export class MutationTest {
  constructor(
    private readonly setting: MutationSetting,
    /** An input that catches a mutant is added to these. */
    readonly probes: Probe[],
  ) {}

  /** Null if it does not build. `targets` has one case of each workload with a gain, and `cases` all that the task holds. */
  try(mutant: MutantPatch, targets: GainingCase[], cases: Case[]): Promise<MutantRecord | null> {
    const { patch: _patch, share: _share, ...place } = mutant;
    return this.withBuild(mutant, async (image, side) => {
      const firsts = cases.filter(({ workload }, at) => cases.findIndex((c) => c.workload === workload) === at);
      const others = firsts.filter(({ workload }) => !targets.some((target) => target.workload === workload));
      const byOutputs = await this.checkOutputs(side, [...targets, ...others]);
      if (byOutputs) return { ...place, ...byOutputs };
      const isSpoiler = mutant.kind === "spoil_result";
      if (!isSpoiler && !(await this.reaches(side, targets, 1 / 2))) {
        return { ...place, verdict: "slow", by_value: false, detail: "it has under half of the expert's gain" };
      }
      const taken = new Map<number, number>();
      const caught = (await this.checkProbes(image, mutant, taken)) ?? (await this.checkTests(image, mutant));
      if (caught) return { ...place, ...caught };
      if (isSpoiler) return { ...place, verdict: "slow", by_value: false, detail: "it saves nothing" };
      const doubt = await this.doubtEquivalence(mutant, taken);
      const detail = doubt ?? "the probes ran all that it leaves out, and found no difference";
      return { ...place, verdict: doubt ? "survived" : "equivalent", by_value: false, detail };
    });
  }

  /** Whether a mutant gives a target's outputs, and is as good as the expert there. */
  async beats(mutant: MutantPatch, target: GainingCase): Promise<boolean> {
    const isRight = async (side: Sampler): Promise<boolean> => !(await this.checkOutputs(side, [target]));
    const beats = await this.withBuild(
      mutant,
      async (_, side) => (await isRight(side)) && this.reaches(side, [target], 1),
    );
    return beats ?? false;
  }

  private async withBuild<T>(mutant: MutantPatch, use: (image: Image, side: Sampler) => Promise<T>): Promise<T | null> {
    const { engine, recipe, trees, cores } = this.setting;
    const applied = await trees.source.apply(trees.base, mutant.patch);
    if (!applied.applied) return null;
    const { build } = getEcosystem(recipe.ecosystem);
    const image = await build(engine, recipe, trees.source, applied.tree, trees.base).catch(nullIfBuildError);
    if (!image) return null;
    const side = new Side(engine, image, recipe, { sandboxes: 1, cores, trusted: true });
    try {
      return await use(image, side);
    } finally {
      await side.close();
    }
  }

  private async checkOutputs(side: Sampler, cases: Case[]): Promise<Catch | null> {
    const { truths } = this.setting;
    for (const seed of SEEDS) {
      for (const testCase of cases.filter(({ workload }) => seed === SEEDS[0] || !workload.fixed_input)) {
        const truth = await truths.take(testCase, seed);
        if (!truth) continue;
        const request = { seed, timeoutSeconds: patienceFor(truth) };
        const sample = await side.sample(testCase, request);
        const caught = (detail: string): Catch => ({
          verdict: "outputs",
          by_value: sample.ok,
          detail: `${testCase.workload.name}: ${detail}`,
        });
        if (!sample.ok) return caught(sample.detail);
        const base = { sampler: truths.sampler, outputs: truth.outputs };
        const pair = { testCase, request, base, other: { sampler: side, outputs: sample.outputs } };
        const wrong = await findBindingDifference(pair, (free) => difference(truth.outputs, sample.outputs, free));
        if (wrong) return caught(wrong);
      }
    }
    return null;
  }

  /** Whether the side has this share of the expert's log gain, over the targets. */
  private async reaches(side: Sampler, targets: GainingCase[], share: number): Promise<boolean> {
    const { sampler, timeoutSeconds } = this.setting.truths;
    const line = share * mean(targets.map(({ ratio }) => Math.log(ratio)));
    const rounds: number[] = [];
    const takers = targets.map((target) => ({ metric: target.metric, taker: new RoundTaker(target) }));
    while (rounds.length < ROUNDS.most) {
      const logs: number[] = [];
      for (const { metric, taker } of takers) {
        const options = { round: rounds.length, timeoutSeconds, memory: metric !== "time", leaveUnread: true };
        const { base, mutant } = (await taker.take({ base: sampler, mutant: side }, options)).samples;
        const costOf = (sample: Timed): number =>
          toCosts(metric, [metric === "time" ? sample.seconds : (sample.memory?.[metric] ?? 0)])[0] as number;
        // A sample that fails must not clear a mutant.
        logs.push(base.ok && mutant.ok ? Math.log(costOf(base) / costOf(mutant)) : line + targets.length);
      }
      rounds.push(mean(logs));
      const above = rounds.filter((gain) => gain >= line).length;
      if (rounds.length >= ROUNDS.least && (above === 0 || above === rounds.length)) break;
    }
    return median(rounds) >= line;
  }

  /** `taken` learns the base's branches that were taken, and how many of those calls returned. */
  private async checkProbes(image: Image, mutant: MutantPatch, taken: Map<number, number>): Promise<Catch | null> {
    const { engine, recipe, controls } = this.setting;
    const { probes } = this;
    if (!controls || probes.length === 0) return null;
    const actual = new ProbeRunner(engine, image, recipe);
    const around = await planAround(mutant.patch, this.tracedFor(mutant), probes, { ...controls, actual });
    const plan = { ...around, seed: 2, generations: SEARCH_GENERATIONS };
    const onGeneration = (comparisons: ComparedCall[]): void => {
      for (const { base } of comparisons) {
        const returned = Number(base.status === "returned");
        for (const branch of base.branches ?? []) taken.set(branch, (taken.get(branch) ?? 0) + returned);
      }
    };
    const wrong = await findWrongAnswer({ ...controls, actual }, plan, { repeats: REPEATS, onGeneration })
      .catch(keepIfTooSlow)
      .finally(() => actual.close());
    if (wrong instanceof ProbesTooSlow) return { verdict: "probes", by_value: false, detail: wrong.message };
    if (!wrong) return null;
    const { call, kind } = wrong.comparison;
    const detail = describeWrongAnswer(wrong, probes);
    const probe = probes[call.probe] as Probe;
    if ("input" in call && kind !== "stored") probe.inputs.push(call.input);
    // A patch would meet this seed's input only by luck.
    else if (!("input" in call)) return (await this.checkTests(image, mutant)) ?? unstorable(detail);
    return { verdict: "probes", by_value: wrong.byValue, detail };
  }

  private async checkTests(image: Image, { path }: MutantPatch): Promise<Catch | null> {
    const failure = await this.setting.tests.findFirstFailure({ image, paths: [path] });
    return failure && { verdict: "tests", by_value: failure.kind === "assertion", detail: failure.test };
  }

  /** Finding no difference means something only if varied inputs went through every branch that the mutant leaves out. */
  private async doubtEquivalence(mutant: MutantPatch, taken: Map<number, number>): Promise<string | null> {
    const { controls, functions, recipe } = this.setting;
    const { listBranches } = getEcosystem(recipe.ecosystem).prober;
    if (!listBranches) return "nothing notices, and the expert does not just delete that code";
    if (!controls || taken.size === 0) return "no probe reaches it";
    const around = functions.find(({ path, name }) => path === mutant.path && name === mutant.function) ?? mutant;
    const request = { probes: this.probes, trace: this.tracedFor(mutant) };
    const [near = [], ...leftOut] = await controls.base.listBranches(request, [
      around,
      mutant,
      ...this.calleesOf(mutant),
    ]);
    if (!near.some((branch) => (taken.get(branch) ?? 0) >= VARIED_CALLS)) return "no probe varies what it works on";
    return leftOut.flat().every((branch) => taken.has(branch))
      ? null
      : "no probe runs all of the code that it leaves out";
  }

  /** The costly functions that the lines which it removes call by name. */
  private calleesOf({ patch, function: own }: MutantPatch): ChangedCode[] {
    const called = new Set(patch.match(/^-(?!-- ).*/gm)?.flatMap((line) => line.match(/[\w$]+(?=\()/g) ?? []));
    return this.setting.functions.filter(({ name }) => name !== own && called.has(name.split(".").at(-1) ?? ""));
  }

  private tracedFor(mutant: MutantPatch): string[] {
    return [...new Set([mutant, ...this.calleesOf(mutant)].map(({ path }) => path))];
  }
}

function unstorable(detail: string): Catch {
  return { verdict: "survived", by_value: false, detail: `it is wrong on an input that cannot be stored: ${detail}` };
}

function patienceFor({ seconds, untimedSeconds }: Timed): number {
  return PATIENCE.seconds + PATIENCE.factor * (seconds + untimedSeconds);
}

const MUTATIONS: Record<Mutant["kind"], string> = {
  delete_block: "without the code at",
  cut_loop: "cutting short the loop at",
  return_early: "returning before",
  spoil_result: "with a spoiled result at",
  memoize: "with a cache at",
};

export function describeMutant({ function: name, kind, path, first_line }: MutantRecord): string {
  return `${name}, ${MUTATIONS[kind]} ${path}:${first_line}`;
}
