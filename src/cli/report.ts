import { resolve } from "node:path";
import { count } from "./common/figures.js";
import { CliCommand, type CommonFlags } from "./common/flags.js";
import { print, printJson, say } from "./common/output.js";

export function declareReport(): CliCommand {
  return new CliCommand("report")
    .description("write one HTML file that shows tasks, scores and ablations offline")
    .withWorkspace()
    .argument("[inputs...]", "task sets, releases, and what score --out and ablate wrote; by default, the last run")
    .option("--out <file>", "where the report goes", "report.html")
    .option("--answers", "add all patches, commit subjects and hidden workloads; keep such a report from solvers")
    .examples([
      ["report", "the last run's funnel and tasks"],
      ["report tasks scores-a scores-b", "with one leaderboard from two runs of score"],
      ["report ablations/admission --out admission.html", "an ablation"],
    ])
    .action(report);
}

async function report(paths: string[], flags: CommonFlags & { out: string; answers?: boolean }): Promise<void> {
  const { readInputs, readLastRun, readSubjects } = await import("../report/inputs.js");
  const { writeReport } = await import("../report/write.js");
  const inputs = paths.length > 0 ? await readInputs(paths, flags) : await readLastRun(flags.workspace);
  const { tasks, leaderboards, ablations, warnings } = await writeReport(
    { ...inputs, subjects: readSubjects(flags.workspace) },
    flags.out,
    flags,
  );
  for (const warning of warnings) say(`warning: ${warning}`);
  const contents = [
    count(tasks.length, "task"),
    leaderboards.length > 0 && count(leaderboards.length, "leaderboard"),
    ablations.length > 0 && count(ablations.length, "ablation"),
  ];
  if (flags.json) printJson({ out: resolve(flags.out), tasks: tasks.length, warnings });
  else print(`Wrote ${flags.out}, with ${contents.filter(Boolean).join(", ")}. Open it in a browser.`);
}
