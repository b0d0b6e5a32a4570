import { describe, expect, it } from "vitest";
import type { Sample } from "../../../src/bench/sample.js";
import type { ProposalRequest } from "../../../src/ecosystems/contract.js";
import type { Proposal } from "../../../src/ecosystems/workload.js";
import type { Environment } from "../../../src/stages/items.js";
import { findNeighbours, wantsNeighbours } from "../../../src/stages/workloads/neighbours.js";
import { conclude, restoreSearch } from "../../../src/stages/workloads/outcome.js";
import { searchWorkloads } from "../../../src/stages/workloads/search.js";
import {
  chooseSampleSeconds,
  type FreeSource,
  workloadsSettingsSchema,
  workloadsSlice,
} from "../../../src/stages/workloads/settings.js";
import { needsWriter } from "../../../src/stages/workloads/written/index.js";
import { type Asked, proposal, side, timed } from "./invented.js";

/** A script that begins `sizes 2` has two cases, one that begins `long` takes seconds, and `constant` ignores its seed. */
function sampleOf({ code, seed }: Asked, factor: number, differs = false): Sample {
  const result = differs ? "old" : code.includes("constant") ? "same" : `${seed} ${/size=\d+/.exec(code)}`;
  return timed((code.startsWith("long") ? 3 : 0.01) * factor, result, Number(/^sizes (\d)/.exec(code)?.[1] ?? 1));
}

/** A name ends in the gain that it shows. The second case of an `odd` script differs. */
async function search(offers: Partial<Record<FreeSource, Proposal[]>>, given: object = {}) {
  const settings = workloadsSettingsSchema.parse(given);
  const asked: FreeSource[] = [];
  const found = await searchWorkloads(
    async (source) => {
      asked.push(source);
      return { proposals: offers[source] ?? [], notes: [] };
    },
    {
      base: side((asked) =>
        sampleOf(asked, Number(asked.code.split("-").at(-1)), asked.code.includes("odd") && asked.index === 1),
      ),
      expert: side((asked) => sampleOf(asked, 1)),
      changed: [],
      settings,
    },
    () => {},
  );
  const environment = { covering_tests: ["a"], reaching_tests: [] as string[] } as Environment;
  const outcome = conclude(found, environment, settings.least);
  const names = (list: "tried" | "kept") => found[list].map((checked) => checked.proposal.workload.name);
  return {
    asked,
    found,
    settings,
    environment,
    tried: names("tried"),
    kept: names("kept"),
    outcome,
    needed: needsWriter(outcome, settings),
  };
}

const recorded = (...names: string[]) => names.map((name) => proposal(name));
const user = (...names: string[]) => names.map((name) => proposal(name, { source: "user" }));
const benchmarks = (...names: string[]) =>
  names.map((name) => proposal(name, { source: "benchmark", fixed_input: true, files: { "suite.txt": name } }));

describe("the search", () => {
  it("stops at the wanted number of gains, and keeps a guard", async () => {
    const offers = { recorded: recorded("a-1", "b-0.5", "c-3", "d-5", "e-9") };
    expect(await search(offers, { wanted: 2 })).toMatchObject({
      tried: ["a-1", "b-0.5", "c-3", "d-5"],
      kept: ["d-5", "c-3", "a-1"],
      needed: false,
    });
  });

  it("tries and keeps all of the user's, and then asks no other source", async () => {
    const offers = { user: user("a-3", "b-1", "c-2"), recorded: recorded("d-9") };
    expect(await search(offers, { wanted: 1 })).toMatchObject({
      asked: ["user"],
      kept: ["a-3", "c-2", "b-1"],
    });
  });

  it("leaves the last place to a workload that checks its output", async () => {
    const offers = { benchmark: benchmarks("a-9", "b-9", "c-9"), recorded: recorded("d-2", "e-2") };
    expect((await search(offers)).tried).toEqual(["a-9", "b-9", "d-2"]);
    expect((await search(offers, { wanted: 1 })).kept).toEqual(["a-9", "d-2"]);
  });

  it("checks the same script once, and gives namesakes names of their own", async () => {
    const offers = { recorded: ["x-3", "x-3", "y-2"].map((code) => proposal("call", { code })) };
    expect((await search(offers)).outcome).toMatchObject({
      output: { valid: [{ workload: { name: "call", code: "x-3" } }, { workload: { name: "call-2" } }] },
    });
  });

  it("can be taken up again from its story", async () => {
    const { outcome, found } = await search({ benchmark: benchmarks("a-9"), recorded: recorded("b-2") });
    if (outcome.status !== "kept") throw new Error(outcome.status);
    expect(restoreSearch(JSON.parse(JSON.stringify(outcome.story)))).toEqual(found);
  });
});

describe("a workload that ignores its seed", () => {
  it("does not end the search, and comes last", async () => {
    const offers = { recorded: recorded("constant-9", "b-2", "c-3") };
    expect((await search(offers, { wanted: 1 })).kept).toEqual(["b-2", "constant-9"]);
  });
});

describe("sweeping", () => {
  const sweepable = (name: string, mark = ""): Proposal => ({
    ...proposal(name),
    swept: (shares) => proposal(name, { code: `sizes ${shares.length + 1} ${mark} ${name}` }),
  });
  const indexes = ({ found }: Awaited<ReturnType<typeof search>>) =>
    found.kept.map(({ cases }) => cases.map(({ index }) => index));

  it("gives the best workload three sizes, another two, and one without a gain none", async () => {
    const offers = { recorded: ["a-1", "b-3", "c-5"].map((name) => sweepable(name)) };
    expect(indexes(await search(offers))).toEqual([[0, 1, 2], [0, 1], [0]]);
  });

  it("keeps the one size if a smaller one is of no use", async () => {
    const result = await search({ recorded: [sweepable("a-3", "constant")] });
    expect([indexes(result), result.found.kept[0]?.proposal.workload.code]).toEqual([[[0]], "a-3"]);
  });
});

describe("a workload on which the expert differs", () => {
  it("drops the candidate if it gains, with every case on record, and the model is not asked", async () => {
    const cases = [{ valid: true }, { reason: "outputs_differ" }, { valid: true }];
    expect(await search({ user: user("sizes 3 odd-2"), recorded: recorded("b-2") })).toMatchObject({
      outcome: { reason: "behaviour_changed", story: { proposals: [{ cases }] } },
      needed: false,
    });
  });

  it("is lost whole, and alone, if it does not", async () => {
    expect((await search({ user: user("sizes 3 odd-1", "b-2") })).outcome).toMatchObject({
      output: { valid: [{ workload: { name: "b-2" } }], disagreements: [{ workload: "sizes 3 odd-1" }] },
    });
  });
});

describe("a companion", () => {
  const codes = ({ found }: Awaited<ReturnType<typeof search>>) =>
    found.kept.map(({ proposal }) => proposal.workload.code);

  it("is made of a lone workload, from a number that changes its output", async () => {
    const result = await search({ user: user("limit=900 size=20 a-3") });
    expect(codes(result)).toEqual(["limit=900 size=20 a-3", expect.stringMatching(/^limit=900 size=2[3-9] a-3$/)]);
    expect(result.found.kept[1]?.proposal.workload).toMatchObject({ companion: true, source: "user" });
  });

  it.each([
    ["another workload gains", ["size=900 a-3", "b-3"], {}],
    ["one of its sizes can be hidden", ['sizes 2\nPARAMS = {"n": [100, 900]}\nsize=900 a-3'], {}],
    ["it gains nothing", ["size=900 a-1"], {}],
    ["the settings say so", ["size=900 a-3"], { companions: false }],
  ])("is not made if %s", async (_, names, settings) => {
    expect((await search({ user: user(...names) }, settings)).tried).toEqual(names);
  });

  it("is the first variant of a benchmark whose result follows the seed", async () => {
    const varied = () => ["constant-3", "seeded-3"].map((code) => proposal(code, { source: "benchmark" }).workload);
    const benchmark = benchmarks("a-3").map((one) => ({ ...one, varied }));
    expect(codes(await search({ benchmark }))).toEqual(["a-3", "seeded-3"]);
    expect(codes(await search({ benchmark, recorded: recorded("b-2") }))).toEqual(["a-3", "b-2"]);
  });
});

describe("a call of many seconds", () => {
  it("is kept when nothing shorter gains, and lengthens the time limit of samples", async () => {
    const { outcome, kept, settings } = await search({ user: user("long-4", "short-1") });
    expect(kept).toEqual(["long-4", "short-1"]);
    if (outcome.status !== "kept") throw new Error(outcome.status);
    expect(chooseSampleSeconds(outcome.output, settings)).toBe(310);
    expect(chooseSampleSeconds({ ...outcome.output, valid: outcome.output.valid.slice(1) }, settings)).toBe(20);
  });

  it.each([
    ["a shorter one gains", ["long-4", "short-2"], {}, ["short-2"]],
    ["it gains no more than a shorter one", ["long-1", "short-1"], {}, ["short-1"]],
    ["it is past long_seconds", ["long-4"], { long_seconds: 11 }, []],
  ])("is left out when %s", async (_, names, settings, kept) => {
    expect((await search({ user: user(...names) }, settings)).kept).toEqual(kept);
  });

  it("is not even run before the other sources, if its source knows that it is long", async () => {
    const benchmark = [proposal("long-4", { source: "benchmark", fixed_input: true, long_call: true })];
    expect((await search({ benchmark, recorded: recorded("a-2") })).tried).toEqual(["a-2"]);
    expect((await search({ benchmark })).kept).toEqual(["long-4"]);
  });
});

describe("neighbours", () => {
  it("are wanted only beside a gain", async () => {
    const [level, gains] = [await search({ user: user("a-1") }), await search({ user: user("a-2") })];
    expect([level, gains].map(({ found, settings }) => wantsNeighbours(found, settings))).toEqual([false, true]);
    expect(wantsNeighbours(gains.found, { ...gains.settings, neighbours: 0 })).toBe(false);
  });

  it("are other benchmarks that fit the window on both sides, and stay guards when the search is taken up again", async () => {
    const { found, settings, environment } = await search({ benchmark: benchmarks("a-2") }, { neighbours: 2 });
    const proposals = benchmarks("a-2", "slow", "b", "c", "d");
    const sides = { base: side(() => timed(0.1)), expert: side(({ code }) => timed(code === "slow" ? 9 : 0.01)) };
    const { neighbours, notes } = await findNeighbours(
      { proposeNeighbours: async () => ({ proposals, notes: [] }) },
      {} as ProposalRequest,
      found,
      { ...sides, changed: [], settings },
    );
    expect(notes).toEqual([expect.stringContaining("slow (too_long)")]);
    const outcome = conclude({ ...found, neighbours }, environment, 1);
    if (outcome.status !== "kept" || !outcome.story) throw new Error(outcome.status);
    expect(outcome.output.valid.map(({ workload }) => [workload.name, workload.guard_only])).toEqual([
      ["a-2", undefined],
      ["b", true],
      ["c", true],
    ]);
    expect(restoreSearch(outcome.story)).toEqual({ ...found, neighbours });
  });
});

describe("whether the model is needed", () => {
  it.each([
    ["nothing was proposed", {}, {}, { reason: "not_reached" }],
    ["fewer than the least are valid", { recorded: recorded("a-3") }, { least: 2 }, { reason: "too_few_workloads" }],
    ["fewer than wanted gain", { recorded: recorded("a-3", "b-3", "c-1") }, {}, { status: "kept" }],
    ["the gains are slight", { recorded: recorded("a-1.2") }, { wanted: 1 }, { status: "kept" }],
    ["only benchmarks gain", { benchmark: benchmarks("a-9") }, { wanted: 1 }, { status: "kept" }],
  ])("it is when %s", async (_, offers, settings, outcome) => {
    expect(await search(offers, settings)).toMatchObject({ outcome, needed: true });
  });

  it("it is not after behaviour changed, or while the free stage is unfinished", async () => {
    expect(await search({ user: user("sizes 3 odd-2") })).toMatchObject({
      outcome: { reason: "behaviour_changed" },
      needed: false,
    });
    expect(needsWriter({ status: "failed", error: "" }, workloadsSettingsSchema.parse({}))).toBe(false);
  });

  it("its settings are no part of the free stage's", () => {
    const sliceOf = (settings: object) => workloadsSlice(workloadsSettingsSchema.parse(settings));
    expect(sliceOf({ written: { samples: 9, context: [] } })).toEqual(sliceOf({}));
  });
});
