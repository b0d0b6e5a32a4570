// Tries scripts on one side, and counts the time that this takes.

import { z } from "zod";
import { InfrastructureError } from "../../../../errors.js";
import { difference, outputsSchema } from "../../../../outputs/index.js";
import type { Channel } from "../../../../sandbox/contract.js";
import { limitThreads } from "../../../sampling.js";
import type { Built, ChangedCode } from "../../../trees.js";
import { harnessCommand } from "../../layout.js";
import { PATIENCE } from "./recorder.js";

/** The server keeps to its own limits. This long a silence means that it is stuck. */
const REPLY_SECONDS = 300;

const failureSchema = z.object({ error: z.string(), raised: z.boolean().default(false) });
const sizingSchema = z.object({
  size: z.number(),
  seconds: z.number(),
  /** Absent if reading the outputs took all the time that was left. */
  untimed: z.number().optional(),
});
const trialSchema = z.object({
  seconds: z.number(),
  /** Of the first run alone, which is the only one that a sample has. */
  first_seconds: z.number(),
  /** Seconds for making the inputs and reading the result. */
  untimed: z.number(),
  reached: z.boolean(),
  /** The result is false or empty, or all its members are. */
  empty: z.boolean(),
  /** The result has so few likely values that two seeds may well give the same. */
  guessable: z.boolean(),
  /** Bytes that the heap grew by at its peak, or 0 if it was not measured. */
  heap: z.number(),
  /** The size of the result. */
  bytes: z.number(),
  digests: z.record(z.string(), z.string()),
  outputs: outputsSchema.nullish(),
  late_imports: z.array(z.string()),
});
const heapSchema = z.object({ heap: z.number() });
const spentSchema = z.object({ spent: z.number() });
export type TrialFailure = z.infer<typeof failureSchema>;
type Sizing = z.infer<typeof sizingSchema>;
export type PythonTrial = z.infer<typeof trialSchema>;

export interface TrialRequest {
  code: string;
  seed: number;
  size?: number;
  /** Processor seconds, for set-up and reading the result too. */
  limit: number;
  /** The time is the best of this many runs, all but the first with other seeds. */
  runs?: number;
  /** Adds a run in which the heap is traced. */
  with_heap?: boolean;
  watch?: ChangedCode[];
  /** Also gives `outputs`, which are compared by meaning. */
  thorough?: boolean;
}

export interface TrialServers {
  base: TrialServer;
  expert: TrialServer;
}

/** Tries scripts in forks of one process, which is far cheaper than a fresh interpreter for each. */
export class TrialServer {
  /** Processor seconds so far, with those of its forks. */
  spent = 0;

  private constructor(private readonly channel: Channel) {}

  static async open(built: Built): Promise<TrialServer> {
    const { command, env } = harnessCommand(built, "recording.trials");
    // Thread pools do not survive a fork, and their waiting would count as processor time.
    return new TrialServer(await built.sandbox.open(command, { env: { ...env, ...limitThreads(1) } }));
  }

  /**
   * Grows the size until a run takes about `aim` seconds, or the rest takes too long. With `readsOutputs`, the rest
   * includes reading the result and the inputs, as a sample does.
   */
  findSize(code: string, size: number, aim: number, readsOutputs = false): Promise<Sizing | TrialFailure> {
    const limit = 0.15 + (readsOutputs ? 30 : 10) * aim;
    return this.ask({ task: "size", script: code, size, aim, reads_outputs: readsOutputs, limit }, sizingSchema);
  }

  run({ code, ...request }: TrialRequest): Promise<PythonTrial | TrialFailure> {
    return this.ask({ task: "run", script: code, ...request }, trialSchema);
  }

  /** Only traces the heap. */
  measureHeap({ code, ...request }: TrialRequest): Promise<{ heap: number } | TrialFailure> {
    return this.ask({ task: "heap", script: code, ...request }, heapSchema);
  }

  async close(): Promise<void> {
    try {
      await this.channel.request("null", REPLY_SECONDS);
    } catch (error) {
      if (!(error instanceof InfrastructureError)) throw error;
    }
  }

  private async ask<T>(request: object, schema: z.ZodType<T>): Promise<T | TrialFailure> {
    const reply: unknown = JSON.parse(await this.channel.request(JSON.stringify(request), REPLY_SECONDS));
    this.spent = spentSchema.parse(reply).spent;
    return z.union([failureSchema, schema]).parse(reply);
  }
}

export function failed(result: object): result is TrialFailure {
  return "error" in result;
}

export function agree(left: PythonTrial, right: PythonTrial): boolean {
  if (left.digests.raw === right.digests.raw) return true;
  return Boolean(left.outputs && right.outputs && !difference(left.outputs, right.outputs));
}

/** Counts the trials' processor time from now on, so that what is found depends little on the machine's load. */
export class Budget {
  private readonly started = performance.now();
  private readonly spentBefore: number;
  private forgiven = 0;

  constructor(
    private readonly sides: Record<"base" | "expert", { spent: number }>,
    private readonly seconds: number,
  ) {
    this.spentBefore = sides.base.spent + sides.expert.spent;
  }

  isUsed(share = 1): boolean {
    return this.used() > share;
  }

  /** What has been spent so far counts for this share at most. */
  forgive(share: number): void {
    this.forgiven += Math.max(0, this.used() - share);
  }

  private used(): number {
    const spent = this.sides.base.spent + this.sides.expert.spent - this.spentBefore;
    const waited = (performance.now() - this.started) / 1000;
    return Math.max(spent, waited / PATIENCE) / this.seconds - this.forgiven;
  }
}
