// Compares identical code, every other time beside load, and then replays recordings of such comparisons. Replays
// overlap, so they are not independent trials: only the real comparisons have an exact interval.

import { isAccepted, isFaster } from "../../src/commands/calibrate/comparison.js";
import { measureNoise } from "../../src/commands/calibrate/replay.js";
import type { CalibrationWorkload } from "../../src/commands/calibrate/workloads.js";
import { readSettings } from "../../src/config/settings.js";
import type { Bench } from "./bench.js";
import { recordingsOf, subjectsOf } from "./subjects.js";
import { DEAR_SHARE, ratesOf, realTrial, replayedTrials, type Trial } from "./trials.js";

const PRESETS = ["gso", "formulacode", "swe-pro"];

export async function falseAccepts(bench: Bench): Promise<object> {
  const { flags } = bench;
  const { all: subjects } = await subjectsOf(bench);
  const recordings = await recordingsOf(bench, subjects);
  const pipelines: Record<string, object> = {};
  for (const pipeline of ["default", ...PRESETS]) {
    const isPreset = pipeline !== "default";
    const settings = (isPreset ? await readSettings({ pipeline }) : bench.settings).measure;
    const real: Trial[] = [];
    for (let turn = 0; turn < (isPreset ? flags.presetComparisons : flags.comparisons); turn++) {
      const subject = subjects[Math.floor(turn / 2) % subjects.length] as CalibrationWorkload;
      const trial = { label: `${pipeline} ${turn + 1}`, subject, loaded: turn % 2 === 1, gain: 1, settings } as const;
      real.push(await realTrial(bench, { journal: "false-accepts", ...trial }));
    }
    bench.note(`replaying ${pipeline}`);
    const count = Math.ceil(flags.replays * (isPreset ? DEAR_SHARE : 1));
    const { trials, overlap } = await replayedTrials(bench, recordings, count, settings);
    // Replays repeat a few memory passes, so only their verdicts on time count.
    pipelines[pipeline] = { real: figuresOf(real, isAccepted), replayed: { ...figuresOf(trials, isFaster), overlap } };
  }
  // A rule with no correction accepts more often when a commit has several cases.
  return {
    cases_per_comparison: 1,
    pipelines,
    noise: recordings.map((recording) => ({ ...measureNoise(recording), loaded: recording.loaded })),
  };
}

function figuresOf(trials: Trial[], counts: (trial: Trial) => boolean): object {
  const accepted = trials.filter(counts);
  const names = [...new Set(trials.map(({ workload }) => workload))];
  return {
    ...ratesOf(trials, counts),
    reached_confirmation: trials.filter(({ rounds }) => rounds.confirmation > 0).length,
    accepts_by_workload: Object.fromEntries(
      names.map((name) => [name, accepted.filter(({ workload }) => workload === name).length]),
    ),
  };
}
