import { type Case, withSides } from "../../bench/side.js";
import { brokenTests, failingTests } from "../../bench/test-check.js";
import type { Recipe } from "../../ecosystems/recipe.js";
import type { Machine } from "../../sandbox/contract.js";
import type { StageContext } from "../contract.js";
import type { Change, Workloads } from "../items.js";
import { buildSides, treesOf } from "../sides.js";
import { type Arena, type Compared, compareCases } from "./protocol.js";
import type { MeasureSettings } from "./settings.js";

export interface MeasureInput {
  change: Change;
  recipe: Recipe;
  cores: number;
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

  /** `machine` is the one that gave the last samples, which may have been stored. */
  async compare(cases: Case[]): Promise<Compared & { machine: Machine }> {
    const { engine } = this.context;
    let machine: Machine | undefined;
    const compared = await compareCases(
      (sandboxes, use) => this.inArena(sandboxes, use),
      cases,
      this.settings,
      async (key, compute, usable = () => true) => {
        const stored = await this.context.remember(
          ["samples", this.input, key],
          async () => ({ machine: await engine.inspect(), taken: await compute() }),
          ({ taken }) => usable(taken),
        );
        machine = stored.machine;
        return stored.taken;
      },
    );
    return { ...compared, machine: machine ?? (await engine.inspect()) };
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
    const { recipe, cores } = this.input;
    return withSides(engine, await this.images(), recipe, { sandboxes, cores, trusted: true }, (sides) =>
      use({ sides, timeoutSeconds: this.input.sample_seconds, progress }),
    );
  }
}
