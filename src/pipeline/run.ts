import { resolve } from "node:path";
import { checkWritable, writeTaskSet } from "../formats/task-set.js";
import { redact } from "../git/location.js";
import { stageNames } from "../stages/contract.js";
import { type RunOptions, withPlan } from "./plan.js";
import type { RunSummary } from "./records.js";
import { keepReplacedSet } from "./replaced-set.js";
import { workThrough } from "./work.js";

/** Runs the pipeline. Repeating it resumes: kept and dropped outcomes are reused, and the others are tried again. */
export async function runPipeline(options: RunOptions): Promise<RunSummary> {
  const { settings, stopAfter, onEvent } = options;
  if (stopAfter === "curate") await checkWritable(options.out);
  const runsCode = stageNames.indexOf(stopAfter) >= stageNames.indexOf("environment");

  return withPlan(
    options,
    { runsCode, dryRun: false },
    async ({ locations, machine, models, course, work, queue, found }) => {
      const { ledger } = work;
      if (runsCode) {
        const capped = settings.limit !== null || settings.tasks !== null;
        onEvent({ type: "mined", ...found, queued: queue.length, capped });
        ledger.save();
        await workThrough(queue, course, work);
      }

      const out = stopAfter === "curate" ? resolve(options.out) : null;
      if (out !== null) {
        const text = await keepReplacedSet(options.out, ledger.tasks(), options.workspace);
        if (text !== null) onEvent({ type: "warning", text });
        await writeTaskSet(options.out, ledger.tasks(), {
          settings: { ...settings, repos: locations.map(redact) },
          machine,
          funnel: ledger.funnel(),
        });
      }
      const summary = ledger.save(runsCode ? queue.map(({ entry }) => entry) : undefined, { out });
      if (summary.finished) models.closeAccount();
      return summary;
    },
  );
}
