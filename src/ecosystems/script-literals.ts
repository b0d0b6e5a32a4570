// Reads and rewrites the literals of a workload's script, in any of its languages, without running it.

const PYTHON_TEXT =
  /#.*|"""(?:\\[\s\S]|[^\\])*?"""|'''(?:\\[\s\S]|[^\\])*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'/g;
const JAVASCRIPT_TEXT = /\/\/.*|\/\*[\s\S]*?\*\/|`(?:\\[\s\S]|[^`\\])*`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'/g;
/** A driver has its `PARAMS` in a comment. In Rust, a quote may also begin a lifetime. */
const DRIVER_TEXT = /\/\/(?! *PARAMS\b).*|\/\*[\s\S]*?\*\/|`[^`]*`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'/g;
/** A whole number that is no exponent, also as `10**5`, `1 << 16` or `2e4`. */
const WHOLE_NUMBER = /(?<![\w.]|(?:\*\*|<<|>>)\s*)(\d[\d_]*)(?:\s*(\*\*|<<)\s*(\d+)|(e)(\d+))?(?![\w.]|\s*\*\*)/g;
/** Smaller numbers are more often options than sizes, and larger ones the constants of a generator. */
const SIZES = { least: 4, usual: 50, most: 1e8 };

interface Span {
  from: number;
  to: number;
}

/** One name of `PARAMS`: where its list is, and where each value. */
interface Axis extends Span {
  values: Span[];
}

/** A script without one value of its `PARAMS`. */
interface Narrowing {
  code: string;
  /** The value that was left out is a number. */
  isSize: boolean;
  /** Where a case of the whole script is in this one, or null if it is among those left out. */
  indexOf(index: number): number | null;
}

/** Each way to leave out one value so that the script no longer tells it, the last values first. */
export function narrowParams(code: string): Narrowing[] {
  const axes = findAxes(code) ?? [];
  const sliceText = ({ from, to }: Span): string => code.slice(from, to);
  return axes.flatMap((axis, at) => {
    const texts = axis.values.map(sliceText);
    const stride = axes.slice(at + 1).reduce((product, { values }) => product * values.length, 1);
    const narrowings = texts.flatMap((text, gone): Narrowing[] => {
      const rest = texts.filter((_, place) => place !== gone);
      const narrowed = `${code.slice(0, axis.from)}[${rest.join(", ")}]${code.slice(axis.to)}`;
      const isSize = /^\d[\d_.e*< ]*$/.test(text);
      const isTold = isSize ? rest.includes(text) : narrowed.includes(text.replace(/^["']|["']$/g, ""));
      if (rest.length === 0 || isTold) return [];
      function indexOf(index: number): number | null {
        const [outer, place] = [Math.floor(index / stride / texts.length), Math.floor(index / stride) % texts.length];
        if (place === gone) return null;
        return (outer * rest.length + place - Number(place > gone)) * stride + (index % stride);
      }
      return [{ code: narrowed, isSize, indexOf }];
    });
    return narrowings.reverse();
  });
}

/**
 * The script with other sizes, the likeliest to work first: those in `PARAMS` multiplied by the factor, then all large
 * numbers, then one number at a time. Equal numbers stay equal.
 */
export function scaleNumbers(code: string, factor: number): string[] {
  const numbers = [...mask(code).matchAll(WHOLE_NUMBER)]
    .map((match) => ({ from: match.index, to: match.index + match[0].length, value: evaluate(match) }))
    .filter(({ value }) => value >= SIZES.least && value <= SIZES.most);
  const axes = findAxes(code) ?? [];
  const values = [...new Set(numbers.map(({ value }) => value))].sort((a, b) => b - a);
  const groups = [
    numbers.filter(({ from }) => axes.some((axis) => axis.from <= from && from < axis.to)),
    numbers.filter(({ value }) => value >= SIZES.usual),
    ...values.map((one) => numbers.filter(({ value }) => value === one)),
  ];
  const scripts = groups.map((group) =>
    group.reduceRight((text, { from, to, value }) => {
      const scaled = factor > 1 ? Math.ceil(value * factor) : Math.floor(value * factor);
      return `${text.slice(0, from)}${scaled}${text.slice(to)}`;
    }, code),
  );
  return [...new Set(scripts)].filter((script) => script !== code);
}

function evaluate([, digits = "", operator, right, exponential, exponent]: RegExpMatchArray): number {
  const left = Number(digits.replaceAll("_", ""));
  if (exponential) return left * 10 ** Number(exponent);
  if (!operator) return left;
  return operator === "**" ? left ** Number(right) : left * 2 ** Number(right);
}

/** The same length of text, with spaces for comments and quotes for strings. */
function mask(code: string): string {
  const other = /^[ \t]*\/\/ *PARAMS\b/m.test(code) ? DRIVER_TEXT : PYTHON_TEXT;
  const text = /^\s*export\s/m.test(code) ? JAVASCRIPT_TEXT : other;
  return code.replace(text, (found) => (/^[#/]/.test(found) ? " " : '"').repeat(found.length));
}

/** Null unless `PARAMS` is written out in full, and nothing else in the script reads or changes it. */
function findAxes(code: string): Axis[] | null {
  const masked = mask(code);
  const opening = /\bPARAMS\s*(?::[^=\n]+)?=\s*\{/.exec(masked);
  if (!opening || masked.match(/\bPARAMS\b/g)?.length !== 1) return null;
  const entries = splitItems(masked, opening.index + opening[0].length - 1);
  if (!entries || !/^[ \t;]*(\n|$)/.test(masked.slice(entries.to))) return null;
  const axes = entries.values.flatMap(({ from, to }) => {
    const key = /^(?:"+|[A-Za-z_$][\w$]*)\s*:\s*(?=[[(])/.exec(masked.slice(from, to));
    const list = key && splitItems(masked, from + key[0].length);
    if (!list || list.to !== to) return [];
    const isComputed = list.values.some((value) => /^(\*|\.\.\.)|\bfor\b/.test(masked.slice(value.from, value.to)));
    const isBracketed =
      masked[list.from] === "(" && list.values.length === 1 && !/,\s*\)$/.test(masked.slice(from, to));
    return isComputed || isBracketed ? [] : [list];
  });
  return axes.length === entries.values.length ? axes : null;
}

/** What lies between the commas of the bracket that opens at `from`. */
function splitItems(masked: string, from: number): Axis | null {
  const values: Span[] = [];
  for (let at = from, start = from + 1, depth = 0; at < masked.length; at++) {
    const character = masked[at] as string;
    depth += Number("([{".includes(character)) - Number(")]}".includes(character));
    if (depth > 1 || (depth === 1 && character !== ",")) continue;
    const text = masked.slice(start, at);
    if (text.trim()) values.push({ from: at - text.trimStart().length, to: start + text.trimEnd().length });
    if (depth === 0) return { from, to: at + 1, values };
    start = at + 1;
  }
  return null;
}
