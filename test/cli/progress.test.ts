import { afterEach, expect, it, vi } from "vitest";
import { Progress } from "../../src/cli/common/progress.js";

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

it("tells a pipe what is under way after each silent minute, and nothing that has ended", () => {
  vi.useFakeTimers();
  const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  const hearAfter = (seconds: number): string => {
    write.mockClear();
    vi.advanceTimersByTime(1_000 * seconds);
    return write.mock.calls.map(([text]) => text).join("");
  };
  const progress = new Progress();
  const report = progress.reporter(String);
  report({ type: "planned", total: 2 });
  report({ type: "activity", id: "a", activity: "building" });
  report({ type: "activity", id: "b", activity: "building" });
  report({ type: "activity", id: "a", activity: "round 3" });
  expect(hearAfter(59)).toBe("");
  expect(hearAfter(1)).toBe("Still working after 60 s, with 0 of 2 done:\n  b: building\n  a: round 3\n");

  hearAfter(30);
  report({ type: "activity", id: "a", activity: null });
  report({ type: "settled", result: "a" });
  expect(hearAfter(59)).toBe("");
  expect(hearAfter(1)).toMatch(/with 1 of 2 done:\n {2}b: building\n$/);
  progress.close();
  expect(hearAfter(600)).toBe("");
});
