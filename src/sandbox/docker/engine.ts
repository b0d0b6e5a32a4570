import { statfs } from "node:fs/promises";
import type Docker from "dockerode";
import { InfrastructureError, InputError } from "../../errors.js";
import { hashJson } from "../../store/hash.js";
import { WorkTracker } from "../base-sandbox.js";
import {
  CAPABILITIES,
  type Cache,
  type Engine,
  type Image,
  type ImageSpec,
  type Machine,
  type Sandbox,
  type StartOptions,
  withSandbox,
} from "../contract.js";
import { caVariables, downloadVariables, readCaBundle } from "../downloads.js";
import { requireFreeSpace } from "../host.js";
import { hideLogins, LoginProxy } from "../network/logins.js";
import { createProxy } from "../network/proxy.js";
import { chooseImage, type SandboxSettings } from "../settings.js";
import { type BaseImage, findBaseImage } from "./base-image.js";
import { ask, connect, findImage } from "./client.js";
import {
  listFolders,
  makeLabels,
  PATHS,
  packTar,
  RIGHTS,
  ROLE_LABEL,
  type Role,
  TOOLS_PATH,
  toContainerOptions,
} from "./container.js";
import { CA_BUNDLE_PATH, createHarnessVolume } from "./harness.js";
import { blameSnap, chooseCores, describeHost, type Host } from "./machine.js";
import { filterByWorkspace, listCaches, removeImage, removeImages, removeLayers, removeVolume } from "./removal.js";
import { DockerSandbox, removeContainer } from "./sandbox.js";
import { DockerLayers } from "./transfer.js";

const COMMIT_SECONDS = 1800;
/** Ends the key of an image that has the level `tools`. */
const WITH_TOOLS = "-tools";

/** Makes an image by running its steps in a container and committing that, so nothing is quoted into a Dockerfile. */
export class DockerEngine implements Engine {
  readonly kind = "docker";
  readonly capabilities = CAPABILITIES.docker;
  readonly layers: DockerLayers;
  private readonly docker: Docker = connect();
  private readonly activity = new WorkTracker();
  private readonly bases = new Map<string, Promise<BaseImage>>();
  private host: Host | undefined;
  /** A layer of which a container can be started, to look at a disk that is out of sight. */
  private lastLayer: Image | undefined;
  private harness: Promise<string> | undefined;

  constructor(
    private readonly settings: SandboxSettings,
    private readonly workspaceId: string,
  ) {
    this.layers = new DockerLayers({
      docker: this.docker,
      workspaceId,
      nameImage: (image) => this.nameImage(image),
      platform: async () => (await this.inspect()).platform,
      bare: (baseImage) =>
        this.image({ level: "layer", key: hashJson(["bare", baseImage]), baseImage }, async () => {}),
    });
  }

  async inspect(): Promise<Machine> {
    this.activity.assertOpen();
    this.host = await describeHost(this.docker, this.settings.platform);
    if (this.lastLayer && (await this.freeBytesOnHost()) === null)
      await withSandbox(this, this.lastLayer, (sandbox) => this.checkDisk(sandbox));
    else await this.checkDisk(null);
    if (this.settings.ca_bundle) await readCaBundle(this.settings.ca_bundle);
    return this.host.machine;
  }

  async image(spec: ImageSpec, steps: (sandbox: Sandbox) => Promise<void>, cpuset?: number[]): Promise<Image> {
    this.activity.assertOpen();
    const image = (spec.level === "layer" && this.layers.findLayer(spec)) || (await this.make(spec, steps, cpuset));
    if (spec.level === "layer") this.layers.noteLayer(image, spec);
    else this.layers.noteAbove(image, spec.layer);
    if (spec.level === "layer") this.lastLayer = image;
    return image;
  }

  start(image: Image, options: StartOptions = {}): Promise<Sandbox> {
    return this.launch(this.nameImage(image), options.network ? "resolve" : options.writable ? "work" : "run", options);
  }

  async discardBuilds(only?: Image[]): Promise<void> {
    this.activity.assertOpen();
    if (!only) await removeImages(this.docker, this.workspaceId, "build");
    for (const image of only ?? []) await removeImage(this.docker, this.nameImage(image), false);
  }

  async listCores(): Promise<number[]> {
    return (await this.describe()).usableCores ?? [];
  }

  async clean(all: boolean): Promise<{ sandboxes: number; images: number }> {
    this.activity.assertOpen();
    const containers = await ask(
      "list containers",
      this.docker.listContainers({ all: true, ...filterByWorkspace(this.workspaceId) }),
    );
    await Promise.all(containers.map(({ Id }) => removeContainer(this.docker.getContainer(Id))));
    let images = await removeImages(this.docker, this.workspaceId, "build");
    if (all) images += await removeLayers(this.docker, this.workspaceId);
    this.harness = undefined;
    this.lastLayer = undefined;
    const { Volumes } = await ask("list volumes", this.docker.listVolumes(filterByWorkspace(this.workspaceId)));
    for (const { Name, Labels } of Volumes ?? []) {
      if (all || Labels[ROLE_LABEL] !== "downloads") await removeVolume(this.docker, Name);
    }
    return { sandboxes: containers.length, images };
  }

  caches(): Promise<Cache[]> {
    return listCaches(this.docker, this.workspaceId);
  }

  async requireOwnCores(): Promise<void> {
    const { dataDirectory, usableCores } = await this.describe();
    if (dataDirectory !== null && usableCores !== null) return;
    throw new InputError(
      "--cores needs a Docker engine on this very machine that can confine containers. Leave it out.",
    );
  }

  async close(): Promise<void> {
    await this.activity.close();
    // If the engine has gone, the volume waits for `clean`.
    await this.harness?.then((name) => removeVolume(this.docker, name)).catch(() => {});
    this.harness = undefined;
  }

  private async make(spec: ImageSpec, steps: (sandbox: Sandbox) => Promise<void>, cpuset?: number[]): Promise<Image> {
    const { parent, parentKey = parent, base } = await this.findParent(spec);
    const tools = spec.level === "tools" || parent.endsWith(WITH_TOOLS);
    const { repository } = spec;
    const hash = hashJson([spec.key, parentKey, ...(spec.level === "layer" && repository ? [repository] : [])]);
    const image = { key: `${spec.level}-${hash.slice(0, 24)}${tools ? WITH_TOOLS : ""}`, base };
    return this.activity.image(image.key, async () => {
      if (await findImage(this.docker, this.nameImage(image))) return image;
      const sandbox = await this.launch(parent, spec.level, { cpuset, repository });
      try {
        // Asking a container costs a command, which only a layer is large enough to deserve.
        await this.checkDisk(spec.level === "build" ? null : sandbox);
        await steps(sandbox).catch(async (error) => {
          // A step that failed on a full disk says nothing about the repository.
          await this.checkDisk(sandbox);
          throw error;
        });
        this.activity.assertOpen();
        const name = { repo: `perfmine-${this.workspaceId}`, tag: image.key };
        await ask("save an image", sandbox.container.commit({ ...name, changes: 'CMD ["/bin/sh"]' }), COMMIT_SECONDS);
        return image;
      } finally {
        await sandbox.close();
      }
    });
  }

  private async findParent(spec: ImageSpec): Promise<{ parent: string; parentKey?: string; base: Image["base"] }> {
    if (spec.level !== "layer") return { parent: this.nameImage(spec.layer), base: spec.layer.base };
    const name = chooseImage(this.settings.base_image, spec.baseImage);
    const loaded = this.layers.findBase(spec.baseImage) ?? this.layers.findBase(name);
    if (loaded) return { parent: this.nameImage(loaded), base: loaded.base };
    const { platform } = (await this.describe()).machine;
    const search = this.bases.get(name) ?? findBaseImage(this.docker, name, platform);
    this.bases.set(name, search);
    const { id, key, digest } = await search.finally(() => this.bases.delete(name));
    return { parent: id, parentKey: key, base: { name, digest } };
  }

  private launch(image: string, role: Role, wishes: StartOptions = {}): Promise<DockerSandbox> {
    return this.activity.start(async () => {
      const { settings, workspaceId } = this;
      const { network, writable } = RIGHTS[role];
      const downloads = network ? await prepareDownloads(settings) : null;
      const proxy = (await createProxy(wishes, settings)) ?? downloads?.logins ?? null;
      const harnessVolume = await this.harnessVolume(image);
      const downloadsVolume = network ? await this.downloadsVolume(wishes.repository) : null;
      const host = await this.describe();
      const cores = wishes.cpuset ?? chooseCores(host, wishes.cores);
      const dedicated = wishes.dedicated ?? false;
      const hosts = downloads?.logins?.hosts ?? [];
      const plan = { image, role, cores, dedicated, workspaceId, harnessVolume, downloadsVolume, hosts };
      const options = toContainerOptions({ ...plan, isPodman: host.isPodman }, settings);
      const container = await ask("create a container", this.docker.createContainer(options));
      try {
        if (writable) {
          await ask("create folders", container.putArchive(packTar(listFolders(role)), { path: "/" }));
        }
        const trust = settings.ca_bundle ? caVariables(CA_BUNDLE_PATH) : {};
        const variables = { ...downloads?.variables, ...((network || proxy) && trust) };
        const paths = role === "tools" || image.endsWith(WITH_TOOLS) ? { ...PATHS, tools: TOOLS_PATH } : PATHS;
        return await DockerSandbox.start(container, { paths, variables, dedicated, proxy });
      } catch (error) {
        await removeContainer(container);
        throw host.isSnap && error instanceof InfrastructureError ? blameSnap(error) : error;
      }
    });
  }

  private harnessVolume(image: string): Promise<string> {
    this.harness ??= createHarnessVolume(this.docker, image, this.workspaceId, this.settings.ca_bundle).catch(
      (error) => {
        this.harness = undefined;
        throw error;
      },
    );
    return this.harness;
  }

  /** The host's folders are out of reach, so workspaces that name one cache folder share one volume instead. */
  private async downloadsVolume(repository?: string): Promise<string> {
    const shared = process.env.PERFMINE_CACHE_DIR;
    const owner = shared ? `shared-${hashJson(shared).slice(0, 10)}` : this.workspaceId;
    const own = repository && !shared ? `-${hashJson(repository).slice(0, 10)}` : "";
    const Name = `perfmine-${owner}-downloads${own}`;
    await ask("create a volume", this.docker.createVolume({ Name, Labels: makeLabels(owner, "downloads") }));
    return Name;
  }

  private async describe(): Promise<Host> {
    this.host ??= await describeHost(this.docker, this.settings.platform);
    return this.host;
  }

  /** The disk of an engine in a virtual machine can be seen only from one of its containers. */
  private async checkDisk(sandbox: Sandbox | null): Promise<void> {
    const free = (await this.freeBytesOnHost()) ?? (sandbox && (await readFreeBytes(sandbox)));
    if (free !== null) requireFreeSpace(free, "Docker's storage", this.settings.min_free_disk_mb);
  }

  private async freeBytesOnHost(): Promise<number | null> {
    const { dataDirectory, usesContainerd } = await this.describe();
    const disk = dataDirectory === null || usesContainerd ? null : await statfs(dataDirectory).catch(() => null);
    return disk && disk.bavail * disk.bsize;
  }

  private nameImage({ key }: Pick<Image, "key">): string {
    return `perfmine-${this.workspaceId}:${key}`;
  }
}

async function prepareDownloads(settings: SandboxSettings) {
  const given = downloadVariables(settings);
  const hidden = hideLogins(given);
  if (hidden.indexes.length + hidden.proxies.length === 0) return { variables: hidden.variables, logins: null };
  const ca = settings.ca_bundle ? await readCaBundle(settings.ca_bundle) : undefined;
  return { variables: hidden.variables, logins: new LoginProxy(hidden, given, ca) };
}

async function readFreeBytes(sandbox: Sandbox): Promise<number | null> {
  const result = await sandbox.exec(["df", "-Pk", "/"], { timeoutSeconds: 60 }).catch((error) => {
    if (error instanceof InfrastructureError) return null;
    throw error;
  });
  const kilobytes = /(\d+)\s+\d+%/.exec(result?.stdout ?? "")?.[1];
  return kilobytes === undefined ? null : Number(kilobytes) * 1024;
}
