import { numbersWorkload } from "../command-workload.js";
import type { Specimen } from "../specimen.js";

function source(body: string): Record<string, string> {
  return { "sum.go": `package main\n\nfunc sumDistinct(values []int) (sum int) {\n${body}\n\treturn sum\n}\n` };
}

const SEARCHING = `\tfor i, value := range values {
\t\tj := 0
\t\tfor values[j] != value {
\t\t\tj++
\t\t}
\t\tif j == i {
\t\t\tsum += value
\t\t}
\t}`;

const MARKING = `\tseen := map[int]bool{}
\tfor _, value := range values {
\t\tif !seen[value] {
\t\t\tsum += value
\t\t}
\t\tseen[value] = true
\t}`;

export const specimen: Specimen = {
  base: {
    "go.mod": "module example.com/distinct\n\ngo 1.20\n",
    ...source(SEARCHING),
    "main.go": `package main

import "fmt"

func main() {
\tvalues, value := []int{}, 0
\tfor _, err := fmt.Scan(&value); err == nil; _, err = fmt.Scan(&value) {
\t\tvalues = append(values, value)
\t}
\tfmt.Println(sumDistinct(values))
}
`,
    "sum_test.go": `package main

import "testing"

func TestSum(t *testing.T) {
\tif sumDistinct([]int{4, 2, 4, 1}) != 7 {
\t\tt.Fail()
\t}
}

func BenchmarkSum(b *testing.B) {
\tb.Run("short list", func(b *testing.B) {
\t\tfor i := 0; i < b.N; i++ {
\t\t\tsumDistinct(make([]int, 500))
\t\t}
\t})
}

func BenchmarkOther(b *testing.B) {
\tfor i := 0; i < b.N; i++ {
\t\t_ = make([]int, i%9000)
\t}
}
`,
  },
  edits: {
    faster: source(MARKING),
    wrong: source(MARKING.replace("= true", "= false")),
    broken: source("\tsum = missing"),
    comment: source(`\t// Each value counts once.\n${SEARCHING}`),
  },
  changed: "sumDistinct",
  workload: numbersWorkload,
  benchmarks: ["BenchmarkSum-short_list"],
  paths: {
    source: "internal/parse/parse.go",
    support: "go.mod",
    test: "parse_test.go",
    benchmark: "benchmark/parse_test.go",
    doc: "README.md",
  },
};
