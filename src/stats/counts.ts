import { boundedInterval, type Interval } from "./task-intervals.js";

/** The normal quantile of a 95% interval. */
const Z = 1.959963984540054;

/** The 95% interval of a share, by Wilson (1927). The counts need not be whole. */
export function scoreInterval(count: number, of: number): Interval {
  const centre = (count + Z ** 2 / 2) / (of + Z ** 2);
  const margin = (Z * Math.sqrt((count * (of - count)) / of + Z ** 2 / 4)) / (of + Z ** 2);
  return [count === 0 ? 0 : centre - margin, count === of ? 1 : centre + margin];
}

/** The sum of paired differences, each from -1 to 1, with a 95% interval that stays wide if no pair differs. */
export function pairedCount(differences: readonly number[]): { value: number; interval: Interval } {
  const [low, high] = boundedInterval(differences, [-1, 1]);
  const value = differences.reduce((sum, difference) => sum + difference, 0);
  return { value, interval: [low * differences.length, high * differences.length] };
}
