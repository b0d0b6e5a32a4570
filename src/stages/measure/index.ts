// The measure stage: keeps a candidate whose expert has a confirmed gain and breaks no test.

import type { Case, Params } from "../../bench/sample.js";
import { buildSides, type Survey, withSides } from "../../bench/side.js";
import { checkExpertTests } from "../../bench/tests/expert.js";
import type { TaskSuite } from "../../bench/tests/task-suite.js";
import type { Recipe } from "../../ecosystems/recipe.js";
import type { PartGain } from "../../formats/task.js";
import type { Machine } from "../../sandbox/contract.js";
import { sum } from "../../stats/index.js";
import type { Stage, StageContext } from "../contract.js";
import type { Change, Measurement, Workloads } from "../items.js";
import { explainOnePartGains, onePartGains } from "../series-gains.js";
import { makeTrees } from "../sides.js";
import type { CaseFinding } from "./findings.js";
import { choosePartTargets, measureParts } from "./parts.js";
import { type Compared, compareCases, type WithSamplers } from "./protocol.js";
import { findFault, type MeasuredCase, refusalReasons } from "./refusal.js";
import { screenedGain } from "./screen.js";
import type { MeasureSettings } from "./settings.js";

const LOGGED_FAILURES = 10;
export interface MeasureInput {
  change: Change;
  recipe: Recipe;
  cores: number;
  tests: string[];
  workloads: Workloads;
  sample_seconds: number;
}

export interface TestStory {
  /** The covering tests. */
  passing: string[];
  /** How many tests of the suite passed on the expert. */
  in_suite?: number;
  /** They fail only for a helper that the commit removed. */
  mended?: string[];
  unreliable: string[];
  broken: string[];
  /** What running them took. */
  seconds?: number;
  /** A blob's hash. */
  log: string | null;
}

export interface CaseStory extends MeasuredCase {
  workload: string;
  index: number;
  params: Params;
  guard_only: boolean;
}

export interface MeasureStory {
  cases: CaseStory[];
  tests?: TestStory;
  part_gains?: PartGain[];
}

const reasons = {
  ...refusalReasons,
  no_gain: {
    meaning: "No workload was faster or used less memory.",
    remedy: "The workloads may miss the saving. Write one with `perfmine try`, and pass its folder with --workloads.",
  },
  gain_too_small: {
    meaning: "The gain is below the gate's ratio.",
    remedy:
      "Other work may hide it: profile the workload with `perfmine try`. Or keep smaller gains with --set measure.gate.min_ratio=1.1.",
  },
  not_confirmed: {
    meaning: "The gain did not stand out from the noise.",
    remedy:
      "Repeat on a quiet machine with --retry not_confirmed, or sample longer with --set measure.max_seconds=300.",
  },
  unstable_workloads: { meaning: "Every workload failed or disagreed on some seed." },
  one_part_gains: onePartGains,
  tests_broken: {
    meaning: "The change breaks a test that passed before it.",
    remedy: "--set measure.broken_tests=exclude keeps such changes, without those tests.",
  },
};
type Reason = keyof typeof reasons;

export const measureStage: Stage<MeasureInput, MeasureSettings, Measurement, Reason, MeasureStory> = {
  name: "measure",
  version: "9",
  runsCode: true,
  isRandom: true,
  reasons,
  async run(input, settings, context) {
    const cases = input.workloads.valid.flatMap(({ workload, cases }) => cases.map((c) => ({ workload, ...c })));
    const { records, improves, refusal, machine, cases: grid } = await compareSides(cases, input, settings, context);
    const story: MeasureStory = {
      cases: cases.map(({ workload, index, params }, at) => ({
        workload: workload.name,
        index,
        params,
        guard_only: workload.guard_only ?? false,
        ...(records[at] as MeasuredCase),
      })),
    };
    const drop = (reason: Reason, detail: string) => ({ status: "dropped", reason, detail, story }) as const;
    if (refusal) return drop(refusal.reason, refusal.detail);
    if (improves.length === 0) return drop(...explainNoTarget(story.cases, settings));

    const { suite, ...tests } = await checkTests(input, settings, context);
    story.tests = tests;
    if (tests.broken.length > 0 && settings.broken_tests === "drop") {
      return drop("tests_broken", `${tests.broken.length} broken, such as ${tests.broken[0]}`);
    }

    if (input.change.parts) {
      const targets = choosePartTargets(cases, grid, improves);
      story.part_gains = await context.remember(["parts", input, targets], () => measureParts(input, targets, context));
      const names = targets.map(({ workload }) => workload.name);
      const lack = explainOnePartGains(names, story.part_gains);
      if (lack) return drop("one_part_gains", lack);
    }

    const { valid, disagreements } = withoutFaulty(input.workloads, story.cases);
    const parts = story.part_gains && { part_gains: story.part_gains };
    const evidence = { machine, rule: settings.rule, gate: settings.gate, cases: grid, disagreements, ...parts };
    return { status: "kept", output: { tests: tests.passing, suite, workloads: valid, improves, evidence }, story };
  },
};

function explainNoTarget(cases: CaseStory[], settings: MeasureSettings): [Reason, string] {
  const eligible = cases.filter(({ guard_only }) => !guard_only);
  const sound = eligible.filter((entry) => !findFault(entry));
  const [best] = sound
    .flatMap(({ findings }) => findings)
    .filter(({ failed_on }) => failed_on !== "timing")
    .sort((a, b) => b.ratio - a.ratio);
  if (best) return explainNotPassed(best, settings);
  const [fastest] = sound.toSorted((a, b) => screenedGain(b.screen) - screenedGain(a.screen));
  if (fastest) return ["no_gain", `the best was ${fastest.workload}, at ${screenedGain(fastest.screen).toFixed(2)}×`];
  return ["unstable_workloads", eligible.map((entry) => `${entry.workload}: ${findFault(entry)?.detail}`)[0] ?? ""];
}

function explainNotPassed(best: CaseFinding, { gate, rule }: MeasureSettings): [Reason, string] {
  const { workload, metric, verdict, ratio, interval, p, snr, base, failed_on } = best;
  const found = `the best was ${workload}, at ${ratio.toFixed(2)}×${metric === "time" ? "" : ` in ${metric}`}`;
  const detail = `${found} (p ${p.toPrecision(2)}, SNR ${snr.toFixed(1)}, ${base.length} rounds)`;
  if (verdict === "improved") return ["not_confirmed", `${detail}, but too few cases agree for the rule ${rule}`];
  if (failed_on === "sandboxes") return ["not_confirmed", `${detail}, but not in every sandbox`];
  const [low, high] = interval;
  // More rounds or a quieter machine would not lift these over the gate.
  if (high < gate.min_ratio || ratio < Math.sqrt(gate.min_ratio))
    return [low > 1 ? "gain_too_small" : "no_gain", detail];
  return [ratio < gate.min_ratio && low > 1 ? "gain_too_small" : "not_confirmed", detail];
}

function withoutFaulty({ valid, disagreements }: Workloads, cases: CaseStory[]): Workloads {
  const isSound = (workload: string, index: number): boolean =>
    cases.some((entry) => entry.workload === workload && entry.index === index && !findFault(entry));
  const found = cases.flatMap((entry) => {
    const fault = findFault(entry);
    return fault?.kind === "outputs_differ" ? [{ workload: entry.workload, detail: fault.detail }] : [];
  });
  return {
    valid: valid
      .map(({ workload, cases }) => ({ workload, cases: cases.filter(({ index }) => isSound(workload.name, index)) }))
      .filter(({ cases }) => cases.length > 0),
    disagreements: [...disagreements, ...found],
  };
}

/** The samples are stored apart from the verdict, so that another gate judges them again. `machine` gave the last. */
async function compareSides(
  cases: Case[],
  input: MeasureInput,
  settings: MeasureSettings,
  context: StageContext,
): Promise<Compared & { machine: Machine }> {
  const { engine, source, progress } = context;
  const { change, recipe, cores, sample_seconds: timeoutSeconds } = input;
  const surveys = new Map<string, Survey>();
  const withSamplers: WithSamplers = async (sandboxes, use) => {
    const images = await buildSides(engine, recipe, await makeTrees(source, change));
    const options = { sandboxes, cores, trusted: true, surveys };
    return withSides(engine, images, recipe, options, (sides) => use({ sides, timeoutSeconds, progress }));
  };
  let machine: Machine | undefined;
  const compared = await compareCases(withSamplers, cases, settings, async (key, compute, usable = () => true) => {
    const stored = await context.remember(
      ["samples", input, key],
      async () => ({ machine: await engine.inspect(), taken: await compute() }),
      ({ taken }) => usable(taken),
    );
    machine = stored.machine;
    return stored.taken;
  });
  return { ...compared, machine: machine ?? (await engine.inspect()) };
}

function checkTests(
  { change, recipe, tests }: MeasureInput,
  { test_seconds: testSeconds, test_scope: scope }: MeasureSettings,
  context: StageContext,
): Promise<TestStory & { suite: TaskSuite }> {
  const { engine, source, progress } = context;
  return context.remember(["tests", change, recipe, tests, testSeconds, scope], async () => {
    progress(scope === "whole" ? "running the project's tests" : `running ${tests.length} tests on both sides`);
    const trees = await makeTrees(source, change);
    const images = await buildSides(engine, recipe, trees);
    const started = performance.now();
    const found = await checkExpertTests({ engine, recipe, images, trees, tests, testSeconds, scope });
    const log = found.broken.slice(0, LOGGED_FAILURES).map(({ test, message }) => `${test}\n${message}`);
    return {
      passing: found.tests,
      unreliable: found.unreliable,
      broken: found.broken.map(({ test }) => test),
      mended: found.mended,
      seconds: Math.round(performance.now() - started) / 1_000,
      in_suite: sum(found.suite.files.map(({ passed }) => passed)),
      log: log.length > 0 ? await context.putBlob(log.join("\n\n")) : null,
      suite: found.suite,
    };
  });
}
