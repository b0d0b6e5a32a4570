// The schema of scores.json. The compiler holds it to the types that scoring writes.

import { z } from "zod";
import { metricSchema } from "../../src/bench/metric.js";
import { contextKinds } from "../../src/formats/aids.js";
import { machineSchema } from "../../src/sandbox/contract.js";
import { disagreementKinds } from "../../src/scoring/metrics/disagreements.js";
import { type FigureName, figureNames } from "../../src/scoring/metrics/figures.js";
import type { Metrics } from "../../src/scoring/metrics/index.js";
import { splits } from "../../src/scoring/metrics/splits.js";
import { FIGURE_HELP } from "../../src/scoring/metrics/wording.js";
import { statuses } from "../../src/scoring/result.js";
import { SCORES_VERSION, type Scores } from "../../src/tasks/scores-folder.js";
import { codeList } from "./markdown.js";

const count = (meaning: string) => z.int().describe(meaning);
const number = (meaning: string) => z.number().describe(meaning);
const figure = (meaning: string) => z.number().nullable().describe(meaning);
const text = (meaning: string) => z.string().describe(meaning);
const texts = (meaning: string) => z.array(z.string()).describe(meaning);
const object = <Shape extends z.ZodRawShape>(meaning: string, shape: Shape) => z.object(shape).describe(meaning);
const list = <Shape extends z.ZodRawShape>(meaning: string, shape: Shape) => z.array(z.object(shape)).describe(meaning);

const aids = {
  hint: z.string().nullable().describe("The predictions' `hint`."),
  context: z.enum(contextKinds).nullable().describe("The predictions' `context`."),
};
const covered = count("How many tasks these figures cover.");

export const estimateSchema = z.object({
  value: number("The figure."),
  interval: z
    .tuple([z.number(), z.number()])
    .nullable()
    .describe("Its 95% interval: how much it would vary with other tasks like these. Null if the tasks are too few."),
  tasks: count("How many tasks it covers."),
});
const estimate = (meaning: string) => estimateSchema.nullable().describe(meaning);

const describeFigure = (name: FigureName) =>
  estimate(`${FIGURE_HELP[name].title}. ${FIGURE_HELP[name].meaning}`.replace(/^./, (first) => first.toUpperCase()));

const SWE_PRO_VERDICTS = ["improved", "regressed", "conflicting", "no_signal", "not_measurable", "failed"] as const;
const sweProVerdicts = z.record(z.enum(SWE_PRO_VERDICTS), z.number());

export const leaderboardRowSchema = z.object({
  model: text("The solver's name."),
  ...aids,
  attempts: count(
    "The attempts that were expected, `missing` ones included. The counts cover the tasks in `left_out` too.",
  ),
  missing: count("Those for which the solver gave no prediction."),
  errors: count("Those that ended in `error`."),
  applied: count("Those whose patch applied and changed the source."),
  correct: count("Those that passed the tests and gave the right results."),
  touched_expert_code: count("Those that edit a function that the expert edited."),
  flagged: count("Those that broke a rule or are a `suspected_hack`. A model's review is not counted."),
  undecided: count("Those flagged `undecided`. Each counts as its best estimate fell."),
  with_errors: object(
    "What the rows are ranked by: two figures over all tasks, with the solver's own errors counted as failed patches.",
    {
      success_rate: number("As below."),
      mean_speedup: number("As below."),
    },
  ),
  swe_pro_verdicts: z
    .record(metricSchema, sweProVerdicts)
    .describe("For each metric, how many tasks got each of SWE-Pro's verdicts."),
  ...(Object.fromEntries(figureNames.map((name) => [name, describeFigure(name)])) as Record<
    FigureName,
    ReturnType<typeof estimate>
  >),
});
const rows = z.array(leaderboardRowSchema).describe("A row for each solver, the best first.");

const leaderboardSchema = object("The solvers, ranked by success rate and then by mean speed-up.", {
  tasks: count("How many tasks the figures cover. They are the same for every solver."),
  set_aside: texts("The ids of the tasks whose expert shows no gain on this machine."),
  refused: texts(
    "The ids of the tasks at which your own `attempt` did not run an agent, as it could have read the answer.",
  ),
  left_out: list("The tasks that are in no figure because some attempt at them ended in `error`.", {
    instance_id: text("The task."),
    models: texts("The solvers that had an error there."),
  }),
  k: count("The most attempts that any solver has at one task."),
  rows,
  differences: list("Every pair of solvers, compared task by task.", {
    model: text("The solver that ranks higher."),
    versus: text("The other."),
    success_rate: estimate("The first's success rate minus the other's."),
    mean_speedup: estimate("The first's mean speed-up divided by the other's."),
  }),
  concentrations: list("Warnings that a few tasks carry most of a figure.", {
    model: text("The solver."),
    figure: z.enum(figureNames).describe("The figure."),
    instance_ids: texts("Those tasks, the heaviest first."),
    share: number("Their share of the figure's weight."),
    value: number("The figure with them."),
    value_without: number("The figure without them."),
  }),
  disagreements: list("The attempts that GSO's or SWE-Pro's rule judges otherwise than perfmine does.", {
    model: text("The solver."),
    kind: z.enum(disagreementKinds).describe("What that rule says."),
    instance_ids: texts("The task of each such attempt."),
  }),
  split: z
    .object({
      by: z.enum([...splits, "cutoff"]).describe("What the tasks are grouped by."),
      model_labelled: z.boolean().describe("Whether the groups are a model's labels."),
      groups: list("The groups.", {
        name: z.string().nullable().describe("Null for the tasks that lack what the others are grouped by."),
        tasks: covered,
        left_out: count("How many more it has, which errors keep out."),
        rows,
      }),
      warning: z.string().nullable().describe("Why there are no groups, if there are none."),
    })
    .nullable()
    .describe("With `--by` or `--cutoff`, a leaderboard for each group of tasks."),
});

const optScores = {
  k: count("The number of attempts, from 1 to the solver's most."),
  score: figure(
    "The chance, from 0 to 100, that one of `k` attempts is correct, gains at least 1.15× and nears the expert's speed.",
  ),
  without_hacks: figure("The same without the attempts that are a `suspected_hack`."),
  without_model_labelled_hacks: figure("Also without those that a model's review marked. Null without `--model`."),
};
const swePro = (meaning: string) =>
  object(meaning, {
    improvement_factor: figure(
      "The base's cost divided by the patch's: the mean over only the tasks that improved or regressed.",
    ),
    verdicts: sweProVerdicts.describe(`How many tasks got each verdict: ${codeList(SWE_PRO_VERDICTS)}.`),
  });

const plainMetricsSchema = z.object({
  ...aids,
  tasks: count("The tasks that are neither set aside nor refused."),
  scored: count("Those of them at which no solver has an `error`."),
  successes: number("The sum over those tasks of the share of attempts that succeeded."),
  success_rate: figure("`successes` divided by `scored`."),
  mean_speedup: figure(
    "The geometric mean of the speed-ups. A patch that was not measured or broke a rule counts as 1.",
  ),
  statuses: z.record(z.enum(statuses), z.int()).describe("How many attempts have each status."),
  gso: object("GSO's figures.", {
    tasks: covered,
    opt_at_k: list("Opt@k, which asks for over 0.95 of the expert's speed.", optScores),
    opt_p_at_k: list("The same for other shares of the expert's speed.", {
      p: number("That share: from 0 to 1 in steps of 0.1, and 0.95. At 0 a patch only has to be correct."),
      ...optScores,
    }),
  }),
  formulacode: object("FormulaCode's figures, over targets and guards.", {
    tasks: covered,
    speedup: figure("The geometric mean of the patches' speed-ups."),
    expert_speedup: figure("The same of the experts'."),
    advantage: figure("The patch's speed-up minus the expert's, averaged over the tasks."),
    stratified_advantage: z
      .record(z.enum(["module", "class", "function"]), z.number().nullable())
      .describe("The same with equal weight for each `module`, `class` or `function` that the workloads call."),
    normalized_advantage: figure("The advantage divided by the spread of the speed-ups over a task's cases."),
    mean_cost_usd: figure("The mean cost of the attempts that state one."),
    cost_weighted_advantage: figure("`advantage` divided by `mean_cost_usd`."),
  }),
  swe_pro: object("SWE-Pro's figures.", {
    tasks: covered,
    time: swePro("In time."),
    peak_memory: swePro("In peak memory."),
    twmu: swePro("In time-weighted memory use."),
  }),
  acceleratebench: object("AccelerateBench's figures. A task's speed-up S counts as at least 1.", {
    tasks: covered,
    score_at_1: figure("100 times the mean of 1 − 1/S."),
    a_tau: list("How often S reaches a bar.", {
      tau: number("The bar: 1.25 or 2."),
      score: figure("The share of tasks that reach it, from 0 to 100."),
    }),
    geometric_mean: figure("The geometric mean of S."),
  }),
  swefficiency: object("SWE-fficiency's figure.", {
    tasks: covered,
    speedup_ratio: figure("The patch's speed-up divided by the expert's: the harmonic mean over the tasks."),
  }),
});

const side = (meaning: string) => plainMetricsSchema.nullable().describe(meaning);
const metricsSchema = plainMetricsSchema.extend({
  cutoff: z
    .object({
      date: text("The solver's training cut-off."),
      before: side("On the tasks whose solution was public by then. Null if there are none."),
      after: side("On the others. Null if there are none."),
    })
    .optional()
    .describe("With `--cutoff`, all of these figures again on each side of the date."),
}) satisfies z.ZodType<Metrics>;

export const scoresSchema = z.object({
  format_version: z.literal(SCORES_VERSION).describe("A newer version is refused."),
  tool_version: text("The version of perfmine that wrote it."),
  task_set: object("What was scored.", {
    checksum: text("The SHA-256 of its `tasks.jsonl`, or for several sets one of their checksums together."),
    checksums: z.array(z.string()).optional().describe("For several sets, each one's."),
  }),
  settings: z.record(z.string(), z.unknown()).describe("The `scoring` settings, and the `sandbox` that was chosen."),
  machine: machineSchema.nullable().describe("The machine that measured. Null if no patch had to run."),
  set_aside: list("The tasks whose expert shows no gain on this machine. They count for no solver.", {
    instance_id: text("The task."),
    expert_gains: z.record(z.string(), z.number()).describe("What the expert gained here, by metric."),
  }),
  metrics: z.record(z.string(), metricsSchema).describe("All figures, by solver. Every task weighs the same."),
  leaderboard: leaderboardSchema,
}) satisfies z.ZodType<Omit<Scores, "results">>;
