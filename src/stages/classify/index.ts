import { z } from "zod";
import { isChangedSource } from "../../ecosystems/contract.js";
import { getEcosystem } from "../../ecosystems/registry.js";
import type { Labels } from "../../formats/labels.js";
import type { ChangedFileLines } from "../../git/diffs.js";
import type { Repository } from "../../git/repository.js";
import { type FileChange, listPaths, MissingObjectError, TooLargeError } from "../../git/source.js";
import { hashJson } from "../../store/hash.js";
import type { Outcome, ReasonHelp, Stage } from "../contract.js";
import type { Change } from "../items.js";
import { computePatchId } from "./duplicates.js";
import { loadWeights, type Score, scoreSignals } from "./score.js";
import { findDiffSignals, findSummarySignals, isPlausible, type Summary } from "./signals.js";

export const classifySettingsSchema = z.strictObject({
  threshold: z
    .number()
    .default(() => loadWeights().threshold)
    .describe(
      "The least score that makes a change a candidate. The score comes from its message and diff, with no model. Lower it to try more changes.",
    ),
  max_changed_lines: z
    .int()
    .positive()
    .default(5000)
    .describe("The most source lines that a candidate may add and remove."),
  ask_model: z
    .enum(["candidates", "plausible", "all"])
    .default("plausible")
    .describe(
      "Which changes a model reads: only the `candidates` by score, also the `plausible` ones that show any sign of a speed-up, or `all`.",
    ),
  min_confidence: z
    .number()
    .min(0)
    .max(1)
    .default(0.5)
    .describe("How sure the model must be that a change is an optimization."),
  max_diff_chars: z
    .int()
    .min(1000)
    .max(2_000_000)
    .default(24_000)
    .describe("The most characters of a diff that the model is shown."),
});
export type ClassifySettings = z.infer<typeof classifySettingsSchema>;

export interface ClassifyInput extends Summary {
  change: Change;
  /** The user named this commit, so any score will do. */
  forced: boolean;
}

export interface ClassifiedChange {
  change: Change;
  score: number;
  patch_id: string;
  /** Only when a model judged it an optimization. */
  labels?: Labels;
}

const reasons = {
  low_score: {
    meaning: "Its messages and diff show too little sign of saving time or memory.",
    remedy: "Name a commit with --commit, or lower classify.threshold with --set.",
  },
  too_large: {
    meaning: "It changes too many source lines to be one optimization.",
    remedy: "Raise classify.max_changed_lines with --set.",
  },
  duplicate_patch: { meaning: "An earlier candidate makes the same source edits." },
  missing_object: {
    meaning: "The repository lacks the content of a file that it changes.",
    remedy: "Mine a full clone, made without --filter.",
  },
} satisfies Record<string, ReasonHelp>;
type ClassifyReason = keyof typeof reasons;

let version: string | undefined;

export const classifyStage: Stage<
  ClassifyInput,
  ClassifySettings,
  ClassifiedChange,
  ClassifyReason,
  Score,
  Repository
> = {
  name: "classify",
  get version() {
    version ??= `3 ${hashJson(loadWeights()).slice(0, 12)}`;
    return version;
  },
  runsCode: false,
  reasons,
  async run(input, settings, { source: repository }) {
    const { change, forced } = input;
    const ecosystem = getEcosystem(change.ecosystem);
    const signals = findSummarySignals(input, ecosystem);
    let story = scoreSignals(signals, loadWeights());
    if (!forced && story.score < settings.threshold && !isPlausible(signals, input.paths, ecosystem)) {
      return dropForLowScore(story, settings);
    }

    let diffs: ChangedFileLines[];
    try {
      diffs = await repository.diff(change.base, change.commit);
    } catch (error) {
      if (error instanceof TooLargeError)
        return { status: "dropped", reason: "too_large", detail: error.message, story };
      if (!(error instanceof MissingObjectError)) throw error;
      return { status: "dropped", reason: "missing_object", detail: error.message, story };
    }
    story = scoreSignals([...signals, ...findDiffSignals(diffs, ecosystem)], loadWeights());
    if (!forced && story.score < settings.threshold) return dropForLowScore(story, settings);

    const isSource = (path: string) => isChangedSource(ecosystem, change.files, path);
    const source = diffs.filter(({ file }) => listPaths(file).some(isSource));
    const lines = source.reduce((total, diff) => total + diff.lines.length, 0);
    if (lines > settings.max_changed_lines) {
      return { status: "dropped", reason: "too_large", detail: `It changes ${lines} lines of source.`, story };
    }
    const files = withRenames(change.files, diffs);
    return {
      status: "kept",
      output: { change: { ...change, files }, score: story.score, patch_id: computePatchId(source) },
      story,
    };
  },
};

function dropForLowScore(story: Score, { threshold }: ClassifySettings): Outcome<never, "low_score", Score> {
  return { status: "dropped", reason: "low_score", detail: `It scores ${story.score}, under ${threshold}.`, story };
}

/** Joins the two halves of each rename that lies wholly within the expert patch. */
function withRenames(files: FileChange[], diffs: ChangedFileLines[]): FileChange[] {
  const paths = new Set(files.map(({ path }) => path));
  const renames = diffs
    .map(({ file }) => file)
    .filter((file) => file.status === "renamed" && listPaths(file).every((path) => paths.has(path)));
  const renamed = new Set(renames.flatMap(listPaths));
  return [...files.filter(({ path }) => !renamed.has(path)), ...renames];
}
