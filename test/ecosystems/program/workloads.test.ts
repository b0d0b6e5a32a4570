import { afterAll, beforeAll, expect, it } from "vitest";
import type { SampleRequest, Timed } from "../../../src/bench/sample.js";
import { Side } from "../../../src/bench/side.js";
import { makeBenchmarkWorkload } from "../../../src/ecosystems/common/command-workloads.js";
import { type Workload, workloadSchema } from "../../../src/ecosystems/workload.js";
import { difference } from "../../../src/outputs/index.js";
import { dockerAvailable, testEngine } from "../../support/engines.js";
import { type BuiltProject, builtProject } from "./built.js";

const MIB = 2 ** 20;
const files = {
  Makefile: `tool: tool.c library.c
\t$(CC) -O2 -shared -fPIC -o libtool.so library.c
\t$(CC) -O2 -o tool tool.c -L. -ltool -Wl,-rpath,'$$ORIGIN'
`,
  "library.c": "int twice(int x) { return 2 * x; }\nint thrice(int x) { return 3 * x; }\n",
  "tool.c": `#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int twice(int), thrice(int);
static char *volatile block;

/* Each letter of its argument is one thing to do. */
int main(int argc, char **argv) {
  for (char *step = argv[1], answer; *step; step++) {
    if (*step == '2') printf("%d", twice(argc));
    if (*step == '3') printf("%d", thrice(argc));
    if (*step == 'm') memset(block = malloc(40 << 20), 1, 40 << 20);
    if (strchr("PSR", *step) && write(atoi(getenv("PERFMINE_MARKS")), step, 1) != 1) return 1;
    if (strchr("PSR", *step) && read(atoi(getenv("PERFMINE_ANSWERS")), &answer, 1) != 1) return 1;
  }
  return 0;
}
`,
};
const watch = [{ path: "library.c", name: "twice", first_line: 1, last_line: 1, direct: true }];
const onLinux = dockerAvailable || process.platform === "linux";

let project: BuiltProject;
let side: Side;
beforeAll(async () => {
  project = await builtProject(await testEngine(dockerAvailable ? "docker" : "local"), files, { build: ["make"] });
  side = new Side(project.engine, project.image, project.recipe, { sandboxes: 1, cores: 1 });
});
afterAll(() => Promise.all([side?.close(), project?.source.close()]));

function take(script: string | Workload, request: Partial<SampleRequest> = {}, index = 0) {
  const workload =
    typeof script === "string" ? workloadSchema.parse({ name: "w", source: "user", code: script }) : script;
  return side.sample({ workload, index }, { seed: 1, timeoutSeconds: 60, ...request });
}

async function timed(...given: Parameters<typeof take>): Promise<Timed> {
  const sample = await take(...given);
  if (!sample.ok) throw new Error(sample.log);
  return sample;
}

const shell = (script: string): string => `COMMAND = ["sh", "-c", ${JSON.stringify(script)}]\n`;
const benchmark = (steps: string): Workload => makeBenchmarkWorkload({ name: "b", command: ["tool", steps] });

it("fills in parameters and what setup returns, and leaves other braces alone", async () => {
  const code = `PARAMS = {"n": [1, 2], "kind": ["a", "b"]}
COMMAND = ["echo", "{n}{kind}", "{word}", "{other}", "{}"]
def setup(seed, n, kind):
    return {"word": "{n}"}`;
  const { cases, outputs } = await timed(code, {}, 2);
  expect(cases).toHaveLength(4);
  expect(outputs.stdout?.preview).toBe(String.raw`'2a {n} {other} {}\n'`);
});

it("compares the declared files, streams and status, and nothing else", async () => {
  const declared = 'OUTPUTS = ["stderr", "out"]\nEXIT_STATUS = [0, 1]\n';
  const outputsOf = async (script: string) => (await timed(declared + shell(`mkdir out; ${script}`))).outputs;
  const usual = await outputsOf("echo 1 > out/a");
  expect(difference(usual, await outputsOf("echo 1 > out/a; echo noise; echo 2 > elsewhere"))).toBeNull();
  expect(difference(usual, await outputsOf("echo 2 > out/a"))).toMatch(/^the file out: '1.*'2/);
  expect(difference(usual, await outputsOf("echo 1 > out/b"))).not.toBeNull();
  expect(difference(usual, await outputsOf("echo 1 > out/a; echo oh >&2"))).toMatch(/^stderr/);
  expect(difference(usual, await outputsOf("echo 1 > out/a; exit 1"))).toMatch(/status 0 against exit status 1/);
});

it("lets numbers differ by a declared tolerance, and nothing else", async () => {
  const declared = 'TOLERANCE = {"relative": 1e-3, "absolute": 1e-9}\n';
  const outputsOf = async (text: string) => (await timed(declared + shell(`echo '${text}'`))).outputs;
  const usual = await outputsOf("v1.2.3 e = 100, 0 nan");
  expect(difference(usual, await outputsOf("v1.2.3 e =   0.9995D+02, -3e-12 nan"))).toBeNull();
  expect(difference(usual, await outputsOf("v1.2.3 e = 100.2, 0 nan"))).toMatch(/^stdout: 100 against 100.2/);
  for (const wrong of ["v1.2.4 e = 100, 0 nan", "v1.2.3 e = 100, 1e-8 nan", "v1.2.3 e = 100, 0 0"]) {
    expect(difference(usual, await outputsOf(wrong)), wrong).not.toBeNull();
  }
});

const driver = (body: string, head = ""): string =>
  `${head}\nint twice(int), thrice(int);\nint setup(uint64_t seed) { return twice(seed); }\nvoid run(int x) { ${body} }\n`;

it("times a driver's `run` alone, and leaves its process neither the seed nor the source", async () => {
  const search = 'system("{ env; ls -R ..; cat ../request.json; } | grep -q -e 91827364 -e ^workload.c$")';
  const early = `int found; __attribute__((constructor)) void look(void) { found = !${search}; usleep(300000); }`;
  const sample = await timed(driver("usleep(50000); keep_integer(found); keep_integer(x);", early), { seed: 91827364 });
  expect(sample.outputs.result?.preview).toBe("0 183654728 ");
  expect(sample.seconds).toBeGreaterThan(0.04);
  expect(sample.untimedSeconds).toBeGreaterThan(0.25);
});

it.runIf(onLinux)("sees what a driver's `run` reaches and holds, and not what its `setup` does", async () => {
  const code = driver(
    "keep_integer(thrice(x)); memset(block = malloc(40 << 20), 1, 40 << 20);",
    "char *volatile block;",
  );
  expect((await timed(code, { watch })).reached).toBe(false);
  expect((await timed(code, { watch: [{ ...watch[0], first_line: 2, last_line: 2 }] })).reached).toBe(true);
  expect(((await timed(code, { memory: true })).memory?.peak_memory ?? NaN) / MIB).toBeCloseTo(40, -1);
});

it("compares a driver's floats with a tolerance", async () => {
  const code = driver("keep_double(1 + x * 1e-9);");
  const outputsOf = async (seed: number) => (await timed(code, { seed })).outputs;
  expect(difference(await outputsOf(1), await outputsOf(2))).toBeNull();
  expect(difference(await outputsOf(1), await outputsOf(100_000))).toMatch(/^result: 1.000000002 against 1.0002/);
});

it("keeps the clock running until work in the background has ended", async () => {
  const { seconds, outputs } = await timed(shell("(sleep 0.2; echo late) & exit 0"));
  expect(seconds).toBeGreaterThan(0.15);
  expect(outputs.stdout?.preview).toContain("late");
});

it("leaves the command neither the seed nor the generator", async () => {
  const search = shell("{ env; ls -R ..; cat ../request.json; } | grep -c -e 918273645 -e ^HOME=");
  const { outputs } = await timed(`${search}def setup(seed): assert seed == 918273645`, { seed: 918273645 });
  expect(outputs.stdout?.preview).toBe(String.raw`'1\n'`);
  expect((await timed(shell("ls {workload}"))).outputs.stdout?.preview).toBe("''");
});

it.each([
  ['COMMAND = "tool 2"', /COMMAND must be a list of strings/],
  ['COMMAND = ["tol"]', /There is no program tol. The build made: tool\./],
  ['COMMAND = ["tool", "2"]\nSTDIN = "in.txt"', /in.txt, which setup did not write/],
  ['COMMAND = ["tool", "2"]\nPARAMS = {"n": 5}', /PARAMS must give each name a list/],
  ['COMMAND = ["tool", "2"]\ndef setup(seed): return 1 / 0', /ZeroDivisionError/],
  [`${shell("mkfifo out")}OUTPUTS = ["out"]`, /wrote no file that matches out/],
  ['COMMAND = ["tool", "2"]\nTOLERANCE = 1e-6', /TOLERANCE must be like/],
  [driver("", "// PARAMS = {n: [1]}"), /PARAMS must be one line of JSON/],
  [driver("absent(x);"), /It does not compile: workload.c:4.*absent/],
  [driver('write(3, "R", 1); _exit(0);'), /ended without a whole result/],
  [shell("echo bad input >&2; exit 3"), /sh exited with status 3 \(bad input\)/],
])("says what is wrong with %s", async (code, message) => {
  expect(await take(code)).toMatchObject({ ok: false, problem: "crashed", detail: expect.stringMatching(message) });
});

it.runIf(onLinux)("sees changed code in a shared library, through a shell, and only between marks", async () => {
  const reaches = async (script: string | Workload) => (await timed(script, { watch })).reached;
  expect(await reaches('COMMAND = ["tool", "3"]')).toBe(false);
  expect(await reaches(shell("tool 2 | cat"))).toBe(true);
  expect(await reaches(benchmark("PS2R"))).toBe(true);
  expect(await reaches(benchmark("2PS3R2"))).toBe(false);
});

it.runIf(onLinux)("restores the inputs after its trial run", async () => {
  const { outputs } = await timed(shell("echo x >> log; tool 2 > /dev/null; cat log"), { watch });
  expect(outputs.stdout?.preview).toBe(String.raw`'x\n'`);
});

it.runIf(onLinux)("counts the command's resident memory, but not a benchmark's set-up", async () => {
  const peakOf = async (script: string | Workload) =>
    (await timed(script, { memory: true })).memory?.peak_memory ?? NaN;
  expect((await peakOf('COMMAND = ["tool", "m"]')) / MIB).toBeCloseTo(40, -1);
  expect((await peakOf(benchmark("PSmR"))) / MIB).toBeCloseTo(40, -1);
  expect(await peakOf(benchmark("mPS2R"))).toBeLessThan(2 * MIB);
});
