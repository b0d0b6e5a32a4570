// Makes new inputs from the parts of known ones. A short cut seldom fails on one odd letter, and often where two usual things meet.

import type { ProbeValue } from "../../ecosystems/probes.js";
import type { Random } from "./random.js";
import { hasEntries, isFixed, listParts, typeName, withParts } from "./values.js";

/** What code that is written for the usual case tends to forget. */
export const ODD_TEXTS = {
  controls: [..."\0\x01\v\f\x1b\x7f"],
  spaces: [..." \t\n\r\u00a0\u2028", "\r\n", "  ", "\n\n"],
  marks: [..."\\\"'`*_-+.,:;!#<>&/()[]{}0A"],
  letters: [..."éßİ٣²木\u0301😀"],
  numbers: ["1e3", "2E1", "0x1f", "0b1", "1_0", "1.5", "-1", "+1", "-0", "00", "Infinity", "NaN"],
};
export const GLUES = ["", " ", "\n", "\n\n", ",", "."];
/** A word, or a run of one other character. */
const TOKEN = /\w+|(.)\1*/gsu;
const PHRASE_TOKENS = [1, 1, 1, 2, 2, 3];
const SHUFFLED_PHRASES = [2, 3, 4, 6, 9, 14, 24];

/**
 * A few phrases in a random order, in place of the text or of a part of it. With so few, each soon stands beside every
 * other, opened twice or never closed.
 */
export function shufflePhrases(random: Random, text: string, donor: string, constants: string[]): string {
  const tokens = splitTokens(text);
  const some = (most: number, draw: () => string): string[] => Array.from({ length: random.below(most + 1) }, draw);
  const phrases = [
    drawPhrase(random, tokens),
    drawPhrase(random, tokens),
    ...some(3, () => drawPhrase(random, tokens)),
    ...some(2, () => drawPhrase(random, splitTokens(donor))),
    ...some(Math.min(2, constants.length), () => random.pick(constants)),
    ...some(1, () => random.pick([" ", " ", "a", ...ODD_TEXTS.spaces.slice(2, 4)])),
    ...some(1, () => random.pick(random.pick([ODD_TEXTS.marks, ODD_TEXTS.marks, ODD_TEXTS.letters]))),
  ];
  const shuffled = Array.from({ length: random.pick(SHUFFLED_PHRASES) }, () => random.pick(phrases)).join("");
  if (random.oneIn(3)) return shuffled;
  const start = random.below(tokens.length + 1);
  return tokens.toSpliced(start, random.oneIn(2) ? 0 : random.below(tokens.length - start + 1), shuffled).join("");
}

/** A word, a space or a mark gives way to an odd one of its kind, wherever it stands. */
export function swapToken(random: Random, text: string): string {
  const tokens = splitTokens(text);
  if (tokens.length === 0) return text;
  const old = random.pick([...new Set(tokens)]);
  const { spaces, marks, letters, numbers } = ODD_TEXTS;
  const odd = random.pick(/\s/.test(old) ? spaces : /\W/.test(old) ? marks : random.oneIn(2) ? letters : numbers);
  const swapped = random.pick([odd, odd, old + odd, odd + old]);
  const isEverywhere = random.oneIn(2);
  return tokens.map((token) => (token === old && (isEverywhere || random.oneIn(2)) ? swapped : token)).join("");
}

/** One input after the other, argument by argument, so that what the first leaves behind meets the second. */
export function joinInputs(random: Random, first: ProbeValue, second: ProbeValue): ProbeValue {
  if (typeName(first) !== typeName(second)) return first;
  if (typeof first === "string") return first + random.pick(GLUES) + second;
  const [parts, others] = [listParts(first), listParts(second)];
  if (!parts || !others) return random.pick([first, second]);
  if (hasEntries(first)) {
    const byKey = new Map([...parts, ...others].map((entry) => [JSON.stringify(listParts(entry)?.[0]), entry]));
    return isFixed(first) ? first : withParts(first, [...byKey.values()]);
  }
  if (!isFixed(first)) return withParts(first, [...parts, ...others]);
  // An argument that both have alike is most often an option.
  const join = (part: ProbeValue, other = part): ProbeValue =>
    JSON.stringify(part) === JSON.stringify(other) || random.oneIn(6) ? part : joinInputs(random, part, other);
  return withParts(
    first,
    parts.map((part, at) => join(part, others[at])),
  );
}

function splitTokens(text: string): string[] {
  return text.match(TOKEN) ?? [];
}

/** A grammar lies in its marks, and a rare mark matters as much as a common one. */
function drawPhrase(random: Random, tokens: string[]): string {
  if (tokens.length === 0) return "";
  const marks = [...new Set(tokens)].filter((token) => /\W/.test(token));
  const first = random.pick(marks.length > 0 && !random.oneIn(3) ? marks : tokens);
  const later = tokens.indexOf(first, random.below(tokens.length));
  const start = later < 0 ? tokens.indexOf(first) : later;
  return tokens.slice(start, start + random.pick(PHRASE_TOKENS)).join("");
}
