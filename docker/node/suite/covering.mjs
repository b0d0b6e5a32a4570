// Runs a task's tests for a solver to read: `REQUEST.json [TEXT...]`.
import { readFileSync } from "node:fs";
import { runSuite } from "./session.mjs";

const MOST_SHOWN = 30;
/** @type {import("./session.mjs").Request} */
const request = JSON.parse(readFileSync(process.argv[2] ?? "", "utf8"));
const texts = process.argv.slice(3);
if (texts.length > 0) {
  request.tests = request.tests.filter((id) => texts.some((text) => id.includes(text)));
  if (request.tests.length === 0) {
    console.error("No test's id holds that text.");
    process.exit(1);
  }
}
const result = await runSuite(request);
const passed = new Set(result.passed);
const others = request.tests.filter((id) => !passed.has(id));
for (const id of others.slice(0, MOST_SHOWN)) console.log(`Did not pass: ${id}`);
if (result.timed_out) console.log(`The tests took over ${request.seconds} s.`);
console.log(`${request.tests.length - others.length} of ${request.tests.length} tests passed.`);
process.exitCode = others.length > 0 ? 1 : 0;
