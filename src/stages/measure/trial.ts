import { type Case, withSides } from "../../bench/side.js";
import { brokenTests, failingTests } from "../../bench/test-check.js";
import type { Recipe } from "../../ecosystems/recipe.js";
import type { Machine } from "../../sandbox/contract.js";
import { roundsNeeded } from "../../stats/index.js";
import type { StageContext } from "../contract.js";
import type { Change, Workloads } from "../items.js";
import { buildSides, treesOf } from "../sides.js";
import { type Arena, confirm, type Series, screen } from "./sampling.js";
import { type MeasureSettings, screenRatio } from "./settings.js";

export interface MeasureInput {
  change: Change;
  recipe: Recipe;
  tests: string[];
  workloads: Workloads;
  sample_seconds: number;
}

export interface TestStory {
  passing: string[];
  unreliable: string[];
  broken: string[];
  /** A blob's hash. */
  log: string | null;
}

/** The steps that run code. Each is stored apart from the verdict, so that another gate judges the same samples. */
export class Trial {
  private built: ReturnType<typeof buildSides> | undefined;

  constructor(
    private readonly input: MeasureInput,
    private readonly settings: MeasureSettings,
    private readonly context: StageContext,
  ) {}

  screen(cases: Case[]): Promise<Series[]> {
    const { screen_rounds } = this.settings;
    const leastRatio = screenRatio(this.settings);
    return this.context.remember(["screen", this.input, screen_rounds, leastRatio], () =>
      this.inArena(1, (arena) => screen(arena, cases, screen_rounds, leastRatio)),
    );
  }

  confirm(
    survivors: (Case & { screened: number })[],
    comparisons: number,
  ): Promise<{ machine: Machine; series: Series[] }> {
    const { min_rounds, max_rounds, max_seconds, sandboxes, gate } = this.settings;
    const minRounds = Math.max(min_rounds, sandboxes, roundsNeeded(gate.alpha, comparisons));
    const limits = {
      maxRounds: max_rounds,
      maxSeconds: max_seconds,
      sandboxes,
      leastRatio: screenRatio(this.settings),
    };
    const budget = { ...limits, minRounds, gateRatio: gate.min_ratio };
    return this.context.remember(
      ["confirm", this.input, survivors, min_rounds, limits],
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
      const images = { patched: expert, controls: [base] };
      const { broken, unreliable, log } = await brokenTests(engine, images, recipe, steady, seconds);
      return {
        passing: steady.filter((test) => !broken.includes(test) && !unreliable.includes(test)),
        unreliable: [...flaky, ...unreliable],
        broken,
        log: broken.length > 0 ? await this.context.putBlob(log) : null,
      };
    });
  }

  private images(): ReturnType<typeof buildSides> {
    const { engine, source } = this.context;
    this.built ??= treesOf(source, this.input.change).then((trees) => buildSides(engine, this.input.recipe, trees));
    return this.built;
  }

  private async inArena<T>(sandboxes: number, use: (arena: Arena) => Promise<T>): Promise<T> {
    const { engine, progress } = this.context;
    return withSides(engine, await this.images(), this.input.recipe, { sandboxes, cores: 1 }, (sides) =>
      use({ sides, timeoutSeconds: this.input.sample_seconds, progress }),
    );
  }
}
