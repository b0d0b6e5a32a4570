// Every setting, gathered from the parts that own them.

import { z } from "zod";
import { githubSettingsSchema } from "../github/settings.js";
import { dateSchema } from "../io/dates.js";
import { modelSettingsSchema } from "../llm/settings.js";
import { engineKindSchema } from "../sandbox/contract.js";
import { sandboxSettingsSchema } from "../sandbox/settings.js";
import { scoringSettingsSchema } from "../scoring/settings.js";
import { classifySettingsSchema } from "../stages/classify/index.js";
import { environmentSettingsSchema } from "../stages/environment/settings.js";
import { hardenSettingsSchema } from "../stages/harden/settings.js";
import { measureSettingsSchema } from "../stages/measure/settings.js";
import { mineSettingsSchema } from "../stages/mine/index.js";
import { seriesSettingsSchema } from "../stages/mine/series-settings.js";
import { workloadsSettingsSchema } from "../stages/workloads/settings.js";

/** A whole pipeline file. */
export const settingsSchema = z.strictObject({
  repos: z
    .array(z.string().min(1))
    .default([])
    .describe(
      "What `run` mines when it is given no repository: paths, git URLs, or `owner/name` on GitHub. With none, it mines the bundled sample.",
    ),
  since: dateSchema
    .nullable()
    .default(null)
    .describe("Mine only what was committed on or after this date. A day counts whole, in UTC."),
  until: dateSchema.nullable().default(null).describe("Mine only what was committed on or before this date."),
  limit: z
    .int()
    .min(1)
    .nullable()
    .default(null)
    .describe("How many of each repository's best candidates are tried. Null tries them all."),
  tasks: z
    .int()
    .min(1)
    .nullable()
    .default(null)
    .describe(
      "Stop at this many tasks. The repositories take turns, each with its best candidate first. With a curation, only the tasks that it keeps count.",
    ),
  overlap: z
    .int()
    .min(1)
    .nullable()
    .default(null)
    .describe(
      "How many candidates may be under way on one machine. One that waits for a model lends its cores to another. Null allows four for each lane, and 1 takes them strictly in turn.",
    ),
  exclude: z
    .array(z.string().min(1))
    .default([])
    .describe("Files that list commits to leave out, such as those of other benchmarks."),
  github: githubSettingsSchema.prefault({}).describe("How pull requests are read from GitHub."),
  sandbox: sandboxSettingsSchema
    .extend({
      kind: engineKindSchema
        .nullable()
        .default(null)
        .describe(
          "`local` needs no Docker, but the code can reach your files and network. Null means Docker, except for the bundled sample's own code.",
        ),
      lanes: z
        .int()
        .min(1)
        .nullable()
        .default(null)
        .describe(
          "The most candidates or tasks that run at once. Each gets a lane: cores of its own, and `memory_mb` of memory. Null makes as many lanes as fit.",
        ),
    })
    .prefault({})
    .describe(
      "Where a repository's code runs. A change to `base_image`, `memory_mb`, `max_processes` or `scratch_mb` redoes all that ran in Docker.",
    ),
  model: modelSettingsSchema
    .prefault({})
    .describe("Language models. None is called unless you name one, as `openai/ID`, `anthropic/ID` or `files/NAME`."),
  mine: mineSettingsSchema
    .prefault({})
    .describe("The first stage lists the changes, and drops those that cannot be tasks."),
  classify: classifySettingsSchema
    .prefault({})
    .describe("The second stage scores how likely a change is to save time or memory, and keeps the candidates."),
  series: seriesSettingsSchema
    .prefault({})
    .describe("Candidates that speed one thing up over time are also tried together, as one further candidate."),
  environment: environmentSettingsSchema
    .prefault({})
    .describe("The third stage finds a recipe that builds the code before and after the change."),
  workloads: workloadsSettingsSchema
    .prefault({})
    .describe("The fourth stage looks for workloads: scripts that run the changed code, and may show its gain."),
  measure: measureSettingsSchema
    .prefault({})
    .describe("The fifth stage decides whether the gain is real, and runs the project's tests."),
  harden: hardenSettingsSchema
    .prefault({})
    .describe("The sixth stage tries to cheat on the task, and drops it if that works."),
  scoring: scoringSettingsSchema
    .prefault({})
    .describe("What `score`, `verify` and an exported verifier ask of a patch."),
});
export type Settings = z.infer<typeof settingsSchema>;
