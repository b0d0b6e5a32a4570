// Profiles a target by statement and call. Each function keeps its place in shared memory, which a thread samples.
const fs = require("node:fs");
const { SourceMap } = require("node:module");
const { once } = require("node:events");
const path = require("node:path");
const { Worker, isMainThread, parentPort, workerData } = require("node:worker_threads");
const { rewriteOnLoad, treeRoot } = require("../code/hooks.cjs");
const { readSourceMap, nameInTree } = require("../code/locating.cjs");
const { Snapshot } = require("../sampling/snapshot.cjs");
const { loadWorkload, prepare } = require("../sampling/workload.cjs");
const { makeKeyer } = require("./helpers.cjs");
const { CAPACITY, PROFILE } = require("./instrument.cjs");

const TICK_MILLISECONDS = 0.2;
/** Passes on further seeds are made until there are this many samples, or they have taken this long. */
const ENOUGH = { samples: 600, milliseconds: 2000, passes: 20 };
const STUDIED_CALLS = 30;
const KEYING_MILLISECONDS = 1000;
/** Indices of `state`. */
const [IS_ON, SAMPLES, ENTERED] = [0, 1, 2];

/**
 * `places[0]` is the innermost function, and `places[f]` the point that function `f` is at, or 0. `entered` lists the
 * functions that have run. `hits` counts the samples at each point, and `own` those in which a function was innermost.
 * @typedef {Record<"state" | "places" | "entered" | "hits" | "own", Int32Array>} Shared
 * @typedef {{ id: number, caller?: Call, earlier?: Call }} Call `earlier` is a call of the same function.
 */

/** @param {Shared} shared */
function sample({ state, places, entered, hits, own }) {
  const count = (/** @type {Int32Array} */ counts, index = 0) => Atomics.add(counts, index, 1);
  parentPort?.postMessage("ready");
  for (const never = new Int32Array(new SharedArrayBuffer(4)); ; Atomics.wait(never, 0, 0, TICK_MILLISECONDS)) {
    if (!Atomics.load(state, IS_ON)) continue;
    count(state, SAMPLES);
    count(own, places[0]);
    for (const id of entered.subarray(0, state[ENTERED])) if (places[id]) count(hits, places[id]);
  }
}

/** A type, as src/ecosystems/node/mutation/edits.ts names it. @param {unknown} value */
function nameType(value) {
  if (typeof value !== "object") return typeof value;
  if (value === null || Array.isArray(value)) return value === null ? "null" : "array";
  const prototype = Object.getPrototypeOf(value);
  if (prototype === Map.prototype || prototype === Set.prototype) return prototype === Map.prototype ? "map" : "set";
  return prototype === Object.prototype || prototype === null ? "object" : "instance";
}

/** What the rewritten code calls, and what it learns from that. @param {Shared} shared */
function makeProfile({ state, places, entered }) {
  const visits = new Uint8Array(CAPACITY);
  const keyOf = makeKeyer();
  /** @type {Map<number, { callers: Set<number>, stacks: Set<string>, parameters: string[], keys: Set<string>, keyed: number }>} */
  const functions = new Map();
  /** @type {Map<number, string>} */
  const types = new Map();
  const watch = { isOn: false, keying: 0, keepsCalls: false };
  /** @type {Map<number, Call | undefined>} The latest call of each function that has not ended. */
  const calls = new Map();

  /** @param {number} id @param {unknown[]} subjects */
  function study(id, subjects) {
    const known = functions.get(id) ?? {
      callers: new Set(),
      stacks: new Set(),
      parameters: [],
      keys: new Set(),
      keyed: 0,
    };
    if (!functions.has(id)) entered[Atomics.add(state, ENTERED, 1)] = id;
    functions.set(id, known);
    visits[id] = Math.min(STUDIED_CALLS, (visits[id] ?? 0) + 1);
    known.parameters = subjects.slice(1).map(nameType);
    const stack = [];
    for (let call = watch.keepsCalls ? calls.get(id) : undefined; call; call = call.caller) stack.push(call.id);
    if (stack.length > 0) known.stacks.add([...new Set(stack.reverse())].join());
    if (places[0]) known.callers.add(places[0]);
    else if (watch.keying > 0) {
      const started = performance.now();
      // A getter among the arguments may be the tree's code.
      watch.isOn = false;
      try {
        known.keys.add(keyOf(subjects));
        known.keyed++;
      } catch {}
      watch.isOn = true;
      watch.keying -= performance.now() - started;
    }
  }

  const hooks = {
    wants: (/** @type {number} */ id) =>
      watch.isOn && ((visits[id] ?? 0) < STUDIED_CALLS || (places[0] === 0 && watch.keying > 0)),
    place: (/** @type {number} */ id) => places[id],
    /** @param {number} id @param {unknown[] | false} subjects */
    enter(id, subjects) {
      const caller = places[0];
      if (watch.keepsCalls) calls.set(id, { id, caller: calls.get(caller ?? 0), earlier: calls.get(id) });
      if (subjects) study(id, subjects);
      places[0] = places[id] = id;
      return caller;
    },
    /** @param {number} id @param {number} place @param {number} caller */
    leave(id, place, caller) {
      if (watch.keepsCalls) calls.set(id, calls.get(id)?.earlier);
      places[id] = place;
      places[0] = caller;
    },
    /** @param {number} id @param {number} point */
    at(id, point) {
      places[0] = id;
      places[id] = point;
      if (visits[point] === 0 && watch.isOn) visits[point] = 1;
    },
    /** @param {number} id @param {number} outer @param {number} point @param {unknown} value */
    done(id, outer, point, value) {
      places[0] = id;
      places[id] = outer;
      if (visits[point] === 1) {
        types.set(point, nameType(value));
        if (value !== undefined && value !== null) visits[point] = 2;
      }
      return value;
    },
    /** @param {number} id A generator, or 0 for a function that awaits, and so still takes time. @param {unknown} value */
    pause(id, value) {
      places[0] = places[id] = 0;
      return value;
    },
  };
  return { hooks, watch, visits, functions, types };
}

/** Makes a function that tells where in its source an offset of a built file came from. @param {string} code @param {string} file */
function makeMapper(code, file) {
  const payload = readSourceMap(code, file);
  if (!payload) return () => null;
  const map = new SourceMap(payload);
  const starts = [0, ...[...code.matchAll(/\n/g)].map(({ index }) => index + 1)];
  let line = 0;
  return (/** @type {number} */ offset) => {
    // Offsets come nearly in order.
    while ((starts[line + 1] ?? Infinity) <= offset) line++;
    while ((starts[line] ?? 0) > offset) line--;
    const entry = /** @type {any} */ (map.findEntry(line, offset - (starts[line] ?? 0)));
    if (!entry.originalSource || entry.generatedLine !== line) return null;
    const whole = path.resolve(path.dirname(file), payload.sourceRoot ?? "", entry.originalSource);
    return { source: path.relative(treeRoot(), whole), line: entry.originalLine, column: entry.originalColumn };
  };
}

async function main() {
  const [requestFile = "", replyFile = ""] = process.argv.slice(2);
  /** @type {{ script: string, case: number, seed: number }} */
  const request = JSON.parse(fs.readFileSync(requestFile, "utf8"));
  const numbers = (length = CAPACITY) => new Int32Array(new SharedArrayBuffer(4 * length));
  const shared = { state: numbers(3), places: numbers(), entered: numbers(), hits: numbers(), own: numbers() };
  const sampler = new Worker(__filename, { workerData: shared, execArgv: [] });
  await once(sampler, "message");
  sampler.unref();
  const { hooks, watch, visits, functions, types } = makeProfile(shared);
  Object.defineProperty(globalThis, PROFILE, { value: hooks });
  const tables = fs.mkdtempSync(`${replyFile}-`);
  rewriteOnLoad({ mutation: { ids: numbers(1), tables } });
  const workload = await loadWorkload(request.script);

  /** @param {number} seed @param {boolean} isSampled */
  async function pass(seed, isSampled) {
    const inputs = await prepare(workload, seed, workload.cases[request.case]);
    shared.places.fill(0, 0, 1);
    Object.assign(watch, { isOn: true, keying: isSampled ? 0 : KEYING_MILLISECONDS, keepsCalls: !isSampled });
    Atomics.store(shared.state, IS_ON, Number(isSampled));
    const result = await workload.run(inputs);
    // Reading a result counts only where that does work which the call put off.
    if (typeof (/** @type {any} */ (result)?.next) === "function") await new Snapshot(true).settle(result);
    Atomics.store(shared.state, IS_ON, 0);
    watch.isOn = watch.keepsCalls = false;
  }
  // The first pass notes stacks, looks for repeated arguments, and warms the compiler up as a sample does.
  await pass(request.seed, false);
  const deadline = performance.now() + ENOUGH.milliseconds;
  const samples = () => Atomics.load(shared.state, SAMPLES);
  for (let count = 1; count <= ENOUGH.passes && samples() < ENOUGH.samples && performance.now() < deadline; count++) {
    await pass(request.seed + count, true);
  }

  const shareOf = (count = 0) => Math.min(1, count / Math.max(1, samples()));
  const files = fs.readdirSync(tables).map((name) => {
    /** @type {{ file: string, code: string, rows: import("./instrument.cjs").Row[] }} */
    const { file, code, rows } = JSON.parse(fs.readFileSync(path.join(tables, name), "utf8"));
    const ran = rows.filter(({ id }) => visits[id]);
    const originOf = ran.length > 0 ? makeMapper(code, file) : () => null;
    const points = ran.map((row) => {
      const known = functions.get(row.id);
      const entry = known && {
        own: shareOf(shared.own[row.id]),
        callers: [...known.callers],
        stacks: [...known.stacks].map((stack) => stack.split(",").map(Number)),
        parameters: known.parameters,
        repeated: known.keyed > 0 ? 1 - known.keys.size / known.keyed : 0,
      };
      return {
        ...row,
        share: shareOf(shared.hits[row.id]),
        type: types.get(row.id),
        origin: originOf(row.anchor),
        entry,
      };
    });
    return { path: nameInTree(treeRoot(), file), points };
  });
  fs.writeFileSync(replyFile, JSON.stringify(files.filter(({ points }) => points.length > 0)));
  process.exit(0);
}

if (isMainThread) main();
else sample(workerData);
