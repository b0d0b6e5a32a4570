import { sampleTimeout } from "../bench/time-limit.js";
import type { Task } from "../formats/task.js";
import type { StageName } from "../stages/contract.js";
import { type CurateInput, curateStage } from "../stages/curate/index.js";
import { environmentStage } from "../stages/environment/index.js";
import { environmentSlice, overrideFor } from "../stages/environment/settings.js";
import { measureStage } from "../stages/measure/index.js";
import { workloadsStage } from "../stages/workloads/index.js";
import { type UserWorkload, workloadsFor } from "../stages/workloads/user-workloads.js";
import type { Settings } from "./settings.js";
import type { RunStage, Trail } from "./trail.js";

export interface Course {
  settings: Settings;
  stopAfter: StageName;
  userWorkloads: UserWorkload[];
}

/** Takes one candidate from its environment to its task, or as far as it gets. */
export async function advance(
  trail: Trail,
  repo: CurateInput["repo"],
  runStage: RunStage,
  { settings, stopAfter, userWorkloads }: Course,
): Promise<Task | null> {
  const { change } = trail;
  if (!change) throw new Error(`${trail.commit} is not a candidate`);

  const override = overrideFor(settings.environment, repo.repo, change.date);
  const built = await runStage(environmentStage, { change, override }, environmentSlice(settings.environment), trail);
  if (built.status !== "kept" || stopAfter === "environment") return null;
  const environment = built.output;
  const { recipe, base_image, covering_tests: tests } = environment;

  const user = workloadsFor(userWorkloads, change.commit);
  const found = await runStage(workloadsStage, { change, environment, user }, settings.workloads, trail);
  if (found.status !== "kept" || stopAfter === "workloads") return null;

  const sample_seconds = sampleTimeout(settings.workloads.max_seconds);
  const measureInput = { change, recipe, tests, workloads: found.output, sample_seconds };
  const measured = await runStage(measureStage, measureInput, settings.measure, trail);
  if (measured.status !== "kept" || stopAfter === "measure") return null;

  const { memory_mb } = settings.sandbox;
  const limits = { cores: 1, memory_mb, sample_seconds, test_seconds: settings.measure.test_seconds };
  const curateInput = { repo, change, environment: { recipe, base_image }, measurement: measured.output, limits };
  const curated = await runStage(curateStage, curateInput, null, trail);
  return curated.status === "kept" ? curated.output : null;
}
