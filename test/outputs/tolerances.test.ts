import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { TOLERANCES } from "../../src/outputs/floats.js";

/** The numbers of a one-line table in a harness, without its keys. */
function readTable(path: string, name: string): number[] {
  const text = readFileSync(new URL(`../../docker/${path}`, import.meta.url), "utf8");
  const table = new RegExp(`${name} = \\{(.*)\\}`).exec(text)?.[1] ?? "";
  return (table.replace(/\d+:/g, "").match(/\d[\d.e-]*/g) ?? []).map(Number);
}

test.each([
  ["python/standalone/comparing.py", "TOLERANCES"],
  ["common/solver_outputs.py", "FLOATS"],
])("%s allows floats what scoring does", (path, name) => {
  expect(readTable(path, name)).toEqual(Object.values(TOLERANCES).flatMap(({ relative, dust }) => [relative, dust]));
});

test.each(["python/perfmine_harness/fingerprint.py", "node/sampling/fingerprint.cjs"])(
  "the sketch of %s bends where dust takes over from the relative error",
  (path) => {
    const knees = readTable(path, "KNEES");
    const ratios = Object.values(TOLERANCES).map(({ relative, dust }, at) => (knees[at] ?? 0) / (dust / relative));
    expect(ratios).toEqual(ratios.map(() => expect.closeTo(1, 0.5)));
  },
);
