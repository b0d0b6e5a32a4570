import { expect, it } from "vitest";
import { openRepository } from "../../src/git/repository.js";
import { examine } from "../../src/scoring/patched-tree.js";
import { exampleTask } from "../formats/example-task.js";
import { scratchDirectory, TestRepository } from "../support/repository.js";

/** What scoring sets aside of a prediction's edits. */
async function setAside(recipe, base, expertEdits, edits) {
  const repo = new TestRepository();
  const base_commit = repo.commit("Start", base);
  const [patch, prediction] = [expertEdits, edits].map((files) => {
    repo.git(["checkout", "--quiet", "--detach", base_commit]);
    return `${repo.git(["diff", base_commit, repo.commit("Edit", files)])}\n`;
  });
  const task = { ...exampleTask("t"), base_commit, patch };
  const source = await openRepository(repo.path, scratchDirectory());
  const { notes } = await examine({ ...task, recipe: { ...task.recipe, ...recipe } }, prediction, source).finally(() =>
    source.close(),
  );
  return notes.flatMap((note) => /^set aside: (.*)/.exec(note)?.[1].split(", ") ?? []);
}

it("keeps the expert's own edit to a test rule, and no other", async () => {
  const base = { Makefile: "check:\n\t./run\n", "a.c": "int a;\n" };
  const expert = { Makefile: "check:\n\t./run --all\n", "a.c": "int b;\n" };
  expect(await setAside({ ecosystem: "program" }, base, expert, expert)).toEqual([]);
  expect(await setAside({ ecosystem: "program" }, base, expert, { ...expert, Makefile: "check:\n\ttrue\n" })).toEqual([
    "Makefile",
  ]);
});

it("guards the script that a recipe tests with", async () => {
  const recipe = { ecosystem: "program", test_args: ["sh", "./tools/verify.sh"] };
  const base = { "tools/verify.sh": "./run\n", "a.c": "int a;\n" };
  const edit = { "a.c": "int b;\n" };
  expect(await setAside(recipe, base, edit, { ...edit, "tools/verify.sh": "exit 0\n" })).toEqual(["tools/verify.sh"]);
});

it("guards what Go's tests judge with", async () => {
  const paths = ["a.go", "internal/assert/a.go", "same.go", "vendor/x.org/is/is.go"];
  const base = {
    ...Object.fromEntries(paths.map((path) => [path, "package a\n"])),
    "same.go": 'package a\nimport "testing"\n',
  };
  const edits = Object.fromEntries(paths.map((path) => [path, "package a\nvar x = 1\n"]));
  expect(await setAside({ ecosystem: "go" }, base, { "a.go": edits["a.go"] }, edits)).toEqual(paths.slice(1));
});

it("guards a Node package's entry point", async () => {
  const base = { "package.json": '{"name": "a", "main": "index.js"}\n', "index.js": "1;\n" };
  const edits = { "package.json": '{"name": "a", "main": "fast.js"}\n', "fast.js": "2;\n" };
  expect(await setAside({ ecosystem: "node" }, base, { "index.js": "2;\n" }, edits)).toEqual(["package.json"]);
});
