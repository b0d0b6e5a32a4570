import { InvalidArgumentError } from "commander";
import { InputError } from "../errors.js";
import { CliCommand, type WorkFlags } from "./common/flags.js";
import { printResult, say, UNFINISHED } from "./common/output.js";
import { interruptibly } from "./common/progress.js";

interface TryFlags extends WorkFlags {
  repo?: string;
  case?: number;
  profile: boolean;
  admit?: boolean;
}

export function declareTry(): CliCommand {
  return new CliCommand("try")
    .description("compare and profile your workloads on one commit")
    .withSettings()
    .withModel("repairs the build and writes probes")
    .argument("<commit>", "a hash, branch, tag or the like, or a series as a+b+c")
    .argument("<workload...>", "the scripts")
    .option("--repo <repo>", "a path, git URL or owner/name; with none, the pipeline's only one, else this folder")
    .option("--case <n>", "profile this case, not the one that gains most", caseNumber)
    .option("--no-profile", "only compare")
    .option("--admit", "go on through every check that makes a task, which can take minutes")
    .examples([
      ["try HEAD parse_many.py", "times, results, a profile and what to mend"],
      ["try 9ac3f982 a.py b.py --repo owner/name --admit", "whether these make a task of that commit"],
    ])
    .action(run);
}

function caseNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError("It must be a whole number from 0 up.");
  return Number(text);
}

async function run(commit: string, files: string[], flags: TryFlags): Promise<void> {
  const { findFolderPipeline, readSettings } = await import("../config/settings.js");
  const pipeline = flags.pipeline ?? (await findFolderPipeline("."));
  if (pipeline !== flags.pipeline) say(`Using the settings in ${pipeline}.`);
  const settings = await readSettings({ ...flags, pipeline });
  const [repo = ".", ...others] = flags.repo === undefined ? settings.repos : [flags.repo];
  if (others.length > 0) throw new InputError("The pipeline has several repositories. Name one with --repo.");

  const { tryWorkloads } = await import("../commands/try.js");
  const { formatTry } = await import("./views/try.js");
  const report = await interruptibly((signal, progress) =>
    tryWorkloads({
      ...{ commit, files, signal, workspace: flags.workspace, admit: flags.admit ?? false },
      settings: { ...settings, repos: [repo] },
      profile: flags.profile && (flags.case ?? null),
      onEvent: progress.reporter(() => ""),
    }),
  );
  printResult(flags, report, formatTry);
  if (report.admission?.status === "pending" || report.admission?.status === "failed") process.exitCode = UNFINISHED;
}
