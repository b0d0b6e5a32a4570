import { createTwoFilesPatch } from "diff";
import { describe, expect, it, onTestFinished } from "vitest";
import { buildSides } from "../../../src/bench/side.js";
import { program } from "../../../src/ecosystems/program/index.js";
import { checkProbes } from "../../../src/scoring/probe-check.js";
import { isMadeByDeleting } from "../../../src/stages/harden/deletions.js";
import { findProbeGaps, hardenStage, writtenProbesStage } from "../../../src/stages/harden/index.js";
import { hardenSettingsSchema } from "../../../src/stages/harden/settings.js";
import { listSmallCases } from "../../../src/stages/harden/small-probes.js";
import { makeTrees } from "../../../src/stages/sides.js";
import { builtProject } from "../../ecosystems/program/built.js";
import { describeEngine } from "../../support/engines.js";
import { scriptedModel } from "../../support/model.js";
import { measurementOf, workloadOf } from "./fixture.js";

const MAKEFILE = "total.o: total.c\n\t$(CC) -O2 -c total.c\n\ncheck:\n\ttrue\n";
const library = (first: string) => `#include <stdlib.h>
volatile int seen[100000];

long total(const int *values, int count) {
${first}
  long sum = 0;
  for (int i = 0; i < count; i++) sum += values[i];
  return sum;
}
`;
const forPairs = (action: string) =>
  `  for (int i = 0; i < count; i++)\n    for (int j = 0; j < i; j++)\n      ${action}`;

/** With no values it crashes, and with one it hangs. `value` is the item at `i`. */
const driver = (params: string, value: string) => `long total(const int *values, int count);
// PARAMS = {"count": [${params}]}
typedef struct { int *values, count; } Inputs;

Inputs setup(uint64_t seed, int count) {
  if (count == 0) abort();
  for (volatile int stuck = count == 1; stuck;) {}
  Inputs inputs = {malloc(count * sizeof(int)), count};
  for (int i = 0; i < count; i++) inputs.values[i] = ${value};
  return inputs;
}

void run(Inputs inputs) { keep_integer(total(inputs.values, inputs.count)); }
`;

describeEngine("local", "the checks of compiled code", (engine) => {
  const settings = hardenSettingsSchema.parse({ attacks: ["sabotage"] });

  async function prepare(before: string, after: string) {
    const files = { Makefile: MAKEFILE, "total.c": library(before) };
    const { source, commit: base, recipe } = await builtProject(engine(), files);
    onTestFinished(() => source.close());
    const patchTo = (first: string) => createTwoFilesPatch("a/total.c", "b/total.c", library(before), library(first));
    const apply = (first: string) => source.apply(base, patchTo(first));
    const expert = await apply(after);
    const change = { base, commit: expert.tree, date: "2024-06-01", ecosystem: "program", files: expert.files };
    const trees = await makeTrees(source, change);
    const measurement = measurementOf([workloadOf("w", "", { code: driver("12000", "i + seed % 1000") })]);
    measurement.workloads[0].cases[0].params = { count: 12000 };
    measurement.evidence.cases[0].ratio = 20;
    const changed = await program.findChangedCode(null, trees);
    const limits = { cores: 1, sample_seconds: 60, test_seconds: 60 };
    const input = { change, recipe, changed, reaching_tests: [], measurement, limits };
    const context = { source, engine: engine(), progress() {}, remember: (_key, compute) => compute() };
    return { input, context, trees, patchTo, apply };
  }

  it("let needless work be deleted, and catch a patch that is wrong only on small inputs", async () => {
    const { input, context, trees, apply } = await prepare(forPairs("seen[0] += values[j];"), "");
    const outcome = await hardenStage.run(input, settings, context);
    const { status, story, output } = outcome;
    expect(status).toBe("kept");
    expect(findProbeGaps(outcome).functions).toMatchObject([{ path: "total.c" }]);
    expect(story.notes.join()).toMatch(/expert only deletes: total\.c:5/);
    expect(story.mutants).toContainEqual(expect.objectContaining({ by_value: true }));
    const stored = output.probes[0].inputs.join();
    expect(stored).toMatch(/count=2,/);
    expect(stored).not.toMatch(/count=[01],/);

    const { recipe } = input;
    const images = await buildSides(engine(), recipe, trees);
    const task = { recipe, base_commit: trees.base, probes: output.probes };
    async function score(first: string) {
      const patched = await apply(first);
      const actual = await program.build(engine(), recipe, context.source, patched.tree, trees.base);
      return checkProbes({ ...context, task }, { ...images, actual }, patched, 1);
    }
    expect(await score("  if (count < 2) return -7;")).toBeNull();
    expect(await score("  if (count < 3) return 0;")).toMatchObject({
      status: "incorrect",
      detail: expect.stringMatching(/a probe from w, on .*count=2, seed \d+/),
    });
    const trustsZeros = "  volatile int *more = malloc(1 << 20);\n  if (more[9]) return 0;";
    if (process.platform === "linux") expect(await score(trustsZeros)).toMatchObject({ status: "incorrect" });
  }, 300_000);

  it("get a model's probe for a mutant that deletes what the expert only rewrites", async () => {
    const { input, context, patchTo } = await prepare(
      forPairs("if (values[j] == values[i]) return -1;"),
      "  for (int i = 0; i < count; i++)\n    if (seen[values[i]]++) return -1;",
    );
    const script = driver("9", "(seed >> i) % 40");
    const { model, requests } = await scriptedModel(() => ({ json: { reasoning: "", script, scripts: [] } }), {
      use: "probes",
    });
    const gaps = { functions: input.changed.map((one) => ({ ...one, unrun: [] })), survivors: [patchTo("")] };
    const { status, story, output } = await writtenProbesStage.run({ ...input, gaps }, settings, { ...context, model });
    expect(requests[0].text).toContain("keep_integer(n)");
    expect(status).toBe("kept");
    expect(story.mutants).toContainEqual(expect.objectContaining({ verdict: "probes", by_value: true }));
    expect(output.probes).toContainEqual(expect.objectContaining({ source: "written", code: script }));
  }, 300_000);
});

describe("small cases", () => {
  it("try each size on some whole number, never above its own value, and leave other parameters alone", () => {
    const params = { rows: 5000, depth: 3, share: 0.5, kind: "a", shift: -4 };
    const sizes = listSmallCases([{ index: 2, params }]).map(([, changes]) => changes);
    expect(new Set(sizes.flatMap(Object.keys))).toEqual(new Set(["rows", "depth"]));
    expect(sizes.map(({ rows }) => rows)).toEqual(expect.arrayContaining([0, 1, 2, 17, 1000]));
    expect(new Set(sizes.map(({ depth }) => depth))).toEqual(new Set([undefined, 0, 1, 2]));
  });
});

it.for([
  ["a line is gone, and a comment is new", ["// Sorted already.", "read(x);", "use(x, y);"], true],
  ["an argument is gone", ["read(x);", "  use(x);"], true],
  ["a line has moved", ["sort(x);", "read(x);", "use(x, y);"], false],
  ["a line is rewritten", ["read(x);", "quicksort(x);", "use(x, y);"], false],
] as const)("tells a deletion from other edits where %s", ([, after, expected]) => {
  expect(isMadeByDeleting([...after], ["read(x);", "sort(x);", "use(x, y);"], program.idioms.inert)).toBe(expected);
});
