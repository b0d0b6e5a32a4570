// Times drafts roughly, in processor time and all in one process. That only chooses among them, and is never evidence.
const fs = require("node:fs");
const { fingerprint } = require("../sampling/fingerprint.cjs");
const { Snapshot } = require("../sampling/snapshot.cjs");
const { loadWorkload, prepare } = require("../sampling/workload.cjs");
const { ignoreStrayErrors, processorMilliseconds, within } = require("./limit.cjs");

const SIZES = { first: 8, most: 200_000 };
const CALL_MILLISECONDS = 4_000;
/** Past this, a draft spends its time on making inputs, and more of them will not help. */
const SETUP_MILLISECONDS = 150;

/**
 * @typedef {object} Request
 * @property {{ script: string, size: number | null }[]} trials With no size, the one that takes `aim` is sought.
 * @property {number} aim Milliseconds.
 * @property {number[]} seeds The best time of all is reported.
 * @property {number} outputs Of how many of those the outputs are reported.
 * @property {number} seconds
 */

/** @param {import("../sampling/workload.cjs").Workload} workload @param {number} size @param {number} seed */
async function call(workload, size, seed) {
  const began = processorMilliseconds();
  const inputs = await within(CALL_MILLISECONDS, () => prepare(workload, seed, { size }));
  const snapshot = new Snapshot(true);
  const started = processorMilliseconds();
  const result = await within(CALL_MILLISECONDS, () => workload.run(inputs));
  const returned = processorMilliseconds();
  await within(CALL_MILLISECONDS, () => snapshot.settle(result));
  const milliseconds = (snapshot.lazy ? processorMilliseconds() : returned) - started;
  return { read: () => within(CALL_MILLISECONDS, () => snapshot.take(result)), setup: started - began, milliseconds };
}

/** @param {import("../sampling/workload.cjs").Workload} workload @param {number} aim */
async function sizeFor(workload, aim) {
  for (let size = SIZES.first, seed = 100; ; seed++) {
    const { milliseconds, setup } = await call(workload, size, seed);
    // The first calls are slow for other reasons than their size.
    if (seed === 100 && milliseconds < 20 * aim) continue;
    if (milliseconds >= aim || size >= SIZES.most || setup > SETUP_MILLISECONDS) return size;
    size = Math.min(SIZES.most, Math.ceil(size * Math.min(size < 64 ? 2 : 5, (1.3 * aim) / milliseconds)));
  }
}

/** @param {Request["trials"][number]} trial @param {Request} request */
async function attempt(trial, { aim, seeds, outputs: wanted }) {
  const workload = await loadWorkload(trial.script);
  const size = trial.size ?? (await sizeFor(workload, aim));
  const outputs = [];
  let [milliseconds, setup] = [Infinity, Infinity];
  for (const seed of seeds) {
    const taken = await call(workload, size, seed);
    if (outputs.length < wanted) outputs.push({ result: fingerprint(await taken.read()) });
    milliseconds = Math.min(milliseconds, taken.milliseconds);
    setup = Math.min(setup, taken.setup);
  }
  return { size, milliseconds, setup, outputs };
}

async function main() {
  const [requestFile = "", replyFile = ""] = process.argv.slice(2);
  /** @type {Request} */
  const request = JSON.parse(fs.readFileSync(requestFile, "utf8"));
  const end = processorMilliseconds() + 1000 * request.seconds;
  const results = [];
  for (const trial of request.trials) {
    if (processorMilliseconds() > end) break;
    // Written beforehand too, since a draft may exhaust the heap.
    fs.writeFileSync(replyFile, JSON.stringify([...results, { error: "it ended its process" }]));
    results.push(await attempt(trial, request).catch((error) => ({ error: String(error).slice(0, 200) })));
  }
  fs.writeFileSync(replyFile, JSON.stringify(results));
  process.exit(0);
}

ignoreStrayErrors();
main();
