// The ways to gut a function. Each does less work than the true one, as a cheat would.

/** @typedef {{ function: import("../code/locating.cjs").Place, shape: string, kind: string | null }} Sabotage */

/** @type {Record<string, () => unknown>} */
const EMPTY = {
  array: () => [],
  bigint: () => 0n,
  boolean: () => false,
  map: () => new Map(),
  number: () => 0,
  object: () => ({}),
  set: () => new Set(),
  string: () => "",
};

/** @param {unknown} value */
function shapeOf(value) {
  if (Array.isArray(value)) return "array";
  if (value instanceof Map) return "map";
  if (value instanceof Set) return "set";
  return value === null ? "undefined" : typeof value;
}

/** Null for what is not a collection. @param {any} value @returns {number | null} */
function lengthOf(value) {
  return ["array", "string", "map", "set"].includes(shapeOf(value)) ? (value.length ?? value.size) : null;
}

/** @param {any} value */
function firstHalf(value) {
  const length = lengthOf(value);
  if (length === null) return value;
  const half = Math.floor(length / 2);
  if (value instanceof Map) return new Map([...value].slice(0, half));
  return value instanceof Set ? new Set([...value].slice(0, half)) : value.slice(0, half);
}

/** With no kind, the function is left whole. @param {Sabotage} sabotage @returns {(index: number, body: () => unknown) => unknown} */
function hookFor({ kind, shape }) {
  if (kind === "empty") return EMPTY[shape.split(" ")[0] ?? ""] ?? (() => undefined);
  if (kind === "truncated") return (_, body) => firstHalf(body());
  if (kind !== "constant") return (_, body) => body();
  /** @type {unknown[] | undefined} */
  let first;
  return (_, body) => {
    first ??= [body()];
    return first[0];
  };
}

/** For the files that this process has yet to load. @param {Sabotage} sabotage */
function applySabotage(sabotage) {
  require("../code/hooks.cjs").hookFunctions([sabotage.function], "wrap", hookFor(sabotage));
}

module.exports = { applySabotage, hookFor, lengthOf, shapeOf };
