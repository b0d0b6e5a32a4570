// What can be told of an expert's patch from its text alone.

const SHINGLE_TOKENS = 3;

/** The lines that it adds and removes, each with its sign. */
export function editedLines(patch: string): string[] {
  return patch.split("\n").filter((line) => /^[+-]/.test(line) && !/^(\+\+\+|---) ("?[ab]\/|\/dev\/null)/.test(line));
}

/** Paths, positions, layout and the values of numbers make no difference. */
export function shinglesOf(patch: string): Set<string> {
  const lines = editedLines(patch);
  return new Set(
    ["-", "+"].flatMap((sign) => {
      const text = lines.flatMap((line) => (line.startsWith(sign) ? [line.slice(1)] : [])).join("\n");
      const tokens = (text.match(/\d[\w.]*|\w+|\S/g) ?? []).map((token) => (/^\d/.test(token) ? "0" : token));
      return tokens.map((_, at) => sign + tokens.slice(at, at + SHINGLE_TOKENS).join(" "));
    }),
  );
}

/** Jaccard's index. */
export function similarity(a: Set<string>, b: Set<string>): number {
  const [fewer, more] = a.size < b.size ? [a, b] : [b, a];
  let shared = 0;
  for (const shingle of fewer) if (more.has(shingle)) shared++;
  return shared === 0 ? 0 : shared / (a.size + b.size - shared);
}
