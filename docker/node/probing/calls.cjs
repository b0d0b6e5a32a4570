// The process in which probes run beside the tree's code. It takes one order at a time from caller.cjs.
const { readFileSync, readSync, writeSync } = require("node:fs");
const path = require("node:path");
const { performance } = require("node:perf_hooks");
const { pathToFileURL } = require("node:url");
const { deserialize, serialize } = require("node:v8");
const vm = require("node:vm");
const { refuseNetwork } = require("../sampling/offline.cjs");
const { Snapshot, pack } = require("../sampling/snapshot.cjs");
const { linkPackages, loadWorkload, prepare, seedRandom } = require("../sampling/workload.cjs");
const { drain, findEffects } = require("./effects.cjs");
const { decode, encode, isBundle } = require("./values.cjs");

const [ORDERS, REPLIES] = [3, 4];
const SAMPLER = path.join(__dirname, "../sampling/sample.cjs");
const EXHAUSTED =
  /Maximum call stack size|Stack overflow|Invalid string length|Cannot create a string longer|allocation failed|maximum size exceeded|An iterator in the result has over/;
/** A call may always wait this long, as for a timer or a file. */
const LEAST_IDLE_MILLISECONDS = 1_000;

/**
 * @typedef {({ input: unknown } | { seed: number, index: number }) & { resultOnly?: true }} Input
 * @typedef {{ load: string } | { script: string, call: Input, other?: Input, effects?: true }} Order
 * @typedef {{ run: Function, prepare?: Function, workload?: import("../sampling/workload.cjs").Workload }} Script
 */

/** @type {{ variant: number, callSeconds: number, trace: string[], inputBytes: number }} */
const settings = JSON.parse(readFileSync(process.argv[2] ?? "", "utf8"));
// Held before any of the tree's code runs.
const leave = /** @type {any} */ (process).reallyExit.bind(process);
const cpuUsage = process.cpuUsage.bind(process);
const { setInterval, clearInterval } = globalThis;
const takeBranches = settings.trace.length > 0 ? require("../code/hooks.cjs").traceBranches(settings.trace) : null;
/** @type {Map<string, Script>} */
const scripts = new Map();

/** Calls the script with nothing on the stack but a frame that is named as a sample's is. */
const enter = /** @type {(work: Function, argument: unknown) => Promise<any>} */ (
  vm.compileFunction(
    `return new Promise((resolve, reject) => void Promise.resolve().then(function main() {
      try { resolve(work(argument)); } catch (error) { reject(error); }
    }));`,
    ["work", "argument"],
    { filename: SAMPLER },
  )
);

function passForSample() {
  process.argv[1] = SAMPLER;
  process.execArgv = process.execArgv.filter((flag) => !flag.startsWith("--max-old-space-size"));
  for (const file of Object.keys(require.cache)) if (file.startsWith(__dirname)) delete require.cache[file];
  Object.assign(module, { filename: SAMPLER, path: path.dirname(SAMPLER) });
}

function processorSeconds() {
  const { user, system } = cpuUsage();
  return (user + system) / 1e6;
}

/** @param {number} size */
function receiveBytes(size) {
  const bytes = Buffer.alloc(size);
  for (let at = 0; at < size; ) at += readSync(ORDERS, bytes, at, size - at, null) || leave(0);
  return bytes;
}

/** Without a message, it says that another part of the work begins, with a time limit of its own. @param {object} [message] */
function send(message) {
  const body = message ? serialize({ ...message, used: processorSeconds() }) : Buffer.alloc(0);
  const bytes = Buffer.concat([Buffer.alloc(4), body]);
  bytes.writeUInt32LE(body.length);
  for (let sent = 0; sent < bytes.length; ) sent += writeSync(REPLIES, bytes, sent);
}

/** @param {string} file */
async function load(file) {
  seedRandom(settings.variant);
  linkPackages(path.dirname(file));
  const { setup, prepare, run } = await import(pathToFileURL(file).href);
  if (typeof run !== "function") throw new Error("A probe must export run(inputs).");
  const workload = typeof setup === "function" ? await loadWorkload(file) : undefined;
  scripts.set(file, { run, prepare: typeof prepare === "function" ? prepare : undefined, workload });
  return { status: "loaded" };
}

/** They come in a box, since operands may be a promise. @param {Script} script @param {Input} call @param {{ input?: unknown }} [facts] */
async function buildOperands(script, call, facts) {
  send();
  let input;
  if ("input" in call) input = decode(call.input);
  else {
    const workload = /** @type {NonNullable<Script["workload"]>} */ (script.workload);
    input = await enter(() => prepare(workload, call.seed, workload.cases[call.index]), undefined);
    if (facts) facts.input = encode(input, settings.inputBytes, isBundle(input, script.prepare ?? script.run));
  }
  seedRandom(settings.variant);
  takeBranches?.();
  return { operands: script.prepare ? await enter(script.prepare, input) : input };
}

/** @param {Script} script @param {unknown} operands */
function run(script, operands) {
  send();
  // What a call draws then depends on no call before it.
  seedRandom(settings.variant + 0x51ed27);
  return enter(script.run, operands);
}

/** @param {Script} script @param {Input} call */
async function answer(script, call) {
  /** @type {{ seconds: number, input?: unknown, branches?: number[] }} */
  const facts = { seconds: 0 };
  let started = processorSeconds();
  const finish = () => Object.assign(facts, { seconds: processorSeconds() - started, branches: takeBranches?.() });
  try {
    const { operands } = await buildOperands(script, call, facts);
    started = processorSeconds();
    const returned = await run(script, operands);
    const drained = await drain(returned);
    // An iterator must not pass for an array.
    const result = Object.is(drained, returned) || Symbol.asyncIterator in returned ? drained : drained.values();
    finish();
    send();
    const snapshot = new Snapshot(true);
    await snapshot.settle(result);
    if (snapshot.lazy) {
      const earlier = facts.branches ?? [];
      finish();
      facts.branches &&= [...new Set([...earlier, ...facts.branches])];
    }
    const snapshots = {
      result: pack(await snapshot.take(result)),
      ...(!call.resultOnly && { inputs: pack(new Snapshot(false).copy(operands)) }),
    };
    return { status: "returned", ...facts, snapshots };
  } catch (error) {
    finish();
    const message = describe(error);
    if (EXHAUSTED.test(`${message} ${describe(Object(error).cause)}`)) return { status: "unfinished", detail: message };
    return { status: "raised", ...facts, types: typesOf(error), message };
  }
}

/** @param {any} error */
function describe(error) {
  try {
    return String(error?.message ?? error).slice(0, 300);
  } catch {
    return "";
  }
}

/** Anything can be thrown. A bundler may rename a class from one build to the next, so its `name` is preferred. @param {any} error */
function typesOf(error) {
  if (Object(error) !== error) return [error === null ? "null" : typeof error];
  const names = [];
  for (let link = Object.getPrototypeOf(error); link && link !== Object.prototype; link = Object.getPrototypeOf(link)) {
    const own = Object.getOwnPropertyDescriptor(link, "name")?.value ?? link.constructor?.name;
    if (typeof own === "string" && own.length > 2) names.push(own);
  }
  const given = error instanceof Error && Object.getOwnPropertyDescriptor(error, "name")?.value;
  if (typeof given === "string" && !names.includes(given)) names.unshift(given);
  return names.length > 0 ? [...new Set(names)] : ["Object"];
}

/** @param {Order} order */
async function obey(order) {
  if ("load" in order) return load(order.load);
  const script = /** @type {Script} */ (scripts.get(order.script));
  const { call, other } = order;
  if (!("input" in call) && !script.workload?.cases[call.index])
    throw new Error(`it has no setup for case ${call.index}`);
  // An input that cannot be read is no error of the library's.
  if ("input" in call) decode(call.input);
  if (!order.effects) return answer(script, call);
  const effects = await findEffects({
    build: () => buildOperands(script, call),
    buildOther: other && (() => buildOperands(script, other)),
    run: (operands) => run(script, operands).finally(() => send()),
    source: String(script.run),
  }).catch(() => []);
  return { status: "examined", effects };
}

/** @param {string} detail */
function giveUp(detail) {
  send({ status: "unfinished", detail });
  leave(0);
}

async function main() {
  const patience = Math.max(LEAST_IDLE_MILLISECONDS, 1000 * settings.callSeconds);
  for (;;) {
    // The event loop stands still here, so timers that were left running cost nothing.
    const order = deserialize(receiveBytes(receiveBytes(4).readUInt32LE()));
    const latest = performance.nodeTiming.idleTime + patience * ("load" in order ? 10 : 1);
    const watch = setInterval(() => performance.nodeTiming.idleTime > latest && giveUp("it waited too long"), 100);
    watch.unref();
    try {
      send(await obey(order));
    } catch (error) {
      send({ status: "refused", detail: describe(error) });
    }
    clearInterval(watch);
  }
}

// Errors that earlier calls left behind are no answer of the present one.
process.on("uncaughtException", () => {});
process.on("unhandledRejection", () => {});
process.on("beforeExit", () => giveUp("it awaits a promise that never settles"));
refuseNetwork();
passForSample();
main().catch(() => leave(1));
