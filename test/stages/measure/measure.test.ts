import { afterEach, beforeAll, describe, expect, it, vi } from "vitest";
import { python } from "../../../src/ecosystems/python/index.js";
import { openRepository, type Repository } from "../../../src/git/repository.js";
import type { Engine, Image, Sandbox } from "../../../src/sandbox/contract.js";
import type { StageContext } from "../../../src/stages/contract.js";
import type { Change } from "../../../src/stages/items.js";
import { measureStage } from "../../../src/stages/measure/index.js";
import { measureSettingsSchema } from "../../../src/stages/measure/settings.js";
import { hashOf } from "../../../src/store/hash.js";
import { caseNamed, type Invention, inventedSample, noise } from "../../bench/invented.js";
import { exampleTask, machine } from "../../formats/example-task.js";
import { scratchDirectory, TestRepository } from "../../support/repository.js";

let source: Repository;
let change: Change;
beforeAll(async () => {
  const repository = new TestRepository();
  const base = repository.commit("Start", { "x.py": "slow = True\n" });
  const commit = repository.commit("Hurry", { "x.py": "slow = False\n" });
  change = { base, commit, date: "2024-06-01", ecosystem: "python", files: [{ path: "x.py", status: "modified" }] };
  source = await openRepository(repository.path, scratchDirectory());
  return () => source.close();
});
afterEach(() => void vi.restoreAllMocks());

interface Taken {
  side: "base" | "expert";
  workload: string;
  /** `screening` or `confirming`. */
  phase: string;
  sandbox: number;
}

/** The stage on a machine whose timings and test results are invented. Raw results are kept between its runs. */
function inventedMachine(invent: (taken: Taken) => Invention, fails = (_side: string, _test: string) => false) {
  const taken: Taken[] = [];
  const stored = new Map<string, unknown>();
  const sideOf = new Map<Sandbox, Taken["side"]>();
  let phase = "";

  async function start({ key }: Image): Promise<Sandbox> {
    const where = { side: key === change.base ? "base" : "expert", sandbox: sideOf.size } as const;
    async function request(line: string): Promise<string> {
      taken.push({ ...where, phase, workload: JSON.parse(line).files["workload.py"] });
      const sample = inventedSample(invent(taken.at(-1) as Taken));
      const ending = sample.ok
        ? { exit_code: 0, seconds: sample.seconds, result: sample }
        : { exit_code: 1, seconds: null, result: null };
      return JSON.stringify({ ...ending, total_seconds: 1, log: "" });
    }
    const sandbox = {
      paths: { build: "/build" },
      open: async () => ({ request }),
      async close() {},
    } as unknown as Sandbox;
    sideOf.set(sandbox, where.side);
    return sandbox;
  }
  vi.spyOn(python, "build").mockImplementation(async (_engine, _recipe, _source, key) => ({ key, base: null }));
  vi.spyOn(python, "runTests").mockImplementation(async ({ sandbox }, tests) => {
    return { passed: tests.filter((test) => !fails(sideOf.get(sandbox) as string, test)), timedOut: false, log: "" };
  });

  const context: StageContext = {
    source,
    engine: { kind: "local", inspect: async () => machine, start } as unknown as Engine,
    putBlob: async (text) => text,
    getBlob: async (hash) => hash,
    progress(activity) {
      [phase = ""] = activity.split(",");
    },
    async remember<T>(name: unknown, compute: () => Promise<T>, usable = (_stored: T) => true) {
      const key = hashOf(name);
      if (!stored.has(key) || !usable(stored.get(key) as T)) stored.set(key, await compute());
      return stored.get(key) as T;
    },
  };
  function measure(settings: object = {}, names = ["work"]) {
    const valid = names.map((name) => ({ workload: caseNamed(name).workload, cases: [{ index: 0, params: {} }] }));
    const { recipe } = exampleTask("any");
    const input = { change, recipe, tests: ["a", "b"], workloads: { valid, disagreements: [] }, sample_seconds: 1 };
    return measureStage.run(input, measureSettingsSchema.parse(settings), context);
  }
  async function measurement(...args: Parameters<typeof measure>) {
    const outcome = await measure(...args);
    if (outcome.status !== "kept") throw new Error(JSON.stringify(outcome));
    return outcome.output;
  }
  const rounds = (during: string, name = "work"): number =>
    taken.filter((sample) => sample.side === "base" && sample.phase === during && sample.workload === name).length;
  return { measure, measurement, taken, rounds };
}

/** Each side has its own noise, so that the random order of a round changes nothing. */
function gainOf(gain: number | ((taken: Taken) => number), deviation = 0.01): (taken: Taken) => Invention {
  const factors = { base: noise(deviation, 1), expert: noise(deviation, 2) };
  return (taken) => {
    const slowness = taken.side === "expert" ? 1 : typeof gain === "number" ? gain : gain(taken);
    return { seconds: 0.01 * slowness * factors[taken.side]() };
  };
}

describe("screening and confirming", () => {
  it("abandons a case with no gain after two rounds", async () => {
    const { measure, taken } = inventedMachine(gainOf(1, 0.001));
    expect(await measure()).toMatchObject({ status: "dropped", reason: "no_gain" });
    expect(taken).toHaveLength(4);
  });

  it("samples until the precision suits the gain, or the budget ends", async () => {
    const roundsFor = async (gain: number, deviation: number, settings = {}) => {
      const { measure, rounds } = inventedMachine(gainOf(gain, deviation));
      await measure(settings);
      return rounds("confirming");
    };
    expect(await roundsFor(10, 0.15)).toBe(12);
    const middling = await roundsFor(1.6, 0.15);
    expect(middling).toBeGreaterThan(12);
    expect(middling).toBeLessThan(48);
    expect(await roundsFor(1.4, 0.3)).toBe(48);
    expect(await roundsFor(1.4, 0.3, { max_seconds: 1e-9 })).toBe(12);
  });

  it("lets only confirmation decide, and gives up on a lucky screen early", async () => {
    const { measure, rounds } = inventedMachine(gainOf(({ phase }) => (phase === "screening" ? 1.25 : 1), 0.06));
    expect(await measure({ screen_ratio: 1.15 })).toMatchObject({ status: "dropped", reason: "no_gain" });
    expect(rounds("confirming")).toBe(12);
  });

  it("takes more rounds on a machine that changes speed, unless the gain is clearly too small", async () => {
    function shifting(gain: number) {
      const steady = gainOf(gain);
      let samples = 0;
      return inventedMachine((taken) => ({ seconds: steady(taken).seconds * (samples++ % 12 < 6 ? 1 : 1.6) }));
    }
    const [ample, small] = [shifting(1.3), shifting(1.15)];
    expect(await ample.measure()).toMatchObject({ status: "kept" });
    expect(ample.rounds("confirming")).toBeGreaterThan(24);
    expect(await small.measure()).toMatchObject({ reason: "gain_too_small" });
    expect(small.rounds("confirming")).toBe(12);
  });

  it("publishes only confirmation samples, in equal shares from three fresh sandboxes a side", async () => {
    const { measurement, taken } = inventedMachine(gainOf(({ phase }) => (phase === "screening" ? 9 : 2), 0));
    const { evidence } = await measurement();
    expect(evidence.cases).toMatchObject([{ confirmed: true, speedup: 2, base: Array(12).fill(0.02) }]);
    const confirming = taken.filter(({ phase }) => phase === "confirming");
    const sandboxes = [...new Set(confirming.map(({ sandbox }) => sandbox))];
    expect(sandboxes.map((id) => taken.filter(({ sandbox }) => sandbox === id).length)).toEqual([4, 4, 4, 4, 4, 4]);
  });

  it.each([
    ["steady drift", (count: number) => 1.02 ** count],
    ["a penalty for going first", (count: number) => (count % 2 ? 1 : 1.5)],
    ["bursts of load", (count: number) => (count % 14 < 5 ? 3 : 1)],
  ])("does not accept a commit against itself under %s", async (_, load) => {
    let count = 0;
    const factor = noise(0.03);
    for (let attempt = 0; attempt < 3; attempt++) {
      const { measure, rounds } = inventedMachine(() => ({ seconds: 0.01 * load(count++) * factor() }));
      // Enough rounds that one side cannot go first in nearly all of them by chance.
      expect(await measure({ screen_ratio: 0, min_rounds: 48 })).toMatchObject({ status: "dropped" });
      expect(rounds("confirming")).toBe(48);
    }
  });

  it("keeps other cases as guards, and leaves out one whose outputs differ in any round", async () => {
    const timing = gainOf(({ workload }) => (workload === "flat" ? 1 : 3));
    const { measurement, rounds } = inventedMachine((taken) => ({
      ...timing(taken),
      ...(taken.workload === "odd" && rounds("confirming", "odd") >= 9 && { output: taken.side }),
    }));
    const { workloads, evidence } = await measurement({}, ["work", "flat", "odd"]);
    expect(workloads.map(({ workload }) => workload.name)).toEqual(["work", "flat"]);
    expect(evidence).toMatchObject({ cases: [{ workload: "work" }], disagreements: [{ workload: "odd" }] });
  });

  it("never takes a crash for a fast call", async () => {
    const { measure } = inventedMachine(({ side }) => (side === "expert" ? { problem: "crashed" } : {}));
    expect(await measure()).toMatchObject({ reason: "unstable_workloads" });
  });
});

describe("a new gate", () => {
  it("judges the stored samples", async () => {
    const { measure, taken } = inventedMachine(gainOf(1.5));
    expect(await measure()).toMatchObject({ status: "kept" });
    const count = taken.length;
    expect(await measure({ gate: { min_ratio: 2 } })).toMatchObject({ reason: "gain_too_small" });
    expect(await measure({ gate: { alpha: 1e-5 } })).toMatchObject({ status: "kept" });
    expect(taken).toHaveLength(count);
  });

  it("has a confirmation with too few rounds redone whole", async () => {
    const { measurement, rounds } = inventedMachine(gainOf(1.5));
    const [first] = (await measurement()).evidence.cases;
    const [second] = (await measurement({ gate: { alpha: 1e-9 } })).evidence.cases;
    expect([rounds("screening"), first?.base.length, second?.base.length]).toEqual([4, 12, 18]);
    expect(second?.base.filter((seconds) => first?.base.includes(seconds))).toEqual([]);
  });

  it("is refused if the rounds cannot reach it", () => {
    expect(() => measureSettingsSchema.parse({ gate: { alpha: 1e-40 } })).toThrow(/must be at least/);
  });
});

describe("the task's tests", () => {
  const broken = (side: string, test: string): boolean => side === "expert" && test === "b";

  it("drop an expert that breaks one, unless the user would rather lose the test", async () => {
    const { measure, measurement } = inventedMachine(gainOf(3), broken);
    expect(await measure()).toMatchObject({ reason: "tests_broken", detail: "1 broken, such as b" });
    expect((await measurement({ broken_tests: "exclude" })).tests).toEqual(["a"]);
  });

  it.each(["base", "expert"])("leave out one that fails once on the %s", async (unlucky) => {
    let runs = 0;
    const { measurement } = inventedMachine(gainOf(3), (side, test) => side === unlucky && test === "b" && !runs++);
    expect((await measurement()).tests).toEqual(["a"]);
  });
});
