import fc from "fast-check";
import { expect, it } from "vitest";
import { taskSchema } from "../../../src/formats/task.js";
import { choose } from "../../../src/stages/curate/choose.js";
import { collectPatchShingles, measureOverlap } from "../../../src/stages/similarity.js";
import { writeStatement } from "../../../src/stages/statement.js";
import { taskWith } from "../../commands/curate/tasks.js";

function outcomes(tasks, rules, choices = {}) {
  const { omitted } = choose(tasks, { rules, tasks: choices });
  return tasks.map(({ instance_id }) => omitted.get(instance_id)?.reason ?? "kept");
}

it("applies the least gain to any metric, and counts a patch's edited lines", () => {
  const lean = taskWith("lean", { f: 1.3 }, { gains: { time: 1.3, peak_memory: 4 } });
  const long = taskWith("long", { f: 3 }, { patch: `--- a/x\n+++ b/x\n${"+a\n b\n".repeat(3)}` });
  const tasks = [taskWith("slight", { f: 1.3 }), lean, long];
  expect(outcomes(tasks, { min_speedup: 1.5, max_patch_lines: 2 })).toEqual(["small_gain", "kept", "patch_size"]);
  expect(outcomes(tasks, { min_patch_lines: 3 })).toEqual(["patch_size", "patch_size", "kept"]);
});

it("selects by measured difficulty and by flags, and leaves out a task whose difficulty is not known", () => {
  const difficulty = { call_depth: 3, spread: 1.2, functions: 2, files: 1, lines: 9 };
  const tasks = [
    taskWith("deep", { f: 2 }, { difficulty, flags: ["no_tests"] }),
    taskWith("native", { f: 2 }, { difficulty: { ...difficulty, call_depth: null, spread: null, files: 2 } }),
    taskWith("old", { f: 2 }),
  ];
  expect(outcomes(tasks, { min_call_depth: 3, min_spread: 1.2 })).toEqual(["kept", "low_difficulty", "low_difficulty"]);
  expect(outcomes(tasks, { min_functions: 2, min_files: 2 })).toEqual(["low_difficulty", "kept", "low_difficulty"]);
  expect(outcomes(tasks, { without_flags: ["no_tests"] })).toEqual(["flags", "kept", "kept"]);
  expect(outcomes(tasks, { with_flags: ["no_tests"] })).toEqual(["kept", "flags", "flags"]);
});

it("takes neither a series nor its part for the other's near-duplicate", () => {
  const [part, copy] = ["a", "b"].map((id) =>
    taskWith(id, { f: 2 }, { patch: "+x = 1", expert_commit: id.repeat(40) }),
  );
  const series = { ...copy, series: ["a", "c"].map((id) => ({ commit: id.repeat(40), date: "2024-01-01" })) };
  expect(outcomes([part, copy], { max_similarity: 0.5 })).toEqual(["kept", "near_duplicate"]);
  expect(outcomes([part, series], { max_similarity: 0.5 })).toEqual(["kept", "kept"]);
  expect(outcomes([part, { ...series, public_at: "2001-01-01" }], { max_similarity: 0.5 })).toEqual(["kept", "kept"]);
});

it("keeps a task that has one of the licences", () => {
  const tasks = [["Apache-2.0", "MIT"], ["GPL-3.0"], []].map((licences, at) =>
    taskWith(`t${at}`, { f: 2 }, { licences }),
  );
  expect(outcomes(tasks, { licences: ["mit"] })).toEqual(["kept", "licence", "licence"]);
  expect(outcomes(tasks, { licences: ["GPL-3.0-or-later", "unknown"] })).toEqual(["licence", "kept", "kept"]);
});

it("fills a cap with accepted tasks, then with the largest gains", () => {
  const tasks = [
    taskWith("a", { f: 2 }),
    taskWith("b", { f: 9, g: 2 }),
    taskWith("c", { g: 3 }),
    taskWith("d", { f: 2 }, { repo: "other" }),
  ];
  expect(outcomes(tasks, { per_api: 1 })).toEqual(["api_cap", "kept", "kept", "kept"]);
  expect(outcomes(tasks, { per_repo: 2 }, { A: { decision: "accept" } })).toEqual(["kept", "kept", "repo_cap", "kept"]);
  expect(outcomes(tasks, { per_repo: 2 }, { b: { decision: "reject" } })).toEqual(["kept", "rejected", "kept", "kept"]);
});

it("keeps the earliest of patches that are alike", () => {
  const patch = (name) => `--- a/${name}\n+++ b/${name}\n-seen = list(items)\n+seen = set(items)\n`;
  const late = taskWith("late", { f: 9 }, { patch: patch("a.py") });
  const early = taskWith("early", { f: 2 }, { patch: patch("b.py"), public_at: "2020-01-01T00:00:00Z" });
  expect(outcomes([late, early, taskWith("other", { f: 2 })], { max_similarity: 0.8 })).toEqual([
    "near_duplicate",
    "kept",
    "kept",
  ]);
});

it("works a task out again without a rejected workload, before any rule", () => {
  const task = taskWith("t", { f: 8, g: 2, h: 2 }, { flags: ["no_tests", "model_written_statement"] });
  const without = (...rejected_workloads) => ({ t: { rejected_workloads } });
  const [reduced] = choose([task], { rules: {}, tasks: without("f") }).tasks;
  expect(taskSchema.parse(reduced)).toMatchObject({
    speedup: 2,
    gains: { time: 2 },
    workloads: [{ name: "g", example: true }, { name: "h" }],
  });
  expect(reduced.flags).toEqual(["no_tests", "workload_rejected"]);
  expect(reduced.problem_statement).toContain("# g");
  expect(reduced.evidence.cases).toHaveLength(2);
  const opening = "Opening is slow for large inputs.";
  const worded = { ...task, problem_statement: writeStatement(task, opening) };
  const statementWithout = (name) => choose([worded], { rules: {}, tasks: without(name) }).tasks[0].problem_statement;
  expect(statementWithout("g")).toContain(opening);
  expect(statementWithout("g")).not.toContain("x.g");
  expect(statementWithout("f")).not.toContain(opening);
  expect(outcomes([task], { min_speedup: 3 }, without("f"))).toEqual(["small_gain"]);
  expect(outcomes([task], {}, without("f", "g"))).toEqual(["no_hidden_target"]);
  expect(outcomes([task], {}, without("f", "g", "h"))).toEqual(["no_target_left"]);
});

it("finds the same near-duplicates as a comparison of all pairs", () => {
  const words = fc.array(fc.constantFrom(..."abcd"), { maxLength: 14 });
  fc.assert(
    fc.property(fc.array(words, { maxLength: 25 }), fc.integer({ min: 0, max: 10 }), (texts, tenths) => {
      const tasks = texts.map((text, at) => taskWith(`t${at + 10}`, { f: 2 }, { patch: `+${text.join(" ")}\n` }));
      const kept = [];
      const twins = tasks.map((task) => {
        const twin = kept.find(
          ({ patch }) => measureOverlap(collectPatchShingles(patch), collectPatchShingles(task.patch)) > tenths / 10,
        );
        if (!twin) kept.push(task);
        return twin?.instance_id;
      });
      const { omitted } = choose(tasks, { rules: { max_similarity: tenths / 10 }, tasks: {} });
      expect(tasks.map(({ instance_id }) => omitted.get(instance_id)?.detail.slice(-4, -1))).toEqual(twins);
    }),
  );
});

it("looks for near-duplicates with work that grows linearly", () => {
  /** Comparing two patches looks the shingles of one up in the other's set. */
  function countLookups(length: number): number {
    const makePatch = (at: number) => `+total = sum(a${at}) + sum(b${at}) + sum(c${at})\n`;
    const tasks = Array.from({ length }, (_, at) => taskWith(`t${at}`, { f: 2 }, { patch: makePatch(at >> 1) }));
    const { has } = Set.prototype;
    let lookups = 0;
    Set.prototype.has = function (value) {
      lookups++;
      return has.call(this, value);
    };
    try {
      expect(choose(tasks, { rules: { max_similarity: 0.8 }, tasks: {} }).tasks).toHaveLength(length / 2);
    } finally {
      Set.prototype.has = has;
    }
    return lookups;
  }
  expect(countLookups(400) / countLookups(100)).toBeLessThan(5);
});
