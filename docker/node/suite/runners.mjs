// How each runner is started and read. Results come from its reporter, so coverage thresholds cannot matter.
import { existsSync, readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { manifestIn } from "../environment/step.mjs";
import { jsonLines, newFile, runNode, wholeJson } from "./process.mjs";
import { parseTap } from "./tap.mjs";

/**
 * @typedef {{ file: string, name: string, passed: boolean, message?: string, seconds?: number }} Result
 * @typedef {{ work: string, tree: string, cwd: string, args: string[], env: NodeJS.ProcessEnv, deadline: number } & Ending} Session
 * @typedef {{ output?: string, brokeOff?: boolean }} Ending
 *   What the last process printed, and whether it ended before its tests had, or with an error that none of them reports.
 * @typedef {{ oneByOne: boolean, run: (session: Session, files: string[]) => Promise<Result[] | null> }} Runner
 *   Null means that the runner itself broke down.
 */

/** @type {Record<string, Runner>} */
const runners = {
  vitest: { oneByOne: false, run: vitest },
  jest: { oneByOne: false, run: jest },
  mocha: { oneByOne: false, run: mocha },
  // Before version 5 it does not say which file a test is from.
  jasmine: { oneByOne: true, run: jasmine },
  tap: { oneByOne: true, run: tap },
  ava: { oneByOne: true, run: ava },
  node: { oneByOne: true, run: node },
};

/** @param {string} name @returns {Runner} */
export function runnerNamed(name) {
  const runner = runners[name];
  if (runner) return runner;
  throw new Error(`PERFMINE_RUNNER must be one of ${Object.keys(runners).join(", ")}.`);
}

/** @param {Session} session @param {string} name @returns {{ program: string, major: number }} */
function installed({ cwd }, name) {
  const folders = createRequire(join(cwd, "user.js")).resolve.paths(name) ?? [];
  const folder = folders.map((each) => join(each, name)).find((each) => existsSync(each));
  if (!folder) throw new Error(`Cannot find package '${name}', which runs the tests.`);
  const { bin, version } = manifestIn(folder);
  return { program: join(folder, typeof bin === "string" ? bin : bin[name]), major: Number.parseInt(version, 10) };
}

/** @type {Runner["run"]} */
async function vitest(session, files) {
  const { program, major } = installed(session, "vitest");
  const report = newFile(session);
  const off = major >= 1 ? ["--coverage.enabled=false", "--typecheck.enabled=false", "--bail=0"] : [];
  const options = [...session.args, "--reporter=json", `--outputFile=${report}`, "--passWithNoTests", ...off];
  const words = [program, "run", ...files.map((file) => join(session.tree, file)), ...options];
  await runNode(session, words);
  const results = readJestReport(session, report);
  if (results || Date.now() >= session.deadline || session.cwd === session.tree) return results;
  // A workspace's settings may work only as one of the projects that the root's settings list.
  const rootHasSettings = readdirSync(session.tree).some((name) => /^vite(st)?\.(config|workspace)\./.test(name));
  if (!rootHasSettings) return null;
  await runNode({ ...session, cwd: session.tree }, words);
  return readJestReport(session, report);
}

/** @type {Runner["run"]} */
async function jest(session, files) {
  const report = newFile(session);
  const off = ["--coverage=false", "--watchman=false", "--bail=0", "--passWithNoTests"];
  const options = [...session.args, "--ci", "--json", `--outputFile=${report}`, "--runInBand", "--forceExit", ...off];
  const paths = files.map((file) => join(session.tree, file));
  await runNode(session, [installed(session, "jest").program, ...options, "--runTestsByPath", ...paths]);
  return readJestReport(session, report);
}

/** @param {Session} session @param {string} report @returns {Result[] | null} */
function readJestReport({ tree }, report) {
  /** @type {{ name: string, status: string, message?: string, assertionResults: Record<string, any>[] }[]} */
  const suites = wholeJson(report)?.testResults;
  return (
    suites?.flatMap(({ name, status, message, assertionResults: tests }) => {
      const file = relative(tree, name);
      const ran = tests.filter((test) => test.status === "passed" || test.status === "failed");
      const failures = [message, ...ran.map((test) => test.failureMessages?.[0])].filter(Boolean);
      if (failures.length > 0) console.log(`${file}:\n${failures.slice(0, 5).join("\n").slice(0, 2000)}`);
      if (
        ran.length === 0 &&
        status === "failed" &&
        !/must contain at least one test|No test (suite )?found/.test(message ?? "")
      ) {
        return [{ file, name: "", passed: false, message, seconds: 0 }];
      }
      return ran.map(({ ancestorTitles, title, status: verdict, failureMessages, duration }) => ({
        file,
        name: [...ancestorTitles, title].filter(Boolean).join(" > "),
        passed: verdict === "passed",
        message: failureMessages?.[0],
        seconds: (duration ?? 0) / 1000,
      }));
    }) ?? null
  );
}

/** @type {Runner["run"]} */
async function mocha(session, files) {
  const { program, major } = installed(session, "mocha");
  const report = newFile(session);
  const paths = files.map((file) => join(session.tree, file));
  const reporter = fileURLToPath(new URL("mocha-reporter.cjs", import.meta.url));
  const off = [...(major >= 4 ? ["--exit"] : []), ...(major >= 8 ? ["--no-parallel"] : [])];
  const env = { PERFMINE_REPORT: report, PERFMINE_TEST_FILES: JSON.stringify(paths) };
  await runNode(session, [program, ...session.args, "--reporter", reporter, ...off, ...paths], env);
  return readLines(session, report, files);
}

/** @type {Runner["run"]} */
async function jasmine(session, [file = ""]) {
  const report = newFile(session);
  const reporter = fileURLToPath(new URL("jasmine-reporter.cjs", import.meta.url));
  const options = [...session.args, `--reporter=${reporter}`, "--random=false"];
  const words = [installed(session, "jasmine").program, ...options, join(session.tree, file)];
  await runNode(session, words, { PERFMINE_REPORT: report, PERFMINE_SPEC_FILE: file });
  return readLines(session, report, [file]);
}

/** What a reporter of ours wrote. @param {Session} session @param {string} report @param {string[]} files @returns {Result[] | null} */
function readLines(session, report, files) {
  const lines = jsonLines(report);
  const results = lines.filter((line) => line !== "end");
  session.brokeOff = !lines.includes("end");
  return lines.includes("end") || (files.length === 1 && results.length > 0) ? results : null;
}

/** @type {Runner["run"]} */
async function tap(session, [file = ""]) {
  const { program, major } = installed(session, "tap");
  if (major < 18) {
    // Its own runner adds only coverage, and a loader for TypeScript.
    const loader = /\.tsx?$/.test(file) ? ["--require=ts-node/register/transpile-only"] : [];
    return readTap(
      session,
      file,
      [...loader, ...session.args.map((word) => word.replace(/^--node-arg=?/, "")).filter(Boolean)],
      "subtests",
    );
  }
  return readTap(
    session,
    file,
    [program, "run", ...session.args, "--reporter=tap", "--disable-coverage", "--no-bail"],
    "wrapped",
  );
}

/** @type {Runner["run"]} */
function ava(session, [file = ""]) {
  return readTap(session, file, [installed(session, "ava").program, ...session.args, "--tap"], "points");
}

/** Where its output is no terminal, Node 18 prints TAP unasked. @type {Runner["run"]} */
function node(session, [file = ""]) {
  const reporter = process.allowedNodeEnvironmentFlags.has("--test-reporter") ? ["--test-reporter=tap"] : [];
  return readTap(session, file, [...session.args, ...reporter], "subtests");
}

/**
 * @param {Session} session @param {string} file @param {string[]} words @param {import("./tap.mjs").Dialect} dialect
 * @returns {Promise<Result[] | null>}
 */
async function readTap(session, file, words, dialect) {
  const path = relative(session.cwd, join(session.tree, file));
  const { stdout, failed } = await runNode(session, [...words, `./${path}`], { PERFMINE_TEST_FILE: file });
  const tests = parseTap(stdout, dialect);
  session.brokeOff = (failed && tests.every(({ passed }) => passed)) || (tests.length > 0 && !/^1\.\.\d/m.test(stdout));
  // A helper among the tests reports nothing, and does not fail.
  return tests.length === 0 && failed ? null : tests.map((test) => ({ file, ...test }));
}
