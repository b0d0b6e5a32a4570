// Rejection sampling: a model with no tools writes scripts, and each that fails is sent back.

import { z } from "zod";
import type { Proposal, Workload } from "../../../ecosystems/workload.js";
import { AnswerPending, BadAnswer, type Conversation, continueWith, type Model } from "../../../llm/contract.js";
import { cut } from "../../../llm/cut.js";
import type { Outcome } from "../../contract.js";
import type { Workloads } from "../../items.js";
import { nameLanguagePrompt } from "../../language-prompt.js";
import { type Checked, findChange, isPromising } from "../case-check.js";
import type { WorkloadsReason, WorkloadsStory } from "../outcome.js";
import { hasEnough, type WorkloadQuota } from "../search.js";
import { AIM_SECONDS, type WorkloadsSettings } from "../settings.js";
import { gatherEvidence, renderFeedback, summarizeCheck } from "./evidence.js";
import type { PromptMaterial } from "./material.js";
import { isUsable, reviewScript, toWorkload } from "./review.js";
import { type BrokenRule, isNearDuplicate } from "./rules.js";

export const PROMPTS = {
  write: "workload",
  repair: "workload-repair",
  rules: "workload-rules",
  change: "workload-change",
};
const MAX_SHOWN = { survivors: 4, characters: 4_000 };

/** The bar is higher than the free stage's, since a gain just over that one seldom passes the gate. */
export function toQuota({ wanted, written }: WorkloadsSettings): WorkloadQuota {
  return { wanted, promising_ratio: written.promising_ratio };
}

const answerSchema = z.object({
  analysis: z.string().describe("Which work the change saves, and which inputs make that work dominate."),
  name: z.string().describe("A few lower-case words joined by underscores, saying what the script does."),
  code: z.string().nullable().describe("The whole script, or null if no input can show a gain that reaches the ratio."),
});
type Answer = z.infer<typeof answerSchema>;

export interface WriterOptions {
  model: Model;
  material: PromptMaterial;
  settings: WorkloadsSettings;
  /** What the free sources kept. */
  found: Checked[];
  inspect(workload: Workload): BrokenRule[];
  check(proposal: Proposal): Promise<Checked>;
  progress(activity: string): void;
}

export interface Writing {
  /** Every script that was run. */
  tried: Checked[];
  /** Those that have a valid case and break no rule, with or without a gain. */
  usable: Checked[];
  notes: string[];
  badAnswers: BadAnswer[];
  /** Present if the author chose the usable ones itself. */
  submitted?: { probes: string[] };
  gaveUp?: boolean;
}

export type WrittenOutcome = Outcome<Workloads, WorkloadsReason | "none_written" | "author_gave_up", WorkloadsStory>;

/** The values of an opening prompt, with the parts that the writer's and the author's have in common. */
export function renderShared({ model, material, settings }: WriterOptions, inHand: Checked[]): Record<string, unknown> {
  const { max_seconds, memory, written } = settings;
  const { promising_ratio } = written;
  const survivors = inHand
    .filter((checked) => isPromising(checked, promising_ratio))
    .slice(-MAX_SHOWN.survivors)
    .map(({ proposal: { workload } }) => cut(workload.code, MAX_SHOWN.characters));
  const facts = { ...material.values, aim_ms: 1_000 * AIM_SECONDS, max_seconds, memory, promising_ratio, survivors };
  const values = { ...facts, language_rules: model.render(nameLanguagePrompt(material.values.language), facts) };
  return { ...values, rules: model.render(PROMPTS.rules, values), change: model.render(PROMPTS.change, values) };
}

/** One sample's conversation: a first script, and its repairs. */
interface Thread {
  label: string;
  subject: string;
  sample: number;
  conversation: Conversation;
}

/**
 * The conversations move in step, and their answers are judged in a fixed order. What is asked next therefore never
 * depends on which answer came first, and a stage that is run again asks the same questions.
 */
export class Writer {
  private readonly writing: Writing = { tried: [], usable: [], notes: [], badAnswers: [] };
  private readonly fruitful = new Set<string>();

  constructor(private readonly options: WriterOptions) {}

  async write(): Promise<Writing> {
    const { rounds, repairs } = this.options.settings.written;
    let { subjects } = this.options.material;
    for (let round = 0; round < rounds && !this.isDone(); round++) {
      let threads = subjects.flatMap((subject) => this.begin(subject, round));
      for (let repair = 0; repair <= repairs && threads.length > 0 && !this.isDone(); repair++) {
        threads = await this.step(threads, repair);
      }
      // A bad answer is not stored. The next round quotes the survivors, so a resumed run would ask it differently.
      if (this.writing.badAnswers.length > 0) break;
      // Where every repair failed, asking afresh would only pay for the same failures.
      subjects = subjects.filter((subject) => this.fruitful.has(subject));
      this.fruitful.clear();
    }
    return this.writing;
  }

  private begin(subject: string, round: number): Thread[] {
    const { model, material, settings } = this.options;
    const { written } = settings;
    const values = renderShared(this.options, this.survivors());
    return Array.from({ length: written.samples }, (_, at) => {
      const sample = round * written.samples + at;
      return {
        label: `subject ${material.subjects.indexOf(subject) + 1}, sample ${sample + 1}`,
        subject,
        sample,
        conversation: model.begin(PROMPTS.write, { ...values, subject, sample }),
      };
    });
  }

  /** Asks every thread, judges the answers, and returns the threads that need a repair. */
  private async step(threads: Thread[], repair: number): Promise<Thread[]> {
    const { model, progress } = this.options;
    progress(`asking for ${threads.length} ${repair === 0 ? "workloads" : "repairs"}`);
    const replies = await Promise.allSettled(
      threads.map(({ conversation, sample }) => model.answer(conversation, answerSchema, sample)),
    );
    const errors = replies.flatMap((reply) => (reply.status === "rejected" ? [reply.reason] : []));
    const stops = errors.filter((error) => !(error instanceof BadAnswer));
    if (stops.length > 0) throw stops.find((error) => !(error instanceof AnswerPending)) ?? stops[0];

    const unfinished: Thread[] = [];
    for (const [at, reply] of replies.entries()) {
      if (this.isDone()) break;
      const thread = threads[at] as Thread;
      const origin = repair === 0 ? thread.label : `${thread.label}, repair ${repair}`;
      if (reply.status === "rejected") {
        this.writing.badAnswers.push(reply.reason);
        this.writing.notes.push(`${origin}: no usable answer: ${reply.reason.message}`);
        continue;
      }
      const feedback = await this.judge(reply.value.value, thread.subject, origin);
      if (feedback === null) continue;
      unfinished.push({ ...thread, conversation: continueWith(thread.conversation, reply.value.turn, feedback) });
    }
    return unfinished;
  }

  /** Returns what to tell the model, or null if the thread is over. */
  private async judge(answer: Answer, subject: string, origin: string): Promise<string | null> {
    const { model, settings, inspect, check, progress } = this.options;
    const note = (text: string): null => {
      this.writing.notes.push(`${origin}: ${text}`);
      return null;
    };
    if (!answer.code?.trim()) return note(`the model sees no gain to show: ${cut(answer.analysis, 300)}`);
    const workload = toWorkload(answer.name, answer.code);
    const twin = this.survivors().find(({ proposal }) => isNearDuplicate(proposal.workload.code, workload.code));
    if (twin) return note(`nearly the same as ${twin.proposal.workload.name}`);

    progress(`checking ${workload.name}`);
    const review = await reviewScript({ workload, origin }, inspect, check);
    const { checked } = review;
    if (checked) this.writing.tried.push(checked);
    if (isUsable(review)) this.writing.usable.push(review.checked);
    note(summarizeCheck(review));
    if (checked && this.survivors().includes(checked)) {
      this.fruitful.add(subject);
      return null;
    }
    const feedback = renderFeedback(model, review, settings);
    return model.render(PROMPTS.repair, { ...gatherEvidence(review, settings), feedback });
  }

  private survivors(): Checked[] {
    const { promising_ratio } = toQuota(this.options.settings);
    return [...this.options.found, ...this.writing.usable].filter((checked) => isPromising(checked, promising_ratio));
  }

  private isDone(): boolean {
    return this.writing.tried.some(findChange) || hasEnough(this.survivors(), toQuota(this.options.settings));
  }
}
