import type { Command } from "commander";
import { define, examples } from "./declaring.js";

export function declareReportCommand(program: Command): void {
  define(program, "report", "write one HTML file that shows tasks, scores and ablations offline")
    .argument("[inputs...]", "task sets, releases, and what score --out and ablate wrote; by default, the last run")
    .option("--out <file>", "where the report goes", "report.html")
    .addHelpText(
      "after",
      examples([
        ["report", "the last run's funnel and tasks"],
        ["report tasks scores-a scores-b", "with one leaderboard from two runs of score"],
        ["report ablations/admission --out admission.html", "an ablation"],
      ]),
    )
    .action(async (inputs, flags) => (await import("./report.js")).report(inputs, flags));
}
