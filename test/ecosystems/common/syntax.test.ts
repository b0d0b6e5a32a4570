import { describe, expect, it } from "vitest";
import { changedCode, editsCode } from "../../../src/ecosystems/common/syntax/changes.js";
import { findFunctionsByLine, outline } from "../../../src/ecosystems/common/syntax/index.js";

const C = `#define STEP(x) ((x) + 1)
static const int TABLE[] = {1, 2};
static PyObject *
next(int a) {
  return STEP(a);
}
namespace n {
template <class T> class Box { int size; int get() { return size; } };
int Box::other() const { return TABLE[0]; }
}
extern "C" { int plain(void) { return puts("a b"); } }
`;

const RUST = `pub struct Pairs { at: usize }
impl<T> Iterator for crate::Pairs<T> where T: Clone {
    #[inline]
    fn next(&mut self) -> Option<u8> { None }
}
pub fn pairs() -> u8 { 1 }
#[cfg(test)]
mod tests {
    #[test]
    fn works() { assert_eq!(super::pairs(), 1); }
}
`;

const GO = `package p
const (
	limit = 1
	other = 2
)
func (d *Decoder[T]) Read() int {
	return limit
}
func Free() int { return other }
`;

function changed(path: string, text: string, from: string, to: string): [string, boolean][] {
  return changedCode(path, text, text.replace(from, to)).map(({ name, direct }) => [name, direct]);
}

describe("outlines", () => {
  it.each([
    ["a.cpp", C, ["next", "n::Box::get", "n::Box::other", "plain"]],
    ["a.rs", RUST, ["Pairs::next", "pairs"]],
    ["a.go", GO, ["Decoder.Read", "Free"]],
    ["a.txt", GO, []],
  ])("names the functions of %s", (path, text, names) => {
    expect(outline(path, text).map(({ name }) => name)).toEqual(names);
  });

  it.each([
    ["CRLF", "void f() {\r\n#ifdef DEBUG\r\n  bool b = g();\r\n#endif\r\n  delete [] p;\r\n#if 0\r\n#endif\r\n}", "f"],
    [
      "a macro in small letters",
      "local state g(int a);\nlocal const row t[2] = {{0, 1}};\nlocal state f(int a) {\n}",
      "f",
    ],
    ["old-style parameters", "local void f(s, n)\n  state *s;\n  struct row *n;\n{\n  s->n = '{';\n}", "f"],
    [
      "a value that it cannot read",
      "alignas(64) const std::array<int, 2> t =\n  g(s<2>{});\ninline u16* f(u16* t) {}",
      "f",
    ],
    ["a macro's call", 'FLAG(bool, dump, false, "a } b");\nnamespace n {\nint f() { return 1\'000; }\n}', "n::f"],
    ["a brace in each branch", "void f() {\n#if A\n  if (a) {\n#else\n  if (b) {\n#endif\n  }\n}", "f"],
    ["a member that it cannot read", "class B {\n  local row g();\n  B() : a{1}, b(2) {}\n};", "B::B"],
  ])("reads C and C++ with %s, and what follows", (_, code, name) => {
    const [own, next, ...rest] = outline("a.cpp", `${code}\nint next(void) {\n  return 0;\n}\n`);
    expect([own?.name, next?.name, rest]).toEqual([name, "next", []]);
    expect(next?.first_line).toBe(code.split("\n").length + 1);
  });

  it.each(["true", "false // at first", "nil"])("ends a statement of Go after %s", (value) => {
    const text = `package p\nfunc f() {\n\tall = ${value}\n\tfor _, b := range bs {\n\t\tg(b)\n\t}\n\tg(0)\n}\n`;
    expect(outline("a.go", text)).toMatchObject([{ name: "f", last_line: 8 }]);
  });

  it("counts a function's lines from its attributes", () => {
    expect(findFunctionsByLine("a.rs", RUST).slice(1, 6)).toEqual([null, "Pairs::next", "Pairs::next", null, "pairs"]);
  });
});

describe("changed code", () => {
  it("is an edited function, or one that uses an edited macro, value or type", () => {
    expect(changed("a.c", C, "STEP(a)", "a")).toEqual([["next", true]]);
    expect(changed("a.c", C, "+ 1", "+ 2")).toEqual([["next", false]]);
    expect(changed("a.c", C, "{1, 2}", "{2, 1}")).toEqual([["n::Box::other", false]]);
    expect(changed("a.go", GO, "limit = 1", "limit = 3")).toEqual([["Decoder.Read", false]]);
    expect(changed("a.rs", RUST, "usize", "u32")).toEqual([["Pairs::next", false]]);
  });

  it("is found in C that the parser cannot read, whose comments are still no code", () => {
    const text = "local const row /* rows */ t[2] = {{0, 1}};\nlocal row f(a) int a; { return t[a]; }\n";
    expect(changed("a.c", text, "t[a]", "t[0]")).toEqual([["f", true]]);
    expect(changed("a.c", text, "int a", "long a")).toEqual([["f", true]]);
    expect(changed("a.c", text, "0, 1", "1, 0")).toEqual([["f", false]]);
    expect(editsCode("a.c", text, text.replace("rows", "all"))).toBe(false);
  });

  it("is a type's other methods when it overrides one more of a trait", () => {
    expect(changed("a.rs", RUST, "#[inline]", "fn count(self) -> usize { 0 }\n#[inline]")).toEqual([
      ["Pairs::next", false],
    ]);
  });

  it.each([
    ["a.c", C, "return STEP(a);", "/* why */ return\n STEP( a );", false],
    ["a.c", C, '"a b"', '"a  b"', true],
    ["a.rs", RUST, "pairs(), 1", "pairs(), 2", false],
    ["a.rs", RUST, "pub fn", "/// ```\n/// pairs();\n/// ```\npub fn", false],
    ["a.rs", RUST, "#[inline]", "", true],
    ["a.go", GO, "func Free", "// Free is free.\nfunc Free", false],
    ["a.go", GO, "func Free", "//go:noinline\nfunc Free", true],
    ["a.s", "RET", "RET", " RET", true],
  ])("tells code from comments, layout and tests: %s, edit %#", (path, text, from, to, expected) => {
    expect(editsCode(path, text, text.replace(from, to))).toBe(expected);
  });
});
