import { spawnSync } from "node:child_process";
import { createTwoFilesPatch } from "diff";
import { describe, expect, it } from "vitest";
import { traceCallPath } from "../../../src/ecosystems/common/mutation/call-path.js";
import { chooseMutants, type EditTrial } from "../../../src/ecosystems/common/mutation/choose.js";
import { proposeCompiledMutants, surveyCompiled } from "../../../src/ecosystems/common/mutation/compiled.js";
import { applySplices, type SourceEdit, type SurveyedFunction } from "../../../src/ecosystems/common/mutation/edits.js";
import { findFunctionsByLine } from "../../../src/ecosystems/common/syntax/index.js";
import type { Built, ChangedCode } from "../../../src/ecosystems/trees.js";
import { scratchDirectory, writeFiles } from "../../support/repository.js";
import { commitProject, mutantRequest, skippedLine } from "../mutation.js";

it("traces the shortest way to the change through recursion, and shares a helper's time among its callers", () => {
  const make = (name: string, line: number, own: number, ...callers: SurveyedFunction[]): SurveyedFunction => ({
    ...{ path: "a", name, first_line: line, last_line: line, own, callers },
  });
  const load = make("load", 1, 0.2);
  const block = make("block", 2, 0, load);
  const line = make("line", 3, 0.4, block);
  const word = make("word", 4, 0, line);
  load.callers.push(line);
  const functions = [load, block, line, word, make("helper", 5, 0.4, word)];
  const edited = [line, word].map((each) => ({ ...each, direct: true }));
  const stacks = [[load], [load, block, block, line, word], [load, block, line, load]];
  const path = traceCallPath({ functions, stacks }, edited);
  // The time of `load` is partly below `line`, which calls it back.
  expect(path).toMatchObject({ depth: 2, through: ["a:load", "a:block", "a:line"] });
  expect(path?.spread).toBeCloseTo(1 / (0.6 ** 2 + 0.4 ** 2));
  expect(traceCallPath({ functions, stacks }, [{ ...make("unrun", 9, 0), direct: true }])).toBeNull();
});

describe("choosing among edits", () => {
  const texts = new Map([["a", "1\n2\n3\n4\n5\n6\n7\n8\n"]]);
  const place = (name: string, first_line: number) => ({ path: "a", name, first_line, last_line: first_line + 3 });
  const outer: SurveyedFunction = { ...place("outer", 5), own: 0.1, callers: [] };
  const inner: SurveyedFunction = { ...place("inner", 1), own: 0.9, callers: [outer] };
  function edit(form: SourceEdit["form"], line: number, share: number): SourceEdit {
    const [from, to] = [2 * line - 2, 2 * line - 1];
    return { form, owner: line < 5 ? inner : outer, from, to, splices: [{ from, to, text: form }], share, promise: 1 };
  }
  function choose(edits: SourceEdit[], outcomes?: Record<number, EditTrial["outcome"]>) {
    const tryEdits = async (tried: SourceEdit[]) =>
      tried.map(({ from }) => ({ outcome: outcomes?.[from / 2 + 1] ?? "differs", time: null, memory: null }));
    const changed = [{ ...place("inner", 1), direct: true }];
    return chooseMutants({ functions: [outer, inner], edits, texts, notes: [] }, changed, outcomes && tryEdits);
  }
  const lines = (mutants: { first_line: number }[]) => mutants.map(({ first_line }) => first_line);

  it("prefers the changed function to a caller that saves as much, and keeps a place for its cheap parts", async () => {
    const edits = [edit("loop", 5, 0.9), edit("loop", 6, 0.8), edit("shortcut", 2, 0), edit("loop", 1, 0.9)];
    expect(lines((await choose(edits)).mutants)).toEqual([1, 5, 2, 6]);
  });

  it("prefers what leaves the target's outputs alone, and drops what fails unless all does", async () => {
    const edits = [edit("loop", 1, 0.9), edit("loop", 2, 0.7), edit("loop", 3, 0.99)];
    expect(lines((await choose(edits, { 2: "same", 3: "fails" })).mutants)).toEqual([2, 1]);
    expect(lines((await choose(edits.slice(2), { 3: "fails" })).mutants)).toEqual([3]);
  });

  it("puts first a spoiler that shows, and takes no cache that changes the outputs", async () => {
    const edits = [edit("result", 1, 0), edit("result", 5, 0), edit("cache", 6, 0.9)];
    expect(lines((await choose(edits)).spoilers)).toEqual([1, 5]);
    const tried = await choose(edits, { 1: "same" });
    expect([lines(tried.spoilers), tried.memoized]).toEqual([[5, 1], null]);
    expect((await choose(edits, { 6: "same" })).memoized).toMatchObject({ kind: "memoize", function: "outer" });
  });
});

interface Language {
  path: string;
  /** Its `show` gives a number that depends on `twins`, on `settle`, which works in place, and on `label`. */
  code: string;
  /** A program that holds all the texts, and prints `show` of those at the indices that it is given. */
  program(texts: string[]): Record<string, string>;
  /** It makes `main`, and takes warnings for errors. */
  build: string[];
}

const C = `#include <string.h>

static int twins(const int *values, int count) {
    int found = 0, i, j;
    for (i = 0; i < count; i++) {
        for (j = 0; j < i; j++)
            if (values[i] == values[j]) found += 1;
    }
    return found;
}

static void settle(int *values, int count) {
    int at = count;
    do { at--; values[at] *= 2; } while (at > 0);
    switch (count) {
    case 0:
        memset(values, 0, sizeof(int));
        break;
    default:
        values[0] += 1;
    }
}

static unsigned long label(int count) {
    if (count > 1) { return 7; } else { return 8; }
}

int show(void) {
    int values[] = {3, 1, 3, 1, 3};
    int found = twins(values, 5);
    settle(values, 5);
    return found * 10000 + values[0] * 1000 + values[3] * 100 + (int)label(2);
}
`;

const languages: Record<string, Language> = {
  go: {
    path: "den.go",
    code: `package den

import "sort"

func twins(values []int) ([]int, error) {
	var found []int
outer:
	for i, value := range values {
		for _, earlier := range values[:i] {
			if earlier == value {
				found = append(found, value)
				continue outer
			}
		}
	}
	sort.Ints(found)
	return found, nil
}

func settle(values []int) {
	for at := range values {
		values[at] *= 2
	}
}

func label(count int) (text string) {
	for {
		if count < 10 {
			return text + "x"
		}
		count /= 10
	}
}

func Show() int {
	values := []int{3, 1, 3, 1, 3}
	found, _ := twins(values)
	settle(values)
	sum := 0
	for _, value := range append(found, values...) {
		sum = sum*7 + value
	}
	return sum*10 + len(label(12))
}
`,
    program: (texts) => ({
      "go.mod": "module den\n\ngo 1.18\n",
      ...Object.fromEntries(texts.map((text, at) => [`m${at}/den.go`, text])),
      "main.go": `package main\nimport ("os"; "strconv")\n${texts.map((_, at) => `import m${at} "den/m${at}"`).join("\n")}
func main() { for _, word := range os.Args[1:] { at, _ := strconv.Atoi(word)
  os.Stdout.WriteString(strconv.Itoa([]func() int{${texts.map((_, at) => `m${at}.Show`)}}[at]()) + "\\n") } }`,
    }),
    build: ["go", "build", "-o", "main", "."],
  },
  rust: {
    path: "den.rs",
    code: `/// Those that came before.
#[inline]
fn twins(values: &[i64]) -> Result<Vec<i64>, String> {
    let mut found = Vec::new();
    if values.is_empty() {
        return Err("none".to_string());
    }
    'outer: for (at, value) in values.iter().enumerate() {
        for earlier in &values[..at] {
            if earlier == value {
                found.push(*value);
                continue 'outer;
            }
        }
    }
    found.sort();
    Ok(found)
}

fn settle(values: &mut [i64]) {
    for value in values {
        *value *= 2
    }
}

pub(crate) fn label(count: usize) -> Option<&'static str> {
    match count {
        0 => None,
        _ => {
            if count > 1 { Some("many") } else { Some("one") }
        }
    }
}

pub fn show() -> i64 {
    let mut values = [3, 1, 3, 1, 3];
    let found = twins(&values).unwrap();
    settle(&mut values);
    found.iter().chain(&values).fold(0, |sum, value| sum * 7 + value) * 10 + label(2).map_or(0, str::len) as i64
}
`,
    program: (texts) => ({
      "main.rs": `#![deny(warnings)]\n${texts.map((text, at) => `mod m${at} {\n${text}}`).join("\n")}
fn main() { let all: &[fn() -> i64] = &[${texts.map((_, at) => `m${at}::show`)}];
  for word in std::env::args().skip(1) { println!("{}", all[word.parse::<usize>().unwrap()]()); } }`,
    }),
    build: ["rustc", "--edition=2021", "main.rs"],
  },
  c: {
    path: "den.c",
    code: C,
    program: (texts) => ({
      "main.c": `#include <stdio.h>\n#include <stdlib.h>
${texts.map((text, at) => text.replace(/\b(twins|settle|label|show)\b/g, `$1${at}`)).join("")}
int main(int count, char **words) { int (*all[])(void) = {${texts.map((_, at) => `show${at}`)}}; int at;
  for (at = 1; at < count; at++) { printf("%d\\n", all[atoi(words[at])]()); } return 0; }`,
    }),
    build: ["gcc", "-std=c89", "-pedantic", "-Wall", "-Wextra", "-Werror", "-o", "main", "main.c"],
  },
  "c++": {
    path: "den.cpp",
    code: `inline std::vector<int> twins(const std::vector<int> &values) {
    std::vector<int> found;
    for (auto at = values.begin(); at != values.end(); ++at) {
        if (std::any_of(values.begin(), at, [&](int earlier) { return earlier == *at; })) found.push_back(*at);
    }
    std::sort(found.begin(), found.end());
    return found;
}

void settle(std::vector<int> &values) {
    for (auto &value : values) value *= 2;
}

auto label(int count) -> bool { return count > 1; }

int show() {
    std::vector<int> values{3, 1, 3, 1, 3};
    int sum = 0;
    for (int value : twins(values)) sum = sum * 7 + value;
    settle(values);
    return (sum * 100 + values[3] * 10 + values[0]) * 10 + label(2);
}
`,
    program: (texts) => ({
      "main.cpp": `#include <algorithm>\n#include <cstdio>\n#include <cstdlib>\n#include <vector>
${texts.map((text, at) => `namespace m${at} {\n${text}}`).join("\n")}
int main(int count, char **words) { int (*all[])() = {${texts.map((_, at) => `m${at}::show`)}};
  for (int at = 1; at < count; at++) { std::printf("%d\\n", all[std::atoi(words[at])]()); } }`,
    }),
    build: ["g++", "-std=c++14", "-Wall", "-Wextra", "-Werror", "-o", "main", "main.cpp"],
  },
};

for (const [name, { path, code, program, build }] of Object.entries(languages)) {
  const [compiler, ...options] = build;
  it.skipIf(spawnSync(compiler, ["--help"]).error)(
    `every edit of ${name} builds, and the first are wrong`,
    async () => {
      const project = await commitProject({ [path]: code });
      const request = (...names: string[]) => mutantRequest({ findFunctionsByLine }, project, path, names);
      const chosen = [];
      for (const changed of ["twins", "settle", "label"]) {
        const { mutants, spoilers } = await chooseMutants(
          await surveyCompiled(request(changed)),
          request(changed).changed,
        );
        expect(spoilers[0]).toMatchObject({ kind: "spoil_result", function: changed });
        chosen.push(spoilers[0], ...(changed === "twins" ? mutants.slice(0, 3) : []));
        expect(mutants.filter(({ text }) => text.split("\n").length !== code.split("\n").length)).toEqual([]);
      }
      expect(chosen[1]).toMatchObject({ kind: "delete_block", function: "twins", share: null });
      expect(skippedLine(project, chosen[1])).toMatch(/for|outer/);

      // Where no function is named, all in the change's files are edited.
      const { edits } = await surveyCompiled({ ...request(), paths: [path] });
      const texts = [
        code,
        ...chosen.map(({ text }) => text),
        ...edits.map(({ splices }) => applySplices(code, splices)),
      ];
      const cwd = scratchDirectory();
      writeFiles(cwd, program([...new Set(texts)]));
      const built = spawnSync(compiler, options, { cwd, encoding: "utf8" });
      expect([built.status, built.stderr]).toEqual([0, ""]);
      const indices = [code, ...chosen].map((_, at) => `${at}`);
      const [right, ...others] = spawnSync("./main", indices, { cwd, encoding: "utf8" }).stdout.trim().split("\n");
      expect(others.filter((other) => /^\d+$/.test(other) && other !== right)).toHaveLength(chosen.length);
    },
  );
}

describe("with no profile, the first mutant is of what the expert replaces", () => {
  async function proposeFirst(path: string, code: string, changed: string, edit: [string, string]): Promise<string> {
    const project = await commitProject({ [path]: code });
    const patch = createTwoFilesPatch(`a/${path}`, `b/${path}`, code, code.replace(...edit));
    const request = { ...mutantRequest({ findFunctionsByLine }, project, path, [changed]), patch };
    const { mutants } = await proposeCompiledMutants({} as Built, request);
    expect(new Set(mutants.map(({ text }) => text)).size).toBe(mutants.length);
    return skippedLine(project, mutants[0]);
  }

  it("a function that a thin wrapper no longer calls", async () => {
    const code = `fn count_pairs<T: Eq>(items: &[T]) -> usize {
    let mut count = 0;
    for item in items {
        count += items.iter().filter(|other| *other == item).count();
    }
    count
}

pub fn twins(text: &str) -> usize {
    let letters: Vec<char> = text.chars().collect();
    count_pairs::<char>(&letters)
}
`;
    expect(await proposeFirst("den.rs", code, "twins", ["count_pairs::<char>", "tally"])).toBe("for item in items {");
  });

  it("a single call among cheap loops", async () => {
    const code = `void attach(struct den *den, int count) {
  for (int at = 0; at < count; at++) {
    den->marks[at] = 0;
  }
  walk_and_link(den);
}
`;
    expect(await proposeFirst("den.c", code, "attach", ["walk_and_link", "link"])).toBe("walk_and_link(den);");
  });
});

it("spends no mutant on a changed function that the target does not run, unless it runs none", async () => {
  const loop = "for (int at = 0; at < count; at++)";
  const project = await commitProject({
    "den.c": `void idle(int count) {\n  ${loop} ${loop} { mark(at); }\n}\nvoid busy(void) {\n  walk();\n}\n`,
  });
  const request = mutantRequest({ findFunctionsByLine }, project, "den.c", ["idle", "busy"]);
  async function listMutated(running: string): Promise<string[]> {
    const runs = async (code: ChangedCode[]): Promise<boolean> => code.some(({ name }) => name === running);
    const { mutants } = await proposeCompiledMutants({} as Built, { ...request, runs });
    return [...new Set(mutants.map((mutant) => mutant.function))];
  }
  expect(await listMutated("busy")).toEqual(["busy"]);
  expect(await listMutated("main")).toEqual(["idle", "busy"]);
});
