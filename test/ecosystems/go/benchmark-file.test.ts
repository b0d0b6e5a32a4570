import { expect, it } from "vitest";
import { keepBaseTests } from "../../../src/ecosystems/go/environment/drafts.js";

function file(want: number, size: number, holder: string, rest = "") {
  return `package calc

import "testing"

var wants = []int{${want}}
var sizes = []int{${size}}

func newTree(t ${holder}) int { return 1 }
func TestSum(t *testing.T) { if Sum(newTree(t)) != wants[0] { t.Fail() } }
${rest}`;
}

it("takes a commit's benchmarks with the helpers that they need, and keeps the base's tests and tables", () => {
  const added = `func TestNew(t *testing.T) {}
func BenchmarkSum(b *testing.B) { Sum(newTree(b) + sizes[0] + wants[0]) }
`;
  const text = keepBaseTests("calc_test.go", file(1, 10, "*testing.T"), file(2, 20, "testing.TB", added));
  expect(text).toContain(file(1, 20, "testing.TB"));
  expect(text).toContain("func BenchmarkSum");
  expect(text).not.toContain("TestNew");
});
