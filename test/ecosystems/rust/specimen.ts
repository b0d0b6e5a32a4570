import { numbersWorkload } from "../command-workload.js";
import type { Specimen } from "../specimen.js";

/** It is generic and only calls others, so a binary has its lines only as inlined callers. */
function source(body: string): Record<string, string> {
  return {
    "src/lib.rs": `#[inline(always)]
pub fn sum_distinct<V: AsRef<[u64]>>(values: V) -> u64 {
${body}
}

#[cfg(test)]
mod tests {
    #[test]
    fn counts_each_once() {
        assert_eq!(super::sum_distinct([4, 2, 4, 1]), 7);
    }
}
`,
  };
}

const SEARCHING = `    let all = values.as_ref();
    all.iter().enumerate().filter(|(at, value)| !all[..*at].contains(value)).map(|(_, value)| value).sum()`;

export const specimen: Specimen = {
  base: {
    "Cargo.toml": `[package]
name = "distinct"
version = "0.1.0"
edition = "2021"

[dev-dependencies]
criterion = "0.5"

[[bench]]
name = "sums"
harness = false
`,
    ...source(SEARCHING),
    "src/main.rs": `fn main() {
    let text = std::io::read_to_string(std::io::stdin()).unwrap();
    let values: Vec<u64> = text.split_whitespace().map(|word| word.parse().unwrap()).collect();
    println!("{}", distinct::sum_distinct(values));
}
`,
    "benches/sums.rs": `use criterion::{black_box, criterion_group, criterion_main, Criterion};

fn sums(c: &mut Criterion) {
    let values: Vec<u64> = (0..500).collect();
    c.bench_function("short list", |b| b.iter(|| distinct::sum_distinct(black_box(&values))));
    c.bench_function("other", |b| b.iter(|| black_box(&values).len()));
}

criterion_group!(benches, sums);
criterion_main!(benches);
`,
  },
  edits: {
    faster: source("    values.as_ref().iter().collect::<std::collections::BTreeSet<_>>().into_iter().sum()"),
    wrong: source("    values.as_ref().iter().sum()"),
    broken: source("    missing"),
    comment: source(`    // Each value counts once.\n${SEARCHING}`),
  },
  changed: "sum_distinct",
  workload: numbersWorkload,
  driver: {
    code: `use std::collections::HashMap;

// PARAMS = {"count": [2000, 4000], "label": ["a"]}

fn setup(seed: u64, count: u64, _label: &str) -> Vec<u64> {
    (0..count).map(|at| (at * at + seed) % 997).collect()
}

fn run(values: &[u64]) -> (HashMap<&'static str, f64>, u64, Result<u8, String>, Vec<u8>) {
    ([("b", 0.5), ("a", 2.0)].into(), distinct::sum_distinct(values), Err("free".into()), b"hi".to_vec())
}
`,
    preview: /^\[\[\["a"1 2 \] \["b"1 0\.5 \] \] \d+ error "hi"2 \] $/,
  },
  plainTests: "cd src && cargo test --release --lib",
  benchmarks: ["short-list"],
  paths: {
    source: "crates/core/src/parse.rs",
    support: "Cargo.toml",
    test: "tests/parse.rs",
    benchmark: "benches/parse.rs",
    doc: "README.md",
  },
};
