import { beforeAll, expect, it } from "vitest";
import { difference, isUnchecked, type Outputs, patchDifference, skippedParts } from "../../src/outputs/index.js";
import { listTimerDisagreements, type Pair, readInNode, type Source, sourcesIn } from "./harnesses.js";

const PRELUDE = `
class Thing { constructor(state) { Object.assign(this, state); } }
class Other { constructor(state) { Object.assign(this, state); } }
class Summary extends Thing { toString() { return "summary"; } }
class Showing extends Thing { toString() { return "Showing(" + this._text + ")"; } }
class Listing extends Thing { *[Symbol.iterator]() { yield* this._items; } }
class Hiding { #value; constructor(value) { this.#value = value; } get value() { return this.#value; } }
class Failing extends Thing { get size() { throw new RangeError("no"); } }
class Endless extends Thing { get inverse() { return new Endless({ n: -this.n }); } }
const nest = (wrap, leaf) => Array.from({ length: 8000 }).reduce(wrap, leaf);
const changed = (values, at, value) => Object.assign(values.slice(), { [at]: value });
function family(added, orphan) {
  const root = new Thing({ name: "root", parent: null, children: [] });
  for (const name of "ab") root.children.push(new Thing({ name, parent: root, children: [], ...added }));
  if (orphan) root.children[1].parent = root.children[0];
  return root;
}
const LONG = Array.from({ length: 100000 }, (_, n) => ((n % 977) + 0.37) * 10 ** (n % 3));
const TABLE = Object.fromEntries(Array.from({ length: 15000 }, (_, n) => ["k" + n, n]))`;

const SAME: Pair[] = [
  ["sets in any order", "new Set([1, [0.1 + 0.2], { a: 1 }])", "new Set([{ a: 1 }, [0.3], 1])"],
  ["maps and objects in any order", "new Map([[1, { a: 1, b: 2 }], [2, 3]])", "new Map([[2, 3], [1, { b: 2, a: 1 }]])"],
  ["a large table in any order", "TABLE", "Object.fromEntries(Object.entries(TABLE).reverse())"],
  ["an iterator for an array", "[1, 2]", "[1, 2].values()"],
  ["an added attribute among parent pointers", "family()", "family({ depth: 1 })"],
  ["a token's added field", "[{ type: 'text', raw: 'a' }]", "[{ type: 'text', raw: 'a', escaped: false }]"],
  ["an instance for a record", "{ a: 1, b: 'x' }", "new Thing({ a: 1, b: 'x' })"],
  ["a getter for an attribute", "new Thing({ value: [1] })", "new Hiding([1])"],
  ["the patterns that an object holds", "new Thing({ rules: { a: /aa*/ } })", "new Thing({ rules: { b: /a+/ } })"],
  ["a renamed class", "[new Thing({ a: 1 })]", "[new Other({ a: 1 })]"],
  ["private state and caches", "new Thing({ a: 1, _b: 1, wordCache: {} })", "new Thing({ a: 1, wordCache: { x: 1 } })"],
  ["a float in a text", "new Showing({ _text: 0.3 })", "new Showing({ _text: 0.1 + 0.2 })"],
  ["float32's rounding", "Float32Array.of(11372.495, 1e-4)", "Float32Array.of(11372.613, 0)"],
  ["dust for a lone zero", ["0", "[0.1, 0.7]"], "1e-16"],
  ["rounding throughout a long array", "LONG", "LONG.map((value) => value * (1 + 3e-9))"],
  ["getters without end", "new Endless({ n: 1 })", "new Endless({ n: 1, m: 2 })"],
  ["deep arrays", "nest((inner) => [inner], 0.3)", "nest((inner) => [inner], 0.1 + 0.2)"],
  ["what a promise gives", "[Promise.resolve(new Thing({ a: 0.3 }))]", "[(async () => new Thing({ a: 0.1 + 0.2 }))()]"],
];

const DIFFERENT: Pair[] = [
  ["a further key in a table", "{ oak: 1, elm: 2 }", "{ oak: 1, elm: 2, the: 3 }"],
  ["a key that the inputs have", ["{ id: 1, name: 'a' }", "{ id: 1, secret: 2 }"], "{ id: 1, name: 'a', secret: 2 }"],
  ["a pattern that is returned", "{ regexp: /a*/ }", "{ regexp: /a+/ }"],
  ["a promise in an attribute", "new Thing({ a: Promise.resolve(1) })", "new Thing({ a: Promise.resolve(2) })"],
  ["a missing field", "[{ type: 'text', raw: 'a' }]", "[{ type: 'text' }]"],
  ["null for undefined", "[undefined]", "[null]"],
  ["a large whole number", "[2 ** 50, 0.5]", "[2 ** 50 + 1, 0.5]"],
  ["a map for an object", "{ a: 1 }", "new Map([['a', 1]])"],
  ["another kind of typed array", "Int32Array.of(1, 2)", "Uint32Array.of(1, 2)"],
  ["float32 for float64", "Float64Array.of(0.5)", "Float32Array.of(0.5)"],
  ["one byte among many", "new Uint8Array(50000)", "changed(new Uint8Array(50000), 40000, 1)"],
  ["one float32 among many", "Float32Array.from(LONG)", "changed(Float32Array.from(LONG), 502, LONG[502] * 1.02)"],
  ["one value among many", "LONG", "changed(LONG, 50001, LONG[50001] * 1.001)"],
  ["an attribute behind a summary", "new Summary({ a: [1, 2] })", "new Summary({ a: [2, 1] })"],
  ["an attribute beside items", "new Listing({ _items: 'xy', op: '+' })", "new Listing({ _items: 'xy', op: '*' })"],
  ["what only a getter shows", "new Hiding(new Hiding(new Hiding(1)))", "new Hiding(new Hiding(new Hiding(2)))"],
  ["an array's named property", "Object.assign([1], { links: { a: 1 } })", "Object.assign([1], { links: {} })"],
  [
    "a class that is still in use",
    "[new Thing({ a: 1 }), new Thing({ a: 1 })]",
    "[new Thing({ a: 1 }), new Other({ a: 1 })]",
  ],
  ["another kind of error", "new TypeError('x')", "new RangeError('x')"],
  ["a getter that now throws", "new Thing({ size: 1 })", "new Failing({})"],
  ["a wrong parent", "family()", "family({}, true)"],
  ["a tiny value", ["[1e-26, 3e-26]", "[10000, 30000]"], "[2e-26, 6e-26]"],
  ["the leaf of deep objects", "nest((a) => new Thing({ a }), 1)", "nest((a) => new Thing({ a }), 2)"],
];

const ORDERS = ["{ a: 1, b: 2, c: 3 }", "{ b: 2, a: 1, c: 3 }", "{ c: 3, a: 1, b: 2 }"];
const PARTLY = ["new Failing({ a: 1, seen: new WeakSet() })", "new WeakMap()"];

let read: (source: Source) => Outputs;
beforeAll(() => {
  read = readInNode(PRELUDE, [...sourcesIn(SAME, DIFFERENT), ...ORDERS, ...PARTLY]);
});

it.each(SAME)("takes for the same: %s", (_, expected, actual) => {
  expect(difference(read(expected), { ...read(actual), inputs: read(expected).inputs })).toBeNull();
});

it.each(DIFFERENT)("tells apart: %s", (_, expected, actual) => {
  expect(difference(read(expected), read(actual))).toMatch(/^result: (?!it is)/);
  expect(read(expected).result.exact).not.toBe(read(actual).result.exact);
});

it("binds a patch to an object's order only where base and expert agree on it", () => {
  const [first, second, third] = ORDERS.map(read);
  expect(patchDifference({ base: first, expert: first }, third)).toContain("another order");
  expect(patchDifference({ base: first, expert: second }, third)).toBeNull();
});

it("a solver's timer calls nothing wrong that scoring allows, and finds most of the rest", () => {
  const { falseAlarms, missed } = listTimerDisagreements([...SAME, ...DIFFERENT], read);
  expect(falseAlarms).toEqual([]);
  expect(missed.length).toBeLessThan(DIFFERENT.length / 2);
});

it("reports what it skipped, and an output with nothing else as unchecked", () => {
  expect(skippedParts(read(PARTLY[0]))).toEqual(["result.seen (weak references)", "result.size (RangeError)"]);
  expect(PARTLY.map((source) => isUnchecked(read(source)))).toEqual([false, true]);
});
