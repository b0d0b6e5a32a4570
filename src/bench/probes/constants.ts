// Reads the texts and numbers that source code mentions: what it compares its inputs with.

const MAX_CHARACTERS = 24;
/** A patch may hold a line on which the searches below would take quadratic time. */
const LONG_LINE = /^(.{2000}).+/gm;
const QUOTED = /(["'])((?:\\.|(?!\1)[^\\\n])+)\1/g;
const PATTERN_LITERAL = /(?<=[=(,:] ?)\/((?:\\.|\[(?:\\.|[^\\\]\n])*\]|[^\\/[\n])+)\//g;
const LOOKS_LIKE_PATTERN = /\(\?|\[\^|\\[sdw]|[\].)][*+]|\w\|\w/;
const CHARACTER_CLASS = /\[\^?((?:\\.|[^\\\]])+)\]/g;
/** The opening of a group, a count, and an escape that stands for no one character. */
const PATTERN_SYNTAX = /\(\?(?:P?<\w+>|<?[:=!])|\{[\d,]+\}|\\[pP]\{[^}]*\}|\\[bBsSwWdDAZ]/g;
const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", f: "\f", v: "\v" };

export interface Constants {
  texts: string[];
  numbers: number[];
}

export function findConstants(whole: string): Constants {
  const code = whole.replace(LONG_LINE, "$1");
  const quoted = Array.from(code.matchAll(QUOTED), ([, , text = ""]) => text);
  const patterns = [
    ...quoted.filter((text) => LOOKS_LIKE_PATTERN.test(text)),
    ...Array.from(code.matchAll(PATTERN_LITERAL), ([, text = ""]) => text),
  ];
  const texts = [...quoted.filter((text) => !patterns.includes(text)), ...patterns.flatMap(listPatternParts)]
    .map(readEscapes)
    .filter(({ length }) => length <= MAX_CHARACTERS);
  const literals = code.match(/(?<![\w.])(0x[\da-f_]+|\d[\d_]*(e\d+)?)(?![\w.])/gi) ?? [];
  const powers = [...code.matchAll(/(\d+) ?(\*\*|<<) ?(\d+)/g)].map(([, left, sign, right]) =>
    sign === "**" ? Number(left) ** Number(right) : Number(left) * 2 ** Number(right),
  );
  const numbers = [...literals.map((digits) => Number(digits.replaceAll("_", ""))), ...powers];
  return { texts: [...new Set(texts)], numbers: [...new Set(numbers.filter((number) => number < 2 ** 52))] };
}

/** What a regular expression spells out, and each character that its classes name. */
function listPatternParts(pattern: string): string[] {
  const named = Array.from(pattern.matchAll(CHARACTER_CLASS), ([, inner = ""]) => inner.replace(PATTERN_SYNTAX, ""));
  const rest = pattern.replace(CHARACTER_CLASS, "|").replace(PATTERN_SYNTAX, "|");
  return [
    ...(rest.match(/(?:\\.|[^\\|()*+?^$.])+/g) ?? []),
    ...named.flatMap((inner) => inner.match(/\\x[\da-f]{2}|\\u[\da-f]{4}|\\?./giu) ?? []),
  ];
}

function readEscapes(text: string): string {
  return text.replace(/\\(?:x([\da-f]{2})|u([\da-f]{4})|(.))/gi, (_, byte?: string, unit = byte, letter = "") =>
    unit ? String.fromCharCode(Number.parseInt(unit, 16)) : (ESCAPES[letter] ?? letter),
  );
}
