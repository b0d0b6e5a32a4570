// The stage in which a model writes workloads, where the free sources found too few.

import { ActionHistory } from "../../../agent/history.js";
import type { NamedTrees } from "../../../agent/tree-tools.js";
import { buildSides, withSides } from "../../../bench/side.js";
import { getEcosystem } from "../../../ecosystems/registry.js";
import type { Proposal } from "../../../ecosystems/workload.js";
import type { Repository } from "../../../git/repository.js";
import type { Model } from "../../../llm/contract.js";
import { withSandbox } from "../../../sandbox/contract.js";
import type { ModelStage, StageContext } from "../../contract.js";
import type { Workloads } from "../../items.js";
import { nameLanguagePrompt } from "../../language-prompt.js";
import { makeTrees } from "../../sides.js";
import { type Checked, type CheckSettings, findChange, isCompanion, isPromising } from "../case-check.js";
import { findCompanion, listLackingCompanion } from "../companions.js";
import { findNeighbours, type Neighbours, wantsNeighbours } from "../neighbours.js";
import { conclude, reasons, restoreSearch, type WorkloadsOutcome, type WorkloadsStory } from "../outcome.js";
import { chooseWorkloads, hasEnough, type WorkloadSearch } from "../search.js";
import { type WorkloadsSettings, workloadsSlice } from "../settings.js";
import { Workbench } from "../workbench.js";
import { AUTHOR_PROMPTS, Author } from "./author.js";
import { FEEDBACK_PROMPTS } from "./evidence.js";
import { gatherMaterial, showOtherEdits, type WrittenInput } from "./material.js";
import { checkScript, withoutNearDuplicates } from "./rules.js";
import { PROMPTS, toQuota, Writer, type WriterOptions, type Writing, type WrittenOutcome } from "./writer.js";

const SEARCH_ORDER = ["source", "benchmark", "test", "doc", "support", "other"];

const writtenReasons = {
  ...reasons,
  none_written: {
    meaning: "The model wrote no workload that passed the checks.",
    remedy: "Try a more capable model, or write a workload with `perfmine try` and pass it with --workloads.",
  },
  author_gave_up: {
    meaning: "The model read the change, and found no use of the public API that gains.",
    remedy: "`perfmine show` has its reason. If you know of such a use, test it with `perfmine try`.",
  },
};

/** Whether the model gets tools, and hears what the later stages make of its workloads. */
export function usesAuthor({ author }: WorkloadsSettings): boolean {
  return author.max_steps > 0;
}

/** Whether the free stage ended with too few workloads that show a gain. If so, its story is the model stage's `found`. */
export function needsWriter(
  outcome: WorkloadsOutcome,
  settings: WorkloadsSettings,
): outcome is WorkloadsOutcome & { story: WorkloadsStory } {
  if (outcome.status !== "kept" && outcome.status !== "dropped") return false;
  if (!outcome.story || outcome.story.changed_behaviour) return false;
  return !hasEnough(restoreSearch(outcome.story).kept, toQuota(settings));
}

export const writtenWorkloadsStage: ModelStage<
  WrittenInput,
  WorkloadsSettings,
  Workloads,
  keyof typeof writtenReasons,
  WorkloadsStory,
  Repository
> = {
  name: "workloads",
  version: "written 6",
  runsCode: true,
  isRandom: true,
  use: "workloads",
  prompts: [PROMPTS, FEEDBACK_PROMPTS, AUTHOR_PROMPTS].flatMap(Object.values),
  findLanguagePrompts: ({ environment }) => ({ templates: [nameLanguagePrompt(environment.recipe.ecosystem)] }),
  reasons: writtenReasons,
  async run(input, settings, context) {
    const { progress, source } = context;
    const { change, environment } = input;
    const { ecosystem } = environment.recipe;
    const free = restoreSearch(input.found);
    const material = await gatherMaterial(input, settings.written, source);
    const workbench = new Workbench(input, settings, context);
    // Other candidates get the machine while the model thinks, so no sandbox may stay.
    const model: Model = {
      begin: (...prompt) => context.model.begin(...prompt),
      render: (...prompt) => context.model.render(...prompt),
      act: (...question) => workbench.close().then(() => context.model.act(...question)),
      answer: (...question) => workbench.close().then(() => context.model.answer(...question)),
    };
    const subject = [change, environment.recipe, environment.changed, environment.cores, toCheckSettings(settings)];
    const options: WriterOptions = {
      ...{ model, progress, material, settings },
      found: free.kept.filter((checked) => !isCompanion(checked)),
      inspect: (workload) => checkScript(workload, material.vocabulary, ecosystem),
      // The result is quoted to the model, and a stage that runs again must ask the same questions.
      async check(proposal: Proposal): Promise<Checked> {
        const { workload } = proposal;
        const found = await context.remember(["check", subject, workload.code], async () => {
          const { cases, untried } = await workbench.compare(proposal);
          return { cases, untried };
        });
        const api = getEcosystem(ecosystem).findApi(workload.code, environment.recipe.modules);
        return { proposal: api ? { ...proposal, workload: { ...workload, api } } : proposal, ...found };
      },
    };
    const finish = (writing: Writing) => concludeWriting(writing, free, options, input, context);
    try {
      if (!usesAuthor(settings)) return await finish(await new Writer(options).write());
      const seesDiff = settings.written.context.includes("diff");
      const seesAll = seesDiff && settings.author.whole_commit;
      const after = seesAll ? change.commit : (await makeTrees(source, change)).expert;
      const trees: NamedTrees = {
        source,
        trees: { before: change.base, ...(seesDiff && { after }) },
        rank: (path) => SEARCH_ORDER.indexOf(getEcosystem(ecosystem).findRole(path)),
      };
      return await new Author({
        ...{ ...options, trees, workbench, conclude: finish },
        history: new ActionHistory([subject, trees.trees], context.remember),
        otherEdits: seesAll ? await showOtherEdits(source, change) : "",
        freeDrop: input.free_drop,
        drops: input.drops ?? [],
      }).write();
    } finally {
      await workbench.close();
    }
  },
};

function toCheckSettings(settings: WorkloadsSettings): CheckSettings {
  const { promising_ratio, memory, max_cases, min_seconds, max_seconds } = settings;
  return { promising_ratio, memory, max_cases, min_seconds, max_seconds };
}

async function concludeWriting(
  writing: Writing,
  free: WorkloadSearch,
  options: WriterOptions,
  input: WrittenInput,
  context: StageContext,
): Promise<WrittenOutcome> {
  const { settings } = options;
  const { kept, tried } = await chooseWritten(writing, free, options, input);
  const gained = kept.some((checked) => isPromising(checked, settings.promising_ratio));
  const [badAnswer] = writing.badAnswers;
  // The lost answer might have been the one that works.
  if (badAnswer && !(gained && kept.length >= settings.least) && !tried.some(findChange)) throw badAnswer;

  const notes = [...free.notes, ...writing.notes.map((note) => `written: ${note}`)];
  const search: WorkloadSearch = { ...free, tried: [...free.tried, ...tried], kept, notes };
  if (wantsNeighbours(search, settings) && !wantsNeighbours(free, settings)) {
    const near = await rememberNeighbours(input, free, settings, context);
    search.neighbours = near.neighbours;
    notes.push(...near.notes);
  }
  const outcome = conclude(search, input.environment, settings.least);
  const { probes = [] } = writing.submitted ?? {};
  if (outcome.status === "kept" && probes.length > 0) return { ...outcome, output: { ...outcome.output, probes } };
  if (outcome.status !== "dropped" || outcome.reason === "behaviour_changed" || kept.length > 0) return outcome;
  return { ...outcome, reason: writing.gaveUp ? "author_gave_up" : "none_written", detail: writing.notes.at(-1) };
}

async function chooseWritten(
  writing: Writing,
  free: WorkloadSearch,
  { found, settings, check }: WriterOptions,
  { environment }: WrittenInput,
): Promise<Pick<WorkloadSearch, "kept" | "tried">> {
  const { tried, usable, submitted } = writing;
  if (tried.some(findChange)) return { kept: [], tried };
  if (usable.length === 0) return { kept: free.kept, tried };
  const distinct = withoutNearDuplicates(found, usable);
  // Real use seldom gains most, so what the author chose stays whatever its rank.
  const own = submitted ? distinct.filter((checked) => usable.includes(checked)) : [];
  const chosen = [...new Set([...chooseWorkloads(distinct, settings), ...own])];
  // What the free stage could vary, it has.
  const isNew = listLackingCompanion(chosen, settings).some((checked) => !found.includes(checked));
  const companion = isNew
    ? await findCompanion(chosen, { check, settings, secret: environment.changed })
    : { tried: [], kept: free.kept.filter(isCompanion) };
  return { kept: [...chosen, ...companion.kept], tried: [...tried, ...companion.tried] };
}

/** For a candidate whose first gain is a written workload's. */
function rememberNeighbours(
  { change, environment: { recipe, changed, cores } }: WrittenInput,
  free: WorkloadSearch,
  all: WorkloadsSettings,
  { engine, source, remember }: StageContext,
): Promise<Neighbours> {
  const settings = workloadsSlice(all);
  const excluded = [...new Set(free.tried.map(({ proposal }) => proposal.origin))].sort();
  return remember(["neighbours", change, recipe, changed, cores, settings, excluded], async () => {
    const trees = await makeTrees(source, change);
    const images = await buildSides(engine, recipe, trees);
    const ecosystem = getEcosystem(recipe.ecosystem);
    return withSandbox(engine, images.base, (sandbox) =>
      withSides(engine, images, recipe, { sandboxes: 1, trusted: true, cores }, (sides) =>
        findNeighbours(ecosystem, { base: { sandbox, recipe }, trees, changed }, free, { ...sides, changed, settings }),
      ),
    );
  });
}
