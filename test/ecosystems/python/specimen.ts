import type { Specimen } from "../specimen.js";

const core = (body: string) => ({ "tally/__init__.py": `def distinct(items):\n    ${body}\n` });
const SLOW = "return len([item for at, item in enumerate(items) if item not in items[:at]])";

export const specimen: Specimen = {
  base: {
    ...core(SLOW),
    "tests/test_tally.py":
      "from tally import distinct\n\n\ndef test_distinct():\n    assert distinct([1, 2, 1]) == 2\n",
  },
  edits: {
    faster: core("return len(set(items))"),
    wrong: core("return len(items)"),
    broken: core("return ("),
    comment: core(`${SLOW}  # Quadratic.`),
  },
  changed: "distinct",
  workload: {
    code: `import random

from tally import distinct


def setup(seed):
    rng = random.Random(seed)
    return [[rng.randrange(50) for _ in range(50)] for _ in range(20)]


def run(lists):
    return [distinct(items) for items in lists]
`,
  },
  paths: {
    source: "tally/__init__.py",
    support: "pyproject.toml",
    test: "tests/test_tally.py",
    benchmark: "benchmarks/bench_tally.py",
    doc: "docs/index.rst",
  },
};
