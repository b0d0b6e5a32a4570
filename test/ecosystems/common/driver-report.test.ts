import { execFileSync } from "node:child_process";
import { expect, it } from "vitest";
import { difference, type Outputs } from "../../../src/outputs/index.js";

const READ = `import json, sys
from drivers.report import SAMPLE_SHOWN_BYTES, read_report
print(json.dumps(read_report(sys.stdin.buffer.read(), SAMPLE_SHOWN_BYTES)["outputs"]))`;

/** As a driver reports one string. */
function report(result: string): Outputs {
  const text = `"${result}"${result.length} `;
  const input = `{}\n${text.length} 0 0\n${text}`;
  return JSON.parse(execFileSync("python3", ["-B", "-c", READ], { cwd: "docker", input, encoding: "utf8" }));
}

it("shows where two long results differ, and notices a difference beyond what it can show", () => {
  const compare = (lines: number): string | null =>
    difference(report(`${"<p>\n".repeat(lines)}<em>word</em>`), report(`${"<p>\n".repeat(lines)}*word*`));
  expect(compare(20_000)).toMatch(/<em>word<\/em>.* against .*\*word\*/);
  expect(compare(50_000)).toContain("against");
});
