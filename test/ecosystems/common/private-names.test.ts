import { expect, it } from "vitest";
import type { TestCode } from "../../../src/ecosystems/common/compiled/test-code.js";
import { TreeReader } from "../../../src/ecosystems/common/tree-reader.js";
import { testCode as go } from "../../../src/ecosystems/go/environment/test-code.js";
import { testCode as rust } from "../../../src/ecosystems/rust/environment/test-code.js";
import { openRepository } from "../../../src/git/repository.js";
import { scratchDirectory, TestRepository } from "../../support/repository.js";

/** Those of the names that count as private once a commit has emptied the files. */
async function listPrivate(code: TestCode, files: Record<string, string>, names: string): Promise<string> {
  const repo = new TestRepository();
  const paths = Object.keys(files);
  const commits = [repo.commit("Start", files), repo.commit("Empty", Object.fromEntries(paths.map((p) => [p, "\n"])))];
  const source = await openRepository(repo.path, scratchDirectory());
  const [base, later] = await Promise.all(commits.map((commit) => TreeReader.open(source, commit)));
  const found: string[] = [];
  for (const name of names.split(" ")) if (await code.wasPrivate(name, { base, later, paths })) found.push(name);
  await source.close();
  return found.join(" ");
}

it("takes a Go name for private if no other module can use it", async () => {
  const files = {
    "a.go": `package a\ntype Open struct { Field int }\ntype shut struct { Inner int }
func (o Open) Call() { b.Deep() }\nfunc (s *shut) Step() {}\n`,
    "internal/b/b.go": "package b\nfunc Deep() {}\n",
  };
  expect(await listPrivate(go, files, "Open Field Call Unknown shut Inner Step Deep")).toBe("shut Inner Step Deep");
});

it("takes a Rust name for private if its crate does not export it, or hides it from the docs", async () => {
  const files = {
    "src/lib.rs": `mod inner; mod all; pub mod open; pub use inner::Shown; pub use all::*; use std::fmt::Write;
#[doc(hidden)] pub fn hidden() {}`,
    "src/inner.rs": `pub fn helper() {} pub struct Shown { pub field: u8, own: u8 } pub struct Cache;
impl Shown { pub fn call() {} pub(crate) fn step() {} } impl Cache { pub fn fill() {} }`,
    "src/all.rs": "pub fn globbed() {}",
    "src/open.rs": "pub enum Kind { Variant } fn local() {}",
  };
  const closed = "Write hidden helper own step fill local";
  expect(await listPrivate(rust, files, `Shown field call globbed Variant clone ${closed}`)).toBe(closed);
});
