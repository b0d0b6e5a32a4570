// Compares work that is in an exact ratio, to count the gains that are missed and the error of those that are found.

import { isFaster } from "../../src/commands/calibrate/comparison.js";
import type { CalibrationWorkload } from "../../src/commands/calibrate/workloads.js";
import { median } from "../../src/stats/index.js";
import { estimateShare } from "../../src/stats/rate.js";
import type { Bench } from "./bench.js";
import { besideBusyProcesses } from "./load.js";
import { recordingsOf, subjectsOf } from "./subjects.js";
import { DEAR_SHARE, realTrial, replayedTrials, type Trial } from "./trials.js";

const BUSY_PROCESSES = 6;

/** All of it is beside load. */
export async function power(bench: Bench): Promise<object> {
  const { flags } = bench;
  const settings = bench.settings.measure;
  const { bundled, all } = await subjectsOf(bench);
  const recordings = (await recordingsOf(bench, all)).filter(({ loaded }) => loaded);
  const gain = 1.3;
  const real: Trial[] = [];
  for (let turn = 0; turn < flags.gainComparisons; turn++) {
    const subject = bundled[turn % bundled.length] as CalibrationWorkload;
    real.push(
      await realTrial(bench, { journal: "power", label: String(turn + 1), subject, loaded: true, gain, settings }),
    );
  }
  bench.note("replaying");
  const count = Math.ceil(flags.replays * DEAR_SHARE);
  const { trials, overlap } = await replayedTrials(bench, recordings, count, settings, gain);
  return { gain, real: figuresOf(real, gain), replayed: { ...figuresOf(trials, gain), overlap } };
}

/** A known 5× on a crowded core, where the longer call waits more. */
export async function crowded(bench: Bench): Promise<object> {
  const { bundled } = await subjectsOf(bench);
  const trials: Trial[] = [];
  for (let turn = 0; turn < bench.flags.gainComparisons; turn++) {
    const subject = bundled[turn % bundled.length] as CalibrationWorkload;
    const trial = {
      label: String(turn + 1),
      subject,
      loaded: false,
      gain: 5,
      settings: bench.settings.measure,
    } as const;
    trials.push(await besideBusyProcesses(BUSY_PROCESSES, () => realTrial(bench, { journal: "crowded", ...trial })));
  }
  return {
    ...figuresOf(trials, 5),
    within_5_percent: estimateShare(trials, ({ speedup }) => Math.abs((speedup ?? 0) / 5 - 1) <= 0.05),
    covered: estimateShare(trials, ({ interval }) => interval !== undefined && interval[0] <= 5 && 5 <= interval[1]),
  };
}

function figuresOf(trials: Trial[], gain: number): object {
  const published = trials.flatMap(({ speedup }) => speedup ?? []);
  const missed = trials.filter((trial) => !isFaster(trial));
  return {
    found: estimateShare(trials, isFaster),
    missed_in_screening: missed.filter(({ rounds }) => rounds.confirmation === 0).length,
    median_speedup: median(published),
    median_error: median(published.map((speedup) => Math.abs(speedup / gain - 1))),
  };
}
