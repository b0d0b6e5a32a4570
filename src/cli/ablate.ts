import { join } from "node:path";
import { Option } from "commander";
import { InputError } from "../errors.js";
import type { Ablation, AblationVariant, Share, VariantDifference } from "../formats/ablation.js";
import { describeVerdicts } from "../report/ablation-view.js";
import { stageNames } from "../stages/contract.js";
import { count, duration } from "./common/figures.js";
import { CliCommand, collect, positiveInteger } from "./common/flags.js";
import { indent, print, printJson, say, shortenLine, table, UNFINISHED } from "./common/output.js";
import { interruptibly } from "./common/progress.js";
import { checkRunFlags, describeCandidate, type RunFlags } from "./run.js";
import { describeFinding } from "./verify.js";

const MAX_REPLICATES = 20;
const OBSTACLES_SHOWN = 10;
const CHANGES_SHOWN = 5;
const SELECTIONS = {
  all: "every candidate",
  best: "each repository's best candidates",
  sample: "a random sample of the variants' candidates",
  disputed: "a random sample of the candidates that some variant lacks",
};

interface AblateFlags extends Omit<RunFlags, "out" | "retry" | "dryRun"> {
  replicates: number;
  verify: boolean;
  out?: string;
  csv?: boolean;
}

export function declareAblate(): CliCommand {
  return new CliCommand("ablate")
    .description("compare variants of the settings on the same changes; repeat it to resume")
    .withSettings()
    .withModel("the variants use")
    .argument(
      "<file>",
      "a YAML file, or admission-rule, author-tools, checks, classifier-threshold, commit-context, input-growth, samples-and-repairs or workload-source",
    )
    .argument("[repos...]", "as for run")
    .option("--since <date>", "only changes committed on or after this date")
    .option("--until <date>", "only changes committed on or before this date")
    .option("--commit <rev>", "only this commit or series (a+b+c), whatever its score (repeatable)", collect)
    .option(
      "--limit <n>",
      "n candidates of each repository: the best, or a sample if the variants' differ",
      positiveInteger,
    )
    .option("--replicates <n>", "how often the random stages are run", positiveInteger, 1)
    .option("--no-verify", "do not measure the tasks afresh")
    .choice("--stop-after <stage>", "count what this stage keeps", stageNames.slice(1))
    .option("--workloads <dir>", "your own workloads, as for run")
    .option("--out <dir>", "where the JSON, CSV and plots go (default: ablations/NAME)")
    .addOption(new Option("--csv", "print the table as CSV").conflicts("json"))
    .examples([
      ["ablate input-growth", "on the bundled sample"],
      [
        "ablate admission-rule pypa/packaging --limit 10 --replicates 3",
        "four rules, and how many of their tasks hold",
      ],
      ["ablate commit-context . --limit 5 --model openai/ID", "what the workload prompt needs"],
    ])
    .action(ablate);
}

async function ablate(name: string, repos: string[], flags: AblateFlags): Promise<void> {
  await checkRunFlags(flags);
  if (flags.replicates > MAX_REPLICATES) throw new InputError(`--replicates can be at most ${MAX_REPLICATES}.`);
  const { readSettings, withMiningFlags } = await import("../config/settings.js");
  const { resolveDesign, resolveSharedSettings } = await import("../commands/ablate/design.js");
  const { readAblationFile } = await import("../commands/ablate/file.js");
  const { checkAblationFolder, formatVariantsCsv, writeAblation } = await import("../commands/ablate/output.js");
  const { runAblation } = await import("../commands/ablate/index.js");
  const { ablationPlots } = await import("../report/ablation-plots.js");

  const file = await readAblationFile(name);
  const out = flags.out ?? join("ablations", file.name);
  const shared = resolveSharedSettings(file, await readSettings(flags), flags.set ?? []);
  shared.sandbox.kind = flags.sandbox ?? shared.sandbox.kind;
  const design = resolveDesign(file, withMiningFlags(shared, repos, flags));
  await checkAblationFolder(out, design.name);

  const { result, obstacles } = await interruptibly((signal, progress) =>
    runAblation({
      design,
      commits: flags.commit ?? [],
      stopAfter: flags.stopAfter ?? "curate",
      workloadsDirectory: flags.workloads,
      replicates: flags.replicates,
      verify: flags.verify,
      workspace: flags.workspace,
      signal,
      onEvent: progress.reporter((result) => ("step" in result ? describeCandidate(result) : describeFinding(result))),
    }),
  );
  const copy = await writeAblation(out, result, ablationPlots(result));

  if (flags.json) printJson(result);
  else print(flags.csv ? formatVariantsCsv(result).trimEnd() : formatAblation(result));
  say(`Wrote the JSON, CSV and plots to ${out}.${copy === null ? "" : ` The earlier ones are kept in ${copy}.`}`);
  if (result.finished) return;
  const lines = obstacles.slice(0, OBSTACLES_SHOWN).map((text) => indent(shortenLine(text, 500)));
  say(["The ablation is unfinished. Repeat its command to resume.", ...lines].join("\n"));
  process.exitCode = UNFINISHED;
}

function formatAblation(result: Ablation): string {
  const { name, selection, replicates, last_stage, changes, variants } = result;
  const heading = [
    `${shortenLine(name, 80)}: ${count(changes.length, "change")}, ${SELECTIONS[selection]}. Intervals are 95%.`,
    replicates > 1 && `Figures are means of ${replicates} replicates.`,
    last_stage !== "curate" && `A task is here a change that ${last_stage} kept.`,
    !result.finished && "It is unfinished, so the figures will change.",
  ];
  return [
    heading.filter(Boolean).join(" "),
    formatFunnel(result),
    formatYields(variants),
    formatDifferences(variants),
    describeVerdicts(result)
      .map((text) => shortenLine(text, 300))
      .join("\n"),
    ...variants.map((variant) => formatMovedChanges(variant, result)),
  ]
    .filter(Boolean)
    .join("\n\n");
}

function formatFunnel({ variants, replicates }: Ablation): string {
  const stages = variants[0]?.funnel.map(({ stage }) => stage) ?? [];
  const unfinished = variants.map(({ funnel }) =>
    funnel.reduce((sum, { pending, failed }) => sum + pending + failed, 0),
  );
  const waits = unfinished.some(Boolean);
  const rows = variants.map((variant, at) => [
    formatName(variant),
    ...[...variant.funnel.map(({ kept }) => kept), ...(waits ? [unfinished[at] ?? 0] : [])].map((sum) =>
      rounded(sum / replicates),
    ),
  ]);
  return table(["kept by", ...stages, ...(waits ? ["unfinished"] : [])], rows);
}

function formatYields(variants: AblationVariant[]): string {
  const verifies = variants.some(({ verified }) => verified);
  const withModel = variants.some(({ tokens }) => tokens.alone + tokens.now > 0);
  const rows = variants.map((variant) => {
    const { candidates, tried, tasks, verified, tokens, seconds } = variant;
    return [
      formatName(variant),
      ...[candidates, tried, tasks].map(rounded),
      formatShare(variant.yield),
      ...(verified ? [rounded(verified.holds), formatShare(verified.share)] : []),
      duration(seconds.alone),
      duration(seconds.now),
      ...(withModel ? [Math.round(tokens.alone), tokens.now] : []),
    ];
  });
  const head = ["variant", "candidates", "tried", "tasks", "yield", ...(verifies ? ["hold", "share that holds"] : [])];
  return table([...head, "time alone", "now", ...(withModel ? ["tokens alone", "now"] : [])], rows);
}

function formatDifferences([baseline, ...others]: AblationVariant[]): string {
  if (!baseline) return "";
  const rows = others.map((variant) => {
    const { gained = [], lost = [], tasks = null, held = null } = variant.against_baseline ?? {};
    return [
      formatName(variant),
      gained.length,
      lost.length,
      formatDifference(tasks),
      ...(baseline.verified ? [formatDifference(held)] : []),
    ];
  });
  return table(
    [`against ${formatName(baseline)}`, "gained", "lost", "tasks", ...(baseline.verified ? ["tasks that hold"] : [])],
    rows,
  );
}

/** Each with the reason for which the other side dropped it. */
function formatMovedChanges(variant: AblationVariant, { changes, variants }: Ablation): string {
  const { gained = [], lost = [] } = variant.against_baseline ?? {};
  function listChanges(ids: string[], sign: string, dropper?: string): string[] {
    const lines = changes
      .filter(({ id }) => ids.slice(0, CHANGES_SHOWN).includes(id))
      .map(({ id, subject, endings }) => {
        const reason = endings.find((ending) => ending.variant === dropper && ending.reason)?.reason;
        return `${sign} ${shortenLine(id, 80)} ${shortenLine(subject, 50)}${reason ? ` (${sign === "+" ? "was " : ""}${reason})` : ""}`;
      });
    return ids.length > CHANGES_SHOWN ? [...lines, `${sign} ${ids.length - CHANGES_SHOWN} more`] : lines;
  }
  const lines = [...listChanges(gained, "+", variants[0]?.name), ...listChanges(lost, "-", variant.name)];
  return lines.length > 0 ? `${formatName(variant)}:\n${indent(lines.join("\n"))}` : "";
}

function formatName({ name }: AblationVariant): string {
  return shortenLine(name, 80);
}

function rounded(value: number): number {
  return Number(value.toFixed(1));
}

function formatShare(share: Share | null): string {
  if (!share) return "-";
  const [value, low, high] = [share.value, ...share.interval].map((each) => Math.round(each * 100));
  return `${value}% (${low} to ${high})`;
}

function formatDifference(difference: VariantDifference | null): string {
  if (!difference) return "-";
  const [value, low, high] = [difference.value, ...difference.interval]
    .map(rounded)
    .map((each) => (each > 0 ? `+${each}` : each));
  return `${value} (${low} to ${high})`;
}
