import { numbersWorkload } from "../command-workload.js";
import type { Specimen } from "../specimen.js";

function source(body: string): Record<string, string> {
  return { "sum.go": `package distinct\n\nfunc SumDistinct(values []int) (sum int) {\n${body}\n\treturn sum\n}\n` };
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
    "cmd/distinct/main.go": `package main

import "fmt"
import "example.com/distinct"

func main() {
\tvalues, value := []int{}, 0
\tfor _, err := fmt.Scan(&value); err == nil; _, err = fmt.Scan(&value) {
\t\tvalues = append(values, value)
\t}
\tfmt.Println(distinct.SumDistinct(values))
}
`,
    "sum_test.go": `package distinct

import "testing"

func TestSum(t *testing.T) {
\tif SumDistinct([]int{4, 2, 4, 1}) != 7 {
\t\tt.Fail()
\t}
}

func BenchmarkSum(b *testing.B) {
\tb.Run("short list", func(b *testing.B) {
\t\tfor i := 0; i < b.N; i++ {
\t\t\tSumDistinct(make([]int, 500))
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
  changed: "SumDistinct",
  workload: numbersWorkload,
  driver: {
    code: `package main

import (
\t"errors"
\t"math/rand"

\t"example.com/distinct"
)

// PARAMS = {"count": [2000, 4000], "label": ["a"]}

func setup(seed int64, count int, label string) []int {
\treturn rand.New(rand.NewSource(seed)).Perm(count)[:count/2]
}

type summary struct {
\tparts map[string]float32
\tsum   int
}

func run(values []int) (summary, error) {
\treturn summary{map[string]float32{"b": 0.5, "a": 2}, distinct.SumDistinct(append(values, values...))}, errors.New("free")
}
`,
    preview: /^\[\{"a"1 2 "b"1 0\.5 \} \d+ \] error $/,
  },
  plainTests: "go test -vet=off .",
  benchmarks: ["BenchmarkSum-short_list"],
  paths: {
    source: "internal/parse/parse.go",
    support: "go.mod",
    test: "parse_test.go",
    benchmark: "benchmark/parse_test.go",
    doc: "README.md",
  },
};
