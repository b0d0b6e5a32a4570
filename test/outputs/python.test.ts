import { execFileSync } from "node:child_process";
import { beforeAll, describe, expect, it } from "vitest";
import { assetPath } from "../../src/assets.js";
import {
  difference,
  findUnspecified,
  isUnchecked,
  type Outputs,
  patchDifference,
  skippedParts,
} from "../../src/outputs/index.js";
import { listTimerDisagreements, type Pair, readInPython, type Source, sourcesIn } from "./harnesses.js";

const PRELUDE = `
import collections, dataclasses, functools, itertools, os, re, threading, types
from collections import OrderedDict
from xml.dom.minidom import parseString
from xml.etree.ElementTree import fromstring

def make(kind="Thing", members={}, bases=(), **state):
    thing = type(kind, bases, dict(members, __module__="subject"))()
    vars(thing).update(state)
    return thing

summary = {"__repr__": lambda self: "<summary>"}
iterable = {"__iter__": lambda self: iter(self._items)}
showing = {"__repr__": lambda self: f"{type(self).__name__}({self._text})"}
listing = {"__repr__": lambda self: "Thing(" + ", ".join(f"{k}={v!r}" for k, v in vars(self).items()) + ")"}
failing = {"size": property(lambda self: 1 / 0)}
endless = {"inverse": property(lambda self: make(members=endless, n=-self.n))}
data = lambda **state: dataclasses.make_dataclass("Data", state, frozen=True)(**state)

class Unfolding:
    def __init__(self, n): self.n = n
    def __iter__(self): return (Unfolding(self.n) for _ in "ab")

def family(*names, orphan=None, **added):
    root = make(name="root", parent=None, children=[])
    root.children += [make(name=name, parent=root, children=[], **added) for name in names]
    if orphan: root.children[1].parent = root.children[0]
    return root

def nest(wrap, leaf, depth=2500):
    return functools.reduce(lambda inner, _: wrap(inner), range(depth), leaf)

def changed(values, at, value):
    return [*values[:at], value, *values[at + 1:]]

LONG = [(n % 977 + 0.37) * 10.0 ** (n % 5) for n in range(60_000)]
ROWS = [(n, str(n)) for n in range(15_000)]
TABLE = {str(n): n for n in range(15_000)}
Point = collections.namedtuple("Point", "x y")
`;

const SAME: Pair[] = [
  ["sets in any order", "{0, 8, (1, 0.1 + 0.2), (1, 0.7)}", "frozenset([(1, 0.7), (1, 0.3), 8, 0])"],
  ["plain dicts in any order", "{'a': 1, 'b': {1: 2, 3: 4}}", "{'b': {3: 4, 1: 2}, 'a': 1}"],
  ["large dicts in any order", "TABLE", "dict(reversed(TABLE.items()))"],
  ["a dict in an OrderedDict's order", "OrderedDict(a=1, b=2)", "dict(a=1, b=2)"],
  ["a large dict in an OrderedDict's order", "OrderedDict(TABLE)", "dict(TABLE)"],
  ["an iterator for a list", "[1, 2]", "iter([1, 2])"],
  ["many named tuples for tuples", "list(ROWS)", "[Point(*row) for row in ROWS]"],
  ["an added attribute, at depth", "[make(a=make(b=1))]", "[make(a=make(b=1, c=[make(b=2)]), d=3)]"],
  ["an added attribute among parent pointers", "family('a', 'b')", "family('a', 'b', depth=1)"],
  ["an added attribute in a set's members", "{make(n=1), make(n=2)}", "{make(n=2, m=0), make(n=1, m=5)}"],
  ["an added field of a dataclass", "data(a=1)", "data(a=1, b=2)"],
  ["an added attribute that a repr shows", "make(members=listing, a=1)", "make(members=listing, a=1, b=[2, 3])"],
  ["a property for an attribute", "make(a=[1])", "make(members={'a': property(lambda _: [1])})"],
  ["a shared object for two equal ones", "[make(a=1), make(a=1)]", "[make(a=1)] * 2"],
  ["private state", "make(a=1, _b=1)", "make(a=1, _c=2)"],
  ["a renamed private class", "make('_Old', showing, _text='x')", "make('_New', showing, _text='x')"],
  ["the patterns that an object holds", "make(a=1, rule=re.compile('aa*'))", "make(a=1, rule=re.compile('a+'))"],
  ["a cache", "make(a=1, word_cache={})", "make(a=1, word_cache={'x': 1})"],
  ["what cannot be read", "make(members=failing, a=1, lock=threading.Lock())", "make(a=1, lock=threading.RLock())"],
  ["a float in a repr", "make(members=showing, _text=0.3968)", "make(members=showing, _text=0.39680000000000004)"],
  [
    "a dict's order in a repr",
    "make(members=showing, _text={1: 2, 3: 4})",
    "make(members=showing, _text={3: 4, 1: 2})",
  ],
  ["dust for a lone zero", ["0.0", "[0.1, 0.7]"], "1e-16"],
  ["rounding throughout a long list", "list(LONG)", "[value * (1 + 3e-9) for value in LONG]"],
  ["properties without end", "make(members=endless, n=1)", "make(members=endless, n=1, m=2)"],
  ["deep lists", "nest(lambda inner: [inner], 0.3)", "nest(lambda inner: [inner], 0.1 + 0.2)"],
  ["a document", "parseString('<a><b c=\"1\"/>d</a>')", "parseString(\"<a><b c='1'></b>d</a>\")"],
];

const DIFFERENT: Pair[] = [
  ["an OrderedDict in another order", "OrderedDict(a=1, b=2)", "OrderedDict(b=2, a=1)"],
  ["a large OrderedDict in another order", "OrderedDict(TABLE)", "OrderedDict(reversed(TABLE.items()))"],
  ["a pattern that is returned", "[re.compile('a*')]", "[re.compile('a+')]"],
  ["a generator in an attribute", "make(a=iter([1]))", "make(a=iter([2]))"],
  [
    "deep lists among an object's items",
    "make(members=iterable, _items=nest(lambda inner: [inner], 1))",
    "make(members=iterable, _items=nest(lambda inner: [inner], 2))",
  ],
  ["a further key", "{'a': 1, 'b': 'x'}", "{'a': 1, 'b': 'x', 'c': 2}"],
  ["a tuple for a list", "[1, 2]", "(1, 2)"],
  ["a tuple for a named one", "Point(1, 2)", "(1, 2)"],
  ["a boolean for a number", "[1]", "[True]"],
  ["an integer that went through a float", "10**15 + 1", "1e15"],
  ["an attribute behind a summary", "make(members=summary, a=[1, 2])", "make(members=summary, a=[2, 1])"],
  [
    "an attribute beside items",
    "make(members=iterable, _items='xy', op='+')",
    "make(members=iterable, _items='xy', op='*')",
  ],
  [
    "items beside an attribute",
    "make(members=iterable, _items='xy', op='+')",
    "make(members=iterable, _items='yx', op='+')",
  ],
  ["a repr beside attributes", "make(members=showing, a=1, _text='x')", "make(members=showing, a=1, _text='y')"],
  ["a version in a repr", "make(members=showing, _text='1.1')", "make(members=showing, _text='1.10')"],
  ["a wrong float in a repr", "make(members=showing, _text=1 / 3)", "make(members=showing, _text=0.3334)"],
  ["another public class", "make('Add', a=1)", "make('Mul', a=1)"],
  ["a missing attribute, at depth", "[make(a=make(b=1, c=2))]", "[make(a=make(b=1))]"],
  ["a property that now raises", "make(size=1)", "make(members=failing)"],
  ["a wrong parent", "family('a', 'b')", "family('a', 'b', orphan=True)"],
  ["a wrong member of a set", "{data(n=1), data(n=2)}", "{data(n=1), data(n=3)}"],
  ["a flag that is named like a cache", "make(use_cache=True)", "make(use_cache=False)"],
  ["the attributes of a list's subclass", "make(bases=(list,), a=1)", "make(bases=(list,), a=2)"],
  ["an object with items without end", "Unfolding(1)", "Unfolding(2)"],
  ["a tiny value", ["[1e-26, 3e-26]", "[10_000, 30_000]"], "[2e-26, 6e-26]"],
  ["zero for a value as small as its inputs", ["1e-16", "[1e-16, 3e-16]"], "0.0"],
  ["one small value among many large ones", "LONG", "changed(LONG, 50_000, LONG[50_000] * 1.001)"],
  ["two neighbours that trade places", "LONG", "changed(changed(LONG, 5, LONG[7]), 7, LONG[5])"],
  ["one NaN among many", "LONG", "changed(LONG, 9, float('nan'))"],
  ["a long list on another scale", "LONG", "[2 * value for value in LONG]"],
  ["one row among many", "ROWS", "changed(ROWS, 14_000, (14_000, ''))"],
  ["the leaf of deep lists", "nest(lambda inner: [{'a': inner}], 1)", "nest(lambda inner: [{'a': inner}], 2)"],
  ["the leaf of deep objects", "nest(lambda inner: data(a=inner), 1, 60)", "nest(lambda inner: data(a=inner), 2, 60)"],
  [
    "the end of a long chain",
    "nest(lambda inner: types.SimpleNamespace(a=inner), 1)",
    "nest(lambda inner: types.SimpleNamespace(a=inner), 2)",
  ],
  ["a document's children", "parseString('<a><b/></a>').documentElement", "parseString('<a><c/></a>').documentElement"],
  ["a document's attribute", "parseString('<a><b c=\"1\"/></a>')", "parseString('<a><b c=\"2\"/></a>')"],
  ["an element's text", "fromstring('<a><b>x</b></a>')", "fromstring('<a><b>y</b></a>')"],
];

const [AB, BA] = ["[{'a': 1, 'b': 2}]", "[{'b': 2, 'a': 1}]"];
const THREE_WAY: [title: string, base: Source, expert: Source, patch: Source][] = [
  ["binds: a dict's order that both keep", AB, AB, BA],
  ["binds: a large dict's order that both keep", "TABLE", "TABLE", "dict(reversed(TABLE.items()))"],
  ["binds: a list that both return", "[1, 2]", "[1, 2]", "iter([1, 2])"],
  ["binds: a value that neither gives", "1", "2", "3"],
  ["binds: one dict's order, where another's is free", `(${AB}, ${AB})`, `(${BA}, ${AB})`, `(${BA}, ${BA})`],
  ["is free: an order on which the two differ", "dict(a=1, b=2, c=3)", "dict(b=2, a=1, c=3)", "dict(c=3, a=1, b=2)"],
  ["is free: an iterator that the expert returns", "[1, 2]", "iter([1, 2])", "iter([1, 2])"],
  ["is free: the expert's own attribute", "make(a=1)", "make(a=1, b=2)", "make(a=1, b=3)"],
  ["is free: the expert's answer, without its attribute", "make(a=1)", "make(a=2, b=2)", "make(a=2)"],
];

const UNREADABLE = ["threading.Lock()", "[make(_a=1), make(members=failing)]"];
const READABLE = ["make(a=0, lock=threading.Lock())", "[]", "None"];
const FROM_SET = "(list(set('abcdefgh')), sorted('abcdefgh'))";
const STAMPED = "make(members=listing, words=['a', 'b'], made_at=os.urandom(8).hex())";
const RANDOM = ["os.urandom(8)", "make(value=os.urandom(8))"];
const OTHERS = [
  "(list('abcdefgh'), sorted('abcdefgh'))",
  "(list('abcdefgg'), sorted('abcdefgh'))",
  "(list('abcdefgh'), list('hgfedcba'))",
  "make(members=listing, words=['b', 'a'], made_at='')",
];

let read: (source: Source) => Outputs;
beforeAll(() => {
  const loose = [...UNREADABLE, ...READABLE, FROM_SET, STAMPED, ...RANDOM, ...OTHERS];
  read = readInPython(PRELUDE, [...sourcesIn(SAME, DIFFERENT, THREE_WAY), ...loose]);
});

it.each(SAME)("takes for the same: %s", (_, expected, actual) => {
  expect(difference({ ...read(expected) }, { ...read(actual), inputs: read(expected).inputs })).toBeNull();
});

it.each(DIFFERENT)("tells apart: %s", (_, expected, actual) => {
  expect(difference(read(expected), read(actual))).toMatch(/^result: (?!it is)/);
  expect(read(expected).result.exact === read(actual).result.exact).toBe(expected === "Point(1, 2)");
});

it.each(THREE_WAY)("for a patch, %s", (title, base, expert, patch) => {
  const found = patchDifference({ base: read(base), expert: read(expert) }, read(patch));
  expect(found !== null, String(found)).toBe(title.startsWith("binds"));
});

it("gives equal values one hash, and says where others differ", () => {
  expect(read("TABLE").result.exact).toBe(read("dict(reversed(TABLE.items()))").result.exact);
  expect(difference(read("family('a', 'b')"), read("family('a', 'b', orphan=True)"))).toContain(".children[1].parent");
});

it("a solver's timer calls nothing wrong that scoring allows, and finds most of the rest", () => {
  const { falseAlarms, missed } = listTimerDisagreements([...SAME, ...DIFFERENT], read);
  expect(falseAlarms).toEqual([]);
  expect(missed.length).toBeLessThan(DIFFERENT.length / 2);
});

it("reports what it skipped, and an output with nothing else as unchecked", () => {
  expect(UNREADABLE.map((source) => isUnchecked(read(source)))).toEqual([true, true]);
  expect(READABLE.map((source) => isUnchecked(read(source)))).toEqual([false, false, false]);
  expect(skippedParts(read(READABLE[0]))).toEqual(["result.lock (lock)"]);
  expect(skippedParts(read(UNREADABLE[1]))).toEqual([
    "result[] (no public state)",
    "result[].size (ZeroDivisionError)",
  ]);
});

describe("a second run under another hash seed", () => {
  let again: (source: Source) => Outputs;
  beforeAll(() => {
    again = readInPython(PRELUDE, [FROM_SET, STAMPED, ...RANDOM], 1);
  });

  it("frees the order that moved, and neither its items nor another order", () => {
    const unspecified = findUnspecified(read(FROM_SET), again(FROM_SET)) ?? undefined;
    const differs = OTHERS.slice(0, 3).map((other) => difference(read(FROM_SET), read(other), unspecified) !== null);
    expect(differs).toEqual([false, true, true]);
    expect(difference(read(FROM_SET), read(OTHERS[0]))).not.toBeNull();
  });

  it("frees the attribute that moved, and no other", () => {
    const unspecified = findUnspecified(read(STAMPED), again(STAMPED)) ?? undefined;
    expect(difference(read(STAMPED), again(STAMPED), unspecified)).toBeNull();
    expect(difference(read(STAMPED), read(OTHERS[3]), unspecified)).toContain(".words");
  });

  it.each(RANDOM)("frees nothing of %s", (source) => {
    expect(findUnspecified(read(source), again(source))).toBeNull();
  });
});

it.each(["[[7]]", '[[1],["list",7]]', '[[1],["object"]]', "no deflated text", "[]"])(
  "takes the invalid description %s for a difference",
  (graph) => {
    const outputs = { ...read("[1, 2]"), result: { exact: "", preview: "", graph } };
    expect(difference(read("[1, 2]"), outputs)).toMatch(/^result: /);
    expect(() => [isUnchecked(outputs), skippedParts(outputs)]).not.toThrow();
  },
);

it("reaches the same verdicts in an exported script", () => {
  const program = `
import json, sys
sys.path.insert(0, sys.argv[1])
from standalone.comparing import find_departures
print(json.dumps([title for title, old, new in json.load(sys.stdin) if find_departures(old, new, {})]))`;
  const pairs = [...SAME, ...DIFFERENT].map(([title, expected, actual]) => [
    title,
    read(expected),
    { ...read(actual), inputs: read(expected).inputs },
  ]);
  const options = { input: JSON.stringify(pairs), encoding: "utf8" } as const;
  const differing = execFileSync("python3", ["-B", "-c", program, assetPath("docker/python")], options);
  expect(JSON.parse(differing)).toEqual(DIFFERENT.map(([title]) => title));
});
