// Makes proposals of the scripts that the recorder wrote.

import { z } from "zod";
import { describeOrigin, SHAPE_MOVES } from "../../../common/moves.js";
import { apiSchema, type Proposal } from "../../../workload.js";

/** As docker/python/perfmine_harness/recording/script.py writes it. */
const SIZE_LINE = /^PARAMS = \{"size": \[1\]\}$/m;

/** Less growth than this is not worth checking a proposal again. */
const MIN_ROOM = 2;

/** A script made from recorded calls, which no trial has checked yet. */
export const draftSchema = z.object({
  api: z.string(),
  exercises: apiSchema.nullish(),
  origin: z.string(),
  code: z.string(),
});
export type PythonWorkloadDraft = z.infer<typeof draftSchema>;

export const grownDraftSchema = draftSchema.extend({
  /** Drafts of the same calls share it. */
  outline: z.number(),
  growth: z.enum(["larger", "linked", "dimensions", "many", "quadratic", ...SHAPE_MOVES]),
  /** A user would hardly write it, so it counts for less. */
  odd: z.boolean(),
  /** Its only inputs are counts, which the seed moves by up to 2%. */
  counted: z.boolean(),
  /** Other scripts for the same calls, to try if this one's result is the same for every seed. */
  varied: z.array(z.string()),
});
export type GrownDraft = z.infer<typeof grownDraftSchema>;

/** Its input is what the test passed, whatever the seed. */
export function makeExactProposal({ api, exercises, origin, code }: PythonWorkloadDraft, fixedInput = false): Proposal {
  const workload = { name: nameWorkload(api), source: "recorded", code, files: {}, fixed_input: fixedInput } as const;
  return { origin, workload: exercises ? { ...workload, api: exercises } : workload };
}

interface Sized {
  draft: GrownDraft;
  size: number;
  /** How many times larger it could be before its untimed part makes sampling slow. */
  room: number;
  /** The base's time grows about as the size does to this power. */
  power: number;
}

export function makeSizedProposal(sized: Sized): Proposal {
  const { draft, size, room, power } = sized;
  function resized(wanted: number): Proposal {
    const factor = Math.min(wanted, room);
    return makeSizedProposal({ ...sized, size: roundSize(size * factor), room: room / factor });
  }
  function swept(shares: number[]): Proposal {
    const smaller = shares.map((share) => Math.min(size - 1, roundSize(size * share ** (1 / power))));
    return withSizes(draft, [...new Set(smaller.filter((each) => each > 0)), size]);
  }
  return { ...withSizes(draft, [size]), swept, ...(room >= MIN_ROOM && { resized }) };
}

export function roundSize(size: number): number {
  return Math.max(1, Math.round(Number(size.toPrecision(2))));
}

function withSizes(draft: GrownDraft, sizes: number[]): Proposal {
  const list = sizes.map((size) => (size < 10_000 ? size : size.toLocaleString("en-US").replaceAll(",", "_")));
  const code = draft.code.replace(SIZE_LINE, `PARAMS = {"size": [${list.join(", ")}]}`);
  return makeExactProposal({ ...draft, code, origin: describeOrigin(draft.origin, draft.growth) });
}

/** Imports, at the top of a script, what the library would otherwise import inside the clock. */
export function withImports<T extends PythonWorkloadDraft>(draft: T, modules: string[]): T {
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

function nameWorkload(api: string): string {
  const words = OPERATOR_WORDS.reduce((text, [symbol, word]) => text.replace(symbol, word), api);
  return (
    words
      .replace(/[\W_]+/g, " ")
      .trim()
      .replaceAll(" ", "_")
      .toLowerCase() || "call"
  );
}
