import { storeProbe } from "../../formats/stored-probe.js";
import { sha256 } from "../../store/hash.js";
import type { ModelStage, Outcome, Stage } from "../contract.js";
import type { Change, Measurement } from "../items.js";
import { nameLanguagePrompt } from "../language-prompt.js";
import { makeTrees } from "../sides.js";
import { statementTemplate } from "../statement.js";
import type { HardenStory } from "./attack.js";
import { type HardenReason, type HardenSubject, harden, hardenReasons } from "./harden.js";
import type { HardenSettings } from "./settings.js";
import { PROBE_PROMPTS, type ProbeGaps, ProbeWriter } from "./written-probes.js";

export type { HardenStory };

export interface HardenInput extends Omit<HardenSubject, "trees"> {
  change: Change;
}

export const hardenStage: Stage<HardenInput, HardenSettings, Measurement, HardenReason, HardenStory> = {
  name: "harden",
  version: `10-${sha256(statementTemplate)}`,
  runsCode: true,
  isRandom: true,
  reasons: hardenReasons,
  async run({ change, ...subject }, settings, context) {
    return harden({ ...subject, trees: await makeTrees(context.source, change) }, settings, context);
  },
};

/** Null unless the task has probes, and more of them could strengthen or save it. */
export function findProbeGaps(outcome: Outcome<Measurement, HardenReason, HardenStory>): ProbeGaps | null {
  const isUnproved = outcome.status === "dropped" && ["sabotage_unnoticed", "not_attacked"].includes(outcome.reason);
  const story = outcome.status === "kept" || isUnproved ? outcome.story : undefined;
  return story?.probed ? { functions: story.probed, survivors: story.survivors ?? [] } : null;
}

/** Has the free stage's version, so that the two share the mutants and recordings that they remember. */
export const writtenProbesStage: ModelStage<
  HardenInput & { gaps: ProbeGaps },
  HardenSettings,
  Measurement,
  HardenReason,
  HardenStory
> = {
  ...hardenStage,
  use: "probes",
  prompts: PROBE_PROMPTS,
  findLanguagePrompts: ({ change }) => ({ templates: [nameLanguagePrompt(change.ecosystem)] }),
  async run({ change, gaps, ...given }, settings, context) {
    const subject = { ...given, trees: await makeTrees(context.source, change) };
    const writer = new ProbeWriter(subject, context);
    await writer.write(gaps);
    const { notes, unstorable } = writer;
    const probes = [...(subject.measurement.probes ?? []), ...writer.probes.map(storeProbe)];
    const outcome = await harden({ ...subject, measurement: { ...subject.measurement, probes } }, settings, context);
    outcome.story?.notes?.push(...notes.map((note) => `written: ${note}`));
    if (outcome.status === "dropped" || unstorable.length === 0) return outcome;
    const detail = `a mutant is wrong on an input that cannot be stored: ${unstorable[0]}`;
    return { status: "dropped", reason: "sabotage_unnoticed", detail, story: outcome.story };
  },
};
