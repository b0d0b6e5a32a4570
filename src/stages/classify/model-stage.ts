// The stage in which a model reads a change and says whether it is an optimization.

import { z } from "zod";
import type { Ecosystem } from "../../ecosystems/contract.js";
import { getEcosystem } from "../../ecosystems/registry.js";
import { type Labels, labelsSchema } from "../../formats/labels.js";
import type { ChangedFileLines } from "../../git/diffs.js";
import type { Repository } from "../../git/repository.js";
import { formatDiscussion } from "../../github/discussion.js";
import { cut } from "../../llm/cut.js";
import type { ModelStage, Outcome, ReasonHelp } from "../contract.js";
import { excerptDiff } from "./excerpt.js";
import { type ClassifiedChange, type ClassifyInput, type ClassifySettings, classifyStage } from "./index.js";
import { roundScore, type Score } from "./score.js";

const longestMessage = 6000;
const longestBranchMessage = 500;
const longestBranch = 6000;
const longestDiscussion = 8000;
const longestFileList = 3000;
const mostApis = 10;
const dottedName = /^[\p{L}_$][\p{L}\p{N}_$]{0,99}(?:\.[\p{L}_$][\p{L}\p{N}_$]{0,99}){0,9}$/u;
/** Names such as `__init__` are how a language spells its operators, and are public. */
const privateName = /^_(?!_.*__$)/;

/** The reasoning comes first, so that a model writes it before it decides. The labels' descriptions are not for it. */
const answerSchema = z.object({
  reasoning: z.string(),
  is_optimization: z.boolean(),
  confidence: z.number().min(0).max(1),
  saves: z.enum(labelsSchema.shape.saves.options).nullable(),
  kind: z.enum(labelsSchema.shape.kind.options).nullable(),
  difficulty: z.enum(labelsSchema.shape.difficulty.options).nullable(),
  apis: z.array(z.string()),
});
type Answer = z.infer<typeof answerSchema>;

const completeAnswerSchema = answerSchema.refine(
  ({ is_optimization, saves, kind, difficulty }) => !is_optimization || Boolean(saves && kind && difficulty),
  "saves, kind and difficulty must not be null when is_optimization is true",
);

export interface ModelClassifyStory extends Score {
  /** Absent if the change was dropped before the model was asked. */
  verdict?: Answer & { unfound_apis: string[]; diff_shortened: boolean };
}

const reasons = {
  ...classifyStage.reasons,
  not_an_optimization: {
    meaning: "The model does not think that it saves time or memory, or is not sure enough.",
    remedy: "Name a commit with --commit, or lower classify.min_confidence with --set.",
  },
} satisfies Record<string, ReasonHelp>;
type ModelClassifyReason = keyof typeof reasons;

/** Whether the model reads a change, given what the free stage made of it. */
export function asksModel(
  free: Outcome<ClassifiedChange, string, Score>,
  { ask_model }: Pick<ClassifySettings, "ask_model">,
): boolean {
  if (free.status === "kept") return true;
  if (free.status !== "dropped" || free.reason !== "low_score") return false;
  if (ask_model === "plausible") return free.story?.signals.some(({ weight }) => weight > 0) ?? false;
  return ask_model === "all";
}

export const modelClassifyStage: ModelStage<
  ClassifyInput,
  ClassifySettings,
  ClassifiedChange,
  ModelClassifyReason,
  ModelClassifyStory,
  Repository
> = {
  name: "classify",
  get version() {
    return `model 1, ${classifyStage.version}`;
  },
  runsCode: false,
  reasons,
  use: "classify",
  prompts: ["classify"],
  async run(input, settings, context) {
    const { source, model } = context;
    // With its score set aside, the free stage applies the limits that hold whoever judges, before anything is spent.
    const free = await classifyStage.run({ ...input, forced: true }, settings, context);
    if (free.status !== "kept") return free;

    const { change } = input;
    const ecosystem = getEcosystem(change.ecosystem);
    const diffs = await source.diff(change.base, change.commit);
    const files = diffs.map(({ file }) => file);
    const diff = await excerptDiff(source, change, files, ecosystem, settings.max_diff_chars);
    const conversation = model.begin("classify", {
      repo: source.name,
      message: cut(input.message, longestMessage),
      branch: cut(input.branch.map((text) => cut(text.trim(), longestBranchMessage)).join("\n---\n"), longestBranch),
      pull_request: input.pull_request ? cut(formatDiscussion(input.pull_request), longestDiscussion) : "",
      files: cut(diffs.map(summarizeFile).join("\n"), longestFileList),
      diff: diff.text,
      shortened: diff.shortened,
    });
    const { value: answer } = await model.answer(conversation, completeAnswerSchema);

    const { found, unfound } = await checkApis(answer.apis, source, change.base, ecosystem);
    const story: ModelClassifyStory = {
      ...withVerdict(free.output.score, free.story?.signals ?? [], answer),
      verdict: { ...answer, apis: found, unfound_apis: unfound, diff_shortened: diff.shortened },
    };
    if (!input.forced && !(answer.is_optimization && answer.confidence >= settings.min_confidence)) {
      const verdict = answer.is_optimization ? `yes, with a confidence of only ${answer.confidence}` : "no";
      const detail = `The model says ${verdict}: ${cut(answer.reasoning.replace(/\s+/g, " ").trim(), 300)}`;
      return { status: "dropped", reason: "not_an_optimization", detail, story };
    }
    return { status: "kept", output: { ...free.output, score: story.score, ...toLabels(answer, found) }, story };
  },
};

function summarizeFile({ file, lines }: ChangedFileLines): string {
  const added = lines.filter((line) => line.startsWith("+")).length;
  return `${file.status} ${file.path} (+${added} -${lines.length - added})`;
}

/** The free score is in log odds, so the verdict is added as such. Models give few distinct confidences to rank by. */
function withVerdict(score: number, signals: Score["signals"], { is_optimization, confidence }: Answer): Score {
  const sure = Math.min(0.99, Math.max(0.5, confidence));
  const weight = roundScore(Math.log(sure / (1 - sure)) * (is_optimization ? 1 : -1));
  return { score: roundScore(score + weight), signals: [...signals, { name: "model_verdict", weight }] };
}

/** A commit that the user named is kept against the verdict, and then has no labels. */
function toLabels(
  { is_optimization, confidence, saves, kind, difficulty }: Answer,
  apis: string[],
): { labels?: Labels } {
  if (!is_optimization || !saves || !kind || !difficulty) return {};
  return { labels: { source: "model-labelled", confidence, saves, kind, difficulty, apis } };
}

/**
 * Sorts the names that a model gave into those that a user of the base could call, and the rest. A name passes if none
 * of its parts is private, a source file has its last part as a word, and the part before that is in the same file or
 * is the name of a module.
 */
async function checkApis(
  named: string[],
  repository: Repository,
  base: string,
  ecosystem: Ecosystem,
): Promise<{ found: string[]; unfound: string[] }> {
  const names = [...new Set(named.map((name) => name.trim().replace(/\(.*\)$/s, "")))].slice(0, mostApis);
  const wellFormed = names.filter(
    (name) => dottedName.test(name) && !name.split(".").some((part) => privateName.test(part)),
  );
  if (wellFormed.length === 0) return { found: [], unfound: names };

  const sources = new Set((await repository.listFiles(base)).filter((path) => ecosystem.findRole(path) === "source"));
  const modules = new Set([...sources].flatMap((path) => path.replace(/\.[^/]*$/, "").split("/")));
  const words = await repository.findWords(
    base,
    wellFormed.flatMap((name) => name.split(".").slice(-2)),
  );
  const wordsOfSources = [...words].flatMap(([path, present]) => (sources.has(path) ? [present] : []));
  const found = wellFormed.filter((name) => {
    const [last = "", owner] = name.split(".").reverse();
    return wordsOfSources.some(
      (present) => present.has(last) && (owner === undefined || present.has(owner) || modules.has(owner)),
    );
  });
  return { found, unfound: names.filter((name) => !found.includes(name)) };
}
