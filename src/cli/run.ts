import { InputError } from "../errors.js";
import { type RunEvent, runPipeline } from "../pipeline/run.js";
import type { StageName } from "../stages/contract.js";
import { FINISHED, UNFINISHED } from "./exit-status.js";
import { count, ratio } from "./figures.js";
import type { SettingsFlags } from "./flags.js";
import { interruptibly } from "./interrupt.js";
import { brief } from "./output.js";
import type { Progress } from "./progress.js";
import { readSettings } from "./read-settings.js";
import { printSummary } from "./summary.js";

/** More candidates than this take a quarter of an hour or so. */
const LONG_RUN_CANDIDATES = 20;

interface RunFlags extends SettingsFlags {
  since?: string;
  until?: string;
  commit?: string[];
  limit?: number;
  tasks?: number;
  stopAfter?: StageName;
  workloads?: string;
  out: string;
}

export async function run(repos: string[], flags: RunFlags): Promise<number> {
  if (flags.commit && (flags.since !== undefined || flags.until !== undefined)) {
    throw new InputError("--commit names the changes to try, so it cannot go with --since or --until.");
  }
  const file = await readSettings(flags);
  const { since = file.since, until = file.until, limit = file.limit, tasks = file.tasks } = flags;
  const summary = await interruptibly((signal, progress) =>
    runPipeline({
      settings: { ...file, repos: repos.length > 0 ? repos : file.repos, since, until, limit, tasks },
      commits: flags.commit ?? [],
      stopAfter: flags.stopAfter ?? "curate",
      workloadsDirectory: flags.workloads,
      out: flags.out,
      workspace: flags.workspace,
      signal,
      onEvent: (event) => report(event, progress),
    }),
  );
  printSummary(summary, flags);
  return summary.finished ? FINISHED : UNFINISHED;
}

function report(event: RunEvent, progress: Progress): void {
  switch (event.type) {
    case "note":
    case "warning":
      progress.note(event.type === "warning" ? `warning: ${event.text}` : event.text);
      break;
    case "mined": {
      const { changes, candidates, queued, capped } = event;
      const chosen = queued < candidates ? `; trying the best ${queued}` : "";
      progress.plan(queued);
      progress.note(`${count(candidates, "candidate")} among ${count(changes, "change")}${chosen}.`);
      if (!capped && queued > LONG_RUN_CANDIDATES) {
        progress.note(
          "Each can take a minute. For a quicker result use --limit 10 or --tasks 3; Ctrl-C keeps what is done.",
        );
      }
      break;
    }
    case "activity":
      progress.working(`${event.id} ${event.stage}: ${event.activity}`);
      break;
    case "settled": {
      const { id, subject, step, speedup, seconds } = event;
      const ending =
        speedup !== undefined
          ? `task, ${ratio(speedup)} faster`
          : `${step.status} at ${step.stage}${step.status === "kept" ? "" : `: ${brief(step.reason ?? step.detail ?? "", 200)}`}`;
      progress.finished(`${id} ${brief(subject, 50)}: ${ending}`, seconds);
      break;
    }
  }
}
