import { type Case, type Params, withSides } from "../../bench/side.js";
import { brokenTests, failingTests } from "../../bench/test-check.js";
import type { Recipe } from "../../ecosystems/recipe.js";
import type { Machine } from "../../sandbox/contract.js";
import { type CaseVerdict, judgeCases, roundsNeeded } from "../../stats/index.js";
import type { Stage, StageContext } from "../contract.js";
import type { Change, Measurement, Workloads } from "../items.js";
import { buildSides, treesOf } from "../sides.js";
import { type Arena, confirm, gainOf, type Series, screen } from "./sampling.js";
import type { MeasureSettings } from "./settings.js";

export interface MeasureInput {
  change: Change;
  recipe: Recipe;
  tests: string[];
  workloads: Workloads;
  sample_seconds: number;
}

export interface CaseStory {
  workload: string;
  index: number;
  params: Params;
  screen: Series;
  confirmation?: Series;
  verdict?: CaseVerdict;
}

interface TestStory {
  passing: string[];
  unreliable: string[];
  broken: string[];
  /** A blob's hash. */
  log: string | null;
}

export interface MeasureStory {
  cases: CaseStory[];
  tests?: TestStory;
}

const reasons = {
  no_gain: {
    meaning: "No workload was faster on screening.",
    remedy: "If the gain needs other inputs, write a workload and pass its folder with --workloads.",
  },
  gain_too_small: {
    meaning: "The gain is below the gate's ratio.",
    remedy: "Smaller gains are kept with --set measure.gate.min_ratio=1.1.",
  },
  not_confirmed: {
    meaning: "The gain did not stand out from the noise.",
    remedy: "Use a quieter machine, or sample longer with --set measure.max_rounds=96 --set measure.max_seconds=300.",
  },
  unstable_workloads: { meaning: "Every workload failed or disagreed on some seed." },
  tests_broken: {
    meaning: "The change breaks a test that passed before it.",
    remedy: "--set measure.broken_tests=exclude keeps such changes, without those tests.",
  },
};
type Reason = keyof typeof reasons;

export const measureStage: Stage<MeasureInput, MeasureSettings, Measurement, Reason, MeasureStory> = {
  name: "measure",
  version: "1",
  runsCode: true,
  reasons,
  async run(input, settings, context) {
    const cases = input.workloads.valid.flatMap(({ workload, cases }) => cases.map((c) => ({ workload, ...c })));
    const trial = new Trial(input, settings, context);
    const screened = await trial.screen(cases);
    const story: MeasureStory = {
      cases: cases.map(({ workload, index, params }, at) => ({
        workload: workload.name,
        index,
        params,
        screen: screened[at] as Series,
      })),
    };
    const drop = (reason: Reason, detail: string) => ({ status: "dropped", reason, detail, story }) as const;

    const survivors = story.cases.flatMap((entry, at) => {
      const gain = gainOf(entry.screen);
      return !entry.screen.fault && gain >= screenRatio(settings) ? [{ entry, at, gain }] : [];
    });
    if (survivors.length === 0) return drop(...whyNoTarget(story.cases));

    const tests = await trial.checkTests();
    story.tests = tests;
    if (tests.broken.length > 0 && settings.broken_tests === "drop") {
      return drop("tests_broken", `${tests.broken.length} broken, such as ${tests.broken[0]}`);
    }

    const { machine, series } = await trial.confirm(
      survivors.map(({ at, gain }) => ({ ...(cases[at] as Case), screened: gain })),
      cases.length,
    );
    for (const [at, { entry }] of survivors.entries()) entry.confirmation = series[at];
    const verdicts = judgeCases(
      story.cases.map(({ confirmation: c }) => (c && !c.fault ? { before: c.base, after: c.expert } : null)),
      settings.gate,
    );
    for (const [at, entry] of story.cases.entries()) {
      if (entry.confirmation && !entry.confirmation.fault) entry.verdict = verdicts[at];
    }
    if (!story.cases.some(({ verdict }) => verdict?.passed)) return drop(...whyNoTarget(story.cases));
    return { status: "kept", output: measurementOf(input, story.cases, tests.passing, machine, settings), story };
  },
};

/** The screen must not throw away what the gate would take. */
function screenRatio({ screen_ratio, gate }: MeasureSettings): number {
  return Math.min(screen_ratio, gate.min_ratio);
}

/** The steps that run code. Each is stored apart from the verdict, so that another gate judges the same samples. */
class Trial {
  constructor(
    private readonly input: MeasureInput,
    private readonly settings: MeasureSettings,
    private readonly context: StageContext,
  ) {}

  screen(cases: Case[]): Promise<Series[]> {
    const { screen_rounds, screen_ratio } = this.settings;
    return this.context.remember(["screen", this.input, screen_rounds, screen_ratio], () =>
      this.inArena(1, (arena) => screen(arena, cases, screen_rounds, screen_ratio)),
    );
  }

  confirm(
    survivors: (Case & { screened: number })[],
    comparisons: number,
  ): Promise<{ machine: Machine; series: Series[] }> {
    const { min_rounds, max_rounds, max_seconds, sandboxes, gate } = this.settings;
    const minRounds = Math.max(min_rounds, sandboxes, roundsNeeded(gate.alpha, comparisons));
    const budget = { minRounds, maxRounds: max_rounds, maxSeconds: max_seconds, sandboxes };
    return this.context.remember(
      ["confirm", this.input, survivors, min_rounds, max_rounds, max_seconds, sandboxes],
      async () => ({
        machine: await this.context.engine.inspect(),
        series: await this.inArena(sandboxes, (arena) => confirm(arena, survivors, budget)),
      }),
      // Too few rounds for a stricter gate are redone whole: topping up the undecided would raise the false accepts.
      ({ series }) => series.every(({ base, fault }) => fault || base.length >= minRounds),
    );
  }

  checkTests(): Promise<TestStory> {
    const { change, recipe, tests } = this.input;
    const { engine } = this.context;
    const seconds = this.settings.test_seconds;
    return this.context.remember(["tests", change, recipe, tests, seconds], async () => {
      this.context.progress(`running ${tests.length} tests on both sides`);
      const { base, expert } = await this.images();
      const flaky = (await failingTests(engine, base, recipe, tests, seconds)).failed;
      const steady = tests.filter((test) => !flaky.includes(test));
      const { broken, unreliable, log } = await brokenTests(engine, { base, patched: expert }, recipe, steady, seconds);
      return {
        passing: steady.filter((test) => !broken.includes(test) && !unreliable.includes(test)),
        unreliable: [...flaky, ...unreliable],
        broken,
        log: broken.length > 0 ? await this.context.putBlob(log) : null,
      };
    });
  }

  private async images(): ReturnType<typeof buildSides> {
    return buildSides(this.context.engine, this.input.recipe, await treesOf(this.context.source, this.input.change));
  }

  private async inArena<T>(sandboxes: number, use: (arena: Arena) => Promise<T>): Promise<T> {
    const { engine, progress } = this.context;
    return withSides(engine, await this.images(), this.input.recipe, { sandboxes, cores: 1 }, (sides) =>
      use({ sides, timeoutSeconds: this.input.sample_seconds, progress }),
    );
  }
}

function faultOf(entry: CaseStory): Series["fault"] {
  return entry.screen.fault ?? entry.confirmation?.fault;
}

function whyNoTarget(cases: CaseStory[]): [Reason, string] {
  const gain = (entry: CaseStory): number => entry.verdict?.ratio ?? gainOf(entry.screen);
  const [best] = cases
    .filter((entry) => !faultOf(entry))
    .sort((a, b) => Number(!!b.verdict) - Number(!!a.verdict) || gain(b) - gain(a));
  if (!best)
    return ["unstable_workloads", cases.map((entry) => `${entry.workload}: ${faultOf(entry)?.detail}`)[0] ?? ""];
  const found = `the best was ${best.workload}, at ${gain(best).toFixed(2)}×`;
  if (!best.verdict) return ["no_gain", found];
  const { failed_on, p, snr, rounds } = best.verdict;
  const detail = `${found} (p ${p.toPrecision(2)}, SNR ${snr.toFixed(1)}, ${rounds} rounds)`;
  return [failed_on === "ratio" ? "gain_too_small" : "not_confirmed", detail];
}

function measurementOf(
  { workloads }: MeasureInput,
  cases: CaseStory[],
  tests: string[],
  machine: Machine,
  { gate }: MeasureSettings,
): Measurement {
  const isSound = (workload: string, index: number): boolean =>
    cases.some((entry) => entry.workload === workload && entry.index === index && !faultOf(entry));
  const disagreements = cases.flatMap((entry) => {
    const fault = faultOf(entry);
    return fault?.kind === "outputs_differ" ? [{ workload: entry.workload, detail: fault.detail }] : [];
  });
  return {
    tests,
    workloads: workloads.valid
      .map(({ workload, cases }) => ({ workload, cases: cases.filter(({ index }) => isSound(workload.name, index)) }))
      .filter(({ cases }) => cases.length > 0),
    evidence: {
      machine,
      gate,
      cases: cases.flatMap(({ workload, index, verdict, confirmation }) => {
        if (!verdict || !confirmation) return [];
        const { passed: confirmed, ratio: speedup, low, high, p, snr } = verdict;
        const { base, expert } = confirmation;
        const interval: [number, number] = [low, high];
        return [{ workload, index, metric: "time", confirmed, speedup, interval, p, snr, base, expert }];
      }),
      disagreements: [...workloads.disagreements, ...disagreements],
    },
  };
}
