import { join } from "node:path";
import { readTaskSet } from "../../src/formats/task-set.js";
import { scratchDirectory, TestRepository, writeFiles } from "./repository.js";

const NAMES = ["first", "second"];

/**
 * A project whose verdicts no noise can change, since its commits shorten a sleep: two tasks, and a decoy that changes
 * an answer. Returns the arguments that mine it as quickly as can be.
 */
export function nappingProject(): string[] {
  const repo = new TestRepository("naps");
  const inputs = scratchDirectory();
  const code = (body) => `import time\n\n\ndef work(n):\n    ${body}\n`;
  const slow = code("time.sleep(0.09)\n    return n * 2");
  const test = (name) => `from naps.${name} import work\n\n\ndef test_work():\n    assert work(0) == 0\n`;
  const files = [...NAMES, "decoy"].flatMap((name) => [
    [`naps/${name}.py`, slow],
    [`tests/test_${name}.py`, test(name)],
  ]);
  repo.commit("Start", { "naps/__init__.py": "", ...Object.fromEntries(files) });

  const edits = { first: "return n + n", decoy: "return n * 3", second: "return sum([n] * 2)" };
  for (const [name, ending] of Object.entries(edits)) {
    const commit = repo.commit(`Speed up ${name}: 20x faster`, {
      [`naps/${name}.py`]: code(`time.sleep(0.004)\n    ${ending}`),
    });
    const workload = `from naps.${name} import work as run\n\nPARAMS = {"step": [1, 2]}\n\n\ndef setup(seed, step):\n    return seed + step\n`;
    writeFiles(inputs, { [`workloads/${commit}/${name}.py`]: workload });
  }
  const pipeline = {
    sandbox: { min_free_disk_mb: 20 },
    workloads: { sources: ["user"], memory: false, neighbours: 0, wanted: 1 },
    measure: { metrics: ["time"], screen_rounds: 4, target_rciw: 0.9, sandboxes: 3, max_seconds: 600 },
    harden: { attacks: [], probes: false },
    scoring: { parity: 0.01, min_rounds: 3, memory_rounds: 1 },
  };
  writeFiles(inputs, { "quick.yaml": JSON.stringify(pipeline) });
  return [repo.path, "--workloads", join(inputs, "workloads"), "--pipeline", join(inputs, "quick.yaml")];
}

/** What an undisturbed run finds. */
export const NAP_VERDICTS = {
  "Speed up first: 20x faster": "task",
  "Speed up decoy: 20x faster": "behaviour_changed",
  "Speed up second: 20x faster": "task",
};

export function verdictsOf(changes) {
  const tried = changes.filter(({ subject }) => subject !== "Start");
  return Object.fromEntries(tried.map((one) => [one.subject, one.instance_id ? "task" : (one.reason ?? one.status)]));
}

export async function tasksIn(folder: string) {
  return (await readTaskSet(join(folder, "tasks"))).tasks;
}
