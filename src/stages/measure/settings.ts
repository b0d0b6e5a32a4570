import { z } from "zod";
import { metricSchema, type Pass } from "../../bench/metric.js";
import { testScopeSchema } from "../../bench/tests/task-suite.js";
import { ruleSchema } from "../../formats/task.js";
import { roundsNeeded, SWE_PRO_RULES, shareOfAlpha } from "../../stats/index.js";

/** Fewer cannot show how much sandboxes differ. */
const LEAST_SANDBOXES = 3;
/** The gain that counts in a round of the screen, unless the gate asks for less. */
export const SCREEN_RATIO = 1.12;

const fields = z.strictObject({
  rule: ruleSchema
    .default("perfmine")
    .describe(
      "Whose rule decides that a gain is real: perfmine's, or another benchmark's. The bundled pipelines of those names also set that benchmark's sampling.",
    ),
  metrics: z
    .array(metricSchema)
    .default([...metricSchema.options])
    .describe(
      "What is measured: time, peak memory, and memory averaged over the call (`twmu`). It must include `time`.",
    ),
  order: z
    .enum(["interleaved", "blocks"])
    .default("interleaved")
    .describe(
      "`interleaved` takes the samples of base and expert in pairs. `blocks` takes all of the base's first, as some benchmarks do, so a machine that changes speed can look like a gain.",
    ),
  gate: z
    .strictObject({
      alpha: z
        .number()
        .gt(0)
        .lt(1)
        .default(0.002)
        .describe(
          "The p-value must be under this, after corrections for all cases, metrics and earlier looks at the samples. A value that `max_rounds` cannot reach is refused.",
        ),
      min_ratio: z.number().min(1).default(1.2).describe("The least gain: the base's cost divided by the expert's."),
      min_snr: z
        .number()
        .min(0)
        .default(2)
        .describe(
          "The least signal-to-noise ratio: the logarithm of the gain, divided by the width of its 95% interval.",
        ),
    })
    .prefault({})
    .describe("What a case must show to count as a gain."),
  screen_rounds: z
    .int()
    .min(0)
    .max(100)
    .default(12)
    .describe(
      "The most rounds of a quick first look, which gives up on cases with no gain. With 0, every case is measured in full.",
    ),
  target_rciw: z
    .number()
    .min(0)
    .default(0.15)
    .describe(
      "Sampling stops once the gain's 95% interval is about this wide, as a share of the gain. With 0, only `max_rounds` and `max_seconds` stop it.",
    ),
  min_rounds: z
    .int()
    .min(3)
    .max(200)
    .default(9)
    .describe(
      "The fewest rounds of timing that can confirm a gain. A round is one sample of the base and one of the expert.",
    ),
  max_rounds: z
    .int()
    .min(3)
    .max(200)
    .default(198)
    .describe(
      "The most rounds of one case. A workload with many cases may need more to reach `gate.alpha`, and gets them.",
    ),
  max_seconds: z
    .number()
    .positive()
    .default(90)
    .describe("The time that one candidate gets for rounds beyond the fewest. Raise it on a noisy machine."),
  sandboxes: z
    .int()
    .min(1)
    .max(20)
    .default(3)
    .describe(
      "How many fresh sandboxes the samples of each side come from. The rules `perfmine` and `swe-pro` need at least 3.",
    ),
  test_seconds: z
    .number()
    .positive()
    .max(86_400)
    .default(120)
    .describe(
      "About how long one run of the project's tests may take, here and in scoring. Of a longer suite, the part nearest to the edited files is run.",
    ),
  test_scope: testScopeSchema
    .default("whole")
    .describe(
      "Whether the expert and later patches must pass the `whole` suite, or only the `covering` tests that run the changed files. The task records it.",
    ),
  broken_tests: z
    .enum(["drop", "exclude"])
    .default("drop")
    .describe("What happens if the expert breaks a test: `drop` the candidate, or `exclude` that test from the task."),
});
export type MeasureSettings = z.infer<typeof fields>;

export const measureSettingsSchema = fields.superRefine((settings, context) => {
  const { rule, metrics, gate, min_rounds, max_rounds, sandboxes } = settings;
  const refuse = (key: keyof MeasureSettings, message: string): void =>
    context.addIssue({ code: "custom", path: [key], message });
  if (!metrics.includes("time")) refuse("metrics", "must include time, without which memory cannot be judged");
  if (sandboxes < LEAST_SANDBOXES && (rule === "perfmine" || rule === "swe-pro")) {
    refuse("sandboxes", `must be at least ${LEAST_SANDBOXES} under the rule ${rule}`);
  }
  if (!(gate.alpha > 0 && gate.alpha < 1)) return;
  const least = Math.max(min_rounds, sandboxes, roundsForRule(settings, 1));
  if (max_rounds >= least) return;
  const purpose = {
    perfmine: `to reach p < ${gate.alpha} over ${metrics.length} metrics`,
    formulacode: `to reach a two-sided p < ${gate.alpha}`,
    "swe-pro": `for ${SWE_PRO_RULES.leastSamples} samples in each sandbox`,
    gso: "for a sample in each sandbox",
  }[rule];
  refuse("max_rounds", `must be at least ${least}, for min_rounds ${min_rounds} and ${purpose}`);
});

/** The rounds that a pass takes before it may be judged. Memory hardly varies, so it takes only what the rule needs. */
export function leastRounds(settings: MeasureSettings, cases: number, pass: Pass): number {
  const needed = Math.max(pass === "time" ? settings.min_rounds : 1, roundsForRule(settings, cases));
  return Math.ceil(needed / settings.sandboxes) * settings.sandboxes;
}

/** Which look at a pass's samples this is. The first comes at its least rounds, and another after each sandbox's turn. */
export function countLooks(settings: MeasureSettings, cases: number, pass: Pass, rounds: number): number {
  return Math.max(1, Math.ceil((rounds - leastRounds(settings, cases, pass)) / settings.sandboxes) + 1);
}

/** The fewest rounds with which one of this many cases can pass. */
function roundsForRule({ rule, gate, metrics, sandboxes }: MeasureSettings, cases: number): number {
  switch (rule) {
    case "perfmine":
      return roundsNeeded(gate.alpha * shareOfAlpha(1), cases * metrics.length);
    case "formulacode":
      return roundsNeeded(gate.alpha, 2);
    case "swe-pro":
      return SWE_PRO_RULES.leastSamples * sandboxes;
    case "gso":
      return 1;
  }
}
