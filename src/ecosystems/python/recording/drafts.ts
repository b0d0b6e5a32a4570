import { z } from "zod";
import type { Proposal } from "../../workload.js";

/** As docker/python/perfmine_harness/recording/script.py writes it. */
const SIZE_LINE = /^PARAMS = \{"size": \[1\]\}$/m;

/** Less growth than this is not worth checking a proposal again. */
const MIN_ROOM = 2;

/** A script made from recorded calls, which no trial has checked yet. */
export const draftSchema = z.object({ api: z.string(), origin: z.string(), code: z.string() });
export type Draft = z.infer<typeof draftSchema>;

export const grownDraftSchema = draftSchema.extend({
  /** Drafts of the same calls share it. */
  outline: z.number(),
  growth: z.enum(["larger", "linked", "many"]),
  /** A user would hardly write it, so it counts for less. */
  odd: z.boolean(),
});
export type GrownDraft = z.infer<typeof grownDraftSchema>;

/** Its input is what the test passed, whatever the seed. */
export function exactProposal({ api, origin, code }: Draft, fixedInput = false): Proposal {
  return { origin, workload: { name: nameOf(api), source: "recorded", code, files: {}, fixed_input: fixedInput } };
}

/** `room` is how many times larger it could be before its untimed part makes sampling slow. */
export function sizedProposal(draft: Draft, size: number, room: number): Proposal {
  const digits = size < 10_000 ? String(size) : size.toLocaleString("en-US").replaceAll(",", "_");
  const proposal = exactProposal({ ...draft, code: draft.code.replace(SIZE_LINE, `PARAMS = {"size": [${digits}]}`) });
  function resized(wanted: number): Proposal {
    const factor = Math.min(wanted, room);
    return sizedProposal(draft, Math.max(1, Math.round(Number((size * factor).toPrecision(2)))), room / factor);
  }
  return room < MIN_ROOM ? proposal : { ...proposal, resized };
}

/** Imports, at the top of a script, what the library would otherwise import inside the clock. */
export function withImports<T extends Draft>(draft: T, modules: string[]): T {
  const lines = [...new Set(modules)]
    .filter((name) => !modules.some((other) => other.startsWith(`${name}.`)) && !draft.code.includes(`import ${name} `))
    .map((name) => `import ${name}  # so that loading it is not timed`);
  if (lines.length === 0) return draft;
  return { ...draft, code: draft.code.replace(/\n\n+(?=PARAMS|def )/, (gap) => `\n${lines.sort().join("\n")}${gap}`) };
}

const OPERATOR_WORDS: [RegExp, string][] = [
  [/ (==|!=)$/, " equality"],
  [/ [<>]=?$/, " ordering"],
  [/ (not )?in$/, " membership"],
  [/ \[\]$/, " indexing"],
  [/ \W+$/, " operator"],
];

function nameOf(api: string): string {
  const words = OPERATOR_WORDS.reduce((text, [symbol, word]) => text.replace(symbol, word), api);
  return (
    words
      .replace(/[\W_]+/g, " ")
      .trim()
      .replaceAll(" ", "_")
      .toLowerCase() || "call"
  );
}
