// Numbers and phrases, shared by the page and by the code that writes it.

import type { Metric } from "../bench/metric.js";
import type { Machine } from "../sandbox/contract.js";

export const METRIC_NAMES: Record<Metric, string> = { time: "Time", peak_memory: "Peak memory", twmu: "TWMU" };

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 });
const threeDigits = new Intl.NumberFormat("en-US", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });

export const amount = (value: number): string => grouped.format(value);
export const factor = (value: number): string => threeDigits.format(value);
export const times = (value: number): string => `${factor(value)}×`;
export const percent = (share: number): string => `${Math.round(100 * share)}%`;
export const plural = (value: number, one: string, many = `${one}s`): string =>
  `${amount(value)} ${value === 1 ? one : many}`;

export function signed(value: number, digits = 0): string {
  const size = Math.abs(value).toFixed(digits);
  return Number(size) === 0 ? size : `${value < 0 ? "−" : "+"}${size}`;
}

export function span(ends: [number, number], format: (value: number) => string): string {
  return ends.map((end) => format(end)).join(" to ");
}

export function describeGain(metric: Metric, gain: number): string {
  return `${times(gain)} ${{ time: "faster", peak_memory: "lower in peak memory", twmu: "lower in TWMU" }[metric]}`;
}

/** Of a path of the machine, only the last part is anyone else's business. */
export function withoutFolders(text: string): string {
  return text.replace(/(?<![\w.:/-])(?:file:\/\/)?(?:\/[^\s/'"]+)+(?=\/)/g, "…");
}

export function shortened(text: string, length: number): string {
  const characters = [...text];
  return characters.length > length ? `${characters.slice(0, length - 1).join("")}…` : text;
}

/** Shows the characters that would hide or reorder the text around them, or that XML forbids. */
export function visible(text: string): string {
  return text
    .replace(/\r(?=\n|$)/g, "")
    .replace(/[^\P{Cc}\n\t]|[\p{Cs}\u2028\u2029\u202a-\u202e\u2066-\u2069\ufffe\uffff]/gu, "\ufffd");
}

export function describeMachine({ cpu, cores, memory_mb, platform, emulated, sandbox }: Machine): string {
  const system = emulated ? `emulated ${platform}` : platform;
  return `${cpu}, ${plural(cores, "core")}, ${amount(memory_mb / 1024)} GiB, ${system}, ${sandbox} sandbox`;
}

/** A warning if the inputs disagree in some fact, which says who has which. Those that lack the fact agree with all. */
export function warnOfDifferences<Input extends { name: string }>(
  complaint: string,
  inputs: Input[],
  readFact: (input: Input) => string | null,
): string[] {
  const names = new Map<string, Set<string>>();
  for (const input of inputs) {
    const fact = readFact(input);
    if (fact !== null) names.set(fact, (names.get(fact) ?? new Set()).add(input.name));
  }
  if (names.size < 2) return [];
  return [`${complaint}: ${[...names].map(([fact, who]) => `${[...who].join(", ")} (${fact})`).join("; ")}.`];
}
