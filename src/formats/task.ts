// A task, as a line of tasks.jsonl holds it.

import { z } from "zod";
import { metricSchema } from "../bench/metric.js";
import { clockSchema } from "../bench/round.js";
import { taskSuiteSchema } from "../bench/tests/task-suite.js";
import { recipeSchema } from "../ecosystems/recipe.js";
import { workloadSchema } from "../ecosystems/workload.js";
import { InputError } from "../errors.js";
import { parseDate } from "../io/dates.js";
import { quoted } from "../io/problems.js";
import { machineSchema } from "../sandbox/contract.js";
import { hashJson } from "../store/hash.js";
import { allowsSchema, hardeningSchema } from "./hardening.js";
import { labelsSchema } from "./labels.js";
import { storedProbeSchema } from "./stored-probe.js";

const verificationSchema = z.object({
  machine: machineSchema.describe("The machine."),
  date: z.iso.date("must be written YYYY-MM-DD").describe("The day of the latest such finding."),
  gains: z
    .partialRecord(metricSchema, z.number().positive())
    .describe("The base's cost divided by the expert's there, in each metric that the task improves."),
});
type MachineVerification = z.infer<typeof verificationSchema>;

const heldOnSchema = z.array(verificationSchema);

/** Of two on the same day, the later in the list wins. */
export function latestByMachine(verifications: MachineVerification[]): MachineVerification[] {
  const inOrder = verifications.toSorted((a, b) => a.date.localeCompare(b.date));
  return [...new Map(inOrder.map((verification) => [hashJson(verification.machine), verification])).values()];
}

const commitSchema = z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/, "must be a full commit id");

/** Whose admission rule judges the samples. */
export const ruleSchema = z.enum(["perfmine", "gso", "formulacode", "swe-pro"]);

const taskCaseSchema = z.object({
  index: z.int().nonnegative().describe("Its position among the combinations of the workload's `PARAMS`."),
  params: z.record(z.string(), z.unknown()).describe("That combination."),
  role: z
    .enum(["target", "guard"])
    .describe("A `target` has a confirmed gain, which a patch must match. A `guard` must only not get worse."),
  improves: z.array(metricSchema).describe("The metrics in which it gains. Empty for a guard."),
});

const taskWorkloadSchema = workloadSchema.extend({
  example: z.boolean().describe("True for the one workload that a solver is shown."),
  cases: z.array(taskCaseSchema).min(1).describe("The workload with each combination of its parameters."),
});

const caseEvidenceSchema = z.object({
  workload: z.string().describe("The workload's name."),
  index: z.int().describe("The case's number in that workload."),
  metric: metricSchema.describe("What was measured."),
  verdict: z
    .enum(["improved", "regressed", "no_signal", "unstable"])
    .describe(
      "`improved` or `regressed` if the change passed the gate one way or the other. `no_signal` if it made no difference that counts. `unstable` if the samples cannot tell.",
    ),
  ratio: z.number().describe("The base's cost divided by the expert's: the median over the rounds."),
  interval: z.tuple([z.number(), z.number()]).describe("The 95% interval of `ratio`."),
  p: z
    .number()
    .describe(
      "The p-value in the direction of the ratio, corrected for the other cases and for earlier looks at the samples.",
    ),
  snr: z.number().describe("The signal-to-noise ratio."),
  noise: z
    .object({
      within: z.number().describe("Among the rounds of one sandbox."),
      between: z.number().describe("What the choice of sandbox adds to that."),
    })
    .describe("Standard deviations of the ratio's logarithm."),
  base: z.array(z.number()).describe("The base's samples in seconds or bytes, one for each round."),
  expert: z.array(z.number()).describe("The expert's samples, in the same rounds."),
  added: z
    .number()
    .optional()
    .describe("What the expert spends outside the timed call beyond the base. Its samples and `ratio` include it."),
  clock: clockSchema
    .optional()
    .describe(
      "How the last round was timed. `shared_core`: both sides at once, on one core. `in_turns`: one after the other. `wall`: in turns, with waits for a core included, so a busy machine moves the ratio.",
    ),
});
export type CaseEvidence = z.infer<typeof caseEvidenceSchema>;

const partGainSchema = z.object({
  commit: commitSchema.describe("The part."),
  workload: z.string().describe("The workload, measured in the case that gains most from the whole series."),
  metric: metricSchema.describe("What was measured."),
  ratio: z.number().describe("The cost with the parts before it, divided by the cost with it too."),
});
export type PartGain = z.infer<typeof partGainSchema>;

const seriesSchema = z
  .array(z.object({ commit: commitSchema.describe("The part's commit."), date: z.string().describe("Its date.") }))
  .min(2);

const difficultySchema = z.object({
  call_depth: z
    .int()
    .nonnegative()
    .nullable()
    .describe(
      "The fewest calls from a function that the statement names to an edited one. At 0 a workload calls the edited function itself. Null for compiled code, which is not profiled.",
    ),
  spread: z
    .number()
    .nullable()
    .describe(
      "How many edited functions share the base's time: 1 if one has it all, 3 if three have equal parts (the inverse Simpson index). Null for compiled code.",
    ),
  functions: z
    .int()
    .nonnegative()
    .describe("How many of the base's functions the expert edits. New ones are not counted."),
  files: z.int().nonnegative().describe("How many files the patch touches."),
  lines: z.int().nonnegative().describe("How many lines it adds and removes."),
});

export const taskSchema = z.object({
  instance_id: z.string().min(1).describe("The task's id, unique in the set. It stays the same in every release."),
  repo: z.string().min(1).describe("The repository's name: `owner/name` if it is hosted, and otherwise its folder's."),
  repo_url: z.string().nullable().describe("The repository's URL, if it has one."),
  repo_path: z.string().nullable().describe("Its path on the machine that mined it."),
  stars: z
    .int()
    .nonnegative()
    .optional()
    .describe("The repository's popularity. perfmine never sets it: add it for `score --by popularity`."),
  licences: z.array(z.string()).optional().describe("The SPDX ids of the licences that were recognised in the base."),
  base_commit: commitSchema.describe("The commit before the change, from which a solver starts."),
  expert_commit: commitSchema.describe("The commit of the change."),
  series: seriesSchema
    .optional()
    .describe(
      "If it is a series: its parts, oldest first. `expert_commit` is then a commit that perfmine made of them.",
    ),
  created_at: z.string().describe("The date of the change."),
  public_at: z.string().optional().describe("The earliest date on which the solution is known to have been public."),
  problem_statement: z.string().describe("What a solver is told."),
  patch: z.string().describe("The expert's edits to source, as a diff against the base."),
  speedup: z
    .number()
    .positive()
    .describe(
      "The base's time divided by the expert's: the geometric mean over the targets that save time. In a task that only saves memory it is over all targets, and usually near 1.",
    ),
  speedup_interval: z.tuple([z.number(), z.number()]).describe("The interval of `speedup`."),
  improves: z
    .array(metricSchema)
    .min(1)
    .describe("The metrics that count. `twmu` is time-weighted memory use: memory averaged over the call."),
  gains: z
    .partialRecord(metricSchema, z.number().positive())
    .describe("For each of those, the base's cost divided by the expert's: the geometric mean over its targets."),
  allows: allowsSchema
    .default({ build_flags: false, dependencies: false })
    .describe("What a patch may do besides editing source."),
  recipe: recipeSchema.describe("All that is needed to build the code again, on any machine."),
  platform: z.string().describe("Where it was measured, such as `linux/amd64`."),
  base_image: z
    .object({ name: z.string().describe("The image's name."), digest: z.string().describe("The hash of its content.") })
    .nullable()
    .describe("The Docker image that it was measured on. Null for the local sandbox."),
  limits: z
    .object({
      cores: z
        .int()
        .positive()
        .describe("The cores of one sample. It is over 1 only if the expert's change starts threads or processes."),
      memory_mb: z.number().positive().describe("The memory of one container."),
      sample_seconds: z.number().positive().describe("The time limit of one sample's whole process."),
      test_seconds: z.number().positive().describe("About how long one run of the tests may take."),
    })
    .describe("What a patch gets when it is scored."),
  workloads: z
    .array(taskWorkloadSchema)
    .refine((workloads) => workloads.some((w) => w.cases.some((c) => c.role === "target")), "must hold a target")
    .describe("The scripts that are measured. All but the example are hidden from solvers."),
  tests: z.array(z.string()).describe("The quick tests that run the changed code."),
  suite: taskSuiteSchema
    .optional()
    .describe(
      "Which of the project's tests a patch must pass, and how long they take. A task without it is checked by the whole suite all the same.",
    ),
  probes: z
    .array(storedProbeSchema)
    .optional()
    .describe("Small calls, hidden from solvers, on which a patch must answer as the base does."),
  flags: z.array(z.string()).describe("Caveats about the task."),
  labels: labelsSchema
    .optional()
    .describe(
      "A model's reading of the change, if one classified it. Nothing in it was measured. It gives the technique away, so keep it from solvers.",
    ),
  difficulty: difficultySchema
    .optional()
    .describe("Measured signs of how hard the task is. A task of 0.1.0 gets them from `verify --out`."),
  held_on: heldOnSchema.default([]).describe("Each machine on which `verify` found that the task holds."),
  evidence: z
    .object({
      machine: machineSchema.describe("The machine that measured it."),
      rule: ruleSchema
        .optional()
        .describe(
          "Whose rule admitted it. Under another benchmark's, `verdict` and `ratio` are that rule's own, `p` is two-sided and uncorrected, and the sides' samples may differ in number.",
        ),
      gate: z
        .object({
          alpha: z.number().describe("The highest p-value."),
          min_ratio: z.number().describe("The least gain."),
          min_snr: z.number().describe("The least signal-to-noise ratio."),
        })
        .describe("The `measure.gate` settings that it passed."),
      cases: z.array(caseEvidenceSchema).describe("An entry for every case and metric."),
      disagreements: z
        .array(
          z.object({
            workload: z.string().describe("The workload's name."),
            detail: z.string().describe("How they differed."),
          }),
        )
        .describe("Workloads that were left out because base and expert gave different results."),
      part_gains: z.array(partGainSchema).optional().describe("For a series: each confirmed gain of a single part."),
      hardening: hardeningSchema.optional().describe("The attempts to cheat on the task, and what came of them."),
    })
    .describe("The measurements and checks that admitted the task."),
});
export type Task = z.infer<typeof taskSchema>;

/** Whether a preset admitted it. Those ask for no net gain, and for no hidden or checked target. */
export function followsPeerRules({ rule = "perfmine" }: Pick<Task["evidence"], "rule">): boolean {
  return rule !== "perfmine";
}

/** A task that perfmine did not mine may have only its commit's date. */
export function publicDate({ public_at, created_at }: Pick<Task, "public_at" | "created_at">): string {
  return public_at ?? created_at;
}

/** In milliseconds. Throws InputError if the task has no date. */
export function publicTime(task: Task): number {
  try {
    return parseDate(publicDate(task), "start").getTime();
  } catch {
    throw new InputError(`The date of ${quoted(task.instance_id)}, ${quoted(publicDate(task))}, cannot be read.`);
  }
}
