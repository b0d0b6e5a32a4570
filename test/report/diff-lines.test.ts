import { createTwoFilesPatch } from "diff";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { diffFiles } from "../../src/report/diff-lines.js";

describe("a patch for display", () => {
  it("numbers every line as its file does, even lines that look like headers", () => {
    const lines = fc.array(fc.constantFrom("a", "b", "", "-- a/x", "++ b/x", "@@ -1 +1 @@", "diff --git a/y b/y"), {
      maxLength: 30,
    });
    const textOf = (all: string[]) => all.map((line) => `${line}\n`).join("");
    const property = fc.property(lines, lines, (before, after) => {
      const patch = createTwoFilesPatch("a/f", "b/f", textOf(before), textOf(after)).replace(/^=+\n/, "");
      const [file, ...others] = diffFiles(patch);
      expect([file?.path, others]).toEqual(["f", []]);
      const shown = file?.lines.filter(({ kind }) => kind !== "note") ?? [];
      for (const { kind, text, number } of shown) {
        expect(text).toBe((kind === "removed" ? before : after)[Number(number) - 1]);
      }
      const count = (kind: string) => shown.filter((line) => line.kind === kind).length;
      expect(count("added") - count("removed")).toBe(after.length - before.length);
    });
    fc.assert(property, { seed: 1 });
  });

  it("names deleted, added and renamed files", () => {
    const patch = [
      "diff --git a/old.py b/old.py\ndeleted file mode 100644\n--- a/old.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-x",
      "diff --git a/a b.py b/a b.py\n--- /dev/null\n+++ b/a b.py\t\n@@ -0,0 +1 @@\n+x\n\\ No newline at end of file",
      "diff --git a/x.py b/y.py\nrename from x.py\nrename to y.py\n",
    ].join("\n");
    expect(diffFiles(patch).map(({ path }) => path)).toEqual(["old.py", "a b.py", "y.py"]);
  });
});
