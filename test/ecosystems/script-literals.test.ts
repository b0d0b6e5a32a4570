import { describe, expect, it } from "vitest";
import { narrowParams, scaleNumbers } from "../../src/ecosystems/script-literals.js";

describe("leaving a value out of PARAMS", () => {
  it("numbers the remaining combinations as the harness does", () => {
    const narrowings = narrowParams('PARAMS = {"a": [1, 2, 3], "b": (10, 20)}\n');
    expect(narrowings.map(({ code, indexOf }) => [code, [0, 1, 2, 3, 4, 5].map(indexOf)])).toEqual([
      ['PARAMS = {"a": [1, 2], "b": (10, 20)}\n', [0, 1, 2, 3, null, null]],
      ['PARAMS = {"a": [1, 3], "b": (10, 20)}\n', [0, 1, null, null, 2, 3]],
      ['PARAMS = {"a": [2, 3], "b": (10, 20)}\n', [null, null, 0, 1, 2, 3]],
      ['PARAMS = {"a": [1, 2, 3], "b": [10]}\n', [0, null, 1, null, 2, null]],
      ['PARAMS = {"a": [1, 2, 3], "b": [20]}\n', [null, 0, null, 1, null, 2]],
    ]);
  });

  it.each([
    [
      'PARAMS: dict = {\n  "n": [\n    5,  # or 9_000, ]\n    9_000,\n  ],\n}  # PARAMS\n',
      'PARAMS: dict = {\n  "n": [5],\n}  # PARAMS\n',
    ],
    [
      "export const PARAMS = { text: ['a,]', `b`], n: [7] }; // #",
      "export const PARAMS = { text: ['a,]'], n: [7] }; // #",
    ],
  ])("is not misled by comments or strings in %j", (code, narrowed) => {
    expect(narrowParams(code)[0]?.code).toBe(narrowed);
  });

  it.each([
    'PARAMS = {"n": [100]}',
    'PARAMS = {"n": [100, 100]}',
    'PARAMS = {"n": [100, 200], "k": range(3)}',
    'PARAMS = {"n": [100, 200], "k": (range(3))}',
    'PARAMS = {"n": [100, *range(3)]}',
    'PARAMS = {"n": [10 * k for k in (1, 2)]}',
    'PARAMS = {"n": [100, 200] + MORE}',
    'PARAMS = {"n": [100, 200]} | MORE',
    'PARAMS = {"n": [100, 200]}\nPOOL = range(max(PARAMS["n"]))',
    'SMALL, LARGE = 1, 2\nPARAMS = {"n": [SMALL, LARGE]}',
    'PARAMS = {"kind": ["flat", "deep"]}\nMAKERS = {"flat": list, "deep": nest}',
  ])("finds no way that is safe and tells nothing in %j", (code) => {
    expect(narrowParams(code)).toEqual([]);
  });
});

describe("scaling a script's numbers", () => {
  it("tries PARAMS, then all that are large, then each alone", () => {
    expect(scaleNumbers('PARAMS = {"n": [1_000]}\nf(range(200), 8, 200)', 1.5)).toEqual([
      'PARAMS = {"n": [1500]}\nf(range(200), 8, 200)',
      'PARAMS = {"n": [1500]}\nf(range(300), 8, 300)',
      'PARAMS = {"n": [1_000]}\nf(range(300), 8, 300)',
      'PARAMS = {"n": [1_000]}\nf(range(200), 12, 200)',
    ]);
  });

  it("reads powers whole, and leaves names, text, fractions and a generator's constants", () => {
    const rest = ' x100, "100", 0.125, 0x100, 2**32, n // 2, 1103515245  # 100';
    expect(scaleNumbers(`10**3, 1 << 8, 2e2,${rest}`, 0.5)[0]).toBe(`500, 128, 100,${rest}`);
  });
});

it("a driver's PARAMS are read although they are a comment, beside lifetimes and other comments", () => {
  const driver = (sizes: string) => `fn f<'a>() {} // 10 PARAMS\n// PARAMS = {"n": [${sizes}]}\nfn run<'a>() {}\n`;
  expect(narrowParams(driver("100, 200")).map(({ code }) => code)).toEqual([driver("100"), driver("200")]);
  expect(scaleNumbers(driver("100"), 2)).toEqual([driver("200")]);
});
