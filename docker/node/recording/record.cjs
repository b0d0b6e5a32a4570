// Runs tests against the built package with a recorder in between, and replies with drafts of workloads.
const fs = require("node:fs");
const path = require("node:path");
const { hookFunctions } = require("../code/hooks.cjs");
const { seedRandom } = require("../sampling/workload.cjs");
const { grownDrafts, ungrownDrafts } = require("./drafts.cjs");
const { Framework } = require("./framework.cjs");
const { Library } = require("./library.cjs");
const { ignoreStrayErrors, processorMilliseconds, within } = require("./limit.cjs");
const { programsOf } = require("./programs.cjs");
const { Recorder } = require("./recorder.cjs");
const { TestModules } = require("./test-modules.cjs");

const LOAD_MILLISECONDS = 10_000;

/**
 * @typedef {object} Request
 * @property {string[]} files The test files, the most direct first.
 * @property {Record<string, import("./test-modules.cjs").TestModule>} modules
 * @property {string[]} packages
 * @property {(import("../code/locating.cjs").Place & { direct: boolean })[]} changed
 * @property {boolean} grow
 * @property {number} seconds Half is for the tests, and half for the drafts.
 */

/** @param {number} seconds */
function budget(seconds) {
  const [end, latest] = [processorMilliseconds() + 1000 * seconds, performance.now() + 8000 * seconds];
  return () => processorMilliseconds() < end && performance.now() < latest;
}

/** @param {Request} request */
async function record({ files, modules, packages, changed, grow, seconds }) {
  let hits = 0;
  hookFunctions(changed, "count", () => hits++);
  const library = await Library.open(packages[0] ?? "");
  // Where no function can be named, any call may be the one that gains.
  const recorder = new Recorder(library, () => (changed.length > 0 ? hits : hits++));
  const framework = new Framework(recorder);
  const tests = new TestModules(modules, packages, framework);
  /** @type {string[]} */
  const failures = [];
  let ran = 0;
  // Tests read their fixtures from the package's folder.
  process.chdir(library.folder);
  seedRandom(1);
  const hasTime = budget(seconds / 2);
  for (const file of files) {
    if (!hasTime()) break;
    Object.assign(recorder, { test: `${file}::`, depth: 0 });
    await tests.prepare(file);
    await within(LOAD_MILLISECONDS, () => void tests.load(file)).catch((error) => failures.push(`${file}: ${error}`));
    ran += await framework.runTests(file, hasTime);
  }
  recorder.depth = 1;
  const { programs, leftOut } = programsOf(recorder);
  const drafts = [...ungrownDrafts(programs), ...(grow ? await grownDrafts(programs, budget(seconds / 2)) : [])];
  return { tests: ran, calls: programs.filter(({ last }) => !last.isBody).length, left_out: leftOut, failures, drafts };
}

const [requestFile = "", replyFile = ""] = process.argv.slice(2).map((file) => path.resolve(file));
const exit = process.exit.bind(process);
process.exit = () => {
  throw new Error("a test ended its process");
};
ignoreStrayErrors();
record(JSON.parse(fs.readFileSync(requestFile, "utf8"))).then(
  (reply) => {
    fs.writeFileSync(replyFile, JSON.stringify(reply));
    exit(0);
  },
  (error) => {
    fs.writeSync(2, `${error?.stack}\n`);
    exit(1);
  },
);
