import { numbersWorkload } from "../command-workload.js";
import type { Specimen } from "../specimen.js";

/** The function lies in a header, of which the Makefile knows nothing. */
export function header(body: string): Record<string, string> {
  const signature = "static long sum_distinct(const int *values, int count)";
  return { "distinct.h": `#define LIMIT 1000000\n\n${signature} {\n${body}\n}\n` };
}

const SEARCHING = `  long sum = 0;
  for (int i = 0; i < count; i++) {
    int j = 0;
    while (values[j] != values[i]) j++;
    if (j == i) sum += values[i];
  }
  return sum;`;

const MARKING = `  static char seen[LIMIT];
  long sum = 0;
  for (int i = 0; i < count; i++) {
    if (!seen[values[i]]) sum += values[i];
    seen[values[i]] = 1;
  }
  return sum;`;

export const specimen: Specimen = {
  base: {
    Makefile: `CFLAGS = -O2

distinct: main.c
\t$(CC) $(CFLAGS) -o $@ main.c

check:
\t$(CC) $(CFLAGS) -o tests/run tests/run.c
\ttests/run
`,
    ...header(SEARCHING),
    "main.c": `#include <stdio.h>
#include "distinct.h"

static int values[LIMIT];

int main(int argc, char **argv) {
  int count = 0;
  if (argc > 1) return puts("usage: distinct < numbers") < 0;
  while (count < LIMIT && scanf("%d", &values[count]) == 1) count++;
  printf("%ld\\n", sum_distinct(values, count));
  return 0;
}
`,
    "tests/run.c": `#include "../distinct.h"

int main(void) {
  int values[] = {4, 2, 4, 1};
  return sum_distinct(values, 4) != 7;
}
`,
  },
  edits: {
    faster: header(MARKING),
    wrong: header(MARKING.replace("if (!seen[values[i]]) ", "")),
    broken: header("  return missing;"),
    comment: header(`  /* Each value counts once. */\n${SEARCHING}`),
  },
  changed: "sum_distinct",
  workload: numbersWorkload,
  driver: {
    code: `#include "distinct.h"

// PARAMS = {"count": [20000, 40000], "label": ["a"]}

typedef struct { int *values, count; const char *label; } Inputs;

Inputs setup(uint64_t seed, int count, const char *label) {
  Inputs inputs = {malloc(count * sizeof(int)), count, label};
  srand(seed);
  for (int i = 0; i < count; i++) inputs.values[i] = rand() % 100000;
  return inputs;
}

void run(Inputs inputs) {
  keep_bytes(inputs.label, 1);
  keep_double(0.5);
  keep_integer(-sum_distinct(inputs.values, inputs.count));
}
`,
    preview: /^"a"1 0\.5 -\d+ $/,
  },
  plainTests: "make check",
  paths: {
    source: "src/parse.c",
    support: "CMakeLists.txt",
    test: "tests/run.c",
    benchmark: "bench/parse.c",
    doc: "README.md",
  },
};
