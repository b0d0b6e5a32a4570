// What is asked of a side for one sample, and what comes back.

import type { ChangedCode } from "../ecosystems/trees.js";
import type { Workload } from "../ecosystems/workload.js";
import type { Outputs } from "../outputs/index.js";
import type { MemoryMetric } from "./metric.js";

export type Params = Record<string, unknown>;

/** A workload with one combination of its parameters. */
export interface Case {
  workload: Workload;
  index: number;
}

export interface SampleRequest {
  seed: number;
  timeoutSeconds: number;
  /** Picks among the side's sandboxes. */
  round?: number;
  /** Finds out whether the call reaches this code, and refuses it the network. That disturbs the timing. */
  watch?: ChangedCode[];
  /** Leaves out the call, to show the inputs as `setup` made them. */
  skipRun?: boolean;
  /** Starts a new interpreter that hashes strings otherwise than usual, where the language has such a seed. */
  hashSeed?: number;
  /** A memory pass. It gives outputs too, but its `seconds` are not to be used. */
  memory?: boolean;
  /** What the side imports beyond its base is to show in its untimed cost, though it is trusted. */
  countImports?: boolean;
  /** Large outputs are left `unread`. */
  leaveUnread?: boolean;
  /** Called once the inputs are prepared. The timed call waits for it. */
  start?(): Promise<void>;
}

/** `peak_memory` and `twmu` are bytes of growth over the level after `setup`. */
export interface MemoryUse extends Record<MemoryMetric, number> {
  /** That level: resident bytes at the start of the call. Absent where the sandbox has no /proc. */
  baseline?: number;
  /** The figures without the trace, if there was a whole one. */
  untraced?: Record<MemoryMetric, number>;
  /** A trace was needed, and failed or ran out of time. The figures are the untraced ones, and may be too low. */
  trace_failed?: true;
}

/** What a timed call did besides computing. */
export interface CoreUse {
  /** For a core that others held. It is not in the sample's `seconds`. */
  waited: number;
  /** On a timer, a disk or a lock. It is in them. */
  slept: number;
  /** False if threads or children that had ended did part of the work. Their waits are then in `slept`. */
  isWhole: boolean;
  /** One thread did all the work without a pause, so that another side's call beside it would not disturb the figure. */
  canShare: boolean;
}

export interface Timed {
  ok: true;
  seconds: number;
  /** The rest of the process: import, set-up and exit. */
  untimedSeconds: number;
  /** The part of `untimedSeconds` from learning the seed until the clock starts. */
  setupSeconds?: number;
  /** The part of `untimedSeconds` from the clock's last mark until the outputs were committed. */
  afterSeconds?: number;
  /** Absent where the system does not tell a sample's waits, which are then in its times. */
  coreUse?: CoreUse;
  /** After a memory pass: bytes of growth over the level after `setup`. */
  memory?: MemoryUse;
  outputs: Outputs;
  /** Set if `outputs` was left empty. Equal digests mean equal outputs. */
  unread?: { digest: string; read(): Promise<{ outputs?: Outputs; error?: string } | null> };
  reached: boolean;
  returnedNothing?: boolean;
  /** Every combination of the workload's parameters. */
  cases: Params[];
}

export interface Unfinished {
  ok: false;
  problem: "crashed" | "timed_out";
  /** The log's last line, which for a crash names the error. */
  detail: string;
  log: string;
  cases: Params[];
  /** It ran into a limit of the sandbox or lost it, which a busy machine can cause. */
  atLimit?: true;
}

export type Sample = Timed | Unfinished;

export interface Sampler {
  sample(testCase: Case, request: SampleRequest): Promise<Sample>;
}

/** The sample with its outputs. Null if they are gone, because its side has taken another sample or lost its sandbox. */
export async function readOutputs(sample: Sample): Promise<Sample | null> {
  if (!sample.ok || !sample.unread) return sample;
  const { unread, ...rest } = sample;
  const read = await unread.read();
  if (!read) return null;
  const { outputs, error = "Its outputs could not be read." } = read;
  return outputs ? { ...rest, outputs } : { ok: false, problem: "crashed", detail: error, log: "", cases: rest.cases };
}

/** How long a sample's whole process may take, given the longest timed call: room for imports, set-up and noise. */
export function sampleTimeout(maxCallSeconds: number): number {
  return 10 + 5 * maxCallSeconds;
}
