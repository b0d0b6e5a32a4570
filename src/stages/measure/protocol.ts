// Compares base and expert on a candidate's cases: a screen, then confirmation, then the verdict.

import type { Metric } from "../../bench/metric.js";
import type { Case } from "../../bench/sample.js";
import { type CaseEvidence, followsPeerRules } from "../../formats/task.js";
import type { StageContext } from "../contract.js";
import { sampleInBlocks } from "./blocks.js";
import { assessNeed, sampleTracks, type Track } from "./confirm.js";
import { judgeCandidate } from "./findings.js";
import { findRefusal, findRepeatedFault, type MeasuredCase, type Refusal } from "./refusal.js";
import { countRounds, listPasses, noSamples, type SamplerPair, type Samples } from "./sampling.js";
import { type Screening, screen, survives } from "./screen.js";
import { leastRounds, type MeasureSettings, SCREEN_RATIO } from "./settings.js";

/** The share of `max_seconds` that putting the other cases on record may take, beyond their first rounds. */
const RECORD_SHARE = 0.1;

/** Each call gives fresh sandboxes, this many a side. */
export type WithSamplers = <T>(sandboxes: number, use: (samplers: SamplerPair) => Promise<T>) => Promise<T>;

export interface Compared {
  /** The metrics in which the change makes a task. Empty if it makes none. */
  improves: Metric[];
  /** With a task, every sound case in every metric. Without one, only what survived the screen. */
  cases: CaseEvidence[];
  /** For each case, in the order given. */
  records: MeasuredCase[];
  /** Why the change makes no task, where that is not for want of a gain inside the clock. */
  refusal?: Refusal;
}

interface Confirmation {
  samples: Samples[];
  /** Whether the cases that failed the screen were sampled too. */
  complete: boolean;
  /** The gate's ratio at the time. Cases that could not reach it were given up. */
  givenUpBelow: number;
}

/** Screens, confirms and judges. `remember` may keep the samples, so that another gate judges them again. */
export async function compareCases(
  withSamplers: WithSamplers,
  cases: Case[],
  settings: MeasureSettings,
  remember: StageContext["remember"] = (_key, compute) => compute(),
): Promise<Compared> {
  const screening = pickScreening(settings);
  const screened =
    screening.rounds === 0
      ? cases.map(noSamples)
      : await remember(["screen", screening], () => withSamplers(1, (samplers) => screen(samplers, cases, screening)));

  let confirmed = cases.map(noSamples);
  if (planTracks(cases, screened, confirmed, settings).some(({ role }) => role === "contender")) {
    const { gate: _gate, test_seconds: _seconds, broken_tests: _broken, test_scope: _scope, ...sampling } = settings;
    // The screen does without: no net gain exceeds the timed one, and forking a heavy tree's imports is quicker.
    const netOver = followsPeerRules(settings) ? undefined : settings.sandboxes;
    const confirmation = await remember(
      ["confirm", screened, sampling],
      () =>
        withSamplers(settings.sandboxes, (samplers) => confirm({ ...samplers, netOver }, cases, screened, settings)),
      (stored) => suffices(stored, cases, screened, settings),
    );
    confirmed = confirmation.samples;
  }

  const { findings, improves } = judgeCandidate(cases, confirmed, settings);
  const judged = cases.map(({ workload, index }, at) => ({
    workload,
    index,
    screen: screened[at] as Samples,
    confirmation: confirmed[at] as Samples,
    findings: findings[at] ?? [],
  }));
  const refusal = findRefusal(judged, settings);
  const lost = new Set(judged.filter(findRepeatedFault).map(({ workload }) => workload.name));
  const records = judged.map(({ workload, index: _index, ...record }) =>
    !refusal && lost.has(workload.name) ? withLostWorkload(record) : record,
  );
  return {
    improves: refusal ? [] : improves,
    cases: records
      .flatMap((record) => record.findings)
      .map(({ failed_on: _failure, outweighed: _why, ...evidence }) => evidence),
    records,
    ...(refusal && { refusal }),
  };
}

/** The expert differs on a workload that gains nothing, so none of its cases is a guard. */
function withLostWorkload({ screen, confirmation }: MeasuredCase): MeasuredCase {
  const fault = { kind: "unfinished", detail: "the expert differs on another case of its workload" } as const;
  return { screen, confirmation: screen.fault ? confirmation : { fault, ...confirmation }, findings: [] };
}

async function confirm(
  samplers: SamplerPair,
  cases: Case[],
  screened: Samples[],
  settings: MeasureSettings,
): Promise<Confirmation> {
  const family = familySize(cases);
  if (settings.order === "blocks") {
    const sound = cases.filter((_, at) => !screened[at]?.fault);
    const taken = await sampleInBlocks(samplers, sound, settings, family);
    return { samples: cases.map((one) => taken[sound.indexOf(one)] ?? noSamples()), complete: true, givenUpBelow: 0 };
  }

  const samples = screened.map(({ clock }): Samples => ({ ...noSamples(), clock }));
  const tracks = planTracks(cases, screened, samples, settings);
  const seconds = settings.max_seconds;
  await sampleTracks(
    samplers,
    tracks.filter(({ decides }) => decides),
    settings,
    { activity: "confirming", seconds, family },
  );
  const complete = judgeCandidate(cases, samples, settings).improves.length > 0;
  if (complete) {
    const others = tracks
      .filter((track) => countRounds(track.samples, track.pass) < leastRounds(settings, family, track.pass))
      .map((track): Track => ({ ...track, role: "bystander" }));
    await sampleTracks(samplers, others, settings, { activity: "recording", seconds: RECORD_SHARE * seconds, family });
  }
  return { samples, complete, givenUpBelow: settings.gate.min_ratio };
}

/** A track for each pass of each case that the screen found sound. */
function planTracks(cases: Case[], screened: Samples[], confirmed: Samples[], settings: MeasureSettings): Track[] {
  const screening = pickScreening(settings);
  const passes = listPasses(settings.metrics);
  return cases.flatMap((testCase, at) => {
    const [seen, samples] = [screened[at], confirmed[at]] as [Samples, Samples];
    if (seen.fault) return [];
    const contending = testCase.workload.guard_only ? [] : passes.filter((pass) => survives(seen, pass, screening));
    return passes.map((pass): Track => {
      const role = contending.includes(pass) ? "contender" : "bystander";
      const inFull = pass === "time" && contending.includes("memory");
      return { testCase, pass, samples, role, inFull, decides: contending.length > 0 };
    });
  });
}

/** Samples too few for a new gate are redone whole: topping up the undecided would raise the false accepts. */
function suffices(stored: Confirmation, cases: Case[], screened: Samples[], settings: MeasureSettings): boolean {
  const family = familySize(cases);
  const tracks = planTracks(cases, screened, stored.samples, settings).filter(({ decides }) => decides);
  const isShort = (track: Track): boolean =>
    settings.order === "blocks"
      ? !track.samples.fault && countRounds(track.samples, "time") < leastRounds(settings, family, "time")
      : assessNeed(track, settings, family).required;
  return (
    stored.givenUpBelow <= settings.gate.min_ratio &&
    !tracks.some(isShort) &&
    (stored.complete || judgeCandidate(cases, stored.samples, settings).improves.length === 0)
  );
}

/** The screen must not throw away what the gate would take. */
function pickScreening({ metrics, screen_rounds, gate }: MeasureSettings): Screening {
  return { metrics, rounds: screen_rounds, leastRatio: Math.min(SCREEN_RATIO, gate.min_ratio) };
}

function familySize(cases: Case[]): number {
  return cases.filter(({ workload }) => !workload.guard_only).length;
}
