import { afterAll, beforeAll, describe, expect, it } from "vitest";
import type { ProbeAnswer, ProbeRequest, ProbeValue } from "../../../../src/ecosystems/probes.js";
import { answerProbes } from "../../../../src/ecosystems/python/probes/answer.js";
import type { Built } from "../../../../src/ecosystems/trees.js";
import { openRepository } from "../../../../src/git/repository.js";
import { difference, outputsSchema } from "../../../../src/outputs/index.js";
import { describeEngine } from "../../../support/engines.js";
import { buildPython } from "../../../support/python.js";
import { scratchDirectory, TestRepository } from "../../../support/repository.js";

const LIBRARY = `
import functools

BUFFER = []
CALLS = []

def sign(number):
    if number < 0:
        return "below"
    return "above"

def count_calls(_):
    CALLS.append(None)
    return len(CALLS)

def refill(items):
    BUFFER[:] = items
    return BUFFER

TOTALS = []

class Row(list):
    pass

def stale_total(items):
    if not any(known is items for known, _ in TOTALS):
        TOTALS.append((items, sum(items)))
    return next(total for known, total in TOTALS if known is items)

@functools.lru_cache(None)
def letters(text):
    return list(text)

@functools.lru_cache(None)
def frozen_letters(text):
    return tuple(text)

class Stack:
    def __init__(self, items):
        self._items = list(items)
        self._ordered = None
        self.total = None
        self.lookup_cache = {"": 0}

    def __repr__(self):
        return f"Stack({self._items})"

    def append(self, item):
        self._items.append(item)

    def copy(self):
        return Stack(self._items)

    def clone(self):
        twin = Stack([])
        twin._items = self._items
        return twin

    def measure(self):
        self.total = self.lookup_cache["all"] = self.size = len(self._items)
        return self.total

    def ordered(self):
        self._ordered = self._ordered or sorted(self._items)
        return self._ordered

class Plain:
    def __init__(self, items):
        self.items, self.total = items, None

    def measure(self):
        self.total = self.size = len(self.items)
        return self.total

class Once:
    def __init__(self, items):
        self._source = iter(items)

    def __iter__(self):
        return self._source
`;

function script(result: string, operands?: string): { code: string } {
  const head = "import ctypes, itertools, os, random, signal, socket, sys, time\nfrom kit import *\n";
  return { code: `${head}${operands ? `def prepare(x): return ${operands}\n` : ""}def run(x): return ${result}\n` };
}

function agree(left: ProbeAnswer, right: ProbeAnswer): boolean {
  if (left.status !== "returned" || right.status !== "returned") throw new Error(JSON.stringify([left, right]));
  const [one, other] = [left, right].map(({ outputs }) => ({ result: outputsSchema.parse(outputs).result }));
  return difference(one, other) === null;
}

describeEngine("local", "answering Python probes", (engine) => {
  let built: Built;
  let source: Awaited<ReturnType<typeof openRepository>>;
  beforeAll(async () => {
    const repository = new TestRepository();
    const commit = repository.commit("Start", { "kit/__init__.py": LIBRARY });
    source = await openRepository(repository.path, scratchDirectory());
    built = await buildPython(engine(), source, commit);
  });
  afterAll(() => source.close());

  /** By default each probe is called once, on a short list. */
  function ask(probes: ProbeRequest["probes"], options: Partial<ProbeRequest> = {}): Promise<ProbeAnswer[]> {
    const calls = probes.map((_, probe) => ({ probe, input: [3, 1, 2] }));
    return answerProbes(built, { probes, calls, callSeconds: 5, variant: 1, effects: false, ...options });
  }

  it("gives results, the operands afterwards, and the classes of an error", async () => {
    const [ordered, literal, untouched, inPlace, raised] = await ask(
      ["sorted(x)", "[1, 2, 3]", "None", "x.sort()", "{}[x[0]]"].map((each) => script(each)),
    );
    expect([agree(ordered, literal), agree(ordered, untouched), agree(untouched, inPlace)]).toEqual([
      true,
      false,
      true,
    ]);
    const [left, right] = [untouched, inPlace].map((each) => outputsSchema.parse("outputs" in each && each.outputs));
    expect(difference(left, right)).toMatch(/^inputs/);
    expect(raised).toMatchObject({ types: ["KeyError", "LookupError", "Exception", "BaseException"], message: "3" });
  });

  it("leaves the operands unread if only the result is wanted", async () => {
    const [answer] = await ask([script("sorted(x)")], { calls: [{ probe: 0, input: [2, 1], resultOnly: true }] });
    expect(Object.keys(answer.outputs)).toEqual(["result"]);
  });

  it("runs through iterators, endless ones too, and coroutines", async () => {
    const [iterator, generator, coroutine, endless] = await ask([
      script("iter(x)"),
      script("(n for n in x)"),
      { code: "async def run(x): return iter(x)" },
      script("x, map(abs, itertools.count())"),
    ]);
    expect([agree(iterator, generator), agree(coroutine, generator), endless.status]).toEqual([true, true, "returned"]);
  });

  it("goes on after whatever a call does", async () => {
    const expected: [string, string | RegExp][] = [
      ["print('x' * 200_000), os.write(2, b'x'), sys.stdin.read()", "returned"],
      ["os.closerange(3, 100)", "returned"],
      ["os.fork() and 0", "returned"],
      ["sys.exit(2)", "raised"],
      ["run(x)", /stack/],
      ["bytearray(2**32)", /memory/],
      ["os._exit(3)", /status 3/],
      ["os.kill(os.getpid(), signal.SIGSEGV)", /signal 11/],
      ["sum(itertools.repeat(0))", /processor time/],
      ["time.sleep(600)", /waited/],
      ["(", /did not load: SyntaxError/],
      ["x", "returned"],
    ];
    const answers = await ask(
      expected.map(([result]) => script(result)),
      { callSeconds: 0.3 },
    );
    expect(answers.map((each) => ("detail" in each ? each.detail : each.status))).toEqual(
      expected.map(([, outcome]) => expect.stringMatching(outcome)),
    );
  });

  it("blames only the call that ends the process that watches it", async () => {
    const answers = await ask([script("x"), script("os.kill(os.getppid(), 9), time.sleep(9)"), script("x")]);
    expect(answers.map(({ status }) => status)).toEqual(["returned", "unfinished", "returned"]);
  });

  it("skips the calls that the budget leaves no time for", async () => {
    const answers = await ask([script("sum(itertools.repeat(0))"), script("x")], {
      callSeconds: 0.1,
      budgetSeconds: 0.05,
    });
    expect(answers.map(({ status }) => status)).toEqual(["unfinished", "skipped"]);
  });

  it("draws hashes and random numbers by the variant, and answers alike while it looks for effects", async () => {
    const probes = ["hash('a')", "random.random()", "count_calls(x)", "count_calls(x)", "run.__code__.co_filename"].map(
      (each) => script(each),
    );
    const [first, again, other] = [
      await ask(probes),
      await ask(probes, { effects: true }),
      await ask(probes, { variant: 2 }),
    ];
    expect(first.map((each, at) => agree(each, again[at]))).toEqual([true, true, true, true, true]);
    expect(first.map((each, at) => agree(each, other[at]))).toEqual([false, false, true, true, true]);
    expect(agree(first[2], first[3])).toBe(false);
  });

  it("shows a script what a sample would, and its own files", async () => {
    const beside = (value: number) => ({
      code: "def run(x):\n    import beside\n    return beside.VALUE",
      files: { "beside.py": `VALUE = ${value}` },
    });
    const [seen, expected, one, two] = await ask([
      script("__name__, sys.argv[1], os.path.basename(sys._getframe(1).f_code.co_filename), sys.gettrace()"),
      script("'workload', 'sample', 'sample.py', None"),
      beside(1),
      beside(2),
    ]);
    expect([agree(seen, expected), agree(one, two)]).toEqual([true, false]);
  });

  it("reports what a workload's setup made, and takes that back as an input", async () => {
    const code = [
      "PARAMS = {'size': [2, 9000]}",
      "def setup(seed, size):",
      "    return [(seed, n) for n in range(size)], {'k': {b'\\xff'}}, -0.0, 1.0, 2**70, tuple(range(size))",
      "def run(inputs): return repr(inputs)",
    ].join("\n");
    const calls = [0, 1, 2].map((index) => ({ probe: 0, seed: 7, index }));
    const [small, large, absent] = await ask([{ code }], { calls });
    const input = ("input" in small && small.input) as ProbeValue;
    expect(input).toEqual({
      kind: "tuple",
      fixed: true,
      items: [
        [0, 1].map((n) => ({ kind: "tuple", items: [7, n], fixed: true })),
        { kind: "dict", entries: [["k", { kind: "set", items: [{ kind: "bytes", bytes: "ÿ" }] }]] },
        { kind: "float", text: "-0.0" },
        { kind: "float", number: 1 },
        { kind: "int", text: "0x400000000000000000" },
        { kind: "tuple", items: [0, 1] },
      ],
    });
    expect([large.status, "input" in large, absent.status]).toEqual(["returned", false, "unfinished"]);
    const unhashable = { kind: "set", items: [[]] };
    const [again, invalid] = await ask([{ code }], {
      calls: [input, unhashable].map((each) => ({ probe: 0, input: each })),
    });
    expect([agree(small, again), invalid.status]).toEqual([true, "unfinished"]);
  });

  it("edits one item of a library's collection first, alike in every process, and no plain one", async () => {
    const probes = [script("list(x)", "Row(x)"), script("list(x)")];
    const calls = [0, 1].flatMap((probe) => [1, 2, 3, 4].map((edit) => ({ probe, edit, input: [3, 1, 2] })));
    const results = async (variant) =>
      (await ask(probes, { calls, variant })).map((each) => each.outputs.result.preview);
    const first = await results(1);
    expect(new Set(first.slice(0, 4)).size).toBeGreaterThan(1);
    expect(new Set(first.slice(4)).size).toBe(1);
    expect(await results(2)).toEqual(first);
  });

  it("numbers branches alike in every process", async () => {
    async function trace(inputs: number[]): Promise<unknown[]> {
      const calls = inputs.map((input) => ({ probe: 0, input }));
      const answers = await ask([script("sign(x)")], { calls, trace: ["kit/__init__.py"], variant: inputs[0] });
      return answers.map((each) => "branches" in each && each.branches);
    }
    const [[below, above], [alsoAbove]] = [await trace([-1, 1]), await trace([5])];
    // Two lines, and the steps into, between and out of them.
    expect(above).toHaveLength(5);
    expect(alsoAbove).toEqual(above);
    expect(below).not.toEqual(above);
  });

  describe("finds the effects of", () => {
    const cases: [string, { code: string }, string[]][] = [
      ["a pure call", script("sorted(x)"), []],
      ["a sort in place", script("x.sort()"), ["changes_input"]],
      ["a method that changes its object", script("x.append(1)", "Stack(x)"), ["changes_input"]],
      ["a change to an attribute", script("x.items.pop()", "Plain(x)"), ["changes_input"]],
      ["a cache that is filled", script("x[0].measure(), x[1].measure()", "Stack(x), Plain(x)"), []],
      ["iterators that are used up", script("list(x[0]), list(x[1])", "iter(x), Once(x)"), []],
      ["a true copy", script("x.copy()", "Stack(x)"), []],
      ["a copy that shares", script("x.clone()", "Stack(x)"), ["copy_shares_state", "result_is_shared"]],
      ["an operand deep in the result", script("{'a': ([x],)}"), ["result_is_shared"]],
      ["a list that an object keeps", script("x.ordered()", "Stack(x)"), ["result_is_shared"]],
      ["a cached list", script("letters('abc')"), ["result_is_shared"]],
      ["a cached tuple", script("frozen_letters('abc')"), []],
      ["a random list", script("[random.random()]"), []],
    ];
    let answers: ProbeAnswer[];
    beforeAll(async () => {
      answers = await ask(
        cases.map(([, probe]) => probe),
        { effects: true },
      );
    });

    it.each(cases.map(([name, , effects], place) => ({ name, effects, place })))("$name", ({ effects, place }) => {
      expect(answers[place]).toMatchObject({ effects });
    });

    it("a cache that goes by a list's identity", async () => {
      const calls = [{ probe: 0, input: [1, 2, 3, 4] }];
      const [answer] = await ask([script("stale_total(x)")], { calls, effects: true });
      expect(answer).toMatchObject({ effects: ["remembers_input"] });
    });

    it("a buffer that the next call fills anew", async () => {
      const calls = [[1], [2]].map((input) => ({ probe: 0, input }));
      const [, second] = await ask([script("refill(x)")], { calls, effects: true });
      expect(second).toMatchObject({ effects: ["changes_earlier_result", "result_is_shared"] });
    });
  });
});
