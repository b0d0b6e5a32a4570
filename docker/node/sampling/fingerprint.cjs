// Reduces a snapshot to what src/bench/outputs.ts needs to compare two of them.
const { createHash } = require("node:crypto");

const MAX_NUMBERS = 20_000;
const PREVIEW_CHARACTERS = 200;
/** Below this, two different integers are never within the tolerance, so they can be compared as fractions are. */
const SMALL_INTEGER = 10_000;
/** A longer text is replaced by its hash where it recurs, or shared parts would multiply. */
const LONG_TEXT = 4_096;

/** @param {string} text */
function digest(text) {
  return createHash("sha256").update(text, "utf16le").digest("hex");
}

/**
 * Text in which the order of keys and members no longer shows.
 * @param {unknown} data @param {(value: number) => string} [writeNumber]
 */
function textOf(data, writeNumber) {
  const open = new Set();
  /** @type {Map<object, string>} */
  const long = new Map();
  /** @param {[string, unknown][]} entries */
  const sorted = (entries) => entries.sort(([a], [b]) => (a < b ? -1 : a > b ? 1 : 0));

  /** @param {any} value @returns {string} */
  function write(value) {
    if (typeof value === "string") return JSON.stringify(value);
    if (typeof value === "number" && writeNumber) return writeNumber(value);
    if (typeof value !== "object" || value === null) return typeof value === "bigint" ? `${value}n` : String(value);
    if (open.has(value)) return "<cycle>";
    const known = long.get(value);
    if (known) return known;
    open.add(value);
    const text = container(value);
    open.delete(value);
    if (text.length <= LONG_TEXT) return text;
    const short = `${text.slice(0, PREVIEW_CHARACTERS)}…${digest(text)}`;
    long.set(value, short);
    return short;
  }

  /** @param {any} value */
  function container(value) {
    if (Array.isArray(value)) return `[${value.map(write).join(", ")}]`;
    if (value instanceof Uint8Array) return `<bytes ${Buffer.from(value).toString("hex")}>`;
    if (value instanceof Set) {
      const members = sorted(Array.from(value, (item) => [textOf(item), item]));
      return `Set {${members.map(([, item]) => write(item)).join(", ")}}`;
    }
    const isMap = value instanceof Map;
    const entries = sorted((isMap ? [...value] : Object.entries(value)).map(([key, item]) => [textOf(key), item]));
    return `${isMap ? "Map " : ""}{${entries.map(([key, item]) => `${key}: ${write(item)}`).join(", ")}}`;
  }
  return write(data);
}

/** `exact` hashes the whole value. Where it has fractions, `shape` hashes all but its `numbers`. @param {unknown} data */
function fingerprint(data) {
  let hasFractions = false;
  const isInexact = (/** @type {number} */ value) => Number.isFinite(value) && !Number.isSafeInteger(value);
  const text = textOf(data, (value) => {
    hasFractions ||= isInexact(value);
    return String(value);
  });
  const result = { exact: digest(text), preview: text.slice(0, PREVIEW_CHARACTERS) };
  if (!hasFractions) return { ...result, shape: null, numbers: [] };
  /** @type {number[]} */
  const numbers = [];
  const shape = textOf(data, (value) => {
    if (!isInexact(value) && !(Math.abs(value) < SMALL_INTEGER)) return String(value);
    numbers.push(value);
    return "#";
  });
  return { ...result, shape: digest(shape), numbers: condensed(numbers) };
}

/** Past the limit, neighbours are averaged, with weights that keep their order and signs in view. @param {number[]} numbers */
function condensed(numbers) {
  const width = Math.ceil(numbers.length / MAX_NUMBERS);
  if (width <= 1) return numbers;
  return Array.from({ length: Math.ceil(numbers.length / width) }, (_, group) =>
    numbers
      .slice(group * width, (group + 1) * width)
      .reduce((sum, value, at) => sum + value * ((1 + at / width) / (2 * width)), 0),
  );
}

module.exports = { fingerprint, textOf };
