import type { Metric } from "../../bench/metric.js";
import type { Case } from "../../bench/sample.js";
import type { LineRange, Probe } from "../../ecosystems/probes.js";
import type { Hardening } from "../../formats/hardening.js";
import type { Measurement } from "../items.js";
import { replay } from "./replay.js";
import type { TrueSamples } from "./true-samples.js";

export interface ProbedFunction extends LineRange {
  unrun: number[];
}

export interface HardenStory extends Hardening {
  /** What the search for probes and mutants found and left out. An outcome of the first release has none. */
  notes?: string[];
  /** Mutants that matter and that no check caught, each with its patch. */
  survivors?: string[];
  /** The changed and the costly functions, each with the lines that no probe ran. */
  probed?: ProbedFunction[];
}

export interface GainingCase extends Case {
  /** The metric in which it gains, time before memory, and by how much. */
  metric: Metric;
  ratio: number;
}

type Removal = Hardening["removed"][number];

/** A task under attack: what is left of it, and what has happened. */
export class Attack {
  readonly story: HardenStory & { notes: string[] } = {
    sabotages: [],
    mutants: [],
    replays: [],
    removed: [],
    searched: [],
    notes: [],
  };

  /** Undefined unless the expert has been probed. */
  probes?: Probe[];

  constructor(public measurement: Measurement) {}

  /** Each workload's targets, the quickest first. A guard offers no gain, so it is not attacked. */
  targets(): [GainingCase, ...GainingCase[]][] {
    const { workloads, evidence } = this.measurement;
    return workloads.flatMap(({ workload, cases }) => {
      const [first, ...rest] = cases
        .flatMap(({ index }) => {
          const entries = evidence.cases.filter((entry) => entry.workload === workload.name && entry.index === index);
          const gains = entries.filter(({ verdict }) => verdict === "improved");
          const seconds = entries.find(({ metric }) => metric === "time")?.base[0] ?? 0;
          const gain = gains.find(({ metric }) => metric === "time") ?? gains[0];
          return gain && !workload.guard_only
            ? [{ workload, index, metric: gain.metric, ratio: gain.ratio, seconds }]
            : [];
        })
        .sort((a, b) => a.seconds - b.seconds);
      return first ? [[first, ...rest]] : [];
    });
  }

  cases(): Case[] {
    return this.measurement.workloads.flatMap(({ workload, cases }) => cases.map(({ index }) => ({ workload, index })));
  }

  /** Without `indices`, the whole workload goes. */
  remove(name: string, weakness: Removal["weakness"], detail: string, indices?: number[]): void {
    const { workloads, evidence } = this.measurement;
    const cases = indices ?? this.cases().flatMap(({ workload, index }) => (workload.name === name ? [index] : []));
    const stays = (workload: string, index: number): boolean => workload !== name || !cases.includes(index);
    this.story.removed.push({ workload: name, cases, weakness, detail });
    this.measurement = {
      ...this.measurement,
      workloads: workloads
        .map((valid) => ({ ...valid, cases: valid.cases.filter(({ index }) => stays(valid.workload.name, index)) }))
        .filter((valid) => valid.cases.length > 0),
      evidence: { ...evidence, cases: evidence.cases.filter(({ workload, index }) => stays(workload, index)) },
    };
  }

  async replay(truths: TrueSamples): Promise<void> {
    for (const targets of this.targets()) {
      const { name } = targets[0].workload;
      const replays = [];
      for (const target of targets) replays.push(await replay(target, truths));
      this.story.replays.push(...replays);
      const weak = replays.filter(({ verdict }) => verdict === "accepted");
      if (!weak[0]) continue;
      const detail = `one memorized result is right for most of ${weak[0].seeds} seeds`;
      this.remove(
        name,
        "replayable",
        detail,
        weak.length < replays.length ? weak.map(({ index }) => index) : undefined,
      );
    }
  }
}
