import { randomUUID } from "node:crypto";
import { expect, it } from "vitest";
import { InputError } from "../../src/errors.js";
import { withSandbox } from "../../src/sandbox/contract.js";
import { connect, followProgress } from "../../src/sandbox/docker/client.js";
import { packTar } from "../../src/sandbox/docker/container.js";
import { describeHost } from "../../src/sandbox/docker/machine.js";
import { dockerAvailable, newEngine } from "../support/engines.js";
import { layerSpec, noSteps, sh } from "./support.js";

it("has only its own platform in the local sandbox", async () => {
  await expect((await newEngine("local", { platform: "linux/s390x" })).inspect()).rejects.toThrow(InputError);
});

// An x86-64 engine runs what is labelled as 32-bit with no emulator installed.
it.skipIf(!dockerAvailable || process.arch !== "x64")(
  "runs another platform only if asked, and says so",
  async (context) => {
    const native = await newEngine("docker");
    const docker = connect();
    context.skip((await describeHost(docker)).isPodman, "Podman loads no file that lacks its layers.");
    const { base } = await native.image(layerSpec("native"), noSteps);
    const { RootFS, Config } = await docker.getImage(base.name).inspect();
    const repo = `perfmine-test-${randomUUID()}:latest`;
    context.onTestFinished(() => docker.getImage(repo).remove({ force: true }));
    // The engine has these layers, so the file can do without them.
    const files = {
      "manifest.json": [{ Config: "config.json", RepoTags: [repo], Layers: RootFS.Layers }],
      "config.json": {
        os: "linux",
        architecture: "386",
        config: Config,
        rootfs: { type: "layers", diff_ids: RootFS.Layers },
      },
    };
    const entries = Object.entries(files).map(([name, value]) => ({
      name,
      content: Buffer.from(JSON.stringify(value)),
    }));
    await followProgress(await docker.loadImage(packTar(entries)));

    const unasked = await newEngine("docker", { base_image: repo });
    await expect(unasked.image(layerSpec("any"), noSteps)).rejects.toThrow("--platform linux/386");
    const asked = await newEngine("docker", { base_image: repo, platform: "linux/386" });
    expect(await asked.inspect()).toMatchObject({ platform: "linux/386", emulated: true });
    const layer = await asked.image(layerSpec("any"), noSteps);
    expect(await withSandbox(asked, layer, (sandbox) => sh(sandbox, "echo here"))).toMatchObject({ stdout: "here\n" });
    await asked.clean(true);
    expect(await (await newEngine("docker", { platform: "linux/amd64" })).inspect()).not.toHaveProperty("emulated");
  },
);
