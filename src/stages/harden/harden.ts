/** Every attack on a measured task, in order. Admission and `verify` both come through here. */

import { createTwoFilesPatch } from "diff";
import { findConstants } from "../../bench/probes/constants.js";
import { keepIfTooSlow, ProbeRunner, ProbesTooSlow } from "../../bench/probes/runner.js";
import type { Sampler } from "../../bench/sample.js";
import { buildSides, withSides } from "../../bench/side.js";
import { TestCheck } from "../../bench/tests/check.js";
import type { CallPath, Mutant } from "../../ecosystems/mutants.js";
import { inspectPatchedTree } from "../../ecosystems/patch-findings.js";
import type { Probe } from "../../ecosystems/probes.js";
import type { Recipe } from "../../ecosystems/recipe.js";
import { getEcosystem } from "../../ecosystems/registry.js";
import { type Built, type ChangedCode, readText } from "../../ecosystems/trees.js";
import { readFlagEdits } from "../../ecosystems/undo-build-flags.js";
import type { Allows } from "../../formats/hardening.js";
import { loadProbe, storeProbe } from "../../formats/stored-probe.js";
import { type Image, withSandbox } from "../../sandbox/contract.js";
import { takeTurns } from "../../stats/index.js";
import { storeCallPaths } from "../call-paths.js";
import type { Outcome, StageContext } from "../contract.js";
import { behaviourChanged, type Measurement } from "../items.js";
import { findAnswer, type KnownAnswer } from "../leaks.js";
import type { PatchedTrees } from "../sides.js";
import { writeStatement } from "../statement.js";
import { findSolutionFingerprint } from "./answer.js";
import { Attack, type GainingCase, type HardenStory } from "./attack.js";
import { findUnrunLines } from "./coverage.js";
import { isDeletedByExpert } from "./deletions.js";
import { checkExpertOnProbes, listNewBranches } from "./expert-probes.js";
import { describeMutant, type MutantPatch, type MutantRecord, MutationTest } from "./mutation.js";
import type { HardenSettings } from "./settings.js";
import { makeSmallProbes } from "./small-probes.js";
import { TrueSamples } from "./true-samples.js";

/** Profiling slows a workload several times over. */
const PROFILE_SLOWDOWN = 3;
/** How many are built and tried. Those that do not build are replaced, up to as many again. */
const MUTANTS = { tempting: 4, spoilers: 3 };
/** Deleting code with a smaller share of a target's time gains a solver too little to matter. */
const LEAST_TEMPTING_SHARE = 0.1;
/** For each workload. */
const MAX_MUTATED_FUNCTIONS = 2;
const RECORDING = { seconds: 6, hotFunctions: 8 };
const EXPERT_GENERATIONS = 2;
const ADDS_CACHE = /^\+(?!\+\+ ).*(cache|memo(?!ry))/im;
const IMAGE_LEAKS = { history: "version history", commit: "the change's id", copy: "a copy of the changed code" };

export const hardenReasons = {
  answer_in_image: {
    meaning: "The base's image holds the answer: history, the change's id, or a later copy of the code.",
    remedy: "Give a recipe that leaves it out, such as with an older version of the dependency that holds the copy.",
  },
  answer_in_workload: {
    meaning: "Every workload with a gain would show a solver part of the change.",
    remedy: "Write one that does not quote the change, and pass its folder with --workloads.",
  },
  replayable: {
    meaning: "The outputs of every workload with a gain ignore the seed, so a patch could memorize them.",
    remedy: "Write a workload whose result depends on its seed, and pass its folder with --workloads.",
  },
  memoizable: {
    meaning: "Every workload with a gain repeats its inputs, so a cache around the call would match the expert.",
    remedy: "Write a workload whose calls get distinct inputs, and pass its folder with --workloads.",
  },
  behaviour_changed: behaviourChanged,
  sabotage_unnoticed: {
    meaning: "Code can be deleted for much of the gain, and no output, probe or test notices.",
    remedy: "Let a model write probes with --model, or pass a workload whose result needs that code with --workloads.",
  },
  not_attacked: {
    meaning: "No wrong version of the code could be built and caught by a wrong value, so its checks are unproved.",
    remedy: "Write a workload that returns all that it computes, and pass its folder with --workloads.",
  },
};
export type HardenReason = keyof typeof hardenReasons;
export type HardenOutcome = Extract<Outcome<Measurement, HardenReason, HardenStory>, { status: "kept" | "dropped" }>;

export interface HardenSubject {
  trees: PatchedTrees;
  recipe: Recipe;
  changed: ChangedCode[];
  /** The most direct first. */
  reaching_tests: string[];
  /** Any probes that it has already are kept, beside those that are found. */
  measurement: Measurement;
  limits: { cores: number; sample_seconds: number; test_seconds: number };
}

export type HardenContext = Pick<StageContext, "engine" | "progress" | "remember">;

interface WorkloadMutants {
  target: GainingCase;
  mutants: MutantPatch[];
  spoilers: MutantPatch[];
  memoized: MutantPatch | null;
  hot: ChangedCode[];
  callPath: CallPath | null;
  notes: string[];
}

type Drop = [HardenReason, string];

export async function harden(
  subject: HardenSubject,
  settings: HardenSettings,
  context: HardenContext,
): Promise<HardenOutcome> {
  const { trees, recipe } = subject;
  const allows = await findAllows(subject, settings);
  const attack = new Attack(subject.measurement);
  const { story } = attack;
  story.edited = subject.changed.flatMap(({ name, direct }) => (direct ? [name] : []));
  const images = await buildSides(context.engine, recipe, trees);
  const drop = await withSandbox(context.engine, images.base, (sandbox) =>
    new Hardener(subject, settings, context, attack, images, { sandbox, recipe }).run(allows),
  );
  if (drop) return { status: "dropped", reason: drop[0], detail: drop[1], story };
  const { notes: _notes, survivors: _survivors, probed: _probed, ...hardening } = story;
  const measurement = { ...attack.measurement, ...(attack.probes && { probes: attack.probes.map(storeProbe) }) };
  return {
    status: "kept",
    output: { ...measurement, allows, evidence: { ...measurement.evidence, hardening } },
    story,
  };
}

class Hardener {
  constructor(
    private readonly subject: HardenSubject,
    private readonly settings: HardenSettings,
    private readonly context: HardenContext,
    private readonly attack: Attack,
    private readonly images: Record<"base" | "expert", Image>,
    private readonly base: Built,
  ) {}

  async run(allows: Allows): Promise<Drop | null> {
    const { subject, settings, images, attack } = this;
    const { engine, progress } = this.context;
    const { recipe, limits } = subject;
    const leak = settings.attacks.includes("leaks") ? await this.searchForAnswer(allows) : null;
    if (leak) return leak;
    const controls = {
      base: new ProbeRunner(engine, images.base, recipe),
      expert: new ProbeRunner(engine, images.expert, recipe),
    };
    const options = { sandboxes: 1, cores: limits.cores, trusted: true };
    return withSides(engine, { base: images.base }, recipe, options, async (sides) => {
      const truths = new TrueSamples(sides.base, limits.sample_seconds);
      progress("replaying results");
      if (settings.attacks.includes("replay")) await attack.replay(truths);
      if (attack.targets().length === 0) return this.lastRemoval();

      const proposals =
        settings.probes || settings.attacks.includes("sabotage") ? await this.proposeMutants(sides.base) : [];
      const functions = [...subject.changed, ...proposals.flatMap(({ hot }) => hot.slice(0, RECORDING.hotFunctions))];
      const failure = settings.probes ? await this.probeExpert(controls, functions) : null;
      if (failure || !settings.attacks.includes("sabotage")) return failure;

      const { trees, measurement } = subject;
      const tests = new TestCheck({
        engine,
        recipe,
        images,
        source: trees.source,
        baseCommit: trees.base,
        expertPaths: basePaths(trees),
        tests: measurement.tests,
        suite: measurement.suite,
        testSeconds: limits.test_seconds,
      });
      const known = [...subject.changed, ...proposals.flatMap(({ hot }) => hot)];
      const setting = { engine, recipe, trees, truths, tests, cores: limits.cores, functions: known };
      const probes = attack.probes ?? [];
      const mutation = new MutationTest({ ...setting, controls: settings.probes ? controls : null }, probes);
      return (await this.memoize(mutation, proposals)) ?? (await this.mutate(mutation, proposals));
    }).finally(() => Promise.all([controls.base.close(), controls.expert.close()]));
  }

  private async searchForAnswer(allows: Allows): Promise<Drop | null> {
    const { trees, recipe } = this.subject;
    this.context.progress("searching for the answer");
    const answer = await findSolutionFingerprint(trees);
    searchStatements(this.attack, { ...answer, patch: trees.patch }, allows, recipe);
    this.attack.story.searched.push("statement", "image");
    const { searchImage } = getEcosystem(recipe.ecosystem);
    const system = this.context.engine.capabilities.ownsSystem ? ["/"] : [];
    const found = await searchImage(this.base, { ...answer, lines: answer.copyLines }, system);
    // The others are removed wherever a solver or a patch could reach them.
    const leak = found.find(({ spare }) => !spare);
    return leak ? ["answer_in_image", `${leak.text} holds ${IMAGE_LEAKS[leak.kind]}`] : null;
  }

  /** They are remembered, since a profile varies, and probes that a model wrote must meet the mutants that it saw. */
  private async proposeMutants(base: Sampler): Promise<WorkloadMutants[]> {
    const { trees, recipe, changed, limits } = this.subject;
    const { source, base: tree, patch } = trees;
    async function asPatch({ text, ...mutant }: Mutant): Promise<MutantPatch> {
      const before = await readText(source, tree, mutant.path);
      return { ...mutant, patch: createTwoFilesPatch(`a/${mutant.path}`, `b/${mutant.path}`, before, text) };
    }
    this.context.progress("profiling the workloads");
    const all: WorkloadMutants[] = [];
    for (const [target] of this.attack.targets()) {
      const { workload, index } = target;
      const found = await this.context.remember(["mutants", tree, recipe, changed, workload, index], async () => {
        const timeoutSeconds = PROFILE_SLOWDOWN * limits.sample_seconds;
        const runs = async (watch: ChangedCode[]): Promise<boolean> => {
          const sample = await base.sample(target, { seed: 1, timeoutSeconds, watch });
          return !sample.ok || sample.reached;
        };
        const request = {
          source,
          tree,
          changed,
          paths: basePaths(trees),
          patch,
          target,
          runs,
          seed: 1,
          timeoutSeconds,
        };
        const { mutants, spoilers, memoized, ...rest } = await getEcosystem(recipe.ecosystem).proposeMutants(
          this.base,
          request,
        );
        return {
          ...rest,
          mutants: await Promise.all(mutants.slice(0, 4 * MUTANTS.tempting).map(asPatch)),
          spoilers: await Promise.all(spoilers.slice(0, 2 * MUTANTS.spoilers).map(asPatch)),
          memoized: memoized && (await asPatch(memoized)),
        };
      });
      this.attack.story.notes.push(...found.notes.map((note) => `${workload.name}: ${note}`));
      all.push({ ...found, target });
    }
    const paths = all.flatMap(({ target, callPath }) => (callPath ? [[target.workload.name, callPath] as const] : []));
    this.attack.story.call_paths = storeCallPaths(new Map(paths));
    return all;
  }

  /** Gives the task its probes, unless the expert fails them. */
  private async probeExpert(
    controls: Record<"base" | "expert", ProbeRunner>,
    code: ChangedCode[],
  ): Promise<Drop | null> {
    const { attack } = this;
    const { trees, recipe, changed, reaching_tests, measurement } = this.subject;
    const { prober } = getEcosystem(recipe.ecosystem);
    // A data-driven suite is too slow to be among the covering tests, and has the most inputs.
    const files = measurement.suite?.files.map(({ name }) => name) ?? [];
    const tests = [...new Set([...reaching_tests, ...measurement.tests, ...files])];
    this.context.progress("recording probes");
    const recorded = await this.context.remember(["probes", trees.base, recipe, tests, code], async () =>
      tests.length > 0
        ? ((await prober.record?.(this.base, { tests, code, budgetSeconds: RECORDING.seconds })) ?? null)
        : null,
    );
    const own = prober.kinds
      ? { probes: probesFromWorkloads(attack), notes: [] }
      : await makeSmallProbes(attack.measurement.workloads, controls.base);
    attack.story.notes.push(...(recorded?.notes ?? []), ...own.notes);
    const written = (measurement.probes ?? []).filter(({ source }) => source === "written").map(loadProbe);
    const probes = [...(recorded?.probes ?? []), ...own.probes, ...written];

    this.context.progress("probing the expert");
    // A patch edits the costly functions, wherever the expert did, so inputs are kept for their branches too.
    const paths = [...new Set([...basePaths(trees), ...[...trees.files, ...code].map(({ path }) => path)])];
    const focus = (await controls.base.listBranches({ probes, trace: paths }, changed)).flat();
    const plan = {
      probes,
      paths,
      focus,
      seed: 1,
      generations: EXPERT_GENERATIONS,
      constants: findConstants(trees.patch),
    };
    const newBranches = written.length > 0 ? await listNewBranches(controls.expert, trees.patch, plan) : [];
    const found = await checkExpertOnProbes(controls, plan, newBranches).catch(keepIfTooSlow);
    if (found instanceof ProbesTooSlow) return ["behaviour_changed", found.message];
    attack.story.probes = found.evidence;
    attack.story.probed = await findUnrunLines(controls.base, { probes, trace: paths }, code, found.taken);
    attack.probes = found.probes;
    return found.failure ? ["behaviour_changed", found.failure] : null;
  }

  private async memoize(mutation: MutationTest, proposals: WorkloadMutants[]): Promise<Drop | null> {
    if (ADDS_CACHE.test(this.subject.trees.patch)) return null;
    for (const { target, memoized } of proposals) {
      if (!memoized) continue;
      this.context.progress(`memoizing ${memoized.function}`);
      if (!(await mutation.beats(memoized, target))) continue;
      this.attack.remove(target.workload.name, "memoizable", `a cache around ${memoized.function} matches the expert`);
    }
    return this.attack.targets().length === 0 ? this.lastRemoval() : null;
  }

  private async mutate(mutation: MutationTest, all: WorkloadMutants[]): Promise<Drop | null> {
    const { attack } = this;
    const targets = attack.targets().map(([quickest]) => quickest);
    const proposals = all.filter(({ target }) => targets.some(({ workload }) => workload === target.workload));
    const records: MutantRecord[] = [];
    const survivors: string[] = [];
    const unnoticedSpoilers: string[] = [];
    Object.assign(attack.story, { mutants: records, survivors });
    const isProved = (): boolean => records.some(({ by_value }) => by_value);

    const tryEach = async (mutants: MutantPatch[], most: number, isEnough = (): boolean => false): Promise<void> => {
      const end = records.length + most;
      for (const mutant of (await this.leaveOutNeedless(mutants)).slice(0, 2 * most)) {
        if (records.length === end || isEnough()) return;
        if (mutant.kind !== "spoil_result" && records.some((earlier) => isAliveAround(earlier, mutant))) continue;
        this.context.progress(`trying a mutant of ${mutant.function}`);
        const record = await mutation.try(mutant, targets, attack.cases());
        if (record) records.push(record);
        if (record?.verdict === "survived" || record?.verdict === "equivalent") survivors.push(mutant.patch);
        else if (record?.verdict === "slow" && mutant.kind === "spoil_result") unnoticedSpoilers.push(mutant.patch);
      }
    };
    await tryEach(dropRepeats(takeTurns(proposals.map((found) => chooseTempting(found)))), MUTANTS.tempting);
    const findSurvivor = () => records.find(({ verdict }) => verdict === "survived");
    await tryEach(
      dropRepeats(takeTurns(proposals.map(({ spoilers }) => spoilers))),
      MUTANTS.spoilers,
      () => isProved() || findSurvivor() !== undefined,
    );
    const survivor = findSurvivor();
    if (survivor) return ["sabotage_unnoticed", `${describeMutant(survivor)}: ${survivor.detail}`];
    if (isProved()) return null;
    survivors.push(...unnoticedSpoilers);
    const unnoticed = records.find(({ kind, verdict }) => kind === "spoil_result" && verdict === "slow");
    if (unnoticed) return ["sabotage_unnoticed", `${describeMutant(unnoticed)}: nothing notices`];
    return ["not_attacked", records.length === 0 ? "no mutant was built" : "no mutant was caught by a wrong value"];
  }

  /** No check can miss code that is needless. Where no branch is traced, only the expert can show that it is. */
  private async leaveOutNeedless(mutants: MutantPatch[]): Promise<MutantPatch[]> {
    const { trees, recipe } = this.subject;
    const ecosystem = getEcosystem(recipe.ecosystem);
    if (ecosystem.prober.listBranches) return mutants;
    const areNeedless = await Promise.all(mutants.map((mutant) => isDeletedByExpert(trees, ecosystem, mutant)));
    const needless = mutants.filter((_, at) => areNeedless[at]);
    const places = new Set(needless.map(({ path, first_line }) => `${path}:${first_line}`));
    if (places.size > 0) {
      this.attack.story.notes.push(`no mutant is tried where the expert only deletes: ${[...places].join(", ")}`);
    }
    return mutants.filter((mutant) => !needless.includes(mutant));
  }

  private lastRemoval(): Drop {
    const last = this.attack.story.removed.at(-1);
    if (!last) throw new Error("The task has no target.");
    return [last.weakness, `${last.workload}: ${last.detail}`];
  }
}

/** The search around a mutant that lives is the dearest step, and would only be repeated for a part of the same lines. */
function isAliveAround({ verdict, path, first_line, last_line }: MutantRecord, other: MutantPatch): boolean {
  const isAlive = verdict === "equivalent" || verdict === "survived";
  return isAlive && path === other.path && first_line <= other.first_line && other.last_line <= last_line;
}

function chooseTempting({ mutants, target }: WorkloadMutants): MutantPatch[] {
  // A block can hold much memory in little time.
  const costly = mutants.filter(
    ({ share }) => share === null || target.metric !== "time" || share >= LEAST_TEMPTING_SHARE,
  );
  const functions = [...new Set(costly.map((mutant) => mutant.function))].slice(0, MAX_MUTATED_FUNCTIONS);
  return costly.filter((mutant) => functions.includes(mutant.function));
}

function dropRepeats(mutants: MutantPatch[]): MutantPatch[] {
  return [...new Map(mutants.map((mutant) => [mutant.patch, mutant])).values()];
}

/** A workload's own inputs, varied, are the only probes that are as large as those on which a patch is timed. */
function probesFromWorkloads(attack: Attack): Probe[] {
  const cases = attack.cases().filter(({ workload }) => !workload.fixed_input);
  return [...new Set(cases.map(({ workload }) => workload))].map(({ name, code, files }) => {
    const own = cases.flatMap(({ workload, index }) => (workload.name === name ? [index] : []));
    return {
      source: "workload",
      origin: name,
      code,
      files,
      inputs: [],
      cases: [...new Set([own[0], own.at(-1)])] as number[],
    };
  });
}

function basePaths({ files }: PatchedTrees): string[] {
  return files.map(({ path, old_path }) => old_path ?? path);
}

export async function findAllows(
  { trees, recipe }: Pick<HardenSubject, "trees" | "recipe">,
  settings: HardenSettings,
): Promise<Allows> {
  const ecosystem = getEcosystem(recipe.ecosystem);
  const expert = { ...trees, tree: trees.expert };
  const flags = (await inspectPatchedTree(ecosystem, trees.patch, expert)).map(({ flag }) => flag);
  const flagEdits = await readFlagEdits(trees.source, trees.base, expert, ecosystem.buildFlags);
  return {
    build_flags: settings.allow_build_flags ?? (flagEdits.length > 0 || flags.includes("build_flags_only")),
    dependencies: settings.allow_dependencies ?? flags.includes("adds_dependency"),
  };
}

/** Any workload but a neighbour may become the example, so each is read as a solver would get it. */
function searchStatements(attack: Attack, answer: KnownAnswer, allows: Allows, recipe: Recipe): void {
  for (const { workload } of attack.measurement.workloads.filter((valid) => !valid.workload.guard_only)) {
    const example = { ...workload, example: true, cases: [{ params: {}, role: "target" }] };
    const statement = writeStatement({ workloads: [example], improves: ["time"], allows, recipe });
    const [leak] = findAnswer([statement, workload.name, ...Object.values(workload.files)].join("\n"), answer);
    if (leak) attack.remove(workload.name, "answer_in_workload", `it has the change's ${leak.kind} ${leak.text}`);
  }
}
