import { describe, expect, it } from "vitest";
import type { Proposal } from "../../../src/ecosystems/workload.js";
import type { Environment } from "../../../src/stages/items.js";
import { conclude, searchOf } from "../../../src/stages/workloads/outcome.js";
import { searchWorkloads } from "../../../src/stages/workloads/search.js";
import { type FreeSource, workloadsSettingsSchema, workloadsSlice } from "../../../src/stages/workloads/settings.js";
import { needsWriter } from "../../../src/stages/workloads/written/index.js";
import { proposal, side, timed } from "./invented.js";

/** A name ends in the gain that it shows. A probe always differs. */
async function search(offers: Partial<Record<FreeSource | "probes", Proposal[]>>, given: object = {}) {
  const settings = workloadsSettingsSchema.parse(given);
  const asked: FreeSource[] = [];
  const found = await searchWorkloads(
    async (source) => {
      asked.push(source);
      const probes = source === "recorded" ? (offers.probes ?? []) : [];
      return { proposals: offers[source] ?? [], probes, notes: [] };
    },
    {
      base: side(({ code }) => timed(0.01 * Number(code.split("-").at(-1)), code.startsWith("probe") ? "old" : "same")),
      expert: side(() => timed(0.01)),
      changed: [],
      settings,
    },
    () => {},
  );
  const environment = { covering_tests: ["a"], reaching_tests: [] as string[] } as Environment;
  const outcome = conclude(found, environment, settings.least);
  const names = (list: "tried" | "kept") => found[list].map((checked) => checked.proposal.workload.name);
  return { asked, found, tried: names("tried"), kept: names("kept"), outcome, needed: needsWriter(outcome, settings) };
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
    expect(await search(offers, { wanted: 1, guards: 0, max_proposals: 1 })).toMatchObject({
      asked: ["user"],
      kept: ["a-3", "c-2", "b-1"],
    });
  });

  it("leaves the last place to a workload that checks its output", async () => {
    const offers = { benchmark: benchmarks("a-9", "b-9", "c-9"), recorded: recorded("d-2", "e-2") };
    expect((await search(offers)).tried).toEqual(["a-9", "b-9", "d-2"]);
    expect((await search(offers, { wanted: 1, guards: 0 })).kept).toEqual(["a-9", "d-2"]);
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
    expect(searchOf(JSON.parse(JSON.stringify(outcome.story)))).toEqual(found);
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
    expect(await search({ user: user("a-3"), probes: recorded("probe-1") })).toMatchObject({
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
