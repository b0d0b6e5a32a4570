import { spawnSync } from "node:child_process";
import { beforeAll, expect, it } from "vitest";
import type { Mutant } from "../../../src/ecosystems/mutants.js";
import { python } from "../../../src/ecosystems/python/index.js";
import type { Built } from "../../../src/ecosystems/trees.js";
import { describeEngine } from "../../support/engines.js";
import { buildPython } from "../../support/python.js";
import { scratchDirectory, writeFiles } from "../../support/repository.js";
import { commitProject, mutantRequest, type Project, skippedLine } from "../mutation.js";

const SHELF = `"""Étagère: offsets count bytes here, and characters there."""


class Shelf:
    def __init__(self, books):
        self.books = list(books)
        self.marks = [[at] for at in range(len(books))]

    def remove(self, at):
        del self.books[at]
        for mark in self.marks:
            if mark[0] > at:
                mark[0] -= 1

    @property
    def twins(self):
        found = [book for book in self.books if self.books.count(book) > 1]
        return sorted(found)
`;

const FLOW = `import re

VOWEL = re.compile("(a|e|i|o|u)")
list = "a builtin that this module hides"


def squares(count):
    at = 0
    while at < count:
        yield sum(step for step in range(at))
        at += 1


async def numbers(count):
    for square in squares(count):
        yield square


async def total(count):
    result = 0
    async for number in numbers(count):
        if number % 2:
            result += number
    return result


def vowels(text):
    return sum(1 for letter in text if VOWEL.match(letter))


def widest(rows):
    copies = [row[:] for row in rows]
    return max(len(row) for row in copies)
`;

const ROUTES = `def dispatched(function):
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)
    return wrapper


@dispatched
def search(count):
    return count + 1


@dispatched
def route(count):
    return search(count)
`;

function workload(imports: string, setup: string, run: string): string {
  return `${imports}\ndef setup(seed):\n    return ${setup}\ndef run(given):\n    return ${run}\n`;
}

describeEngine("local", "mutants of Python", (engine) => {
  let project: Project;
  let base: Built;
  beforeAll(async () => {
    project = await commitProject({
      "den/__init__.py": "",
      "den/shelf.py": SHELF,
      "den/flow.py": FLOW,
      "den/routes.py": ROUTES,
    });
    base = await buildPython(engine(), project.source, project.tree);
  });

  async function propose(path: string, names: string[], code: string) {
    const proposals = await python.proposeMutants(base, mutantRequest(python, project, path, names, code));
    const texts = [...proposals.mutants, ...proposals.spoilers].map(({ text }) => text);
    const check = "import json, sys\nfor text in json.load(sys.stdin): compile(text, 'mutant', 'exec')";
    const compiled = spawnSync("python3", ["-c", check], { input: JSON.stringify(texts), encoding: "utf8" });
    expect([compiled.status, compiled.stderr]).toEqual([0, ""]);
    return proposals;
  }

  function printed(mutant: Mutant | null, code: string): string {
    const cwd = scratchDirectory();
    writeFiles(cwd, { ...project.files, ...(mutant && { [mutant.path]: mutant.text }) });
    const { stdout, stderr } = spawnSync("python3", ["-c", code], { cwd, encoding: "utf8" });
    return (stdout + stderr).trim();
  }

  it("deletes first the loop whose work the target never looks at, and spoils an effect in place", async () => {
    const run = "[shelf.remove(0) for shelf in [Shelf(given)] for _ in range(700)] and len(given)";
    const code = workload("from den.shelf import Shelf", "[seed] * 2500", run);
    const { mutants, spoilers, hot, memoized } = await propose("den/shelf.py", ["Shelf.remove"], code);
    expect(mutants[0]).toMatchObject({ kind: "delete_block", function: "Shelf.remove", first_line: 11, last_line: 13 });
    expect(mutants[0].text.split("\n")).toHaveLength(SHELF.split("\n").length);
    expect(new Set(mutants.map(({ kind }) => kind))).toEqual(new Set(["delete_block", "cut_loop", "return_early"]));
    expect(hot[0]).toEqual({ path: "den/shelf.py", name: "Shelf.remove", first_line: 9, last_line: 13, direct: true });
    // Its arguments repeat, but it works in place.
    expect(memoized).toBeNull();

    const show = "from den.shelf import *\ns = Shelf([5, 6, 7]); s.remove(0); print(s.books, s.marks)";
    expect(printed(null, show)).toBe("[6, 7] [[0], [0], [1]]");
    expect(printed(mutants[0], show)).toBe("[6, 7] [[0], [1], [2]]");
    expect(printed(spoilers[0], show)).toMatch(/^\[[\d, ]+\] \[\[0\], \[1\], \[2\]\]$|\[-1\]/);
  });

  it("empties a property's costly value, and also leaves out the sorting that costs little", async () => {
    const code = workload("from den.shelf import Shelf", "Shelf([-at // 2 for at in range(2500)])", "given.twins");
    const { mutants, spoilers } = await propose("den/shelf.py", ["Shelf.twins"], code);
    const show = "from den.shelf import *\nprint(Shelf([2, 1, 3, 2, 1]).twins)";
    const answers = mutants.slice(0, 6).map((mutant) => printed(mutant, show));
    expect(answers).toContain("[]");
    expect(answers).toContain("[2, 1, 2, 1]");
    expect(printed(spoilers[0], show)).toBe("[1, 1, 2, 3]");
  });

  it("keeps generators and coroutines what they are, and offers nothing that hangs", async () => {
    const code = workload("from den.flow import total", "1500", "total(given)");
    const { mutants, spoilers, callPath } = await propose("den/flow.py", ["squares"], code);
    expect(callPath).toMatchObject({
      depth: 2,
      through: ["total", "numbers", "squares"].map((name) => `den/flow.py:${name}`),
    });
    const show = "import asyncio\nfrom den.flow import *\nprint(asyncio.run(total(9)))";
    const right = printed(null, show);
    expect(mutants.map((mutant) => skippedLine(project, mutant))).not.toContain("at += 1");
    for (const mutant of [...mutants.slice(0, 4), spoilers[0]]) {
      expect(printed(mutant, show), mutant.text).toMatch(/^\d+$/);
      expect(printed(mutant, show), mutant.text).not.toBe(right);
    }
    expect(spoilers[0].function).toBe("squares");
  });

  it.for([["search"], ["route", "search"]])("counts calls, and not a decorator that all share: %s", async (names) => {
    const code = workload("from den import routes", "9", `routes.${names[0]}(given)`);
    const { callPath } = await propose("den/routes.py", ["search"], code);
    expect(callPath).toMatchObject({ depth: names.length - 1, through: names.map((name) => `den/routes.py:${name}`) });
  });

  it("follows the time where no function changed, and caches a call only if it is repeated", async () => {
    const over = (texts: string) => workload("from den.flow import vowels", texts, "[vowels(text) for text in given]");
    const repeated = await propose("den/flow.py", [], over("['alder' * 200, 'birch' * 200] * 60"));
    expect(repeated.mutants[0].function).toBe("vowels");
    expect(repeated.hot).toMatchObject([{ name: "vowels", direct: false }]);
    const show = "from den import flow\nprint(flow.vowels('ea'), end=''); flow.VOWEL = None; print(flow.vowels('ea'))";
    expect(printed(repeated.memoized, show)).toBe("22");
    const varied = await propose("den/flow.py", [], over("['alder' * 200 + str(at) for at in range(120)]"));
    expect(varied.memoized).toBeNull();
  });

  it("leaves out a copy that only takes memory", async () => {
    const code = workload("from den.flow import widest", "[[0] * 20000] * 100", "widest(given)");
    const { mutants } = await propose("den/flow.py", ["widest"], code);
    expect(mutants.slice(0, 3).some(({ text }) => text.includes("[((row)) for row in rows]"))).toBe(true);
  });

  it("edits the changed function, and says why, if the target cannot be profiled", async () => {
    const { mutants, spoilers, notes } = await propose("den/flow.py", ["vowels"], workload("", "0", "1 / given"));
    expect([mutants[0], spoilers[0]]).toMatchObject([{ function: "vowels", share: null }, { function: "vowels" }]);
    expect(notes.join()).toMatch(/could not be profiled.*ZeroDivisionError/);
  });
});
