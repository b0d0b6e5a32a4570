import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { findFunctionsByLine } from "../../src/ecosystems/python/changes/functions.js";
import { InputError } from "../../src/errors.js";
import { readTraits } from "../../src/export/near-duplicates.js";
import { findGiveaways, type Member, parseSplit, splitTasks } from "../../src/export/split.js";
import { TestRepository } from "../support/repository.js";
import { sourceOf, taskOf } from "./fixture.js";

function member(id: string, repo: string, year: number, changes = id, patch = `+${id}`): Member {
  const traits = { task: { patch }, functions: new Map([[changes, changes]]) };
  return { instance_id: id, repo, created_at: `${year}-06-01T00:00:00Z`, traits };
}

const split = (members: Member[], rule: string) => splitTasks(members, parseSplit(rule));
const five = [..."abcde"].map((id, at) => member(id, at < 2 ? "one" : at < 4 ? "two" : "three", 2020 + at));

describe("a split", () => {
  it("tests on the newest fifth, on another share, or from a date", () => {
    expect(split(five, "date")).toMatchObject({ test: ["e"], from: "2024-06-01T00:00:00.000Z" });
    expect(split(five, "date:60%").test).toEqual(["c", "d", "e"]);
    expect(split(five, "date:0.4").test).toEqual(["d", "e"]);
    expect(split(five, "date:2023")).toMatchObject({ train: ["a", "b", "c"], test: ["d", "e"] });
    expect(split(five, "date:2024-06-01T00:00:00Z").test).toEqual(["e"]);
  });

  it("goes by when a solution was public, and withholds a train task whose tree holds a test task's answer", () => {
    const members = [...five, { ...member("late", "three", 2025), public_at: "2019-01-01T00:00:00Z" }];
    const found = split(members, "date:2023");
    expect(found).toMatchObject({ train: ["a", "b", "c", "late"], test: ["d", "e"] });
    expect([...findGiveaways(members, found)]).toEqual([["late", expect.stringContaining('the test task "e"')]]);
  });

  it("keeps a series with its parts, though they share no function, and dates its answer from its first", () => {
    const holding = (one: Member, ...commits: string[]) => ({ ...one, traits: { ...one.traits, commits } });
    const series = holding({ ...member("series", "one", 2025), public_at: "2021-06-01T00:00:00Z" }, "x", "y");
    const parts = [holding(member("x", "one", 2021), "x"), holding(member("y", "one", 2025), "y")];
    const found = split([...parts, series, member("new", "two", 2025)], "date:2024");
    expect(found).toMatchObject({ train: ["series", "x", "y"], test: ["new"], moved: ["y"] });

    const tested = { ...member("series", "one", 2026), series: [{ commit: "x", date: "2024-06-01T00:00:00Z" }] };
    const members = [tested, { ...member("amid", "one", 2025), public_at: "2019-01-01T00:00:00Z" }];
    expect([...findGiveaways(members, split(members, "date:2024")).keys()]).toEqual(["amid"]);
  });

  it("keeps a series in train though a test task landed amid its parts, unless its patch repeats that answer", () => {
    const june = (day: string) => `2026-06-${day}T00:00:00Z`;
    const on = (day: string, id: string, patch: string) => ({
      ...member(id, "one", 0, id, patch),
      created_at: june(day),
    });
    const answer = "+seen = set(items)\n+return [item for item in others if item in seen]";
    const own = [..."abcdefghijklmnop"].map((name) => `+${name} = load_${name}(path)`).join("\n");
    const series = ["01", "20"].map((day) => ({ commit: day, date: june(day) }));
    function withheld(patch: string, answered = "10") {
      const tests = [on("08", "first", "+del cache[key]"), on(answered, "second", answer)];
      const members = [{ ...on("20", "series", patch), series, public_at: june("01") }, ...tests];
      return [...findGiveaways(members, split(members, "date:2026-06-05"))];
    }
    expect(withheld(own)).toEqual([]);
    expect(withheld(`${own}\n${answer}`)).toEqual([["series", expect.stringMatching(/its patch .* "second"/)]]);
    expect(withheld(`${own}\n${answer}`, "25")).toEqual([]);
  });

  it("tests on whole repositories", () => {
    expect(split(five, "repository").test).toEqual(["e"]);
    expect(split(five, "repository:80%").test).toEqual(["a", "b", "c", "d"]);
    expect(split(five, "repository:one, three").test).toEqual(["a", "b", "e"]);
  });

  it("takes a new task to train with its old near-duplicate, also through a third", () => {
    const loop = "-for item in items:\n-    total = total + [item]\n+total = list(items)";
    const members = [
      member("old", "one", 2020, "parse"),
      member("middle", "one", 2024, "parse", loop),
      member("new", "one", 2025, "format", `${loop}\n+pass`),
      member("apart", "one", 2025),
    ];
    expect(split(members, "date:2024")).toMatchObject({
      test: ["apart"],
      moved: ["middle", "new"],
      near_duplicates: [
        { tasks: ["middle", "new"], reason: "similar patches" },
        { tasks: ["middle", "old"], reason: "both change parse" },
      ],
    });
  });

  it("links thousands of copies once each, and patches that share exactly half", () => {
    const copies = Array.from({ length: 2_000 }, (_, at) =>
      member(`copy${at}`, "one", 2020, `f${at}`, "+total = sum(a)"),
    );
    const halves = [member("x", "one", 2021, "x", "+p q r"), member("y", "one", 2025, "y", "+o q r")];
    const found = split([...copies, ...halves, member("z", "one", 2025)], "date:2024");
    expect(found).toMatchObject({ test: ["z"], moved: ["y"], near_duplicates: { length: 2_000 } });
  });

  it("keeps a fork with its origin", () => {
    const members = [...five, member("f", "fork", 2025, "a")];
    expect(split(members, "repository:one")).toMatchObject({ test: ["a", "b", "f"], moved: ["f"] });
  });

  it.each([
    [five.slice(0, 1), "date", /only one task/],
    [five.slice(0, 2), "repository", /all tasks are from one\. Use --split date/],
    [five, "repository:four", /no task is from "four"/],
    [five, "repository:one,two,three", /leaves none for train/],
    [five, "date:2019", /none for train\. The tasks date from 2020/],
    [five, "date:2030", /none for test/],
    [[member("a", "one", 2020), member("b", "one", 2020)], "date", /all tasks date from 2020/],
    [[member("a", "one", 2020, "f"), member("b", "one", 2021, "f")], "date", /\n {2}a and b: both change f/],
    [[member("a", "one", 2020, "f"), member("b", "two", 2021, "f")], "repository", /tie all the repositories/],
    [[member("a", "one", 2020), { ...member("b", "one", 2021), created_at: "soon" }], "date", /"soon", is no date/],
  ])("says why it is impossible (%#)", (members, rule, message) => {
    expect(() => split(members, rule)).toThrow(message);
  });

  it.each(["", "random", "date:", "date:yesterday", "date:0", "date:100%", "date:1.5", "repository:", "repository:a,"])(
    "refuses the rule %j",
    (rule) => expect(() => parseSplit(rule)).toThrow(InputError),
  );

  it("has two sides, parts no near-duplicates, and does not depend on the order", () => {
    const facts = fc.array(fc.tuple(fc.nat(3), fc.nat(5), fc.nat(12)), { minLength: 2, maxLength: 12 });
    fc.assert(
      fc.property(facts, fc.constantFrom("date", "date:2023", "repository", "repository:50%"), (rows, rule) => {
        const members = rows.map(([repo, age, code], at) => member(`t${at}`, `r${repo}`, 2020 + age, `f${code}`));
        let result: ReturnType<typeof split>;
        try {
          result = split(members, rule);
        } catch (error) {
          return void expect(error).toBeInstanceOf(InputError);
        }
        expect(split(members.toReversed(), rule)).toEqual(result);
        const [train, test] = [result.train, result.test].map((ids) => ids.map((id) => rows[Number(id.slice(1))]));
        expect(Math.min(train.length, test.length)).toBeGreaterThan(0);
        expect(train.length + test.length).toBe(rows.length);
        for (const column of rule.startsWith("repository") ? [0, 2] : [2]) {
          expect(test.filter((row) => train.some((other) => other[column] === row[column]))).toEqual([]);
        }
      }),
      { seed: 1 },
    );
  });
});

describe("the functions that a task changes", () => {
  it("are told by indentation, whatever strings and brackets hold", () => {
    const lines: [string, string | null][] = [
      ["LIMIT = 3", null],
      ["class Shelf:", null],
      ["    @cached(", "Shelf.find"],
      ["        2)", "Shelf.find"],
      ["    async def find(", "Shelf.find"],
      ["        self,", "Shelf.find"],
      ["    ):", "Shelf.find"],
      ['        """It is (', "Shelf.find"],
      ['def prose(): """', "Shelf.find"],
      ["# a remark (", "Shelf.find"],
      ["        def inner(): return ')'", "Shelf.find"],
      ["    size = 1", null],
      ["def größe(): pass", "größe"],
    ];
    expect(findFunctionsByLine("a.py", lines.map(([line]) => line).join("\r\n"))).toEqual(
      lines.map(([, name]) => name),
    );
    const c = "int f(void);\nstatic int\nsum(int n)\n{\n  return g(n);\n}\nint x;";
    expect(findFunctionsByLine("a.c", c).slice(1)).toEqual(["sum", "sum", "sum", "sum", "sum", null]);
  });

  it("link two edits of one function, and a copy of it elsewhere, but not its neighbour or its namesake", async () => {
    const code = (first: string, second: string) => `def first(n):\n    ${first}\n\n\ndef second(n):\n    ${second}\n`;
    const [origin, other] = [new TestRepository(), new TestRepository()];
    origin.commit("Start", { "x.py": code("return sum(range(n))", "pass") });
    other.commit("Start", { "x.py": code("yield n", "..."), "vendor/y.py": code("return sum(range(n))", "...") });
    const tasks = [
      taskOf(origin, "a", { "x.py": code("return n * (n - 1) // 2", "pass") }),
      taskOf(origin, "neighbour", { "x.py": code("return n * (n - 1) // 2", "del n") }),
      taskOf(origin, "again", { "x.py": code("return math.comb(n, 2)", "del n") }),
      taskOf(other, "namesake", { "x.py": code("raise StopIteration", "...") }, { repo: "other" }),
      taskOf(other, "copy", { "vendor/y.py": code("return TABLE[n] if n else None", "...") }, { repo: "other" }),
    ];
    const sources = { project: await sourceOf(origin), other: await sourceOf(other) };
    const members: Member[] = [];
    for (const [at, task] of tasks.entries()) {
      members.push({ ...task, created_at: `202${at}-01-01`, traits: await readTraits(task, sources[task.repo]) });
    }
    expect(split(members, "date:2021")).toMatchObject({
      train: ["a", "again", "copy"],
      test: ["namesake", "neighbour"],
    });
  });
});
