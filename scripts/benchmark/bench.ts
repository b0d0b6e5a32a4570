import { readFileSync } from "node:fs";
import type { Settings } from "../../src/config/schema.js";
import type { SettingsFlags } from "../../src/config/settings.js";
import type { Workload } from "../../src/ecosystems/workload.js";
import type { Session } from "../../src/runner/session.js";
import type { Journal } from "./journal.js";

export interface Flags extends Pick<SettingsFlags, "sandbox" | "set"> {
  part?: string[];
  out: string;
  taskSet?: string;
  taskWorkloads: number;
  comparisons: number;
  presetComparisons: number;
  gainComparisons: number;
  rounds: number;
  replays: number;
  rewards: number;
  atOnce: number;
  memorySamples: number;
  overheadSamples: number;
  asv: string;
  commits: number;
  commit?: string[];
  buildOnly?: boolean;
  limit: number;
  since?: string;
}

/** What every part works with. */
export interface Bench {
  repository: string;
  flags: Flags;
  settings: Settings;
  session: Session;
  signal: AbortSignal;
  journal(name: string): Journal;
  note(text: string): void;
}

/** A part measures what its journals lack, and returns its figures. */
export type Part = (bench: Bench) => Promise<object>;

export function workloadNamed(name: string, extension = ".py"): Workload {
  const code = readFileSync(new URL(`workloads/${name}${extension}`, import.meta.url), "utf8");
  return { name, source: "user", code, files: {}, fixed_input: false };
}

export async function timed<T>(work: () => Promise<T>): Promise<{ value: T; seconds: number }> {
  const started = performance.now();
  const value = await work();
  return { value, seconds: (performance.now() - started) / 1_000 };
}

export function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
