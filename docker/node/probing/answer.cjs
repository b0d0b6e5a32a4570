// Answers a batch of probes' calls. The tree's code runs in other processes, which this one limits and replaces.
const fs = require("node:fs");
const path = require("node:path");
const { fingerprint } = require("../sampling/fingerprint.cjs");
const { unpack } = require("../sampling/snapshot.cjs");
const { Caller } = require("./caller.cjs");

const LOAD_SECONDS = 15;
/** Loads that bring down a new process, with none that succeeded, after which the library itself is to blame. */
const MAX_FATAL_LOADS = 3;
/** Looking for effects reads values many times over. */
const EFFECTS_FACTOR = 4;

/**
 * @typedef {import("./caller.cjs").Reply} Reply
 * @typedef {{ position: number, script: string, call: import("./calls.cjs").Input }} Call
 * @typedef {{ calls: Call[], changesSettings: boolean }} Group Calls that share a process.
 * @typedef {object} Request
 * @property {Group[]} groups
 * @property {string[]} flags Node's, as a sample has them.
 * @property {string} [nodeOptions] They could load the tree's code, so this process was started without them.
 * @property {number} callSeconds
 * @property {number} [budgetSeconds]
 * @property {number} variant
 * @property {string[]} trace
 * @property {boolean} effects
 * @property {number} inputBytes
 */

const [requestFile = "", replyFile = ""] = process.argv.slice(2);
/** @type {Request} */
const request = JSON.parse(fs.readFileSync(requestFile, "utf8"));
// It lists the calls to come, and no sample has such a file.
fs.rmSync(requestFile);
const replies = fs.openSync(replyFile, "w");
/** Why each script that did not load did not. @type {Map<string, string>} */
const unloadable = new Map();
const loads = { succeeded: 0, fatal: 0, lastFailure: "" };
/** @type {InstanceType<typeof Caller>[]} */
const callers = [];

/** A row of processes, each of which takes over when the one before has ended. */
class Lane {
  /** @type {InstanceType<typeof Caller> | undefined} */
  #caller;
  /** @type {import("./calls.cjs").Order[]} */
  #history = [];
  #starts = 0;

  /** @param {string[]} trace @param {boolean} replays A new process first repeats the calls that were finished. */
  constructor(trace, replays) {
    this.trace = trace;
    this.replays = replays;
  }

  /** @param {Extract<import("./calls.cjs").Order, { script: string }>} order @param {number} seconds @returns {Promise<Reply>} */
  async ask(order, seconds) {
    const { script } = order;
    const isHopeless = loads.succeeded === 0 && loads.fatal >= MAX_FATAL_LOADS;
    const known = unloadable.get(script) ?? (isHopeless ? loads.lastFailure : null);
    if (known !== null) return { status: "unfinished", detail: `its script did not load: ${known}` };
    const caller = this.#caller?.ending === null ? this.#caller : this.#start();
    if (!caller.loaded.has(script)) {
      const before = spentSeconds();
      const reply = await caller.ask({ load: script }, Math.max(LOAD_SECONDS, seconds));
      if (this.#starts === 1) loading += spentSeconds() - before;
      if (reply.status !== "loaded") {
        loads.lastFailure = String(reply.detail);
        if (caller.ending !== null) loads.fatal++;
        unloadable.set(script, loads.lastFailure);
        return this.ask(order, seconds);
      }
      loads.succeeded++;
      caller.loaded.add(script);
      for (const earlier of this.#history) await caller.ask(earlier, seconds);
    }
    const reply = await caller.ask(order, seconds);
    if (this.replays && caller.ending === null) this.#history.push(order);
    return reply;
  }

  close() {
    this.#caller?.end();
  }

  #start() {
    const { variant, callSeconds, inputBytes, flags, nodeOptions } = request;
    const folder = fs.mkdtempSync(path.join(path.dirname(requestFile), "work-"));
    const settingsFile = `${folder}.json`;
    fs.writeFileSync(settingsFile, JSON.stringify({ variant, callSeconds, inputBytes, trace: this.trace }));
    this.#caller = new Caller({ flags, env: { ...process.env, NODE_OPTIONS: nodeOptions }, settingsFile, cwd: folder });
    callers.push(this.#caller);
    this.#starts++;
    return this.#caller;
  }
}

/** Seconds that calls spent in waiting until they were given up. They count, or a batch of them would never end. */
let waited = 0;
/** Seconds of loading that no hang caused. They do not count, or a large library would get no calls. */
let loading = 0;

function spentSeconds() {
  const { user, system } = process.cpuUsage();
  return callers.reduce((sum, { seconds }) => sum + seconds, waited - loading + (user + system) / 1e6);
}

/** @param {Reply} reply @returns {Reply} */
function toAnswer({ status, detail, snapshots, used: _, ...facts }) {
  if (status === "raised") return { status, ...facts };
  if (status !== "returned") return { status: "unfinished", detail: String(detail) };
  try {
    const { result, inputs } = snapshots;
    const outputs = { result: fingerprint(unpack(result)), ...(inputs && { inputs: fingerprint(unpack(inputs)) }) };
    return { status, ...facts, outputs, effects: [] };
  } catch (error) {
    return { status: "unfinished", detail: `its outputs could not be read: ${error}`.slice(0, 300) };
  }
}

/** A later line about the same call replaces an earlier one. @param {number} position @param {Reply} answer */
function report(position, answer) {
  fs.writeFileSync(replies, `${JSON.stringify([position, answer])}\n`);
}

/** @param {Group} group @param {number} deadline In spent seconds. */
async function answerGroup({ calls, changesSettings }, deadline) {
  // Effects are sought in a process of their own, so that answers are the same with and without them.
  const [answering, examining] = [new Lane(request.trace, changesSettings), new Lane([], false)];
  /** Each script's last call that returned. @type {Map<string, Call["call"]>} */
  const previous = new Map();
  for (const { position, script, call } of calls) {
    if (spentSeconds() >= deadline) {
      report(position, { status: "skipped" });
      continue;
    }
    report(position, { status: "unfinished", detail: "it brought down the process that watched it" });
    const answer = toAnswer(await answering.ask({ script, call }, request.callSeconds));
    if (/^it (?:waited|hung)/.test(answer.detail ?? "")) waited += Math.max(1, request.callSeconds);
    if (answer.status === "returned" && request.effects) {
      const order = { script, call, other: previous.get(script), effects: /** @type {const} */ (true) };
      answer.effects = (await examining.ask(order, EFFECTS_FACTOR * request.callSeconds)).effects ?? [];
      previous.set(script, call);
    }
    report(position, answer);
  }
  answering.close();
  examining.close();
}

async function main() {
  const { groups, budgetSeconds = Infinity } = request;
  let left = groups.reduce((count, { calls }) => count + calls.length, 0);
  for (const group of groups) {
    const spent = spentSeconds();
    await answerGroup(group, spent + ((budgetSeconds - spent) * group.calls.length) / left);
    left -= group.calls.length;
  }
}

// With no listener, this signal would open a debugger to whoever sent it.
process.on("SIGUSR1", () => {});
process.on("exit", () => {
  for (const caller of callers) caller.end();
});
main().then(() => process.exit(0));
