import { spawnSync } from "node:child_process";
import { expect, it } from "vitest";
import { type BuildStep, planSystemStep, runStep, throwIfDiskIsFull } from "../../../src/ecosystems/common/build.js";
import { BuildKilled } from "../../../src/errors.js";
import { withSandbox } from "../../../src/sandbox/contract.js";
import { packTar } from "../../../src/sandbox/docker/container.js";
import { layerSpec, noSteps } from "../../sandbox/support.js";
import { dockerAvailable, newEngine, testEngine } from "../../support/engines.js";
import { scratchDirectory } from "../../support/repository.js";

async function failureOf(output: string, step: Partial<BuildStep> = {}): Promise<unknown> {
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
  expect(await failureOf("No space left on device", { online: true })).toMatchObject({ name: "InfrastructureError" });
  expect(await failureOf("Could not resolve host", { online: true })).toMatchObject({ name: "InfrastructureError" });
  expect(await failureOf("Could not resolve host")).toMatchObject({ name: "BuildError" });
});

it.each([
  "c++: fatal error: Killed signal terminated program cc1plus",
  "clang: error: unable to execute command: Killed",
  "process didn't exit successfully: `rustc --crate-name a` (signal: 9, SIGKILL: kill)",
  "a/b: /usr/local/go/pkg/tool/linux_amd64/compile: signal: killed",
  "make: *** [Makefile:2: a.o] Killed",
  "FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory",
])("gives no verdict after %s", async (line) => {
  expect(await failureOf(`a.c:1: error: cut short\n${line}\nstopped`)).toBeInstanceOf(BuildKilled);
});

it.runIf(dockerAvailable)("fits a build's cores to its memory, and notices a kill that nothing reports", async () => {
  const engine = await newEngine("docker", { memory_mb: 128 });
  const layer = await engine.image(layerSpec("small"), noSteps);
  await withSandbox(engine, layer, async (sandbox) => {
    const run = (script: string) => runStep(sandbox, { what: "The build", command: ["sh", "-c", script] });
    expect(await run('nproc >"$1"')).toBe(1);
    await expect(run(`exec 2>/dev/null; python3 -c "b'x' * 2**29"; exit 1`)).rejects.toThrow(/sandbox.memory_mb/);
    await expect(run("exit 1")).rejects.toMatchObject({ name: "BuildError" });
  });
});

it("believes an offline build that the disk is full only if it is", async (context) => {
  const engine = await testEngine("local");
  const layer = await engine.image({ level: "layer", key: "empty", baseImage: "none" }, async () => {});
  const step = { what: "The build", command: ["sh", "-c", "echo No space left on device; exit 1"] };
  const lying = engine.image({ level: "build", key: "lying", layer }, async (box) => void (await runStep(box, step)));
  await expect(lying).rejects.toMatchObject({ name: "BuildError" });

  const disk = scratchDirectory();
  context.skip(
    spawnSync("mount", ["-t", "tmpfs", "-o", "size=1m", "tmpfs", disk]).status !== 0,
    "It takes root to mount.",
  );
  context.onTestFinished(() => void spawnSync("umount", ["--lazy", disk]));
  const full = withSandbox(engine, layer, (sandbox) => throwIfDiskIsFull("No space left on device", sandbox, disk));
  await expect(full).rejects.toMatchObject({ name: "InfrastructureError" });
});

it("blames the project for a tree that cannot be unpacked", async () => {
  const engine = await testEngine("local");
  const tar = packTar([{ name: "n".repeat(300), content: Buffer.from("x") }]);
  const spec = { level: "layer", key: "long", baseImage: "none" } as const;
  const unpacking = engine.image(spec, (sandbox) => sandbox.extract(sandbox.paths.layer, tar));
  await expect(unpacking).rejects.toMatchObject({ name: "BuildError" });
});

it("refuses a package's name that apt would take for an option", () => {
  expect(() => planSystemStep(["-oDebug=1"])).toThrow(/invalid entry/);
});
