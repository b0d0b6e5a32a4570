import type { Readable } from "node:stream";
import { z } from "zod";

/** An engine's name, which is chosen, stored and shown. What it can do is in its capabilities. */
export const engineKindSchema = z.enum(["docker", "local"]);
export type EngineKind = z.infer<typeof engineKindSchema>;
export const DEFAULT_ENGINE: EngineKind = "docker";

export interface Capabilities {
  /** Commands can reach neither the user's files nor the user's processes, so they may be a stranger's. */
  isolated: boolean;
  /** A layer starts from a base image, and its steps may change that system, as by installing packages. */
  ownsSystem: boolean;
  /** In a `dedicated` sandbox, nothing that the command starts can end or stop it. */
  protectsSupervisor: boolean;
}

/** For code that has only the name: from the settings, from a stored machine, or of a worker's engine. */
export const CAPABILITIES: Record<EngineKind, Capabilities> = {
  docker: { isolated: true, ownsSystem: true, protectsSupervisor: true },
  local: { isolated: false, ownsSystem: false, protectsSupervisor: false },
};

/** Where code runs. It holds nothing that varies between two readings on one host. */
export const machineSchema = z.object({
  sandbox: engineKindSchema.describe("The kind of sandbox."),
  platform: z.string().describe("Such as `linux/amd64`."),
  cpu: z.string().describe("The processor's model."),
  cores: z.number().describe("Its number of cores."),
  memory_mb: z.number().describe("The machine's memory."),
  emulated: z
    .boolean()
    .optional()
    .describe("True if `platform` is not the processor's own, so that timings say little about a real one."),
  worker: z.string().optional().describe("The worker's name, if it took its work from a queue."),
});
export type Machine = z.infer<typeof machineSchema>;

/** A built file system. It lives on one machine, so no outcome may name it. */
export interface Image {
  key: string;
  /** The Docker image at the bottom, with its digest. Null in the local sandbox. */
  base: { name: string; digest: string } | null;
}

/**
 * Images come in two levels. A `layer` holds a toolchain and dependencies, writes to `paths.layer`, may use the
 * network, and is kept for other commits. A `build` adds one tree to a layer, writes to `paths.build`, is offline, and
 * lasts until `discardBuilds`. The key must cover all that the steps depend on; the engine adds the base image.
 *
 * `tools` may lie between the two. It is made and kept as a layer is, and writes to `paths.tools`.
 */
export type ImageSpec = LayerSpec | ({ level: "tools" | "build"; key: string; layer: Image } & ForRepository);

interface ForRepository {
  /** Set-up code can write to the download cache, so an isolated engine keeps each repository's cache and layers apart. */
  repository?: string;
}

export interface LayerSpec extends ForRepository {
  level: "layer";
  key: string;
  baseImage: string;
  /** Like `key`, but the same in every version of perfmine. A loaded layer is found by it, or else by `key`. */
  contentKey?: string;
}

/** Absolute paths inside a sandbox. `layer` and `build` are the same in every sandbox of an image. */
export interface SandboxPaths {
  layer: string;
  build: string;
  /** The package's docker/ folder. It is supplied at run time and is never part of an image. */
  harness: string;
  /** Empty at the start, writable, and never part of an image. */
  scratch: string;
  /** For downloads. It outlasts the sandbox, and exists only while a layer is made. */
  cache: string;
  /** Only in an image that has the level `tools`. */
  tools?: string;
}

export interface ExecOptions {
  cwd?: string;
  /** Added to a cleared environment that has PATH, LANG, and HOME and TMPDIR in scratch. */
  env?: Record<string, string>;
  stdin?: string | Uint8Array;
  timeoutSeconds: number;
}

export interface ExecResult {
  /** Null after a time-out. A signal gives 128 plus its number. */
  exitCode: number | null;
  timedOut: boolean;
  /** Long output keeps its head and tail. */
  stdout: string;
  stderr: string;
}

/** A long-lived process that answers each line on its input with one line on its output. */
export interface Channel {
  /** Throws InfrastructureError if the process has gone or stays silent. */
  request(line: string, timeoutSeconds: number): Promise<string>;
}

/** A command that fails is a result. A sandbox that is gone is an InfrastructureError. */
export interface Sandbox {
  readonly paths: SandboxPaths;
  /** Nothing that the command started survives a time-out. */
  exec(command: string[], options: ExecOptions): Promise<ExecResult>;
  open(command: string[], options?: Pick<ExecOptions, "cwd" | "env">): Promise<Channel>;
  /** Writes files, named relative to `directory`, which is created. A name cannot leave it. */
  writeFiles(directory: string, files: Record<string, string | Uint8Array>): Promise<void>;
  extract(directory: string, tar: Readable): Promise<void>;
  /** Null when there is no such file. */
  readFile(path: string): Promise<Buffer | null>;
  /** Ends every process in it. Safe to repeat. */
  close(): Promise<void>;
}

export interface StartOptions extends ForRepository {
  /** How many cores it may use: the last of those that perfmine itself may. All of them by default. */
  cores?: number;
  /** Which cores, out of `listCores`. It takes the place of `cores`. */
  cpuset?: number[];
  /**
   * It serves one `open` and nothing after that. In Docker that command becomes the container's first process, which
   * starts sooner, and which no other process in there can end or stop.
   */
  dedicated?: boolean;
  /** Only for resolving dependencies. It also provides `paths.cache`. */
  network?: boolean;
  /** Commands may change `paths.build`, still unprivileged. The changes go with the sandbox. */
  writable?: boolean;
  /**
   * `HOST` or `HOST:PORT`, as `parseAllowedHosts` reads them. Commands get proxy variables that lead to these hosts and
   * no others. An empty list opens nothing, but `onRefused` still hears what was asked for.
   */
  allowHosts?: string[];
  /** Called once for each host that the proxy refused, with the entry of `allowHosts` that would open it. */
  onRefused?: (host: string) => void;
  /** Called after each try to connect to an allowed host. What the host then answers is not looked at. */
  onDialed?: (host: string, reached: boolean) => void;
}

/** Describes a file of saved layers, and has to be kept with it. */
export const savedLayersSchema = z.object({
  sha256: z.string().regex(/^[0-9a-f]{64}$/),
  platform: z.string(),
  layers: z.array(
    z.object({
      /** Its name in the file. */
      image: z.string(),
      /** Null for a base image with nothing added. */
      content_key: z.string().nullable(),
      /** The base image that was asked for, and the one that was used. */
      asked_base: z.string(),
      base: z.object({ name: z.string(), digest: z.string() }),
    }),
  ),
});
export type SavedLayers = z.infer<typeof savedLayersSchema>;

/** Carries layers to a machine that has no base image, no registry and no package index. */
export interface LayerTransfer {
  /** Writes one compressed file with the layers under `images`, which this engine has returned, builds included. */
  save(images: Image[], file: string): Promise<SavedLayers>;
  /**
   * From now until it is closed, the engine answers `image` with these layers and their base images. The file is read
   * only if the workspace has not loaded it before. Throws InputError if it is damaged or for another platform.
   */
  load(saved: SavedLayers, file: string): Promise<void>;
}

/** A layer, or the downloads. It is made again when it is needed. */
export interface Cache {
  /** Its share of the disk. What several caches hold in common is divided among them. */
  bytes: number;
  /** In milliseconds. The downloads count as just used. */
  usedAt: number;
  /** False if something still needs it. */
  remove(): Promise<boolean>;
}

export interface Engine {
  readonly kind: EngineKind;
  readonly capabilities: Capabilities;
  /** Absent where images hold paths of this machine, as those of the local sandbox do. */
  readonly layers?: LayerTransfer;
  /** Checks that the engine answers and has disk space. Throws InfrastructureError with the remedy. */
  inspect(): Promise<Machine>;
  /** The image for `spec`, made by `steps` unless it exists. If `steps` throws, no image is left. */
  image(spec: ImageSpec, steps: (sandbox: Sandbox) => Promise<void>, cpuset?: number[]): Promise<Image>;
  /** In Docker it is offline, unprivileged, limited, and read-only outside scratch. */
  start(image: Image, options?: StartOptions): Promise<Sandbox>;
  /** It may be given `only` where it has `listCores`. */
  discardBuilds(only?: Image[]): Promise<void>;
  /** Those to which a sandbox can be confined. Absent or empty where none can. */
  listCores?(): Promise<number[]>;
  /** Removes what this workspace made, leftovers of a killed run included. Layers and downloads go only with `all`. */
  clean(all: boolean): Promise<{ sandboxes: number; images: number }>;
  /** Absent where the caches are not this command's to remove. */
  caches?(): Promise<Cache[]>;
  /** Throws InputError unless sandboxes keep to the cores of this process. Absent where they always do. */
  requireOwnCores?(): Promise<void>;
  /** Ends every sandbox. Calls in flight, and later ones, throw InfrastructureError. */
  close(): Promise<void>;
}

export async function withSandbox<T>(
  engine: Engine,
  image: Image,
  use: (sandbox: Sandbox) => Promise<T>,
  options?: StartOptions,
): Promise<T> {
  const sandbox = await engine.start(image, options);
  try {
    return await use(sandbox);
  } finally {
    await sandbox.close();
  }
}
