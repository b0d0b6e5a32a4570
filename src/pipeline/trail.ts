import type { Repository } from "../git/repository.js";
import type { Outcome, Stage, StageName } from "../stages/contract.js";
import type { Change } from "../stages/items.js";

export interface Step {
  stage: StageName;
  status: Outcome<unknown>["status"];
  reason?: string;
  detail?: string;
  /** Where the stage's outcome is stored. A step that has not run yet has none. */
  key?: string;
  reused?: boolean;
}

/** One change's way through the stages in one run. */
export interface Trail {
  commit: string;
  subject: string;
  /** The committer's date, ISO 8601. */
  date: string;
  steps: Step[];
  change?: Change;
  score?: number;
}

/** Runs a stage on one repository's item, or reuses its stored outcome, and adds the step to the trail. */
export type RunStage = <Input, Settings, Output, Reason extends string, Story>(
  stage: Stage<Input, Settings, Output, Reason, Story, Repository>,
  input: Input,
  settings: Settings,
  trail: Trail,
) => Promise<Outcome<Output, Reason, Story>>;

export function lastStep(trail: Pick<Trail, "commit" | "steps">): Step {
  const step = trail.steps.at(-1);
  if (!step) throw new Error(`No stage has seen ${trail.commit}`);
  return step;
}

export function isKept(trail: Trail): boolean {
  return lastStep(trail).status === "kept";
}

/** Drops a change at its last stage by a choice over the whole set. The stored outcome stays as it is. */
export function overrule(trail: Trail, reason: string, detail?: string): void {
  Object.assign(lastStep(trail), { status: "dropped", reason, detail });
}
