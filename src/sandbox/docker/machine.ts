import { cpus, hostname } from "node:os";
import type Docker from "dockerode";
import { z } from "zod";
import { InfrastructureError, messageOf } from "../../errors.js";
import type { Machine } from "../contract.js";
import { TIMED_OUT, within } from "../job.js";
import { unreachable } from "./client.js";

const ANSWER_SECONDS = 30;

const answersSchema = z.tuple([
  z.object({ Name: z.string(), NCPU: z.number(), MemTotal: z.number(), DockerRootDir: z.string() }),
  z.object({ Os: z.string(), Arch: z.string() }),
]);

export interface Host {
  machine: Machine;
  /** Where the engine keeps its images, if that is on this machine's file system. */
  dataDirectory: string | null;
}

export async function describeHost(docker: Docker): Promise<Host> {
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
  return {
    machine: {
      sandbox: "docker",
      platform: `${version.Os}/${version.Arch}`,
      cpu: (nearby && cpus()[0]?.model.trim()) || "unknown",
      cores: info.NCPU,
      memory_mb: Math.round(info.MemTotal / 2 ** 20),
    },
    dataDirectory: nearby && info.Name === hostname() ? info.DockerRootDir : null,
  };
}
