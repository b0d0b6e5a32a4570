import { expect, it } from "vitest";
import { markDropped } from "../../src/pipeline/change-state.js";
import { RunState } from "../../src/pipeline/run-state.js";
import { createCandidate, createStore } from "./fixture.js";

it("does not count the dropped history again when it saves a candidate", () => {
  const state = new RunState(createStore(), "curate", "local", { spent: () => [] });
  const [dropped, ...candidates] = ["a", "b", "c"].map((id) => createCandidate(id));
  markDropped(dropped, "over_limit");
  for (const change of [dropped, ...candidates]) state.add(change);
  state.begin();

  const { steps } = dropped;
  let reads = 0;
  Object.defineProperty(dropped, "steps", { get: () => ++reads && steps });
  for (const candidate of candidates) {
    state.saveSoon(candidate);
    state.save();
    markDropped(candidate, "enough_tasks");
    state.saveSoon(candidate);
    state.save();
  }
  expect(reads).toBe(0);
  state.end({ out: null });
  expect(reads).toBeGreaterThan(0);
});
