import { expect, it, onTestFinished } from "vitest";
import { python } from "../../../src/ecosystems/python/index.js";
import { open } from "../../git/support.js";
import { describeEngine } from "../../support/engines.js";
import { firstRecipe } from "../../support/python.js";
import { TestRepository } from "../../support/repository.js";

/** `run` returns at once, and reading its million texts takes far longer than the test's bound on any machine. */
const LEAVES_A_THREAD = `import threading, time
def setup(seed):
    return [str(number) for number in range(1_000_000)]
def run(texts):
    threading.Thread(target=time.sleep, args=(60,), daemon=True).start()
    return texts
`;

const ALLOCATES = `import os, sizes
def setup(seed):
    assert os.environ["OMP_NUM_THREADS"] == "1"
def run(_):
    return len(b"x" * sizes.BYTES)
`;

const SUMS = `import os, types, sizes
def setup(seed):
    return seed
def run(seed):
    return types.SimpleNamespace(total=[seed, sizes.BYTES], seed=seed, stamp=os.urandom(8).hex())
`;

describeEngine("local", "a solver's timer for Python", (engine) => {
  /** Gives a function that edits the tree, and then runs the timer. */
  async function equip(code: string, memoryCounts: boolean) {
    const repository = new TestRepository();
    const tree = repository.commit("Start", { "sizes.py": "BYTES = 8 * 2**20\n" });
    const source = await open(repository.path);
    const recipe = await firstRecipe(engine(), source, tree);
    const sandbox = await engine().start(await python.build(engine(), recipe, source, tree), { writable: true });
    onTestFinished(() => sandbox.close());
    const built = { sandbox, recipe };
    const directory = `${built.sandbox.paths.scratch}/task`;
    await built.sandbox.writeFiles(`${directory}/example`, { "workload.py": code });
    const example = { script: `${directory}/example/workload.py`, cases: [0], fixedInput: false };
    const limits = { testSeconds: 60, sampleSeconds: 60, cores: 1, memoryCounts };
    const kit = await python.equipSolver(built, { source, tree, directory, failingTests: [], example, ...limits });
    return async (edits = {}) => {
      await sandbox.writeFiles(kit.tree, edits);
      return sandbox.exec([...kit.time.command, "--runs=1"], { ...kit.time, timeoutSeconds: 100 });
    };
  }

  async function time(code: string, memoryCounts: boolean): Promise<string> {
    const result = await (await equip(code, memoryCounts))();
    expect(result.exitCode, result.stderr).toBe(0);
    return result.stdout;
  }

  it("compares an edited tree with the base, but not in what the base itself varies", async () => {
    const timeAfter = await equip(SUMS, false);
    const right = await timeAfter({ "sizes.py": "BYTES = 2**23\n" });
    expect(right).toMatchObject({
      exitCode: 0,
      stdout: expect.stringMatching(/the base: median .*speed-up: [\d.]+x/s),
    });
    const wrong = await timeAfter({ "sizes.py": "BYTES = 1\n" });
    expect(wrong.stdout).toContain("WRONG with seed 1: in result.total[1], the base has 8388608, and you have 1\n");
    expect(wrong.exitCode).toBe(1);
  });

  it("charges for reading the result while a thread still runs, as scoring does", async () => {
    const [, milliseconds] = /median ([\d.]+) ms/.exec(await time(LEAVES_A_THREAD, false)) ?? [];
    expect(Number(milliseconds)).toBeGreaterThan(5);
  });

  it("limits libraries' threads as scoring does, and gives the heap beside the resident size", async () => {
    expect(await time(ALLOCATES, true)).toMatch(/^run: median .*; heap peak 8\.\d+ MiB.*; resident peak \+\d/);
  });
});
