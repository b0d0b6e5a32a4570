// `perfmine calibrate`: measures this machine's noise, its false accepts and the smallest gain that it can confirm.

import type { Settings } from "../../config/schema.js";
import { InfrastructureError } from "../../errors.js";
import type { ProgressEvent } from "../../runner/events.js";
import { type Session, withSession } from "../../runner/session.js";
import type { EngineKind, Machine } from "../../sandbox/contract.js";
import type { MeasureSettings } from "../../stages/measure/settings.js";
import { estimateShare, type Rate } from "../../stats/rate.js";
import { type CalibrationResult, compareOnce, isAccepted } from "./comparison.js";
import { type Advice, type Conditions, inspectConditions, listAdvice } from "./conditions.js";
import { type Recording, record } from "./recording.js";
import { findSmallestGain, measureNoise, roundsToRecord } from "./replay.js";
import { buildBundledSample, type CalibrationWorkload, inRealSandboxes, readBundledWorkloads } from "./workloads.js";

/** A container takes several times as long to start, and the command should take about a minute with either. */
const DEFAULT_COMPARISONS: Record<EngineKind, number> = { local: 20, docker: 10 };
const RECORDED_WORKLOADS = 2;
/** A preset may use one sandbox, which cannot show how they differ. */
const LEAST_SANDBOXES = 3;

export interface Calibration {
  machine: Machine;
  conditions: Conditions;
  noise: ReturnType<typeof measureNoise>[];
  false_accepts: Rate;
  /** `speedup` is null for a gain that was missed. */
  known_gains: { workload: string; gain: number; speedup: number | null }[];
  smallest_gain: number | null;
  advice: Advice[];
}

export interface CalibrationRequest {
  settings: Pick<Settings, "sandbox" | "measure">;
  workspace: string;
  comparisons?: number;
  signal: AbortSignal;
  onEvent(event: ProgressEvent<never>): void;
}

/** Runs use Docker, so that is what is calibrated. Only bundled code runs here, so the local sandbox can stand in. */
export async function calibrateMachine(request: CalibrationRequest): Promise<Calibration> {
  const { settings, workspace, signal, onEvent } = request;
  const inSession = <T>(kind: EngineKind, use: (session: Session) => Promise<T>): Promise<T> =>
    withSession({ workspace, sandbox: { ...settings.sandbox, kind }, onlySample: true, signal }, use);
  function fallBack(error: unknown): EngineKind {
    if (!(error instanceof InfrastructureError) || signal.aborted) throw error;
    onEvent({ type: "note", text: "Docker is not usable, so the local sandbox is calibrated. `doctor` says why." });
    return "local";
  }
  const kind =
    settings.sandbox.kind ??
    (await inSession("docker", ({ engine }) => engine.inspect()).then(({ sandbox }) => sandbox, fallBack));
  signal.throwIfAborted();
  return inSession(kind, async (session) => {
    const calibration = await calibrateIn(session, settings.measure, request);
    await session.engine.discardBuilds();
    return calibration;
  });
}

async function calibrateIn(
  session: Session,
  settings: MeasureSettings,
  { comparisons = DEFAULT_COMPARISONS[session.engine.kind], onEvent }: CalibrationRequest,
): Promise<Calibration> {
  const note = (text: string): void => onEvent({ type: "note", text });
  const about = (what: string) => (activity: string) =>
    onEvent({ type: "activity", id: "calibrating", activity: `${what}, ${activity}` });

  const machine = await session.engine.inspect();
  note(`Building the bundled sample in the ${machine.sandbox} sandbox`);
  const build = await buildBundledSample(session);
  const conditions = await inspectConditions(build, machine);
  const workloads = readBundledWorkloads(build);
  const pickWorkload = (at: number): CalibrationWorkload => workloads[at % workloads.length] as CalibrationWorkload;

  note("Recording the noise");
  const recordings: Recording[] = [];
  for (const workload of workloads.slice(-RECORDED_WORKLOADS)) {
    const size = { rounds: roundsToRecord(settings), sandboxes: Math.max(LEAST_SANDBOXES, settings.sandboxes) };
    recordings.push(await record(inRealSandboxes(workload, 1, about(workload.name)), workload.testCase, size));
  }

  note("Comparing identical code with itself");
  const nulls: CalibrationResult[] = [];
  for (let at = 0; at < comparisons; at++) {
    const withSamplers = inRealSandboxes(build, 1, about(`${at + 1} of ${comparisons}`));
    nulls.push(await compareOnce(withSamplers, pickWorkload(at).testCase, settings));
  }

  note("Comparing code with a known amount of added work");
  const known_gains: Calibration["known_gains"] = [];
  for (const [at, gain] of ([1.5, 2] as const).entries()) {
    const { name, testCase } = pickWorkload(at);
    const { speedup } = await compareOnce(inRealSandboxes(build, gain, about(`${gain}×`)), testCase, settings);
    known_gains.push({ workload: name, gain, speedup });
  }

  return {
    machine,
    conditions,
    noise: recordings.map(measureNoise),
    false_accepts: estimateShare(nulls, isAccepted),
    known_gains,
    smallest_gain: await findSmallestGain(recordings, settings),
    advice: listAdvice(conditions, machine),
  };
}
