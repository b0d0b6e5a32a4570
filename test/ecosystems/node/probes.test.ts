import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { z } from "zod";
import { node } from "../../../src/ecosystems/node/index.js";
import { changesSettings } from "../../../src/ecosystems/node/probes/settings.js";
import { draftSchema } from "../../../src/ecosystems/node/workloads/recording/drafts.js";
import { runRecorder } from "../../../src/ecosystems/node/workloads/recording/recorder.js";
import { type Probe, probeSchema } from "../../../src/ecosystems/probes.js";
import type { Built, ChangeTrees } from "../../../src/ecosystems/trees.js";
import { openRepository } from "../../../src/git/repository.js";
import { difference, patchDifference } from "../../../src/outputs/index.js";
import { describeEngine } from "../../support/engines.js";
import { scratchDirectory, TestRepository } from "../../support/repository.js";

const LIBRARY = `export function sign(value) {
  if (typeof value !== "number") throw new TypeError("not a number");
  if (value < 0) return "minus"
  else if (value === 0) return "zero"
  return value > 9 ? "large" : "plus";
}
export const repeated = (names) => [...new Set(names.filter((name, at) => names.indexOf(name) < at))];
export const grouped = (names) => ({ count: names.length, names: [...names] });
export const reversed = (names) => [...names].reverse();
export const pad = (text, { width = 4, fill = " " } = {}) => text.padStart(width, fill) + settings.suffix;
const settings = { suffix: "" };
export function setSuffix(suffix) { settings.suffix += suffix; }

export class Stack {
  constructor(items = []) { this.items = items; this.text = null; this.seen = new Map(); }
  push(item) { this.items.push(item); }
  pop() { return this.items.pop(); }
  describe() { this.seen.set(this.seen.size, 1); return (this.text ??= this.items.join()); }
  plus(item) { this.items.push(item); return new Stack([...this.items]); }
  copy() { return new Stack(this.items); }
  clone() { return new Stack([...this.items]); }
}
export class Index {
  #keys;
  constructor(text) { this.#keys = [...text]; }
  keys() { return this.#keys; }
}
export class Bag {
  constructor(items) { this.items = items; }
  count(item) { return this.items.reduce((sum, each) => sum + Math.floor(each / item), 0); }
}
const buffer = [];
export function letters(text) { buffer.length = 0; buffer.push(...text); return buffer; }
const known = new Map();
export const staleTotal = (items) => known.get(items) ?? known.set(items, items.reduce((a, b) => a + b)).get(items);
export const words = (text) => known.get(text) ?? known.set(text, text.split(" ")).get(text);
const NONE = Object.freeze([]);
export const none = () => NONE;
export const total = (numbers) => [[...numbers].reduce((a, b) => a + b, 0)];
`;

const FILES = {
  "package.json": JSON.stringify({ name: "kit", version: "1.0.0", type: "module", exports: "./dist/kit.js" }),
  "src/kit.js": LIBRARY,
  "test/rows.json": JSON.stringify(Array.from({ length: 30 }, (_, at) => `row ${at}`)),
  // The recorder leaves a package as it is, and this one declares the tests.
  "vendor/rows/package.json": JSON.stringify({ type: "module", exports: { import: "./index.js" } }),
  "vendor/rows/index.js": `import test from "node:test";
export const runRows = (rows, call) => test("rows", async (t) => { for (const row of rows) await t.test(row, () => call(row)); });`,
  "test/table.test.js": `import { readFile } from "node:fs/promises";
import { runRows } from "rows";
import { pad } from "../src/kit.js";
const rows = JSON.parse(await readFile(new URL("rows.json", import.meta.url)));
runRows(rows, (row) => pad(row, { width: 9 }));`,
  "bench/stack.bench.js": `import { Bench } from "tinybench";
import { bench } from "mitata";
import { Bag, Stack } from "../src/kit.js";
const long = Array.from({ length: 5000 }, (_, at) => at + 1);
new Bench().add("count", () => { const bag = new Bag(long); for (const item of [4, 5, 6]) bag.count(item); });
bench("clone", function* () { const stack = new Stack(long); yield () => stack.clone().describe(); });`,
  "test/kit.test.js": `import assert from "node:assert";
import { test } from "node:test";
import { grouped, pad, repeated, reversed, setSuffix, sign, Stack } from "../src/kit.js";
test("signs", () => { for (const value of [-1, 0, 2.5]) sign(value); assert.throws(() => sign("1")); });
test("repeats", () => assert.deepEqual([...repeated(["b", "a", "b", "a"])].sort(), ["a", "b"]));
test("counts repeats", () => assert.equal(repeated(["x", "x"]).length, 1));
test("groups", () => assert.deepEqual(grouped(["b", "a"]).names.sort(), ["a", "b"]));
test("reverses", () => assert.deepEqual(reversed(["a", "b"]), ["b", "a"]));
test("loses nothing", () => assert.deepEqual(new Set(reversed(["c", "d"])), new Set(["c", "d"])));
test("pops", () => { const stack = new Stack([1]); stack.push(2); stack.pop(); stack.pop(); });
test("adds a suffix", () => { setSuffix("!"); pad("a"); });`,
};

const recipe = {
  ecosystem: "node",
  toolchain: process.versions.node.slice(0, 2),
  system_packages: [],
  dependencies: [],
  build_dependencies: [],
  resolved_as_of: null,
  build: ["mkdir -p dist node_modules && cp src/kit.js dist && cp -r vendor/rows node_modules/rows"],
  test_args: [],
  env: {},
  modules: ["kit"],
};

const script = (run, more = "") => ({ code: `import * as kit from "kit";\n${more}\nexport const run = ${run};` });

it.for([
  ['import { lib } from "lib"; lib.use({});', true],
  ['import lib from "lib"; export const run = (x) => lib.setOptions(x).parse("");', true],
  ['import lib from "lib"; const { Big } = lib; export function run(x) { Big.places = x; }', true],
  [
    'import lib from "lib"; export function run(x) { const own = new lib.Own(); own.use(x); return lib.parse(x); }',
    false,
  ],
  ['import assert from "node:assert"; assert.ok(1);', false],
])("tells whether a script changes the library's settings: %s", ([code, expected]) => {
  expect(changesSettings(code)).toBe(expected);
});

describeEngine("local", "Node's prober", (engine) => {
  let built: Built;
  let trees: ChangeTrees;
  beforeAll(async () => {
    const repo = new TestRepository();
    const commit = repo.commit("Start", FILES);
    const source = await openRepository(repo.path, scratchDirectory());
    built = { recipe, sandbox: await engine().start(await node.build(engine(), recipe, source, commit)) };
    trees = { source, base: commit, expert: commit, commit, files: [] };
  });
  afterAll(() => Promise.all([built?.sandbox.close(), trees?.source.close()]));

  /** Each row is a probe and its inputs. */
  function answer(rows, more = {}) {
    return node.prober.answer(built, {
      probes: rows.map(([probe]) => probe),
      calls: rows.flatMap(([, ...inputs], probe) => inputs.map((input) => ({ probe, input }))),
      callSeconds: 2,
      variant: 1,
      effects: false,
      ...more,
    });
  }
  const results = (answers) => answers.map((each) => each.outputs?.result.preview ?? each.status);

  describe("answers", () => {
    it("with results, operands, errors and branches", async () => {
      const sign = script("(value) => kit.sign(value)");
      const push = script("(stack) => stack.push(3)", "export const prepare = (items) => new kit.Stack(items);");
      const request = { trace: ["src/kit.js"] };
      const all = await answer(
        [
          [sign, -1, -2, 0, 3, 30, "x"],
          [push, [1], [2], [1]],
        ],
        request,
      );
      expect(results(all.slice(0, 5))).toEqual(['"minus"', '"minus"', '"zero"', '"plus"', '"large"']);
      expect(all[5]).toMatchObject({ status: "raised", types: ["TypeError", "Error"], message: "not a number" });
      expect(new Set(all.slice(0, 6).map(({ branches }) => branches.join())).size).toBe(5);
      expect(all[6].outputs.inputs).not.toEqual(all[7].outputs.inputs);
      expect(all[6].outputs).toEqual(all[8].outputs);
      expect((await answer([[sign, 30]], request))[0].branches).toEqual(all[4].branches);
    });

    it("with the result alone, if only that is wanted", async () => {
      const calls = [{ probe: 0, input: 3, resultOnly: true }];
      const [{ outputs }] = await answer([[script("(value) => kit.sign(value)")]], { calls });
      expect(Object.keys(outputs)).toEqual(["result"]);
    });

    it("whatever the code does, and goes on", async () => {
      const runs = {
        "() => { for (;;); }": "unfinished",
        '() => /(a+)+$/.test("a".repeat(60) + "b")': "unfinished",
        "async () => { for (;;) await null; }": "unfinished",
        "() => process.exit(0)": "unfinished",
        "function again() { return [again()]; }": "unfinished",
        "() => new Promise(() => {})": "unfinished",
        "() => new Promise((resolve) => setTimeout(resolve, 1e9))": "unfinished",
        "not a script": "unfinished",
        '() => { console.log("x".repeat(1e6)); Promise.reject(1); setInterval(() => { throw 1; }, 1); }': "returned",
        "() => new Promise((resolve) => setTimeout(resolve, 20))": "returned",
        "function* () { for (;;) yield 1; }": "returned",
        "async () => { throw null; }": "raised",
      };
      const answers = await answer(
        Object.keys(runs).map((run) => [script(run), null]),
        { callSeconds: 0.3 },
      );
      expect(answers.map(({ status }) => status)).toEqual(Object.values(runs));
    });

    it("with deep results whole, and an iterator apart from an array", async () => {
      const deep = script("(last) => Array.from({ length: 20_000 }).reduce((inner) => [inner], last)");
      const answers = await answer([
        [deep, 1, 2],
        [script("(items) => items"), [1]],
        [script("(items) => items.values()"), [1]],
      ]);
      expect(answers.map(({ status }) => status)).toEqual(Array(4).fill("returned"));
      expect(difference(answers[0].outputs, answers[1].outputs)).not.toBeNull();
      const [array, iterator] = answers.slice(2).map(({ outputs }) => outputs);
      expect(patchDifference({ base: array, expert: array }, iterator)).toMatch("iterator");
    });

    it("within a limit on memory, and a budget", async () => {
      const hog = script("() => { for (const kept = []; ; ) kept.push(Buffer.alloc(2 ** 26, 1)); }");
      expect(await answer([[hog, 1]], { callSeconds: 30 })).toEqual([
        { status: "unfinished", detail: "it ran out of memory" },
      ]);
      const endless = await answer([[script("() => { for (;;); }"), 1, 2]], { callSeconds: 0.7, budgetSeconds: 0.7 });
      expect(results(endless)).toEqual(["unfinished", "skipped"]);
    });

    it("by the variant, and as a sample would be asked", async () => {
      const rows = [
        [script("() => Math.random()"), 1, 2],
        [script("() => /probing|old-space/.test([new Error().stack, process.argv, process.execArgv].join())"), 1],
      ];
      const [first, again] = [results(await answer(rows)), results(await answer(rows, { effects: true }))];
      expect(first).toEqual([again[0], again[0], "false"]);
      expect(results(await answer(rows, { variant: 2 }))[0]).not.toBe(first[0]);
    });

    it("a workload by seed, and the same by the input that it reports", async () => {
      const setup = `export const PARAMS = { size: [1, 3] };
        export const setup = (seed, { size }) => [
          Array.from({ length: size }, Math.random),
          { set: new Set([1n, -0]), map: new Map([[undefined, /a\\/b/g]]), bytes: Buffer.from([200]), at: new Date(5), floats: Float32Array.of(1, NaN) },
        ];`;
      const probe = script("([numbers, rest]) => [kit.total(numbers), rest]", setup);
      const calls = [1, 7].map((index) => ({ probe: 0, seed: 5, index }));
      const [seeded, missing] = await answer([[probe]], { calls, inputBytes: 2_000 });
      expect(missing.status).toBe("unfinished");
      expect(seeded.input).toMatchObject({ fixed: true, items: [Array(3).fill({ kind: "number" }), { fixed: true }] });
      expect((await answer([[probe, seeded.input]]))[0].outputs).toEqual(seeded.outputs);
    });

    it("keeps one probe's settings from the others, and through a crash", async () => {
      const setter = script('(text) => { if (!text) process.exit(); kit.setSuffix(text); return kit.pad("abcd"); }');
      const answers = await answer(
        [
          [setter, "!", "", "?"],
          [script("(text) => kit.pad(text)"), "abcd"],
        ],
        { effects: true },
      );
      expect(results(answers)).toEqual(['"abcd!"', "unfinished", '"abcd!?"', '"abcd"']);
    });

    it("with effects, and no false alarms", async () => {
      const onStack = (call) =>
        script(`(stack) => stack.${call}`, "export const prepare = (items) => new kit.Stack(items);");
      const cases = [
        [onStack("plus(1)"), [1], ["changes_input"]],
        [onStack("copy()"), [1], ["copy_shares_state", "result_is_shared"]],
        [onStack("clone()"), [1], []],
        [onStack("describe()"), [1], []],
        [script("(text) => kit.words(text)"), "a b", ["result_is_shared"]],
        [
          script("(index) => index.keys()", "export const prepare = (text) => new kit.Index(text);"),
          "ab",
          ["result_is_shared"],
        ],
        [script("(items) => kit.staleTotal(items)"), [1, 2, 3, 4], ["remembers_input"]],
        [script("(items) => kit.total(items)"), [1, 2, 3, 4], []],
        [script("() => kit.none()"), null, []],
        [script("(items) => kit.total(items)", "export const prepare = (items) => items.values();"), [1, 2], []],
        [script("() => [Date.now(), performance.now()]"), null, []],
      ];
      const rows = [
        ...cases.map(([probe, input]) => [probe, input]),
        [script("(text) => kit.letters(text)"), "ab", "cd"],
      ];
      const effects = (await answer(rows, { effects: true })).map((each) => each.effects);
      expect(effects.slice(0, cases.length)).toEqual(cases.map(([, , expected]) => expected));
      expect(effects.at(-1)).toContain("changes_earlier_result");
    });
  });

  describe("records", () => {
    let probes: Probe[];
    beforeAll(async () => {
      const names = ["sign", "repeated", "grouped", "reversed", "pad", "Stack.pop"];
      const code = names.map((name) => ({ path: "src/kit.js", name, first_line: 1, last_line: 1, direct: true }));
      const tests = ["test/kit.test.js::signs", "test/table.test.js"];
      probes = (await node.prober.record(built, { tests, code, budgetSeconds: 20 })).probes.map((each) =>
        probeSchema.parse(each),
      );
    });
    const having = (pattern) => probes.filter(({ code }) => pattern.test(code));

    it("calls of one form as one probe, those that throw included", () => {
      expect(having(/kit\.sign/).map(({ inputs }) => new Set(inputs))).toEqual([
        new Set([-1, 0, { kind: "number", number: 2.5 }, "1"]),
      ]);
    });

    it("a table that a package runs, with its options", () => {
      const rows = JSON.stringify(having(/kit\.pad/).map(({ inputs }) => inputs)).match(/row \d+/g);
      expect(new Set(rows).size).toBe(30);
      expect(having(/kit\.pad\(input, \{ width: 9 \}\)/)).toHaveLength(1);
    });

    it("sequences on one object, and settings", async () => {
      const [twice] = having(/function prepare.*push.*pop.*\n.*function run.*pop/);
      expect(results(await answer([[twice, ...twice.inputs]]))).toEqual(["1"]);
      const [suffixed] = having(/setSuffix.*\n.*pad/);
      expect(results(await answer([[suffixed, ...suffixed.inputs]]))).toEqual(['"   a!"']);
    });

    it("binds no order that the tests ignore, unless another checks it", async () => {
      const rows = ["repeated", "grouped"].flatMap((name) => having(new RegExp(`kit\\.${name}`)));
      const bound = having(/return kit\.reversed/);
      expect([rows.length, bound.length]).toEqual([2, 1]);
      const answers = await answer(
        [...rows, ...bound].map((probe) => [probe, ["a", "b", "a", "b"], ["b", "a", "b", "a"]]),
      );
      const agree = [0, 2, 4].map((at) => answers[at].outputs.result.exact === answers[at + 1].outputs.result.exact);
      expect(agree).toEqual([true, true, false]);
    });

    it("a benchmark's queries on one object, which is built in setup", async () => {
      const changed = [{ path: "src/kit.js", name: "Bag.count", first_line: 1, last_line: 1, direct: true }];
      const tree = { paths: Object.keys(FILES), read: (path) => trees.source.readFile(trees.base, path) };
      const order = { tests: ["bench/stack.bench.js"], changed, grow: true, source: "benchmark", seconds: 20 } as const;
      const { reply } = await runRecorder(
        built,
        tree,
        order,
        z.object({ tests: z.number(), drafts: z.array(draftSchema) }),
      );
      expect(reply.tests).toBe(2);
      const draft = reply.drafts.find(({ growth, body }) => growth === "larger" && body.includes("[[4], [5], [6]]"));
      const [setup, run] = draft.body.split("function run");
      expect([draft.source, setup, run]).toEqual([
        "benchmark",
        expect.stringMatching(/length: size.*kit\.Bag/),
        expect.stringMatching(/^\(\[made1\]\).*made1\.count\(\.\.\.query\)/),
      ]);
    });

    it("workloads that do not bind it either", async () => {
      const changed = [{ path: "src/kit.js", name: "repeated", first_line: 1, last_line: 1, direct: true }];
      const request = { base: built, expert: built, trees, changed, tests: ["test/kit.test.js"] };
      const { proposals } = await node.proposeRecorded({ ...request, grow: false, budgetSeconds: 60 });
      expect(proposals).not.toEqual([]);
      for (const { workload } of proposals.filter(({ workload }) => !workload.fixed_input)) {
        expect(workload.code).toContain("unordered(kit.repeated(");
      }
    });
  });
});
