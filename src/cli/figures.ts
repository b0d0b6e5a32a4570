export function ratio(value: number): string {
  return `${value.toFixed(value < 10 ? 2 : value < 100 ? 1 : 0)}×`;
}

export function interval([low, high]: [number, number]): string {
  return `${ratio(low).slice(0, -1)} to ${ratio(high).slice(0, -1)}`;
}

export function milliseconds(seconds: number): string {
  return String(Number((seconds * 1_000).toPrecision(3)));
}

export function duration(seconds: number): string {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return seconds < 5_400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3_600).toFixed(1)} h`;
}

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString("en-US")} ${noun}${amount === 1 ? "" : "s"}`;
}
