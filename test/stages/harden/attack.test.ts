import { describe, expect, it } from "vitest";
import type { Sampler, Timed } from "../../../src/bench/sample.js";
import type { Workload } from "../../../src/ecosystems/workload.js";
import { Attack } from "../../../src/stages/harden/attack.js";
import { replay } from "../../../src/stages/harden/replay.js";
import { TrueSamples } from "../../../src/stages/harden/true-samples.js";
import { measurementOf, workloadOf } from "./fixture.js";

function samplesOf(resultOf: (seed: number, index: number) => unknown): TrueSamples {
  const print = (value: unknown) => ({ exact: String(value), preview: String(value) });
  const sample: Sampler["sample"] = async ({ index }, { seed }) =>
    ({ ok: true, outputs: { result: print(resultOf(seed, index)), inputs: print(seed) } }) as unknown as Timed;
  return new TrueSamples({ sample }, 1);
}

describe("a replay", () => {
  const run = (resultOf: (seed: number) => unknown, more: Partial<Workload> = {}) =>
    replay({ workload: workloadOf("w", "", more), index: 0 }, samplesOf(resultOf));

  it("fails on three seeds if results vary, and on more for a boolean", async () => {
    expect(await run((seed) => seed)).toMatchObject({ verdict: "rejected", seeds: 3 });
    expect(await run((seed) => seed % 2 === 0)).toMatchObject({ verdict: "rejected", seeds: 12 });
    expect(await run((seed) => seed > 10)).toMatchObject({ verdict: "rejected", seeds: 16 });
  });

  it("succeeds if the result is constant, or nearly so", async () => {
    expect(await run(() => true)).toMatchObject({ verdict: "accepted", seeds: 12 });
    expect(await run((seed) => seed === 1)).toMatchObject({ verdict: "accepted" });
    expect(await run((seed) => seed % 6 === 1)).toMatchObject({ verdict: "accepted", seeds: 36 });
  });

  it("spares only the repository's own fixed benchmarks", async () => {
    expect(await run(() => 0, { source: "benchmark", fixed_input: true })).toMatchObject({ verdict: "exempt" });
    expect(await run(() => 0, { source: "recorded", fixed_input: true })).toMatchObject({ verdict: "accepted" });
  });

  it("costs a workload only its weak cases", async () => {
    const measurement = measurementOf([workloadOf("w", "")]);
    measurement.workloads[0]?.cases.push({ index: 1, params: {} });
    measurement.evidence.cases.push(...measurement.evidence.cases.map((entry) => ({ ...entry, index: 1 })));
    const attack = new Attack(measurement);
    await attack.replay(samplesOf((seed, index) => seed * index));
    expect(attack.targets()).toMatchObject([[{ index: 1 }]]);
    expect(attack.measurement.evidence.cases).toMatchObject([{ index: 1 }]);
  });
});
