// Talks to the supervisor that starts and times samples inside a sandbox.

import { z } from "zod";
import type { Recipe } from "../ecosystems/recipe.js";
import { getEcosystem } from "../ecosystems/registry.js";
import { COMPILE_SECONDS, limitThreads } from "../ecosystems/sampling.js";
import { outputsSchema } from "../outputs/index.js";
import type { Channel, Engine, Image, Sandbox } from "../sandbox/contract.js";
import { ProcessSignalled } from "../sandbox/process.js";
import type { Sample, SampleRequest } from "./sample.js";

const GRACE_SECONDS = 60;
/**
 * How many of a sample's time limits a request may take: four tries at a template, two at the outputs, and two at the
 * sample, which may also wait three times as long for a core.
 */
const STEPS_PER_REQUEST = 14;

/** What a template is to load: the modules of `dependencies`, and the tree's `own`. The rest is the ecosystem's affair. */
const preloadSchema = z.looseObject({ dependencies: z.array(z.string()) });
export type Preload = z.infer<typeof preloadSchema>;

/** The modules that a sample had before it learned its seed, and those that its call imported. */
const modulesSchema = z.object({ early: z.array(z.string()), late: z.array(z.string()) });
export type Modules = z.infer<typeof modulesSchema>;

/** Read from what the sample's process reported, so it may be anything. */
const resultSchema = z
  .object({
    cases: z.array(z.record(z.string(), z.unknown())).default([]),
    reached: z.boolean().optional(),
    returned_nothing: z.boolean().optional(),
    outputs: outputsSchema.optional(),
    preload: preloadSchema.nullish(),
    modules: modulesSchema.optional(),
    inside: z.unknown().optional(),
    error: z.string().optional(),
  })
  .nullable()
  .catch(({ issues: [issue] }) => ({ cases: [], error: `Its report is not valid at "${issue?.path?.join(".")}".` }));

const replySchema = z.object({
  exit_code: z.number().nullable(),
  spans: z.object({ timed: z.number(), untimed: z.number(), setup: z.number(), after: z.number() }).nullable(),
  core_use: z.object({ waited: z.number(), slept: z.number(), isWhole: z.boolean(), canShare: z.boolean() }).nullish(),
  log: z.string(),
  outside: z.unknown().optional(),
  /** Of outputs that are large, and were left out of `result`. */
  digest: z.string().optional(),
  result: resultSchema,
});
type SupervisorReply = z.infer<typeof replySchema>;

const answerSchema = z.union([z.object({ spoiled: z.string() }), replySchema]);
export type SupervisorAnswer = z.infer<typeof answerSchema>;

export interface SupervisorRequest {
  timeout_seconds: number;
  script: string;
  files: Record<string, string>;
  preload: string | null;
  hash_seed?: number;
  /** Large outputs are only hashed. */
  hash_outputs: boolean;
  /** Told to the sample only once it has imported the workload. */
  secret: { case: number; seed: number };
  sample: Record<string, unknown>;
  start?: SampleRequest["start"];
}

/** A sandbox that runs docker/supervisor.py and nothing else. */
export class Supervised {
  private constructor(
    private readonly engine: Engine,
    private readonly sandbox: Sandbox,
    private readonly channel: Channel,
  ) {}

  static async start(
    engine: Engine,
    image: Image,
    recipe: Recipe,
    { cores, trusted = false }: { cores: number; trusted?: boolean },
  ): Promise<Supervised> {
    const sandbox = await engine.start(image, { cores, dedicated: true });
    try {
      const ecosystem = getEcosystem(recipe.ecosystem);
      const supervisor = ecosystem.supervisor({ sandbox, recipe });
      const sampler = ecosystem.sampler({ sandbox, recipe });
      const channel = await sandbox.open(supervisor.command, { env: supervisor.env });
      const env = { ...sampler.env, ...limitThreads(cores) };
      const place = { scratch: sandbox.paths.scratch, contained: engine.capabilities.isolated };
      await channel.request(JSON.stringify({ ...sampler, ...place, env, cores, trusted }), GRACE_SECONDS);
      return new Supervised(engine, sandbox, channel);
    } catch (error) {
      await sandbox.close();
      throw error;
    }
  }

  /** After `spoiled`, the sandbox is of no more use. One that is lost for outside reasons is an InfrastructureError. */
  async request({ start, ...order }: SupervisorRequest): Promise<SupervisorAnswer> {
    try {
      const answer = await this.ask({ ...order, hold: start !== undefined }, order.timeout_seconds);
      if (!answer.held) return answerSchema.parse(answer);
      await start?.();
      return answerSchema.parse(await this.ask({}, order.timeout_seconds));
    } catch (error) {
      if (!(await this.wasEndedBySample(error))) throw error;
      return { spoiled: "it ended or stopped its supervisor" };
    }
  }

  /** The result with the outputs that a reply left out. Null if a later sample's have taken their place. */
  async readResult(digest: string, timeout_seconds: number): Promise<SupervisorReply["result"]> {
    const { result } = await this.ask({ read: digest, timeout_seconds }, timeout_seconds);
    return resultSchema.parse(result);
  }

  close(): Promise<void> {
    return this.sandbox.close();
  }

  private async ask(message: object, sampleSeconds: number): Promise<Record<string, unknown>> {
    const seconds = STEPS_PER_REQUEST * sampleSeconds + COMPILE_SECONDS + GRACE_SECONDS;
    return JSON.parse(await this.channel.request(JSON.stringify(message), seconds));
  }

  /** Where a sample can signal its supervisor, that shows as a signal in a sandbox that still works. */
  private async wasEndedBySample(error: unknown): Promise<boolean> {
    if (this.engine.capabilities.protectsSupervisor || !(error instanceof ProcessSignalled)) return false;
    return this.sandbox.exec(["true"], { timeoutSeconds: GRACE_SECONDS }).then(
      ({ exitCode }) => exitCode === 0,
      () => false,
    );
  }
}

export function toSample({ exit_code, spans, core_use, result, log }: SupervisorReply, timeoutSeconds: number): Sample {
  const cases = result?.cases ?? [];
  if (exit_code === null) {
    const detail = `still running after ${Number(timeoutSeconds.toFixed(1))} s`;
    return { ok: false, problem: "timed_out", detail, log, cases };
  }
  if (exit_code !== 0 || spans === null || !result?.outputs) {
    const lastLine = log.trimEnd().split("\n").at(-1)?.slice(0, 300);
    const detail = (exit_code === 0 && result?.error) || lastLine || `ended with status ${exit_code} and no result`;
    const limit = describeLimit(exit_code, detail);
    return {
      ok: false,
      problem: "crashed",
      detail,
      log,
      cases,
      ...(limit && { detail: `${detail}: ${limit}`, atLimit: true }),
    };
  }
  const { outputs, reached = false, returned_nothing: returnedNothing } = result;
  const { timed: seconds, untimed: untimedSeconds, setup: setupSeconds, after: afterSeconds } = spans;
  const times = { seconds, untimedSeconds, setupSeconds, afterSeconds, ...(core_use && { coreUse: core_use }) };
  return { ok: true, ...times, outputs, reached, returnedNothing, cases };
}

/** The system's own words for these do not say which limit it was. */
function describeLimit(exitCode: number, detail: string): string | null {
  if (exitCode === -9 || exitCode === 137) return "it was killed, most likely for exceeding sandbox.memory_mb";
  if (/No space left on device|\bENOSPC\b/.test(detail)) return "it filled the disk, or sandbox.scratch_mb";
  const cannotFork = /Resource temporarily unavailable|can't start new thread|\bEAGAIN\b/.test(detail);
  return cannotFork ? "it may have reached sandbox.max_processes" : null;
}
