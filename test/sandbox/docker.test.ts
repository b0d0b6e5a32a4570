import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type Docker from "dockerode";
import { afterAll, afterEach, beforeAll, expect, it, vi } from "vitest";
import { InfrastructureError } from "../../src/errors.js";
import { type Engine, type Image, type Sandbox, withSandbox } from "../../src/sandbox/contract.js";
import { connect } from "../../src/sandbox/docker/client.js";
import { WORKSPACE_LABEL } from "../../src/sandbox/docker/container.js";
import type { DockerSandbox } from "../../src/sandbox/docker/sandbox.js";
import { forRepository } from "../../src/sandbox/index.js";
import { describeEngine, newEngine, newWorkspace } from "../support/engines.js";
import { scratchDirectory } from "../support/repository.js";
import { layerSpec, noSteps, sh } from "./support.js";

afterEach(() => vi.unstubAllEnvs());

function containerOf(sandbox: Sandbox): Docker.Container {
  return (sandbox as DockerSandbox).container;
}

async function rightsOf(sandbox: Sandbox) {
  const script = "id -u; ls /sys/class/net | xargs; awk '/CapEff/ { print $2 }' /proc/self/status";
  const [user, interfaces = "", capabilities = ""] = (await sh(sandbox, script)).stdout.split("\n");
  const { HostConfig } = await containerOf(sandbox).inspect();
  return {
    root: user === "0",
    network: HostConfig.NetworkMode !== "none" || /\beth/.test(interfaces),
    capable: /[^0]/.test(capabilities),
  };
}

async function canWrite(sandbox: Sandbox, directory: string): Promise<boolean> {
  return (await sh(sandbox, 'touch "$1/probe" && rm "$1/probe"', [directory])).exitCode === 0;
}

const NO_LIMITS = "A rootless engine limits nothing under cgroup v1.";

async function lacksCgroups(): Promise<boolean> {
  const { Rootless, CgroupVersion } = await connect().info();
  return Rootless === true && CgroupVersion === "1";
}

describeEngine("docker", "confinement", () => {
  const workspace = newWorkspace();
  const settings = { memory_mb: 128, max_processes: 64, scratch_mb: 16 };
  const seen: Record<string, unknown> = {};
  let engine: Engine;
  let layer: Image;
  let build: Image;
  let sandbox: Sandbox;

  beforeAll(async () => {
    vi.stubEnv("PIP_INDEX_URL", "https://user:hunter2@index.invalid/simple");
    engine = await newEngine("docker", settings, workspace);
    layer = await engine.image(layerSpec("confined"), async (s) => {
      seen.layer = { ...(await rightsOf(s)), writesHarness: await canWrite(s, s.paths.harness) };
      await s.writeFiles(s.paths.scratch, { temporary: "" });
      await s.writeFiles(s.paths.layer, { kept: "" });
    });
    build = await engine.image({ level: "build", key: "confined", layer }, async (s) => {
      seen.build = { ...(await rightsOf(s)), writesLayer: await canWrite(s, s.paths.layer) };
    });
    sandbox = await engine.start(build, { cores: 1 });
  });
  afterAll(() => sandbox?.close());

  it("gives root and a network to a layer's steps, and neither to a build's", () => {
    expect(seen).toEqual({
      layer: { root: true, network: true, capable: true, writesHarness: false },
      build: { root: false, network: false, capable: false, writesLayer: false },
    });
  });

  it("runs code offline, unprivileged, and read-only outside scratch and /tmp", async () => {
    expect(await rightsOf(sandbox)).toEqual({ root: false, network: false, capable: false });
    const { layer, build, harness, scratch } = sandbox.paths;
    const writable = await Promise.all(
      [layer, build, harness, "/etc", scratch, "/tmp"].map((d) => canWrite(sandbox, d)),
    );
    expect(writable).toEqual([false, false, false, false, true, true]);
  });

  it("resolves dependencies with no capabilities and a read-only image", async () => {
    const probe = async (s: Sandbox) => ({ ...(await rightsOf(s)), writesLayer: await canWrite(s, s.paths.layer) });
    const rights = await withSandbox(engine, layer, probe, { network: true });
    expect(rights).toMatchObject({ network: true, capable: false, writesLayer: false });
  });

  it("keeps each repository's downloads and layers from the others' set-up code", async () => {
    vi.stubEnv("PERFMINE_CACHE_DIR", "");
    const [first, second] = [forRepository(engine, "first"), forRepository(engine, "second")];
    const poisoned = await first.image(layerSpec("apart"), (s) => s.writeFiles(s.paths.cache, { uv: "poison" }));
    const read = (s: Sandbox) => s.readFile(`${s.paths.cache}/uv`);
    const clean = await second.image(layerSpec("apart"), async (s) => expect(await read(s)).toBeNull());
    expect(clean.key).not.toBe(poisoned.key);
    expect(String(await withSandbox(first, layer, read, { network: true }))).toBe("poison");
    expect(await withSandbox(second, layer, read, { network: true })).toBeNull();
  });

  it("confines code to the cores that were asked for", async (context) => {
    context.skip((await engine.listCores()).length === 0, "This engine cannot confine a container to cores.");
    expect((await sh(sandbox, "nproc")).stdout).toBe("1\n");
  });

  it("reports a command that runs out of memory or scratch as that command's failure", async (context) => {
    const full = await sh(sandbox, "head -c 30000000 /dev/zero > big; rm big");
    expect(full.stderr).toContain("No space left");
    context.skip(await lacksCgroups(), NO_LIMITS);
    expect((await sh(sandbox, "exec dd if=/dev/zero of=/dev/null bs=400M count=1")).exitCode).toBe(137);
  });

  it("limits processes, and still ends a command that has used them all", async (context) => {
    context.skip(await lacksCgroups(), NO_LIMITS);
    const script = 'sh -c "for i in $(seq -s " " 100); do sleep 600 & done"; exec sleep 600';
    const result = await sh(sandbox, script, [], { timeoutSeconds: 3 });
    expect(result).toMatchObject({ timedOut: true, stderr: expect.stringMatching(/fork/i) });
    expect((await sh(sandbox, "cat /proc/[0-9]*/comm")).stdout).not.toContain("sleep");
  });

  it("keeps the harness, scratch, downloads and the user's variables out of the image", async () => {
    const docker = connect();
    const { Image } = await containerOf(sandbox).inspect();
    const image = docker.getImage(Image);
    expect(JSON.stringify([await image.inspect(), await image.history()])).not.toContain("hunter2");

    const bare = await docker.createContainer({ Image, HostConfig: { NetworkMode: "none" } });
    const has = (path: string) => bare.infoArchive({ path }).then(Boolean, () => false);
    const { layer, harness, scratch } = sandbox.paths;
    const found = await Promise.all([`${layer}/kept`, `${harness}/sandbox`, `${scratch}/temporary`].map(has));
    await bare.remove();
    expect(found).toEqual([true, false, false]);
  });

  it("names the base image by its digest, and makes a new layer when a tag has moved", async () => {
    expect(build.base).toEqual({ name: expect.any(String), digest: expect.stringMatching(/^sha256:[0-9a-f]{64}$/) });
    const docker = connect();
    const repo = `perfmine-test-${process.pid}`;
    const other = await newEngine("docker", { base_image: `${repo}:moving` });
    const keys = [];
    try {
      for (const image of [layer.base?.name ?? "", (await containerOf(sandbox).inspect()).Image]) {
        await docker.getImage(image).tag({ repo, tag: "moving" });
        keys.push((await other.image(layerSpec("same"), noSteps)).key);
      }
    } finally {
      await other.clean(true);
      await docker.getImage(`${repo}:moving`).remove();
    }
    expect(keys[0]).not.toBe(keys[1]);
  });

  it("copies the CA bundle in for downloads", async () => {
    const ca_bundle = join(scratchDirectory(), "company.pem");
    writeFileSync(ca_bundle, "certificates");
    const trusting = await newEngine("docker", { ca_bundle }, workspace);
    const result = await withSandbox(trusting, layer, (s) => sh(s, 'cat "$SSL_CERT_FILE"'), { network: true });
    expect(result.stdout).toBe("certificates");
  });

  it("never takes a container that was killed for a command that failed", async () => {
    await withSandbox(engine, build, async (doomed) => {
      const running = expect(sh(doomed, "touch began; sleep 600")).rejects.toThrow(InfrastructureError);
      await expect.poll(() => doomed.readFile(`${doomed.paths.scratch}/began`), { timeout: 60_000 }).not.toBeNull();
      await containerOf(doomed).kill();
      await running;
      await expect(sh(doomed, "true")).rejects.toThrow(InfrastructureError);
    });
  });

  it("leaves no container or volume after a failed image and a close", async () => {
    const own = await newEngine("docker");
    let label = "";
    let volumes: string[] = [];
    const failing = own.image(layerSpec("failing"), async (s) => {
      const { Config, Mounts } = await containerOf(s).inspect();
      label = `${WORKSPACE_LABEL}=${Config.Labels[WORKSPACE_LABEL]}`;
      volumes = Mounts.filter(({ Destination }) => Destination !== s.paths.cache).flatMap(({ Name }) => Name ?? []);
      expect(volumes).toHaveLength(2);
      throw new Error("it broke");
    });
    await expect(failing).rejects.toThrow("it broke");
    await own.close();
    const filters = { label: [label] };
    expect(await connect().listContainers({ all: true, filters })).toEqual([]);
    expect((await connect().listVolumes()).Volumes?.filter(({ Name }) => volumes.includes(Name)) ?? []).toEqual([]);
  });
});
