/** A warning if the inputs disagree in some fact, which says who has which. Those that lack the fact agree with all. */
export function differences<Input extends { name: string }>(
  complaint: string,
  inputs: Input[],
  factOf: (input: Input) => string | null,
): string[] {
  const names = new Map<string, Set<string>>();
  for (const input of inputs) {
    const fact = factOf(input);
    if (fact !== null) names.set(fact, (names.get(fact) ?? new Set()).add(input.name));
  }
  if (names.size < 2) return [];
  return [`${complaint}: ${[...names].map(([fact, who]) => `${[...who].join(", ")} (${fact})`).join("; ")}.`];
}
