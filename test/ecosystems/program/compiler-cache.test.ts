import { spawnSync } from "node:child_process";
import { expect, it, onTestFinished } from "vitest";
import { program } from "../../../src/ecosystems/program/index.js";
import { openRepository } from "../../../src/git/repository.js";
import { type Engine, withSandbox } from "../../../src/sandbox/contract.js";
import { describeEngine } from "../../support/engines.js";
import { type Files, scratchDirectory, TestRepository } from "../../support/repository.js";

const SOURCES = {
  "main.c": '#include <stdio.h>\nint one(void), two(void);\nint main(void) { printf("%d %d", one(), two()); }\n',
  "one.c": '#include "value.h"\nint one(void) { return VALUE; }\n',
  "two.c": "int two(void) { return 2; }\n",
  "include/value.h": "#define VALUE 1\n",
};
const MAKEFILE = "CPPFLAGS = -Iinclude\ntool: main.o one.o two.o\n\t$(CC) -o $@ $^\n";
const FASTER = { "two.c": "int two(void) { return 22; }\n" };

/** With these flags, gcc itself notes each program that it starts. */
const NOTES = { CFLAGS: "-time=started.txt" };
const LIST_COMPILED = String.raw`find repo -name started.txt -exec cat {} + | grep cc1 | grep -v -- ' -E ' |
  grep -oE '\b(main|one|two)\.c\b' | sort -u | xargs`;

/** Each commit is a base, or a patch to one. */
async function openProject(engine: Engine, files: Files) {
  const repo = new TestRepository();
  const first = repo.commit("Start", files, "2024-06-01T12:00:00Z");
  const source = await openRepository(repo.path, scratchDirectory());
  onTestFinished(() => source.close());
  const request = { source, commit: first, date: "", paths: ["two.c"], override: { env: NOTES } };
  const { value: attempt } = await program.recipes(engine, request).next();
  if (!attempt || !("recipe" in attempt)) throw new Error(attempt?.error);
  const { recipe } = attempt;

  function commit(edits: Files, date = "2024-06-20T12:00:00Z"): string {
    repo.git(["checkout", "--quiet", first]);
    return repo.commit("Edit", edits, date);
  }

  /** What was compiled, what the program prints, and the entries of the image's cache. */
  async function build(tree: string, base?: string) {
    const script = `cd "$0"; ${LIST_COMPILED}; bin/tool; echo; find compiler-cache -type f ! -name CACHEDIR.TAG | wc -l`;
    const { stdout } = await withSandbox(engine, await program.build(engine, recipe, source, tree, base), (sandbox) =>
      sandbox.exec(["sh", "-c", script, sandbox.paths.build], { timeoutSeconds: 60 }),
    );
    const [compiled, printed, entries] = stdout.split("\n");
    return { compiled, printed, entries: Number(entries) };
  }
  return { first, commit, build };
}

describeEngine("docker", "the compiler's cache", (engine) => {
  it("serves the month's other bases, and leaves them nothing of a later commit", async () => {
    const { first, commit, build } = await openProject(engine(), { ...SOURCES, Makefile: MAKEFILE });
    const later = await build(commit(FASTER));
    expect(later).toMatchObject({ compiled: "main.c one.c two.c", printed: "1 22" });
    await engine().discardBuilds();
    expect(await build(first)).toEqual({ compiled: "two.c", printed: "1 2", entries: 3 });
    expect(await build(commit({}, "2024-07-01T12:00:00Z"))).toMatchObject({ compiled: "main.c one.c two.c" });

    // The later commit's object would have served here.
    expect(await build(commit(FASTER), first)).toEqual({ compiled: "two.c", printed: "1 22", entries: 0 });
  }, 300_000);
});

describeEngine("local", "the compiler's cache, where each build has its own folder", (engine) => {
  const cachedIt = it.skipIf(spawnSync("ccache", ["--version"]).status !== 0);

  cachedIt("compiles what a patch touched, whatever another patch did", async () => {
    const { first, commit, build } = await openProject(engine(), { ...SOURCES, Makefile: MAKEFILE });
    const patch = (edits: Files) => build(commit(edits), first);
    const wiping = `${MAKEFILE}\trm -r ../compiler-cache/*\n`;
    expect(await patch({ ...FASTER, Makefile: wiping })).toMatchObject({ compiled: "two.c", printed: "1 22" });
    expect(await patch(FASTER)).toMatchObject({ compiled: "two.c", printed: "1 22" });
    // It hides the header that the base used.
    expect(await patch({ "value.h": "#define VALUE 3\n" })).toMatchObject({ compiled: "one.c", printed: "3 2" });
    expect(await patch({ Makefile: `${MAKEFILE}main.o: CFLAGS += -O1\n` })).toMatchObject({ compiled: "main.c" });
  });

  cachedIt("serves CMake's absolute paths, and keeps __FILE__ true", async () => {
    const lists = `cmake_minimum_required(VERSION 3.18)
project(tool C)
set(CMAKE_C_COMPILER_LAUNCHER ccache)
include_directories(include)
add_executable(tool main.c one.c two.c)
`;
    const { first, commit, build } = await openProject(engine(), {
      ...SOURCES,
      "CMakeLists.txt": lists,
      "two.c": '#include <stdio.h>\nint two(void) { return fopen(__FILE__, "r") ? 2 : 0; }\n',
    });
    const patched = await build(commit({ "include/value.h": "#define VALUE 3\n" }), first);
    expect(patched).toMatchObject({ compiled: "one.c two.c", printed: "3 2" });
  });
});
