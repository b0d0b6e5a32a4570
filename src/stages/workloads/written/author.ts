// The author: one conversation in which a model reads the change, runs its scripts on both sides, and submits them.

import { z } from "zod";
import type { ActionHistory } from "../../../agent/history.js";
import { type AgentTool, runAgent, type ToolOutcome } from "../../../agent/loop.js";
import { makeReadTool, makeSearchTool, type NamedTrees } from "../../../agent/tree-tools.js";
import { getEcosystem } from "../../../ecosystems/registry.js";
import { cut } from "../../../llm/cut.js";
import { hashJson } from "../../../store/hash.js";
import type { LaterDrop } from "../../items.js";
import { PROBE_LIMITS } from "../../probe-scripts.js";
import { findChange, isPromising } from "../case-check.js";
import { describeProfile } from "../change-profile.js";
import type { Workbench } from "../workbench.js";
import { renderFeedback, summarizeCheck } from "./evidence.js";
import { isUsable, reviewScript, type ScriptReview, toWorkload, unfence } from "./review.js";
import { renderShared, type WriterOptions, type Writing, type WrittenOutcome } from "./writer.js";

export const AUTHOR_PROMPTS = { begin: "author", result: "author-result" };
const REASON_CHARACTERS = 600;

const compareSchema = z.object({
  name: z.string().describe("Two to four lower-case words joined by underscores, saying what the script does."),
  code: z.string().describe("The whole script."),
});
const profileSchema = z.object({
  name: z.string().describe("That of a script that has been run."),
  case: z.int().describe("The case's number, as its results give it."),
});
const submitSchema = z.object({
  workloads: z.array(
    z.object({
      name: compareSchema.shape.name,
      code: z.string().nullable().describe("The whole script, or null for the last one that ran under this name."),
    }),
  ),
  probes: z.array(z.string()).describe("Whole scripts."),
});
const giveUpSchema = z.object({ reason: z.string() });

export interface AuthorOptions extends WriterOptions {
  trees: NamedTrees;
  workbench: Pick<Workbench, "profile" | "checkProbe">;
  history: ActionHistory;
  /** The commit's edits to tests, benchmarks, changelogs and the like. */
  otherEdits: string;
  /** What the later stages made of the free sources' workloads, if those got so far. */
  freeDrop?: LaterDrop;
  /** And of the author's submissions so far. */
  drops: LaterDrop[];
  /** The stage's outcome, if this is all that gets written. */
  conclude(writing: Writing): Promise<WrittenOutcome>;
}

/** Null leaves the outcome to what is in hand. */
type Ending = WrittenOutcome | null;

/**
 * A submission ends the stage, so that the later stages judge it as they do any workloads. If one of them drops it, the
 * pipeline runs this stage again with that drop. The conversation is then replayed from what was stored, and goes on.
 */
export class Author {
  private readonly writing: Writing = { tried: [], usable: [], notes: [], badAnswers: [] };
  /** The last script under each name. */
  private readonly scripts = new Map<string, ScriptReview>();
  private lastDropped?: WrittenOutcome & { status: "kept" };

  constructor(private readonly options: AuthorOptions) {}

  async write(): Promise<WrittenOutcome> {
    const { model, settings, history, trees, otherEdits, freeDrop, conclude } = this.options;
    const { writing } = this;
    const aids = [makeReadTool(trees), makeSearchTool(trees, history), this.makeCompareTool(), this.makeProfileTool()];
    const { profile, drivers } = getEcosystem(this.options.material.values.language);
    const offered: string[] = settings.author.tools.filter((name) => profile || name !== "profile");
    const opening = model.begin(AUTHOR_PROMPTS.begin, {
      ...renderShared(this.options, this.options.found),
      tools: offered,
      replies: settings.author.max_steps,
      most_workloads: settings.wanted,
      most_probes: PROBE_LIMITS.scripts,
      is_compiled: drivers !== undefined,
      other_edits: otherEdits,
      free_drop: freeDrop
        ? model.render(AUTHOR_PROMPTS.result, { kind: "drop", result: freeDrop, replies_left: null })
        : "",
    });
    const tools = [...aids.filter(({ name }) => offered.includes(name)), this.makeSubmitTool(), this.makeGiveUpTool()];
    const work = await runAgent<Ending>({
      model,
      opening,
      tools,
      resultPrompt: AUTHOR_PROMPTS.result,
      limits: settings.author,
      history,
    });
    if (work.ending === "finished" && work.result) return work.result;
    if (work.ending === "malformed_reply") {
      // The lost answer might have mended what was dropped.
      if (freeDrop || this.lastDropped) throw work.error;
      writing.badAnswers.push(work.error);
    }
    if (work.ending !== "finished") writing.notes.push(`the author ended at reply ${work.steps}: ${work.ending}`);
    this.lastDropped?.story?.notes.push(`written: ${writing.notes.at(-1)}`);
    if (this.lastDropped) return this.lastDropped;
    return conclude({ ...writing, usable: [...this.scripts.values()].filter(isUsable).map(({ checked }) => checked) });
  }

  private makeCompareTool(): AgentTool<Ending, typeof compareSchema> {
    return {
      name: "compare",
      description: "Runs every case of a workload before and after the change. Gives times, the result and any errors.",
      input: compareSchema,
      run: async ({ name, code }) => {
        const review = await this.review(name, code);
        return (await this.endIfChanged()) ?? { kind: "scripts", result: [this.describe(review)] };
      },
    };
  }

  private makeProfileTool(): AgentTool<Ending, typeof profileSchema> {
    const { history, workbench, progress, trees } = this.options;
    return {
      name: "profile",
      description: "Shows where one case spends its time, and which of the edited lines it runs.",
      input: profileSchema,
      run: async ({ name, case: index }) => {
        const checked = this.find(name)?.checked;
        if (!checked) return { kind: "unknown_script", result: [...this.scripts.keys()] };
        const indices = checked.cases.map((check) => check.index);
        if (!indices.includes(index)) return { kind: "unknown_case", result: indices };
        const { workload } = checked.proposal;
        progress(`profiling ${workload.name}`);
        const found = await history.perform({ profile: workload.code, index }, () =>
          workbench.profile({ workload, index }),
        );
        if (!found) throw new Error("The author was given a language that has no profile.");
        const after = "after" in trees.trees ? describeProfile(found.expert) : "";
        return { kind: "profile", result: { before: describeProfile(found.base), after } };
      },
    };
  }

  private makeSubmitTool(): AgentTool<Ending, typeof submitSchema> {
    return {
      name: "submit",
      description: "Puts workloads and probes through every check. If they pass, the work is done.",
      input: submitSchema,
      run: (submission) => this.submit(submission),
    };
  }

  private makeGiveUpTool(): AgentTool<Ending, typeof giveUpSchema> {
    return {
      name: "give_up",
      description: "Ends the work, when no use of the public API can show a gain. The reason is shown to the user.",
      input: giveUpSchema,
      isInstant: true,
      run: async ({ reason }) => {
        this.writing.notes.push(`the author gave up: ${cut(reason, REASON_CHARACTERS)}`);
        this.writing.gaveUp = true;
        return { finished: null };
      },
    };
  }

  private async submit({ workloads, probes: given }: z.output<typeof submitSchema>): Promise<ToolOutcome<Ending>> {
    const { settings, found, drops, conclude } = this.options;
    if (workloads.length > settings.wanted || given.length > PROBE_LIMITS.scripts) {
      return { kind: "too_many", result: { workloads: settings.wanted, probes: PROBE_LIMITS.scripts } };
    }
    const reviews = new Set<ScriptReview>();
    for (const { name, code } of workloads) {
      const review = code === null ? this.find(name) : await this.review(name, code);
      if (!review) return { kind: "unknown_script", result: [...this.scripts.keys()] };
      reviews.add(review);
      const ending = await this.endIfChanged();
      if (ending) return ending;
    }
    const probes = given.map(unfence);
    const faults = await this.checkProbes(probes);
    const usable = [...reviews].filter(isUsable).map(({ checked }) => checked);
    const gains = [...found, ...usable].some((checked) => isPromising(checked, settings.promising_ratio));
    if (usable.length < reviews.size || faults.length > 0 || !gains) {
      const scripts = [...reviews].filter((review) => !gains || !isUsable(review)).map((one) => this.describe(one));
      return { kind: "not_ready", result: { scripts, probes: faults, gains } };
    }

    this.writing.notes.push(`submitted: ${usable.map(({ proposal }) => proposal.workload.name).join(", ")}`);
    const outcome = await conclude({ ...this.writing, usable, submitted: { probes } });
    if (outcome.status === "dropped" && outcome.reason === "too_few_workloads") {
      return { kind: "too_few", result: settings.least };
    }
    if (outcome.status !== "kept") return { finished: outcome };
    const drop = drops.find((each) => each.workloads === hashJson(outcome.output));
    if (!drop) return { finished: outcome };
    this.lastDropped = outcome;
    this.writing.notes.push(`the submission was dropped as ${drop.reason}: ${drop.detail}`);
    return { kind: "drop", result: drop };
  }

  private async checkProbes(probes: string[]): Promise<string[]> {
    const { history, workbench, progress } = this.options;
    const faults: string[] = [];
    for (const [at, probe] of probes.entries()) {
      progress("checking a probe");
      const fault =
        probe.length > PROBE_LIMITS.characters
          ? `it has more than ${PROBE_LIMITS.characters} characters`
          : await history.perform({ probe }, () => workbench.checkProbe(probe));
      if (fault !== null) faults.push(`Probe ${at + 1}: ${fault}`);
    }
    return faults;
  }

  private async review(name: string, code: string): Promise<ScriptReview> {
    const { history, inspect, check, progress } = this.options;
    const workload = toWorkload(name, code);
    const earlier = this.scripts.get(workload.name);
    if (earlier?.workload.code === workload.code) return earlier;
    const origin = `the author's script ${this.writing.tried.length + 1}`;
    progress(`checking ${workload.name}`);
    const review = await reviewScript({ workload, origin }, inspect, (proposal) =>
      history.perform({ proposal }, () => check(proposal)),
    );
    this.scripts.set(workload.name, review);
    if (review.checked) this.writing.tried.push(review.checked);
    this.writing.notes.push(`${workload.name}: ${summarizeCheck(review)}`);
    return review;
  }

  private find(name: string): ScriptReview | undefined {
    return this.scripts.get(toWorkload(name, "").name);
  }

  /** The author must not get the chance to steer around an input on which the expert is wrong. */
  private async endIfChanged(): Promise<{ finished: Ending } | null> {
    return this.writing.tried.some(findChange) ? { finished: await this.options.conclude(this.writing) } : null;
  }

  private describe(review: ScriptReview): { name: string; feedback: string } {
    const { model, settings } = this.options;
    return { name: review.workload.name, feedback: renderFeedback(model, review, settings) };
  }
}
