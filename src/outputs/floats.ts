/** When two floats are the same, alone, in long runs and inside a text. */
import { type FloatBits, unpackFloats, type ValueGraph } from "./graph.js";

/**
 * By precision: the relative error that is allowed, and the dust that cancellation leaves where a zero belongs, as a
 * share of the data's scale. The harnesses' sketches bend at the ratio of the two. Code in docker/ cannot import these,
 * and test/outputs/tolerances.test.ts lists its copies.
 */
export const TOLERANCES = {
  16: { relative: 1e-2, dust: 2e-3 },
  32: { relative: 3.5e-4, dust: 1e-5 },
  64: { relative: 1e-6, dust: 1e-12 },
} as const;
/** A running sum in float32 drifts with each term. This is an eighth of the worst case, and the most that is allowed. */
const FLOAT32_DRIFT = { perTerm: 2 ** -27, most: 1e-2 };
/** An output with no more floats than this has no scale of its own. */
const LONE_FLOATS = 8;
/** What is left of a cancellation is a few of the operands' last digits. Anything this much smaller is a value. */
const FINEST_DUST = 1e-10;
/** Large inputs may be dates or keys, so a lone result above this is dust only if its bits show a cancellation. */
const LARGEST_DUST = 1e3;

/** A number with a fraction or an exponent, which is no part of a name or of a version such as 1.2.3. */
const FLOAT_IN_TEXT = /(?<![\w.])(-?\d+\.\d*(?:e[-+]?\d+)?|-?\d+e[-+]\d+)(?![\w.])/;
/** With fewer digits, a number in a text may be a label. */
const ROUNDED_DIGITS = 7;

/** What the expected output and its inputs say about the size of the data. */
export class FloatScale {
  readonly count: number;
  readonly coarsest: FloatBits;
  private readonly largest: number;
  private readonly values: number;
  private ofInputs?: { typical: number; values: number };

  constructor(
    output: ValueGraph,
    private readonly inputs: () => ValueGraph | null,
  ) {
    const { fractions, hasIntegers, coarsest, values } = collectSizes(output);
    this.values = values;
    this.count = fractions.length;
    this.coarsest = coarsest;
    // A whole number is often a key or a count, which says nothing about the size of the values beside it.
    this.largest = fractions.reduce((most, size) => Math.max(most, size), hasIntegers ? 1 : 0);
  }

  /** `runScale` is that of the array which holds the two. */
  areClose(a: number, b: number, bits: FloatBits, runScale = 0): boolean {
    if (a === b || (Number.isNaN(a) && Number.isNaN(b))) return true;
    if (!Number.isFinite(a) || !Number.isFinite(b)) return false;
    const { relative, dust } = TOLERANCES[bits];
    const floor = Math.max(dust * runScale, TOLERANCES[64].dust * this.largest);
    if (Math.abs(a - b) <= Math.max(floor, relative * Math.max(Math.abs(a), Math.abs(b)))) return true;
    if (bits === 32 && Math.abs(a - b) <= this.drift() * Math.abs(a)) return true;
    return this.isDust(a, bits) && this.isDust(b, bits);
  }

  private isDust(value: number, bits: FloatBits): boolean {
    if (value === 0) return true;
    const { dust } = TOLERANCES[bits];
    const size = Math.abs(value);
    const ceiling = dust * this.inputSizes().typical;
    if (size > ceiling || size < FINEST_DUST * ceiling) return false;
    return hasFewBits(size, bits) || (this.count <= LONE_FLOATS && size <= LARGEST_DUST * dust);
  }

  /** Each number of the output may be a sum over its share of the inputs. */
  private drift(): number {
    return Math.min(FLOAT32_DRIFT.most, (FLOAT32_DRIFT.perTerm * this.inputSizes().values) / Math.max(1, this.values));
  }

  private inputSizes(): { typical: number; values: number } {
    if (!this.ofInputs) {
      const inputs = this.inputs();
      const { fractions = [], hasIntegers = false, values = 0 } = inputs ? collectSizes(inputs) : {};
      const sizes = Float64Array.from(fractions.filter(Boolean)).sort();
      this.ofInputs = { typical: sizes[Math.floor(0.75 * sizes.length)] ?? (hasIntegers ? 1 : 0), values };
    }
    return this.ofInputs;
  }
}

function collectSizes(graph: ValueGraph): {
  fractions: number[];
  hasIntegers: boolean;
  coarsest: FloatBits;
  values: number;
} {
  const fractions: number[] = [];
  let hasIntegers = false;
  let values = 0;
  let coarsest: FloatBits = 64;
  for (const value of graph.scalars()) {
    if (typeof value !== "number") continue;
    values++;
    if (Number.isSafeInteger(value)) hasIntegers ||= value !== 0;
    else fractions.push(Math.abs(value));
  }
  for (const node of graph.nodes) {
    if (node[0] === "digest") hasIntegers ||= /\d/.test(node[5]);
    if (node[0] !== "floats" && node[0] !== "sketch") continue;
    if (node[1] < coarsest) coarsest = node[1];
    const sizes = node[0] === "floats" ? unpackFloats(node[3], node[1]) : Array(LONE_FLOATS + 1).fill(node[6]);
    values += node[0] === "floats" ? sizes.length : node[4];
    if (node[2] === "scalar" && node[1] === 64 && Number.isSafeInteger(sizes[0])) hasIntegers = true;
    else for (const size of sizes) if (Number.isFinite(size)) fractions.push(Math.abs(size));
  }
  return { fractions, hasIntegers, coarsest, values };
}

/** The difference of two close floats keeps only the few bits in which they differed. */
function hasFewBits(size: number, bits: FloatBits): boolean {
  return Number.isInteger((size * 2 ** (bits / 4 - Math.floor(Math.log2(size)))) / 4);
}

export function rootMeanSquare(run: ArrayLike<number>): number {
  const finite = Array.from(run).filter(Number.isFinite);
  const largest = finite.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  if (largest === 0) return 0;
  return largest * Math.sqrt(finite.reduce((sum, value) => sum + (value / largest) ** 2, 0) / finite.length);
}

/**
 * Whether two texts differ only in the last digits of floats. With `mayBeRounded`, the floats themselves are compared
 * elsewhere, so a short one may have been rounded the other way.
 */
export function areCloseTexts(a: string, b: string, scale: FloatScale, mayBeRounded: boolean): boolean {
  const [left, right] = [a.split(FLOAT_IN_TEXT), b.split(FLOAT_IN_TEXT)];
  if (left.length !== right.length) return false;
  const numbers = left.filter((_, at) => at % 2 === 1).map(Number);
  const runScale = rootMeanSquare(numbers);
  // Arrays pad their columns to the widest number.
  const unpadded = (text = ""): string => (numbers.length > 0 ? text.replace(/ +/g, "") : text);
  return left.every((piece, at) => {
    const other = right[at] ?? "";
    if (piece === other) return true;
    if (at % 2 === 0) return unpadded(piece) === unpadded(other);
    const [x, y] = [Number(piece), Number(other)];
    const isFull = [piece, other].some(
      (text) => text.includes("e") || text.replace(/\D/g, "").length >= ROUNDED_DIGITS,
    );
    if (!isFull && !mayBeRounded) return x === 0 && y === 0;
    const unit = Math.min(lastPlace(piece), lastPlace(other));
    const isRounded = (mayBeRounded || unit < 1e-5 * Math.abs(x)) && Math.abs(x - y) <= 1.001 * unit;
    return isRounded || scale.areClose(x, y, scale.coarsest, runScale);
  });
}

function lastPlace(number: string): number {
  const [, fraction = "", exponent = "0"] = /(?:\.(\d*))?(?:e(.+))?$/.exec(number) ?? [];
  return 10 ** (Number(exponent) - fraction.length);
}
