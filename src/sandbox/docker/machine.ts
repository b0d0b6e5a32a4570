// Describes the machine that the Docker engine runs on.

import { cpus, hostname } from "node:os";
import { promisify } from "node:util";
import type Docker from "dockerode";
import { z } from "zod";
import { InfrastructureError, messageOf } from "../../errors.js";
import type { Machine } from "../contract.js";
import { listOwnCores } from "../host.js";
import { TIMED_OUT, within } from "../process.js";
import { ask, unreachable } from "./client.js";

const ANSWER_SECONDS = 30;

const answersSchema = z.tuple([
  z.object({
    Name: z.string(),
    NCPU: z.number(),
    MemTotal: z.number(),
    DockerRootDir: z.string(),
    DriverStatus: z.array(z.array(z.string())).catch([]),
    CPUSet: z.boolean().default(false),
    /** Only Podman has this key. */
    Rootless: z.boolean().optional(),
  }),
  z.object({ Os: z.string(), Arch: z.string() }),
]);

export interface Host {
  machine: Machine;
  /** Where the engine keeps its images, if that is on this machine's file system. */
  dataDirectory: string | null;
  /** Its images then lie in containerd's own folder, which it does not name. */
  usesContainerd?: boolean;
  isSnap?: boolean;
  isPodman?: boolean;
  /** The cores that containers may be given. Null if the engine cannot confine them, as a rootless one may not. */
  usableCores: number[] | null;
}

/** With `chosen`, containers are for that platform, whatever the engine's own. */
export async function describeHost(docker: Docker, chosen: string | null = null): Promise<Host> {
  const answers = await within(ANSWER_SECONDS, Promise.all([docker.info(), docker.version()])).catch((error) => {
    throw unreachable(messageOf(error).trim());
  });
  if (answers === TIMED_OUT) throw unreachable(`no answer in ${ANSWER_SECONDS} s`);
  const parsed = answersSchema.safeParse(answers);
  if (!parsed.success) throw unreachable("what answered is not one");
  const [info, version] = parsed.data;
  if (version.Os !== "linux") {
    throw new InfrastructureError(`Docker runs ${version.Os} containers. Switch it to Linux containers.`);
  }
  // The engine does not name its processor. One behind a socket file shares ours, even from a virtual machine.
  const nearby = Boolean((docker.modem as { socketPath?: unknown }).socketPath);
  const here = nearby && info.Name === hostname();
  const own = here ? await listOwnCores() : [];
  const usable = own.length > 0 && own.length <= info.NCPU ? own : Array.from({ length: info.NCPU }, (_, core) => core);
  const native = `${version.Os}/${version.Arch}`;
  const confines = info.Rootless ? (await listPodmanControllers(docker)).includes("cpuset") : info.CPUSet;
  return {
    machine: {
      sandbox: "docker",
      platform: chosen ?? native,
      cpu: (nearby && cpus()[0]?.model.trim()) || "unknown",
      cores: info.NCPU,
      memory_mb: Math.round(info.MemTotal / 2 ** 20),
      ...(chosen !== null && chosen !== native && { emulated: true }),
    },
    dataDirectory: here ? info.DockerRootDir : null,
    usesContainerd: info.DriverStatus.flat().includes("io.containerd.snapshotter.v1"),
    isSnap: info.DockerRootDir.startsWith("/var/snap/"),
    isPodman: info.Rootless !== undefined,
    usableCores: confines ? usable : null,
  };
}

const podmanSchema = z.object({ host: z.object({ cgroupControllers: z.array(z.string()) }) });

/** Those that this user may use. To Docker's question, Podman answers with what the kernel has. */
async function listPodmanControllers(docker: Docker): Promise<string[]> {
  const call = { path: "/v4.0.0/libpod/info", method: "GET", statusCodes: { 200: true } };
  const answer = await ask("describe itself", promisify(docker.modem.dial.bind(docker.modem))(call), ANSWER_SECONDS);
  return podmanSchema.safeParse(answer).data?.host.cgroupControllers ?? [];
}

/** For a container that did not start. Without `no-new-privileges` it would, but its code could then become root. */
export function blameSnap(error: Error): InfrastructureError {
  return new InfrastructureError(
    `${error.message}\nThis Docker is a snap, whose AppArmor profile refuses containers that can gain no privileges. ` +
      "Replace it with your distribution's package (`sudo snap remove docker`, `sudo apt install docker.io`).",
    { cause: error },
  );
}

/** The last `count` usable cores, since the first takes most interrupts. Null leaves a container unconfined. */
export function chooseCores({ usableCores, machine }: Host, count = machine.cores): number[] | null {
  const cores = usableCores?.slice(-count) ?? null;
  return cores?.length === machine.cores ? null : cores;
}
