import { afterEach, beforeAll, describe, expect, it, vi } from "vitest";
import { Side, type SideOptions } from "../../../src/bench/side.js";
import { python } from "../../../src/ecosystems/python/index.js";
import { openRepository, type Repository } from "../../../src/git/repository.js";
import { CAPABILITIES, type Engine, type Image } from "../../../src/sandbox/contract.js";
import type { StageContext } from "../../../src/stages/contract.js";
import type { Change } from "../../../src/stages/items.js";
import { measureStage } from "../../../src/stages/measure/index.js";
import { measureSettingsSchema } from "../../../src/stages/measure/settings.js";
import { hashJson } from "../../../src/store/hash.js";
import { caseNamed, type Invention, inventedSample, noise } from "../../bench/invented.js";
import { inventSuite } from "../../bench/invented-suite.js";
import { exampleTask, machine } from "../../formats/example-task.js";
import { scratchDirectory, TestRepository } from "../../support/repository.js";
import type { Taken as Sampled } from "./invented-arenas.js";
import * as invented from "./invented-arenas.js";

let source: Repository;
let change: Change;
let series: Change;
/** The series' trees, from the base on. */
let steps: string[];
beforeAll(async () => {
  const repository = new TestRepository();
  const base = repository.commit("Start", { "x.py": "slow = True\n" });
  const commit = repository.commit("Hurry", { "x.py": "slow = False\n" });
  change = { base, commit, date: "2024-06-01", ecosystem: "python", files: [{ path: "x.py", status: "modified" }] };
  const commits = [commit, ...[2, 3].map((n) => repository.commit("Hurry more", { "x.py": `quick = ${n}\n` }))];
  series = {
    ...change,
    commit: commits[2],
    parts: commits.map((id) => ({ commit: id, date: change.date, joined: id })),
  };
  steps = [base, ...commits.map((id) => repository.git(["rev-parse", `${id}^{tree}`]))];
  source = await openRepository(repository.path, scratchDirectory());
  return () => source.close();
});
afterEach(() => void vi.restoreAllMocks());

type Taken = Pick<Sampled, "side" | "workload" | "phase" | "sandbox" | "memory"> & { tree: string };

/** The stage on a machine whose timings and test results are invented. Raw results are kept between its runs. */
function inventedMachine(invent: (taken: Taken) => Invention, fails = (_side: string, _test: string) => false) {
  const taken: Taken[] = [];
  const stored = new Map<string, unknown>();
  const sides: Side[] = [];
  let phase = "";

  const nameOf = ({ key }: Image): Taken["side"] => (key === change.base ? "base" : "expert");
  const { start } = inventSuite({ a: 0, b: 0 }, ({ side, test }) =>
    fails(nameOf({ key: side, base: null }), test) ? "assertion" : "passed",
  );
  vi.spyOn(Side.prototype, "start").mockResolvedValue();
  vi.spyOn(Side.prototype, "sample").mockImplementation(async function (
    this: Side,
    { workload },
    { round = 0, memory },
  ) {
    const { image, options } = this as unknown as { image: Image; options: SideOptions };
    if (!sides.includes(this)) sides.push(this);
    const sandbox = 100 * sides.indexOf(this) + (round % options.sandboxes);
    taken.push({ side: nameOf(image), tree: image.key, sandbox, phase, workload: workload.name, memory });
    return inventedSample({ memory: { peak_memory: 0, twmu: 0 }, ...invent(taken.at(-1) as Taken) });
  });
  vi.spyOn(python, "build").mockImplementation(async (_engine, _recipe, _source, key) => ({ key, base: null }));

  const context: StageContext = {
    source,
    engine: { capabilities: CAPABILITIES.local, inspect: async () => machine, start } as unknown as Engine,
    putBlob: async (text) => text,
    getBlob: async (hash) => hash,
    progress(activity) {
      [phase = ""] = activity.split(",");
    },
    async remember<T>(name: unknown, compute: () => Promise<T>, usable = (_stored: T) => true) {
      const key = hashJson(name);
      if (!stored.has(key) || !usable(stored.get(key) as T)) stored.set(key, await compute());
      return stored.get(key) as T;
    },
  };
  function measure(settings: object = {}, names = ["work"], measured = change) {
    const valid = names.map((name) => ({ workload: caseNamed(name).workload, cases: [{ index: 0, params: {} }] }));
    const { recipe } = exampleTask("any");
    const input = {
      change: measured,
      recipe,
      cores: 1,
      tests: ["a", "b"],
      workloads: { valid, disagreements: [] },
      sample_seconds: 1,
    };
    return measureStage.run(input, measureSettingsSchema.parse(settings), context);
  }
  async function measurement(...args: Parameters<typeof measure>) {
    const outcome = await measure(...args);
    if (outcome.status !== "kept") throw new Error(JSON.stringify(outcome));
    return outcome.output;
  }
  const rounds = (during: string, name = "work"): number =>
    taken.filter(
      (sample) => sample.side === "base" && !sample.memory && sample.phase === during && sample.workload === name,
    ).length;
  return { measure, measurement, taken, rounds };
}

const gainOf = invented.gainOf<Taken>;

describe("the stage", () => {
  it.each([
    ["no_gain", gainOf(1)],
    ["no_gain", gainOf(({ phase }) => (phase === "screening" ? 2 : 0.99), 0)],
    ["gain_too_small", gainOf(1.15)],
    ["not_confirmed", gainOf(({ sandbox }) => (sandbox % 100 === 2 ? 1 : 2))],
    ["behaviour_changed", (taken: Taken): Invention => ({ ...gainOf(2)(taken), output: taken.side })],
    ["unstable_workloads", ({ side }: Taken): Invention => (side === "expert" ? { problem: "crashed" } : {})],
  ])("drops a change as %s", async (reason, invent) => {
    expect(await inventedMachine(invent).measure({ max_rounds: 24 })).toMatchObject({ status: "dropped", reason });
  });

  it("publishes only confirmation samples, in equal shares from three fresh sandboxes a side", async () => {
    const { measurement, taken } = inventedMachine(gainOf(({ phase }) => (phase === "screening" ? 9 : 2), 0));
    const { evidence } = await measurement();
    expect(evidence.cases[0]).toMatchObject({ verdict: "improved", ratio: 2, base: Array(9).fill(0.02) });
    const sandboxes = new Set(taken.filter(({ phase }) => phase === "confirming").map(({ sandbox }) => sandbox));
    const timings = [...sandboxes].map((id) => taken.filter(({ sandbox, memory }) => sandbox === id && !memory).length);
    expect(timings).toEqual([3, 3, 3, 3, 3, 3]);
  });

  it("keeps a change that saves memory and no time", async () => {
    const { measurement } = inventedMachine(({ side }) => ({
      memory: { peak_memory: side === "base" ? 50 * invented.MIB : 0, twmu: 0 },
    }));
    expect((await measurement()).improves).toEqual(["peak_memory"]);
  });

  it("keeps other cases as guards, and leaves out one without a gain whose outputs differ in any round", async () => {
    const timing = gainOf(({ workload }) => (workload === "work" ? 3 : 1));
    const { measurement, rounds } = inventedMachine((taken) => ({
      ...timing(taken),
      ...(taken.workload === "odd" && rounds("recording", "odd") >= 3 && { output: taken.side }),
    }));
    const { workloads, evidence } = await measurement({}, ["work", "flat", "odd"]);
    expect(workloads.map(({ workload }) => workload.name)).toEqual(["work", "flat"]);
    expect(evidence.cases.map(({ workload }) => workload).join(" ")).toBe("work work work flat flat flat");
    expect(evidence.disagreements).toMatchObject([{ workload: "odd" }]);
  });
});

describe("a new gate", () => {
  it("judges the stored samples", async () => {
    const { measure, taken } = inventedMachine(gainOf(1.5));
    expect(await measure()).toMatchObject({ status: "kept" });
    const count = taken.length;
    expect(await measure({ gate: { min_ratio: 2 } })).toMatchObject({ reason: "gain_too_small" });
    expect(await measure({ gate: { alpha: 1e-3 } })).toMatchObject({ status: "kept" });
    expect(taken).toHaveLength(count);
  });

  it("has a confirmation with too few rounds redone whole", async () => {
    const { measurement, rounds } = inventedMachine(gainOf(1.5));
    const [first] = (await measurement()).evidence.cases;
    const [second] = (await measurement({ gate: { alpha: 1e-9 } })).evidence.cases;
    expect([rounds("screening"), first?.base.length, second?.base.length]).toEqual([3, 9, 18]);
    expect(second?.base.filter((seconds) => first?.base.includes(seconds))).toEqual([]);
  });

  it("has new samples taken if it admits a change whose other cases were never sampled", async () => {
    const { measure, measurement } = inventedMachine(gainOf(({ workload }) => (workload === "work" ? 1.5 : 1)));
    expect(await measure({ gate: { min_snr: 1_000 } }, ["work", "flat"])).toMatchObject({ reason: "not_confirmed" });
    expect((await measurement({}, ["work", "flat"])).evidence.cases).toHaveLength(6);
  });

  it("has new samples taken if it wants a gain that was given up on", async () => {
    const { measure } = inventedMachine(gainOf(1.17, 0.002));
    expect(await measure()).toMatchObject({ reason: "gain_too_small" });
    expect(await measure({ gate: { min_ratio: 1.15 } })).toMatchObject({ status: "kept" });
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

describe("a series", () => {
  /** Each workload's time at each step. */
  function measureSeries(times: Record<string, number[]>) {
    const jitter = noise(0.01, 1);
    const { measure } = inventedMachine(({ workload, tree }) => ({
      seconds: times[workload][steps.indexOf(tree)] * jitter(),
    }));
    return measure({ metrics: ["time"] }, Object.keys(times), series);
  }

  it("records the parts that each workload gains from, and none that adds nothing", async () => {
    const outcome = await measureSeries({ both: [0.06, 0.03, 0.03, 0.025], one: [0.04, 0.04, 0.02, 0.02] });
    const [first, second, third] = series.parts.map(({ commit }) => commit);
    expect(outcome.output.evidence.part_gains).toEqual([
      { commit: first, workload: "both", metric: "time", ratio: expect.closeTo(2, 0.7) },
      { commit: second, workload: "one", metric: "time", ratio: expect.closeTo(2, 0.7) },
      { commit: third, workload: "both", metric: "time", ratio: expect.closeTo(1.2, 1) },
    ]);
  });

  it("is dropped if each workload gains from only one part", async () => {
    expect(await measureSeries({ early: [0.04, 0.02, 0.02, 0.02], late: [0.04, 0.04, 0.04, 0.02] })).toMatchObject({
      reason: "one_part_gains",
      detail: expect.stringContaining(`late gains only from ${series.commit.slice(0, 12)}`),
    });
  });
});
