// Shared by the page and by the code that writes it.

import type { Metric } from "../bench/metric.js";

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
