// What each kind of container holds and may do.

import { Readable } from "node:stream";
import type Docker from "dockerode";
import { pack } from "tar-stream";
import type { SandboxPaths } from "../contract.js";
import type { SandboxSettings } from "../settings.js";

export const PATHS: SandboxPaths = {
  layer: "/opt/perfmine/layer",
  build: "/opt/perfmine/build",
  harness: "/opt/perfmine/harness",
  scratch: "/scratch",
  cache: "/opt/perfmine/cache",
};

export const TOOLS_PATH = "/opt/perfmine/tools";

export const WORKSPACE_LABEL = "perfmine.workspace";
/** `layer`, `tools` or `build` on an image, `harness`, `scratch` or `downloads` on a volume. */
export const ROLE_LABEL = "perfmine.role";

const NOBODY = 65534;
/** Not the user of commands, so that an agent's `pkill python` does not cut it off from its model. */
export const RELAY_USER = "65533:65533";

/** The folders that a writable container needs. A new volume belongs to root until it is opened up. */
export function listFolders(role: Role): ArchiveEntry[] {
  const scratch = { name: PATHS.scratch.slice(1), mode: 0o1777 };
  if (role === "tools") return [scratch, { name: TOOLS_PATH.slice(1) }];
  if (role !== "layer") return [scratch];
  return [scratch, { name: PATHS.layer.slice(1) }, { name: PATHS.build.slice(1), owner: NOBODY }];
}

/** What a container is for. This alone decides what it may do. */
export type Role = "layer" | "tools" | "build" | "resolve" | "run" | "work";

export const RIGHTS = {
  layer: { network: true, root: true, writable: true },
  tools: { network: true, root: true, writable: true },
  build: { network: false, root: false, writable: true },
  // It shares the download cache with layers, so it has their user id, but none of root's capabilities.
  resolve: { network: true, root: true, writable: false },
  run: { network: false, root: false, writable: false },
  work: { network: false, root: false, writable: true },
} satisfies Record<Role, Record<string, boolean>>;

interface ContainerPlan {
  image: string;
  role: Role;
  cores: number[] | null;
  dedicated: boolean;
  isPodman?: boolean;
  workspaceId: string;
  harnessVolume: string;
  downloadsVolume: string | null;
  /** As `NAME:ADDRESS`. */
  hosts: string[];
}

export function makeLabels(workspaceId: string, role: string): Record<string, string> {
  return { [WORKSPACE_LABEL]: workspaceId, [ROLE_LABEL]: role };
}

/** Holds none of the user's variables, since a commit would copy them into the image. */
export function toContainerOptions(plan: ContainerPlan, settings: SandboxSettings): Docker.ContainerCreateOptions {
  const { network, root, writable } = RIGHTS[plan.role];
  const user = root ? 0 : NOBODY;
  // Podman refuses an owner. Under Docker a mode is not enough, since an older runc replaces it with the mount point's.
  const access = plan.isPodman ? "mode=1777" : `uid=${user},gid=${user}`;
  const temporary = `rw,exec,nosuid,nodev,${access},size=${settings.scratch_mb}m`;
  const memory = settings.memory_mb * 2 ** 20;
  return {
    ...(settings.platform && { platform: settings.platform }),
    Image: plan.image,
    Entrypoint: [""],
    Cmd: ["/usr/bin/env", "PERFMINE_JOB=keeper", "/bin/sh", `${PATHS.harness}/sandbox/keeper.sh`],
    User: `${user}:${user}`,
    WorkingDir: "/",
    Labels: makeLabels(plan.workspaceId, plan.role),
    Healthcheck: { Test: ["NONE"] },
    OpenStdin: true,
    StdinOnce: true,
    HostConfig: {
      AutoRemove: true,
      Init: !plan.dedicated,
      LogConfig: { Type: "none", Config: {} },
      NetworkMode: network ? (settings.build_network ?? "default") : "none",
      ExtraHosts: plan.hosts,
      ReadonlyRootfs: !writable,
      // A system package manager needs the usual capabilities.
      CapDrop: root && writable ? ["NET_RAW", "MKNOD"] : ["ALL"],
      SecurityOpt: ["no-new-privileges"],
      Memory: memory,
      MemorySwap: memory,
      PidsLimit: settings.max_processes,
      Ulimits: [{ Name: "core", Soft: 0, Hard: 0 }],
      CpusetCpus: plan.cores?.join(","),
      Tmpfs: { "/tmp": temporary, ...(!writable && { [PATHS.scratch]: temporary }) },
      Mounts: [
        { ...mountVolume(plan.harnessVolume, PATHS.harness, makeLabels(plan.workspaceId, "harness")), ReadOnly: true },
        // Installers unpack more than fits in memory. A volume with no name goes with its container.
        ...(writable ? [mountVolume("", PATHS.scratch, makeLabels(plan.workspaceId, "scratch"))] : []),
        ...(plan.downloadsVolume ? [mountVolume(plan.downloadsVolume, PATHS.cache, {})] : []),
      ],
    },
  };
}

export function mountVolume(name: string, target: string, Labels: Record<string, string>): Docker.MountSettings {
  const VolumeOptions = { NoCopy: false, Labels, DriverConfig: { Name: "local", Options: {} } };
  return { Type: "volume", Source: name, Target: target, VolumeOptions };
}

export interface ArchiveEntry {
  name: string;
  /** A directory has none. */
  content?: Buffer;
  mode?: number;
  owner?: number;
}

/** Dated by the clock, as files written in place would be, because bytecode caches and `make` compare dates. */
export function packTar(entries: ArchiveEntry[]): Readable {
  const tar = pack();
  for (const { name, content, mode, owner = 0 } of entries) {
    const header = { name, uid: owner, gid: owner };
    if (content) tar.entry({ ...header, mode: mode ?? 0o644 }, content);
    else tar.entry({ ...header, mode: mode ?? 0o755, type: "directory" });
  }
  tar.finalize();
  return Readable.from(tar);
}
