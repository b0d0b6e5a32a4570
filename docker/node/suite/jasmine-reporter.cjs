// Writes a line for each result, so that a crash loses none of those before it. A process runs one file.
const { appendFileSync } = require("node:fs");

const { PERFMINE_REPORT: report = "", PERFMINE_SPEC_FILE: file = "" } = process.env;
const { stringify } = JSON;

/** @typedef {{ description: string, status?: string, duration?: number, failedExpectations?: Failure[] }} Outcome */
/** @typedef {{ message: string, matcherName?: string }} Failure */

/** @param {unknown} value */
function write(value) {
  appendFileSync(report, `${stringify(value)}\n`);
}

/** @param {string} id */
function setRunning(id) {
  Object.assign(process, { perfmineRunning: id });
}

/** @param {string} name @param {Failure} [failure] */
function writeFailure(name, failure) {
  const message = `${failure?.matcherName ? "AssertionError: " : ""}${failure?.message}`;
  console.log(`${name}: ${message}`);
  write({ file, name, passed: false, message });
}

setRunning(file);

module.exports = class Reporter {
  /** @type {string[]} */
  titles = [];

  /** @param {Outcome} suite */
  suiteStarted({ description }) {
    this.titles.push(description);
  }

  /** @param {Outcome} spec */
  specStarted({ description }) {
    setRunning(`${file}::${[...this.titles, description].join(" > ")}`);
  }

  /** @param {Outcome} spec */
  specDone({ description, status, duration = 0, failedExpectations = [] }) {
    const name = [...this.titles, description].join(" > ");
    if (status === "passed") write({ file, name, passed: true, seconds: duration / 1000 });
    if (status === "failed") writeFailure(name, failedExpectations[0]);
    setRunning(file);
  }

  /** @param {Outcome} suite */
  suiteDone({ failedExpectations: [failure] = [] }) {
    if (failure) writeFailure([...this.titles, "(its hooks)"].join(" > "), failure);
    this.titles.pop();
  }

  /** @param {Partial<Outcome>} [run] */
  jasmineDone({ failedExpectations: [failure] = [] } = {}) {
    if (failure) writeFailure("", failure);
    write("end");
  }
};
