// Builds base and expert, and samples a built tree in its sandboxes.

import type { Recipe } from "../ecosystems/recipe.js";
import { getEcosystem } from "../ecosystems/registry.js";
import type { ChangeTrees } from "../ecosystems/trees.js";
import { nameScript, type Workload } from "../ecosystems/workload.js";
import { InfrastructureError } from "../errors.js";
import type { Outputs } from "../outputs/index.js";
import type { Engine, Image } from "../sandbox/contract.js";
import { hashJson } from "../store/hash.js";
import { runMemoryPass } from "./memory.js";
import { type Case, readOutputs, type Sample, type SampleRequest, type Sampler } from "./sample.js";
import {
  type Modules,
  type Preload,
  Supervised,
  type SupervisorAnswer,
  type SupervisorRequest,
  toSample,
} from "./supervised.js";

export interface SideOptions {
  /** Rounds take turns among this many sandboxes. */
  sandboxes: number;
  cores: number;
  /** No prediction is in the comparison, so the tree's own imports may be loaded once and forked. */
  trusted?: boolean;
  /**
   * The side that this one is measured against. Only the dependencies that both import before the call are loaded ahead,
   * so that an import which was moved out of the call shows in `untimedSeconds`. If trusted, only with `countImports`.
   */
  base?: Side;
  /** Every timed sample is taken as with `countImports`. */
  countImports?: boolean;
  /** For sides that follow one another on the same trees, so that only the first needs a case's slow first sample. */
  surveys?: Map<string, Survey>;
}

/** What a case's first sample on one tree had imported. Later ones are forked with that loaded. */
export interface Survey {
  preload: Preload | null;
  modules?: Modules;
}

/** One built tree (the base, the expert or a prediction), ready to be sampled. */
export class Side implements Sampler {
  private readonly slots = new Map<number, Promise<Supervised>>();
  private readonly surveys: Map<string, Survey>;
  /** On a base: the sides that are being compared with it, and itself. */
  private readonly compared = new Set<Side>();
  /** On a base: the large outputs that any of those sides read last. */
  private latestRead?: { digest: string; outputs: Outputs };

  constructor(
    private readonly engine: Engine,
    private readonly image: Image,
    private readonly recipe: Recipe,
    private readonly options: SideOptions,
  ) {
    this.surveys = options.surveys ?? new Map();
  }

  async sample(testCase: Case, request: SampleRequest): Promise<Sample> {
    const take = async (hashesOutputs: boolean): Promise<Sample> =>
      request.memory
        ? runMemoryPass((order) => this.take(testCase, request, hashesOutputs, order))
        : (await this.take(testCase, request, hashesOutputs)).sample;
    const sample = await take(true);
    // A sandbox that was lost over the reading is blamed as for any sample, if that happens again.
    return request.leaveUnread ? sample : ((await readOutputs(sample)) ?? take(false));
  }

  /** Starts the sandboxes together, which is quicker than one by one. */
  async start(): Promise<void> {
    (this.options.base ?? this).compared.add(this);
    await Promise.all(Array.from({ length: this.options.sandboxes }, (_, slot) => this.supervised(slot)));
  }

  async close(): Promise<void> {
    (this.options.base ?? this).compared.delete(this);
    await Promise.all([...this.slots.keys()].map((slot) => this.discard(slot)));
  }

  private async take(
    { workload, index }: Case,
    request: SampleRequest,
    hashesOutputs: boolean,
    memory?: { trace_seconds: number },
  ): Promise<{ sample: Sample; outside: unknown; inside: unknown }> {
    const slot = (request.round ?? 0) % this.options.sandboxes;
    const script = nameScript(getEcosystem(this.recipe.ecosystem), workload.code);
    const files = { ...workload.files, [script]: workload.code };
    const key = hashJson([files, index]);
    // Watching has to begin before the imports. Both it and a memory pass import modules of their own.
    const survey = !this.findSurvey(key) && !request.watch && !request.hashSeed && memory === undefined;
    (this.options.base ?? this).compared.add(this);
    const isNet = (request.countImports || this.options.countImports) && !request.watch && memory === undefined;
    const import_ahead = isNet ? this.listHoisted(key) : [];
    const reply = await this.ask(slot, {
      timeout_seconds: request.timeoutSeconds,
      script,
      files,
      preload: request.watch || request.hashSeed ? null : this.preloadFor(key, request),
      hash_seed: request.hashSeed,
      hash_outputs: hashesOutputs,
      start: request.start,
      secret: { case: index, seed: request.seed },
      sample: {
        fixed_input: !isCompared(workload),
        watch: request.watch,
        skip_run: request.skipRun,
        // The untraced process before it has given them.
        skip_outputs: Boolean(memory?.trace_seconds),
        survey,
        memory,
        import_ahead,
      },
    });
    if ("spoiled" in reply) {
      const detail = `The sample's sandbox was replaced because ${reply.spoiled}.`;
      return {
        sample: { ok: false, problem: "crashed", detail, log: detail, cases: [], atLimit: true },
        outside: null,
        inside: null,
      };
    }
    const sample = toSample(reply, request.timeoutSeconds);
    const { digest } = reply;
    if (sample.ok && digest) sample.unread = { digest, read: () => this.readResult(slot, digest, request) };
    if (survey && sample.ok) {
      this.surveys.set(this.image.key + key, {
        preload: reply.result?.preload ?? null,
        modules: reply.result?.modules,
      });
    }
    return { sample, outside: reply.outside, inside: reply.result?.inside };
  }

  private async readResult(slot: number, digest: string, { timeoutSeconds }: SampleRequest) {
    const base = this.options.base ?? this;
    if (base.latestRead?.digest === digest) return base.latestRead;
    try {
      const result = await (await this.slots.get(slot))?.readResult(digest, timeoutSeconds);
      if (result?.outputs) base.latestRead = { digest, outputs: result.outputs };
      return result ?? null;
    } catch (error) {
      if (!(error instanceof InfrastructureError) || !this.slots.has(slot)) throw error;
      await this.discard(slot);
      return null;
    }
  }

  private findSurvey(key: string): Survey | undefined {
    return this.surveys.get(this.image.key + key);
  }

  /**
   * What this side's call would import and another side has loaded by then. It is imported ahead here too, since among
   * heavy imports no clock could show that one was only moved.
   */
  private listHoisted(key: string): string[] {
    const sides = [...(this.options.base ?? this).compared];
    const early = new Set(sides.flatMap((side) => (side === this ? [] : (side.findSurvey(key)?.modules?.early ?? []))));
    return this.findSurvey(key)?.modules?.late.filter((name) => early.has(name)) ?? [];
  }

  private preloadFor(key: string, { countImports }: SampleRequest): string | null {
    const own = this.findSurvey(key)?.preload;
    if (own && this.options.trusted && !countImports) return JSON.stringify(own);
    const limit = (this.options.base ?? this).findSurvey(key)?.preload;
    if (!own || !limit) return null;
    const imported = new Set(own.dependencies);
    return JSON.stringify({ ...own, own: [], dependencies: limit.dependencies.filter((name) => imported.has(name)) });
  }

  /**
   * A container that goes during a sample may have been brought down by it, as through the memory limit. That is taken
   * to be so only if the same sample loses a second one, on an engine that can still start a third.
   */
  private async ask(
    slot: number,
    order: SupervisorRequest,
    earlierLoss?: InfrastructureError,
  ): Promise<SupervisorAnswer> {
    const supervised = await this.supervised(slot);
    let answer: SupervisorAnswer;
    try {
      answer = await supervised.request(order);
    } catch (error) {
      const wasClosed = !this.slots.has(slot);
      await this.discard(slot);
      if (!(error instanceof InfrastructureError) || !this.engine.capabilities.isolated || wasClosed) throw error;
      if (!earlierLoss) return this.ask(slot, order, error);
      await this.supervised(slot);
      return { spoiled: `it brought down its container twice (${error.message.split("\n").at(-1)})` };
    }
    if ("spoiled" in answer) await this.discard(slot);
    else if (earlierLoss) throw earlierLoss;
    return answer;
  }

  private supervised(slot: number): Promise<Supervised> {
    const supervised = this.slots.get(slot) ?? Supervised.start(this.engine, this.image, this.recipe, this.options);
    this.slots.set(slot, supervised);
    return supervised.catch((error) => {
      if (this.slots.get(slot) === supervised) this.slots.delete(slot);
      throw error;
    });
  }

  private async discard(slot: number): Promise<void> {
    const supervised = this.slots.get(slot);
    this.slots.delete(slot);
    await (await supervised?.catch(() => null))?.close();
  }
}

/** Gives `use` a side for each image, and closes them afterwards. One named `base` is the base of the others. */
export async function withSides<Name extends string, T>(
  engine: Engine,
  images: Record<Name, Image>,
  recipe: Recipe,
  options: SideOptions,
  use: (sides: Record<Name, Sampler>) => Promise<T>,
): Promise<T> {
  const { base: baseImage } = images as { base?: Image };
  const base = baseImage && new Side(engine, baseImage, recipe, options);
  const sides = Object.entries<Image>(images).map(
    ([name, image]) =>
      [name, (name === "base" && base) || new Side(engine, image, recipe, { base, ...options })] as const,
  );
  let started: Promise<unknown> | undefined;
  // All at once, and before any is timed. A comparison that takes no sample starts none.
  const toSampler = (side: Side): Sampler => ({
    async sample(testCase, request) {
      started ??= Promise.all(sides.map(([, each]) => each.start()));
      await started;
      return side.sample(testCase, request);
    },
  });
  try {
    return await use(Object.fromEntries(sides.map(([name, side]) => [name, toSampler(side)])) as Record<Name, Sampler>);
  } finally {
    await Promise.all(sides.map(([, side]) => side.close()));
  }
}

/** A script that was marked only for showing no output must still leave its inputs alone. */
export function isCompared({ fixed_input, source }: Workload): boolean {
  return !fixed_input || source === "user" || source === "written";
}

/** Outcomes name no images, so whoever needs them asks again. The engine builds only those that it no longer has. */
export async function buildSides(
  engine: Engine,
  recipe: Recipe,
  trees: ChangeTrees,
): Promise<{ base: Image; expert: Image }> {
  const ecosystem = getEcosystem(recipe.ecosystem);
  return {
    base: await ecosystem.build(engine, recipe, trees.source, trees.base),
    expert: await ecosystem.build(engine, recipe, trees.source, trees.expert, trees.base),
  };
}
