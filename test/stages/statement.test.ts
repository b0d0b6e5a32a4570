import { expect, it } from "vitest";
import type { Workload } from "../../src/ecosystems/workload.js";
import { type StatementFacts, writeStatement } from "../../src/stages/statement.js";
import { exampleTask } from "../formats/example-task.js";

const task = exampleTask("task");
const example = task.workloads[0] as StatementFacts["workloads"][number];
const statement = (facts: Partial<StatementFacts>): string => writeStatement({ ...task, ...facts });

it("names the public APIs of all targets, and nothing private or of a guard", () => {
  const hidden = (api: Workload["api"], role = "target") => ({
    ...example,
    example: false,
    api,
    cases: [{ params: {}, role }],
  });
  const workloads = [
    example,
    hidden({ module: "pkg.graph", class: "Graph", function: "__init__" }),
    hidden({ module: "pkg._cached", class: null, function: "parse" }),
    hidden({ module: "pkg", class: null, function: "_lookup" }),
    hidden({ module: "pkg", class: null, function: "neighbour" }, "guard"),
  ];
  expect(statement({ workloads })).toContain("exercise `parse`, `pkg.graph.Graph.__init__`.");
  expect(statement({})).not.toContain("exercise");
});

it("says what is allowed", () => {
  expect(statement({})).toMatch(/build flags is not allowed.*dependency is not allowed/s);
  expect(statement({ allows: { build_flags: true, dependencies: true } })).toMatch(
    /flags is allowed.*dependency is allowed/s,
  );
});

it("tells of probes as the language makes them", () => {
  const probes = [{}];
  expect(statement({ probes })).toContain("same type of error");
  expect(statement({ probes, recipe: { ecosystem: "go" } })).toMatch(/as small as 0, 1 or 2[^\n]*\n- Edits/);
});

it("asks for what the task improves", () => {
  expect(statement({ improves: ["peak_memory"] })).toMatch(/^Make this repository's code use less memory on/);
  expect(statement({ improves: ["time", "twmu"] })).toMatch(
    /run faster and use less memory.*counts is run time and time-weighted/s,
  );
});

it("speaks of a seed unless the example takes none", () => {
  expect(statement({ workloads: [{ ...example, fixed_input: true }] })).toContain("from a seed");
  expect(statement({ workloads: [{ ...example, fixed_input: true, source: "benchmark" }] })).not.toContain("seed,");
});

it("keeps code as text, inside a fence that the code cannot close", () => {
  const code = 's = """\n```\n{{ language }} {% raw %} <&>\n"""';
  expect(statement({ workloads: [{ ...example, code }] })).toContain(`\n\`\`\`\`python\n${code}\n\`\`\`\`\n`);
});

it("speaks of parameters and other files only where the example has them", () => {
  const cases = [{ params: { size: 1 }, role: "target" }];
  expect(statement({})).not.toMatch(/PARAMS|beside/);
  expect(statement({ workloads: [{ ...example, cases, files: { "data.py": "" } }] })).toMatch(
    /PARAMS.*beside the script: data\.py/s,
  );
});
