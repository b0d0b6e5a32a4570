import { expect, it } from "vitest";
import { runStep, type Step } from "../../../src/ecosystems/common/step.js";
import { systemStep } from "../../../src/ecosystems/common/system-packages.js";
import { withSandbox } from "../../../src/sandbox/contract.js";
import { testEngine } from "../../support/engines.js";

async function failureOf(output: string, step: Partial<Step> = {}): Promise<unknown> {
  const engine = await testEngine("local");
  const image = await engine.image({ level: "layer", key: "empty", baseImage: "none" }, async () => {});
  const command = ["sh", "-c", 'echo "$0"; exit 2', output];
  return withSandbox(engine, image, (sandbox) => runStep(sandbox, { what: "The build", command, ...step })).catch(
    (e) => e,
  );
}

it("blames the project with its first error, and keeps credentials out of the log", async () => {
  expect(await failureOf("from https://me:secret@host/x\na.c:1: error: no such name\nmake: stopped")).toMatchObject({
    name: "BuildError",
    message: "The build failed (a.c:1: error: no such name).",
    log: expect.stringContaining("https://host/x"),
  });
});

it("blames the machine for a full disk, and for the network only where the step may use it", async () => {
  expect(await failureOf("No space left on device")).toMatchObject({ name: "InfrastructureError" });
  expect(await failureOf("Could not resolve host", { online: true })).toMatchObject({ name: "InfrastructureError" });
  expect(await failureOf("Could not resolve host")).toMatchObject({ name: "BuildError" });
});

it("refuses a package's name that apt would take for an option", () => {
  expect(() => systemStep(["-oDebug=1"])).toThrow(/invalid entry/);
});
