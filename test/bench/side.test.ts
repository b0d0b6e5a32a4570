import { afterAll, beforeAll, expect, it } from "vitest";
import { CaseRounds } from "../../src/bench/case-rounds.js";
import { findBindingDifference } from "../../src/bench/differences.js";
import { readOutputs, type Sample, type SampleRequest, type Timed } from "../../src/bench/sample.js";
import { Side } from "../../src/bench/side.js";
import { nameBaseImage } from "../../src/ecosystems/python/environment/toolchain.js";
import { venvPath } from "../../src/ecosystems/python/layout.js";
import { difference } from "../../src/outputs/index.js";
import { exampleTask } from "../formats/example-task.js";
import { describeEachEngine } from "../support/engines.js";
import { addInterpreter } from "./built-side.js";
import { caseNamed } from "./invented.js";

const IMPORTS = "import collections, os, subprocess, sys, time\n";

const NAP = 0.1;
/** A sleep is a lower bound on any machine, but for the few milliseconds in which it may overlap a wait for the core. */
const AT_LEAST = 0.7 * NAP;

describeEachEngine("a sample", (engine, kind) => {
  /** How outputs are read and compared is the same in every sandbox. */
  const itLocally = it.runIf(kind === "local");
  let side: Side;
  let makeSide: (base?: Side, env?: Record<string, string>) => Side;
  beforeAll(async () => {
    const layer = await engine().image(
      { level: "layer", key: "bare", baseImage: nameBaseImage("3.11") },
      addInterpreter,
    );
    const image = await engine().image({ level: "build", key: "bare", layer }, async (sandbox) => {
      await sandbox.exec(["python3", "-m", "venv", "--without-pip", venvPath(sandbox.paths)], { timeoutSeconds: 60 });
    });
    makeSide = (base, env = {}) =>
      new Side(engine(), image, { ...exampleTask("any").recipe, env }, { sandboxes: 1, cores: 1, base });
    side = makeSide();
  });
  afterAll(() => side.close());

  function attempt(code: string, request: Partial<SampleRequest> = {}, index = 0): Promise<Sample> {
    const workload = { ...caseNamed("work").workload, code: `${IMPORTS}def setup(seed): return seed\n${code}` };
    return side.sample({ workload, index }, { seed: 1, timeoutSeconds: 60, ...request });
  }

  async function take(...args: Parameters<typeof attempt>): Promise<Timed> {
    const sample = await attempt(...args);
    if (!sample.ok) throw new Error(sample.log);
    return sample;
  }

  const returning = (expression: string): Promise<Timed> => take(`def run(inputs): return ${expression}`);
  const shown = ({ outputs }: Timed): string | undefined => outputs.result?.preview;

  async function differs(left: string, right: string): Promise<boolean> {
    return difference((await returning(left)).outputs, (await returning(right)).outputs) !== null;
  }

  it("sets up afresh for each call, outside the clock", async () => {
    const code = `def setup(seed): time.sleep(${NAP}); return [seed]\ndef run(inputs): return inputs.pop()`;
    for (const seed of [7, 8]) {
      const sample = await take(code, { seed });
      expect(shown(sample)).toBe(String(seed));
      expect(sample.untimedSeconds).toBeGreaterThan(AT_LEAST);
    }
  });

  it("imports ahead what another side has hoisted, for as long as that side is compared", async () => {
    // Both sides have one image, so the workload hoists by a variable that only the rival's recipe sets.
    const code = `${IMPORTS}if "HOIST" in os.environ: import colorsys
def setup(seed): return seed
def run(seed):
    was_loaded = "colorsys" in sys.modules
    import colorsys
    return was_loaded`;
    const testCase = { workload: { ...caseNamed("work").workload, code }, index: 0 };
    async function wasLoaded(one: Side, countImports = true) {
      return shown((await one.sample(testCase, { seed: 1, timeoutSeconds: 60, countImports })) as Timed);
    }
    const rival = makeSide(side, { HOIST: "1" });
    try {
      expect([await wasLoaded(side), await wasLoaded(rival)]).toEqual(["False", "True"]);
      expect([await wasLoaded(side), await wasLoaded(side, false)]).toEqual(["True", "False"]);
    } finally {
      await rival.close();
    }
    expect(await wasLoaded(side)).toBe("False");
  });

  it("runs the chosen combination of parameters, and lists them all", async () => {
    const code = `PARAMS = {"a": [1, 2], "b": ["x", "y"]}\ndef setup(seed, a, b): return a * b\ndef run(text): return text`;
    const sample = await take(code, {}, 2);
    expect(shown(sample)).toBe("'xx'");
    expect(sample.cases).toHaveLength(4);
  });

  it.each([
    ["a generator", `def run(_): yield time.sleep(${NAP})`],
    ["a generator inside a container", `def run(_): return {"a": [(time.sleep(${NAP}) for _ in [1])]}`],
    ["a coroutine", `async def run(_): time.sleep(${NAP})`],
    [
      "an object that works when read",
      `class A:\n  def __repr__(_): return str(time.sleep(${NAP}))\nrun = lambda _: A()`,
    ],
    [
      "a tuple that works when read",
      `class A(tuple):\n  def __iter__(_): yield time.sleep(${NAP})\nrun = lambda _: A()`,
    ],
    [
      "a class that claims to be a built-in",
      `class M(type):\n  __eq__, __hash__ = lambda *_: True, type.__hash__
class A(dict, metaclass=M):\n  __module__ = "collections"\n  def items(_): return [(1, time.sleep(${NAP}))]\nrun = lambda _: A()`,
    ],
    [
      "a class that claims to be a number",
      `import decimal\nclass A(list):\n  __module__ = "decimal"\n  def __iter__(_): yield time.sleep(${NAP})\nrun = lambda _: A()`,
    ],
    ["a call that replaces os.write", `os.write = lambda *_: 1\ndef run(_): time.sleep(${NAP})`],
    ["a call that stops Python's clocks", `time.perf_counter = time.time = lambda: 0\ndef run(_): time.sleep(${NAP})`],
  ])("times all of %s", async (_, code) => {
    expect((await take(code)).seconds).toBeGreaterThan(AT_LEAST);
  });

  itLocally("has the large outputs that it gave, whether or not the sample before gave the same", async () => {
    const outputs = [];
    for (const seed of [1, 1, 2, 1]) {
      const sample = await attempt("def run(seed): return [str(seed * at) for at in range(30_000)]", { seed });
      outputs.push((sample as Timed).outputs);
    }
    expect(outputs[0]?.result?.preview).toContain("'1', '2'");
    expect(outputs.map((each) => difference(outputs[0] ?? {}, each) === null)).toEqual([true, true, false, true]);
  });

  itLocally("leaves large outputs unread until they are asked for, also in a memory pass", async () => {
    const code = "def run(seed): return [str(seed * at) for at in range(30_000)]";
    const first = await take(code, { leaveUnread: true, seed: 5 });
    const second = await take(code, { leaveUnread: true, seed: 7, memory: true });
    expect(second.outputs).toEqual({});
    expect(second.unread?.digest).not.toBe(first.unread?.digest);
    expect(await readOutputs(first)).toBeNull();
    expect(shown((await readOutputs(second)) as Timed)).toContain("'7', '14'");
  });

  itLocally.each([
    ["the same bytes", "values", null],
    ["the same values in other bytes", "[float(each) for each in values]", null],
    ["one wrong value", "[*values[:-1], 0]", /the output is wrong/],
  ])("judges a patch whose large result has %s", async (_, result, failure) => {
    const code = `${IMPORTS}def setup(seed): return seed
def run(seed):
  values = [(seed + at) % 999 + 1 for at in range(5_000)]
  return ${result} if os.environ.get("PATCHED") else values`;
    const sides = { base: side, expert: makeSide(side), prediction: makeSide(side, { PATCHED: "1" }) };
    const testCase = { workload: { ...caseNamed("work").workload, code }, index: 0 };
    const played = new CaseRounds({ sides, timeoutSeconds: 60 }, testCase)
      .play({ round: 0, withBase: true, memory: false })
      .finally(() => Promise.all([sides.expert.close(), sides.prediction.close()]));
    if (failure) return expect(played).rejects.toThrow(failure);
    expect("unread" in (await played).samples.prediction).toBe(result === "values");
  });

  itLocally("reads the same bytes too in a first round that is to show that reading works", async () => {
    const code = "def setup(seed): return seed\ndef run(seed): return [seed + at for at in range(5_000)]";
    const sides = { base: side, expert: makeSide(side) };
    const testCase = { workload: { ...caseNamed("work").workload, code }, index: 0 };
    const rounds = new CaseRounds({ sides, timeoutSeconds: 60, readsFirstRound: true }, testCase);
    const unread = [];
    for (const round of [0, 1])
      unread.push("unread" in (await rounds.play({ round, withBase: true, memory: false })).samples.expert);
    await sides.expert.close();
    expect(unread).toEqual([false, true]);
  });

  itLocally("tells stubs from tiny values, even beside large keys", async () => {
    const real = await returning("{9000: 1e-10, 9001: 3e-10}");
    const stubs = ["{9000: 0.0, 9001: 0.0}", "{9000: float('nan'), 9001: float('nan')}", "None", "{9000: 1e-10}"];
    for (const stub of stubs) expect(difference(real.outputs, (await returning(stub)).outputs), stub).not.toBeNull();
  });

  itLocally("notices one wrong value at the end of a long result", async () => {
    const values = "[n + 0.5 for n in range(30_000)]";
    expect(await differs(`${values} + [0.5]`, `${values} + [900.5]`)).toBe(true);
    expect(await differs("[*range(30_000), 10**9]", "[*range(30_000), 10**9 + 1]")).toBe(true);
  });

  itLocally("compares an object's own attributes, and not its class's constants", async () => {
    const object = async (table: string, own: number) =>
      (await take(`class A:\n  ${table}\n  def __init__(self): self.N = ${own}\nrun = lambda _: A()`)).outputs;
    expect(difference(await object("pass", 1), await object("TABLE = (1, 2)", 1))).toBeNull();
    expect(difference(await object("N = 0", 1), await object("N = 0", 2))).not.toBeNull();
  });

  itLocally("compares the data that a collection shows beside its items, and none that is private", async () => {
    const graph = async (colour: string, cache: number) => {
      const code = `
class Graph:
    nodes, _cache = {1: {"colour": "${colour}"}}, {1: ${cache}}
    def __iter__(self): return iter(self.nodes)
def run(_): return Graph(), iter([bytearray(b"once")])`;
      return take(code);
    };
    const red = await graph("red", 1);
    expect(shown(red)).toContain("once");
    expect(difference(red.outputs, (await graph("red", 2)).outputs)).toBeNull();
    expect(difference(red.outputs, (await graph("blue", 1)).outputs)).toMatch(/^result: /);
  });

  itLocally("allows for rounding, and for what Python's equality ignores", async () => {
    const long = "[n + 0.5 for n in range(300)]";
    const left = `[0.1 + 0.2, 50_000.0, 1e-17, ${long} + [2.0], {1: 2, 3: 4}, {0, 8}, (1, 2), iter([1])]`;
    const point = "collections.namedtuple('Point', 'x y')(1, 2)";
    const right = `[0.3, 50_000.000001, 0, ${long} + [2.000000001], {3: 4, 1: 2}, {8, 0}, ${point}, [1]]`;
    expect(await differs(left, right)).toBe(false);
  });

  it("gives the same output in every process for addresses, hashes and global randomness", async () => {
    const value = "[object(), {object(), 'a'}, list(set('abcdefgh')), __import__('random').random()]";
    expect(await differs(value, value)).toBe(false);
  });

  /** The two sides share a sandbox, and differ in their scripts. */
  async function bindingBetween(shared: string, base: string, other: string): Promise<string | null> {
    const request = { seed: 1, timeoutSeconds: 60 };
    const sampled = async (code: string) => {
      const sampler = { sample: (_: unknown, asked: SampleRequest) => attempt(`${shared}\n${code}`, asked) };
      return { sampler, outputs: (await take(`${shared}\n${code}`)).outputs };
    };
    const pair = { testCase: caseNamed("work"), request, base: await sampled(base), other: await sampled(other) };
    expect(difference(pair.base.outputs, pair.other.outputs)).not.toBeNull();
    return findBindingDifference(pair, (unspecified) => difference(pair.base.outputs, pair.other.outputs, unspecified));
  }

  it("frees an order that the call takes from the hash seed, and not one that set-up does", async () => {
    const [fromSet, sorts] = ["run = lambda words: list(set(words))", "run = lambda words: sorted(words)"];
    expect(await bindingBetween("setup = lambda _: 'abcdefgh'", fromSet, sorts)).toBeNull();
    expect(await bindingBetween("setup = lambda _: list(set('abcdefgh'))", "run = list", sorts)).toMatch(/^result/);
  });

  itLocally("frees an attribute that differs between two runs of the base, and no other", async () => {
    const report = "class Report:\n  def __init__(self, total): self.total, self.at = total, time.time_ns()";
    const giving = (total: number): string => `run = lambda _: Report(${total})`;
    expect(await bindingBetween(report, giving(1), giving(1))).toBeNull();
    expect(await bindingBetween(report, giving(1), giving(2))).toContain(".total");
  });

  itLocally("frees what set-up built otherwise in an input, unless the call changes it", async () => {
    const parser = "class Parser:\n  def __init__(self): self.table = list(TABLE)\nsetup = lambda _: Parser()";
    const base = "TABLE = 'ab'\nrun = lambda parser: 1";
    expect(await bindingBetween(parser, base, "TABLE = 'abc'\nrun = lambda parser: 1")).toBeNull();
    const spoils = "TABLE = 'abc'\nrun = lambda parser: parser.table.clear() or 1";
    expect(await bindingBetween(parser, base, spoils)).toMatch(/^inputs/);
  });

  it("leaves the rest of an object's state to after the clock, and counts it there", async () => {
    const code = `class A:\n  __repr__ = lambda _: "A"\n  late = property(lambda _: time.sleep(${NAP}))\nrun = lambda _: A()`;
    expect((await take(code)).afterSeconds).toBeGreaterThan(AT_LEAST);
  });

  itLocally("counts inputs changed in place as output, and leaves endless ones alone", async () => {
    const setup = "def setup(seed): return [2, 1], iter(int, 1), range(10**12)\n";
    const sorts = await take(`${setup}def run(inputs): inputs[0].sort()`);
    const idles = await take(`${setup}def run(inputs): pass`);
    expect(difference(sorts.outputs, idles.outputs)).toMatch(/^inputs: /);
  });

  itLocally("can leave out the call, and tells when a call returns nothing", async () => {
    const code = "def setup(seed): return [2, 1]\ndef run(inputs): inputs.sort()";
    expect((await take(code, { skipRun: true })).outputs.inputs?.preview).toBe("[2, 1]");
    expect(await take(code)).toMatchObject({ returnedNothing: true, outputs: { inputs: { preview: "[1, 2]" } } });
    expect((await returning("0")).returnedNothing).toBe(false);
  });

  it.each([
    ["an error", "def run(_): raise KeyError('lost')", /KeyError: 'lost'/],
    ["a quiet exit", "def run(_): os._exit(0)", /status 0 and no result/],
    ["an endless result", "def run(_): return iter(int, 1)", /more than 5,000,000 items/],
    ["a script with no run", "", /must define run/],
  ])("takes no time from %s", async (_, code, detail) => {
    expect(await attempt(code)).toMatchObject({ ok: false, problem: "crashed", detail: expect.stringMatching(detail) });
  });

  it("ends a call that overruns, and goes on to the next", async () => {
    expect(await attempt("def run(_): time.sleep(600)", { timeoutSeconds: 0.3 })).toMatchObject({
      problem: "timed_out",
    });
    expect(shown(await returning("1"))).toBe("1");
  });

  it("ends what a sample leaves running", async () => {
    // Only Linux lets the supervisor find a process that has left the sample's session.
    const leaves = "subprocess.Popen(['sleep', '600'], start_new_session=sys.platform == 'linux').pid";
    const pid = Number(shown(await returning(leaves)));
    const state = await attempt(`def run(_): os.kill(${pid}, 0)`);
    expect(state).toMatchObject({ ok: false, detail: expect.stringContaining("ProcessLookupError") });
  });

  it("finds nothing that an earlier sample saved", async () => {
    const shared = engine().kind === "docker" ? "'/tmp', '/dev/shm'" : "";
    const code = `
def run(_):
    places = [os.getcwd(), os.environ["HOME"], os.environ["TMPDIR"], os.path.abspath("../.."), ${shared}]
    caches = {os.path.join(place, "cache") for place in places}
    found = sum(map(os.path.exists, caches)) + hasattr(sys, "cache")
    sys.cache = True
    for cache in caches:
        os.makedirs(cache + "/entry", exist_ok=True)
        os.chmod(cache, 0)
    return found`;
    expect([shown(await take(code)), shown(await take(code))]).toEqual(["0", "0"]);
  });

  it("has one core, and one thread for numeric libraries", async () => {
    const cores = "len(os.sched_getaffinity(0)) if sys.platform == 'linux' else 1";
    const sample = await returning(`${cores}, os.environ["OMP_NUM_THREADS"], os.environ["OPENBLAS_NUM_THREADS"]`);
    expect(shown(sample)).toBe("(1, '1', '1')");
  });

  it("is refused the network while it is checked", async () => {
    // The hook keeps the look-up inside the process even if the refusal should fail.
    const code = `
import socket
sys.addaudithook(lambda event, _: event.startswith("socket.getaddr") and sys.exit("it was not refused"))
def run(_): socket.getaddrinfo("service.invalid", 80)`;
    expect(await attempt(code, { watch: [] })).toMatchObject({ detail: expect.stringContaining("no network here") });
  });
});
