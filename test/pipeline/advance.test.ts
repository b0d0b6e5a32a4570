import { describe, expect, it } from "vitest";
import { settingsSchema } from "../../src/config/schema.js";
import { advance } from "../../src/pipeline/advance.js";
import { addStep, countTokens, lastStep, shownSteps } from "../../src/pipeline/change-state.js";
import type { RunContext } from "../../src/pipeline/context.js";
import type { OpenChange } from "../../src/pipeline/mining.js";
import { conclude } from "../../src/stages/workloads/outcome.js";
import { hashJson } from "../../src/store/hash.js";
import { gaining, proposal } from "../stages/workloads/invented.js";
import { createCandidate, createRun } from "./fixture.js";

const environment = { recipe: {}, changed: [], reaching_tests: [], covering_tests: [] };
const change = { ecosystem: "python", commit: "c", files: [] };

function offer(name: string) {
  const kept = [gaining(2, proposal(name))];
  return conclude({ tried: kept, kept, notes: [] }, environment as never, 1);
}

/** The stages are invented. The author submits `names` in turn, and hardening drops those that have one of `fates`. */
async function follow(names: string[], fates: Record<string, string>, workloads: object = { wanted: 1 }) {
  const [asked, hardened, shown] = [[], [], []];
  function outcomeOf({ name, use }, input) {
    if (name === "environment") return { status: "kept", output: environment };
    if (name === "workloads" && !use) return offer("free");
    if (name === "workloads") return offer(names[Math.min(asked.push(input), names.length) - 1]);
    if (name === "measure") return { status: "kept", output: { workloads: input.workloads.valid } };
    const { workload } = input.measurement.workloads[0];
    if (name === "curate") return { status: "kept", output: workload.name };
    hardened.push(workload.name);
    const reason = fates[workload.name];
    return reason ? { status: "dropped", reason } : { status: "kept", output: input.measurement };
  }
  async function runStage(stage, input, _settings, state) {
    const outcome = outcomeOf(stage, input);
    const model = (stage.use || stage.name === "harden") && { input_tokens: stage.use ? 100 : 1, output_tokens: 0 };
    addStep(state, { stage: stage.name, key: hashJson([stage.name, input]), ...outcome, model });
    shown.push([stage.name, shownSteps(state).at(-1)]);
    return outcome;
  }
  const source = { runStage, hints: { add() {}, isModelWritten() {} } };
  const candidate = { ...createCandidate(), change, source } as unknown as OpenChange;
  const models = { has: (use: string) => use === "workloads" } as RunContext["models"];
  const settings = settingsSchema.parse({ workloads });
  const task = await advance(candidate, createRun({ stopAfter: "curate", userWorkloads: [], models, settings }));
  return {
    task,
    shown,
    last: shownSteps(candidate).at(-1),
    asked,
    hardened,
    steps: candidate.steps,
    reason: lastStep(candidate).reason,
  };
}

it("shows a candidate as pending at the stage that it is in, and a drop only once no other way is left", async () => {
  const { shown, last } = await follow(["a"], { free: "memoizable", a: "memoizable" });
  expect(new Set(shown.map(([stage]) => stage))).toEqual(new Set(["environment", "workloads", "measure", "harden"]));
  for (const [stage, step] of shown) expect(step).toEqual({ stage, status: "pending" });
  expect(last).toMatchObject({ stage: "harden", status: "dropped" });
});

describe("a later drop", () => {
  it("goes to the author, be it of the free workloads, and each try's tokens count once", async () => {
    const { task, asked, steps } = await follow(["a", "b"], { free: "memoizable", a: "sabotage_unnoticed" });
    expect(task).toBe("b");
    expect(asked.map(({ free_drop, drops }) => [free_drop.reason, drops.length])).toEqual([
      ["memoizable", 1],
      ["memoizable", 2],
    ]);
    expect(steps.map(({ stage }) => stage).slice(2)).toEqual([
      "environment",
      "workloads",
      "measure",
      "harden",
      "curate",
    ]);
    expect(countTokens(steps)).toBe(103);
  });

  it("stands once the author has nothing new, or has used its submissions", async () => {
    const same = await follow(["a"], { a: "replayable" }, { wanted: 2 });
    expect([same.reason, same.asked[1].free_drop, countTokens(same.steps)]).toEqual(["replayable", undefined, 101]);
    const fates = { a: "replayable", b: "replayable", c: "memoizable" };
    expect(await follow(["a", "b", "c", "d"], fates, { wanted: 2 })).toMatchObject({
      reason: "memoizable",
      hardened: ["a", "b", "c"],
    });
  });

  it.each([
    ["behaviour_changed", {}],
    ["answer_in_image", {}],
    ["replayable", { max_steps: 0 }],
  ])("as %s is final, with the author's settings %j", async (reason, author) => {
    expect(await follow(["a"], { free: reason }, { wanted: 1, author })).toMatchObject({ reason, asked: [] });
  });
});
