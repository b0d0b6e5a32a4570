// Takes one sample of one case under docker/supervisor.py, which holds the clock. supervision/clock.py has the marks.
const { readFileSync, readSync, writeSync } = require("node:fs");
const _path = require("node:path");
const { Snapshot, pack } = require("./snapshot.cjs");
const { warmUp } = require("./warm-up.cjs");
const { labelCase, loadWorkload, prepare } = require("./workload.cjs");

const request = JSON.parse(readFileSync(process.argv[2] ?? "", "utf8"));
const [marks, acks, reports] = request.pipes;
// Held before any of the repository's code runs, so that replacing them changes nothing.
const leave = /** @type {any} */ (process).reallyExit.bind(process);
const collect = /** @type {() => void} */ (globalThis.gc);
const { stringify } = JSON;
const answer = Buffer.alloc(256);

/** @param {string} letter */
function mark(letter) {
  writeSync(marks, letter);
  return readSync(acks, answer, 0, answer.length, null);
}

/** @param {object} entry @param {Buffer[]} snapshots */
function report(entry, ...snapshots) {
  for (const part of [Buffer.from(`${stringify(entry)}\n`), ...snapshots]) {
    for (let sent = 0; sent < part.length; ) sent += writeSync(reports, part, sent);
  }
}

/** The log's last line is what a user is shown first. @param {any} error */
function fail(error) {
  writeSync(2, `${error?.stack ?? ""}\n${String(error).split("\n")[0]}\n`);
  leave(1);
}

async function main() {
  let reached = false;
  if (request.watch) require("./offline.cjs").refuseNetwork();
  if (request.watch?.length > 0) {
    require("../code/hooks.cjs").hookFunctions(request.watch, () => {
      reached = true;
    });
  }
  const heap = request.memory && require("./heap.cjs");
  const workload = await loadWorkload(request.script);
  const { run, cases } = workload;
  // Sent first, so that the other cases are known even if this one fails.
  report({ cases: cases.map(labelCase) });
  // A warm-up would leave the heap grown, and a fixed input is the timed one.
  if (!heap && !request.fixed_input && !request.skip_run) await warmUp(workload);
  const secret = JSON.parse(answer.toString("utf8", 0, mark("I")));
  const inputs = await prepare(workload, secret.seed, cases[secret.case]);
  const snapshot = new Snapshot(true);
  collect();
  reached = false;

  mark("P");
  const heapFigures = heap?.watchHeap(request.memory);
  mark("S");
  /** @type {any} */
  let result = request.skip_run ? undefined : run(inputs);
  if (typeof result?.then === "function") result = await result;
  mark("R");
  let inside = heapFigures?.();
  // A benchmark's result is not compared, but one that is an iterator has its work still to do.
  const isRead = !request.fixed_input || typeof result?.next === "function";
  if (isRead) await snapshot.settle(result);
  if (snapshot.lazy) {
    mark("L");
    inside = heapFigures?.();
  }

  const facts = { reached, returned_nothing: result === undefined, inside };
  const outputs =
    request.fixed_input || request.skip_outputs
      ? {}
      : { result: pack(await snapshot.take(result)), inputs: pack(new Snapshot(false).copy(inputs)) };
  const sizes = Object.fromEntries(Object.entries(outputs).map(([name, bytes]) => [name, bytes.length]));
  report({ ...facts, sizes }, ...Object.values(outputs));
  // Timers and handlers that the workload left behind must not keep the process alive.
  leave(0);
}

process.on("uncaughtException", fail);
process.on("beforeExit", () => fail("The workload awaits a promise that never settles."));
main().catch(fail);
