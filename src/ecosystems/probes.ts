/** What an ecosystem does for probes: small, untimed calls whose answers are compared between sides. */
import { z } from "zod";
import type { Built, ChangedCode } from "./trees.js";

/**
 * Plain data of any language, as JSON, so that one piece of code can vary it. An array is the language's usual list,
 * and a bare number its usual number: in Python an `int`. `kind` is the ecosystem's own name for any other type.
 */
export type ProbeValue =
  | null
  | boolean
  | number
  | string
  | ProbeValue[]
  /** A tuple, a set, a typed array. With `fixed`, each place has a meaning of its own, so the length is never varied. */
  | { kind: string; items: ProbeValue[]; fixed?: true }
  /** A mapping. With `fixed`, its keys are names, as those of options are, and are never varied. */
  | { kind: string; entries: [ProbeValue, ProbeValue][]; fixed?: true }
  /** A finite number that may have a fraction. */
  | { kind: string; number: number }
  /** Bytes, each written as one character. */
  | { kind: string; bytes: string }
  /** A value that is never varied, such as `nan` or `undefined`. The text is never run as code. */
  | { kind: string; text: string };

export const probeValueSchema: z.ZodType<ProbeValue> = z.lazy(() =>
  z.union([
    z.null(),
    z.boolean(),
    z.number(),
    z.string(),
    z.array(probeValueSchema),
    z.object({ kind: z.string(), items: z.array(probeValueSchema), fixed: z.literal(true).optional() }),
    z.object({
      kind: z.string(),
      entries: z.array(z.tuple([probeValueSchema, probeValueSchema])),
      fixed: z.literal(true).optional(),
    }),
    z.object({ kind: z.string(), number: z.number() }),
    z.object({ kind: z.string(), bytes: z.string() }),
    z.object({ kind: z.string(), text: z.string() }),
  ]),
);

export const probeSchema = z.object({
  source: z
    .enum(["recorded", "workload", "written"])
    .describe("Where it came from: a call in the tests, one of the task's workloads, or a model."),
  origin: z.string().describe("The name of that test or workload."),
  code: z
    .string()
    .describe("A script with `run(inputs)`. If it also has `prepare(inputs)`, that builds what `run` gets."),
  files: z.record(z.string(), z.string()).optional().describe("Files beside the script, by relative path."),
  /** Each is the input of one call. */
  inputs: z.array(probeValueSchema),
  cases: z
    .array(z.int().nonnegative())
    .optional()
    .describe("For each of these cases, the script's `setup` makes one more input, from a new seed."),
  gentle: z
    .boolean()
    .optional()
    .describe(
      "True if base and expert often differ on unusual inputs. New inputs then keep what the stored ones have in common, such as being sorted.",
    ),
});
export type Probe = z.infer<typeof probeSchema>;

/**
 * `probe` is a position in the request's list. Without an input, the script's `setup` makes one, for case `index`. `edit`
 * seeds one edit of a collection of the library's among the operands, where the language has a usual way to make one.
 * With `resultOnly`, the operands are not read after the call.
 */
export type ProbeCall = { probe: number; edit?: number; resultOnly?: true } & (
  | { input: ProbeValue }
  | { seed: number; index: number }
);

/** What a call does besides answering, found by making it again on new operands. */
const probeEffectSchema = z.enum([
  /** An operand reads otherwise after the call. */
  "changes_input",
  /** The result reads otherwise after a second call. */
  "changes_earlier_result",
  /** The call makes a copy, by its name, and editing the copy changes an operand. */
  "copy_shares_state",
  /** Editing the result changes an operand, or the result of a second call. */
  "result_is_shared",
  /** After a list among its operands is edited in place, it answers otherwise than for a new list with those items. */
  "remembers_input",
]);
export type ProbeEffect = z.infer<typeof probeEffectSchema>;

interface FinishedCall {
  /** Processor time of the call alone, roughly. */
  seconds: number;
  /** With `trace`: a number for each branch that the call took in those files, the same in every process of a build. */
  branches?: number[];
  /** For a call by seed: what `setup` made, if that is plain data and no larger than `inputBytes`. */
  input?: ProbeValue;
}

/** `Outputs` are a sample's: the `result`, and the operands after the call as `inputs`. */
export type ProbeAnswer<Outputs = unknown> =
  | (FinishedCall & { status: "returned"; outputs: Outputs; effects: ProbeEffect[] })
  /** `types` names the error's class and then its ancestors. */
  | (FinishedCall & { status: "raised"; types: string[]; message: string })
  /** It ran out of time, stack or memory, brought its process down, or its script did not load. */
  | { status: "unfinished"; detail: string }
  /** `budgetSeconds` ended before its turn. */
  | { status: "skipped" };

const finished = { seconds: z.number(), branches: z.array(z.number()).optional(), input: probeValueSchema.optional() };
export const probeAnswerSchema: z.ZodType<ProbeAnswer> = z.discriminatedUnion("status", [
  z.object({ status: z.literal("returned"), ...finished, outputs: z.unknown(), effects: z.array(probeEffectSchema) }),
  z.object({ status: z.literal("raised"), ...finished, types: z.array(z.string()), message: z.string() }),
  z.object({ status: z.literal("unfinished"), detail: z.string() }),
  z.object({ status: z.literal("skipped") }),
]);

export interface ProbeRequest {
  probes: Pick<Probe, "code" | "files">[];
  /** Made in this order in one process, so that a stale cache shows. After one that is unfinished, a new process goes on. */
  calls: ProbeCall[];
  /** Processor seconds that one call may take. */
  callSeconds: number;
  /** Processor seconds for all of them. Without it, every call is made. */
  budgetSeconds?: number;
  /** Runs with different values get different hash seeds and global generators. */
  variant: number;
  /** Paths in the tree whose branches are reported. */
  trace?: string[];
  /** Whether `effects` are looked for. */
  effects: boolean;
  /** The largest `input` to report, as JSON. */
  inputBytes?: number;
}

export interface ProbeSearch {
  /** The tests to record, the most direct first. */
  tests: string[];
  /** Calls that reach any of these are wanted, those that reach the earlier ones most. */
  code: ChangedCode[];
  /** Processor seconds. */
  budgetSeconds: number;
}

export type LineRange = Pick<ChangedCode, "path" | "first_line" | "last_line">;

/** What a language offers for varying an input, beyond the types that the input has. */
export interface ValueKinds {
  /** The `kind` of a number that may have a fraction. */
  fraction: string;
  /** Items that short cuts forget, such as NaN. */
  special: ProbeValue[];
  /** The other kinds in which a list's items may be passed. */
  lists: string[];
}

export interface Prober {
  /** Absent where an input cannot be read or varied, as in compiled code. An `input` then only names a case and a seed. */
  readonly kinds?: ValueKinds;
  /** The tests' calls of the public API, with their literals as inputs. Calls of one form share a probe. */
  record?(base: Built, search: ProbeSearch): Promise<{ probes: Probe[]; notes: string[] }>;
  /** An answer for each call. Whatever the tree's code does is an answer, and only a lost sandbox throws. */
  answer(built: Built, request: ProbeRequest): Promise<ProbeAnswer[]>;
  /**
   * For each range, the `branches` that lie in it, taken or not, when `trace` is traced. A call that enters a function
   * takes one of its range. `probes` load the code. Absent where nothing is traced.
   */
  listBranches?(
    built: Built,
    request: Pick<ProbeRequest, "probes" | "trace">,
    ranges: LineRange[],
  ): Promise<number[][]>;
}
