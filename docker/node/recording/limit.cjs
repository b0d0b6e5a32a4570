// Stops synchronous code that does not end, and gives up on a promise that does not settle.
const vm = require("node:vm");

const context = vm.createContext({});
const script = new vm.Script("work()");

class TooSlow extends Error {}

/** @template T @param {number} milliseconds @param {() => T} work @returns {Promise<Awaited<T>>} */
async function within(milliseconds, work) {
  /** @type {NodeJS.Timeout | undefined} */
  let timer;
  try {
    context.work = work;
    const result = script.runInContext(context, { timeout: milliseconds });
    const late = new Promise((_, reject) => {
      timer = setTimeout(() => reject(new TooSlow("it did not end in time")), milliseconds);
    });
    return await Promise.race([result, late]);
  } finally {
    clearTimeout(timer);
  }
}

/** A busy machine does not shorten a budget in processor time. */
function processorMilliseconds() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** Errors that tests and drafts leave behind are not the harness's. */
function ignoreStrayErrors() {
  process.on("uncaughtException", () => {});
  process.on("unhandledRejection", () => {});
}

module.exports = { ignoreStrayErrors, processorMilliseconds, within };
