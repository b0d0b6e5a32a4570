// Reaches the Docker engine, and turns its failures into ours.

import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { type Duplex, PassThrough, type Readable } from "node:stream";
import { finished } from "node:stream/promises";
import Docker from "dockerode";
import { z } from "zod";
import { InfrastructureError, messageOf } from "../../errors.js";
import { sha256 } from "../../store/hash.js";
import { TIMED_OUT, within } from "../process.js";

export function connect(): Docker {
  try {
    return new Docker(readConnectionOptions());
  } catch (error) {
    throw unreachable(messageOf(error));
  }
}

export function unreachable(reason: string): InfrastructureError {
  const remedy = reason.startsWith("connect EACCES")
    ? "This user may not use it. Join its group with `sudo usermod -aG docker $USER`, and log in again."
    : "Start Docker or set DOCKER_HOST.";
  return new InfrastructureError(
    `Cannot reach a Docker engine (${reason}). ${remedy} ` +
      "For code that you trust, `--sandbox local` runs it directly on this machine.",
  );
}

/** Awaits a call to the engine. Every failure, silence included, becomes an InfrastructureError. */
export async function ask<T>(action: string, call: Promise<T>, seconds = 300): Promise<T> {
  const answer = await within(seconds, call).catch((error: NodeJS.ErrnoException) => {
    if (error.syscall === "connect" || error.syscall === "getaddrinfo") throw unreachable(error.message);
    throw new InfrastructureError(`Docker could not ${action}: ${messageOf(error).trim()}`, { cause: error });
  });
  if (answer === TIMED_OUT) throw new InfrastructureError(`Docker did not ${action} within ${seconds} s`);
  return answer;
}

const eventSchema = z.object({
  error: z.string().optional(),
  errorDetail: z.object({ message: z.string().optional() }).optional(),
});

/** To a pull or a load, the engine answers 200 and reports a failure inside the stream. */
export async function followProgress(stream: Readable, onProgress: () => void = () => {}): Promise<void> {
  try {
    for await (const line of createInterface({ input: stream })) {
      onProgress();
      const event = eventSchema.parse(JSON.parse(line.trim() || "{}"));
      const failure = event.errorDetail?.message ?? event.error;
      if (failure) throw new Error(failure);
    }
  } finally {
    stream.on("error", () => {}).destroy();
  }
}

export const NOT_FOUND = 404;
export const CONFLICT = 409;

/** Null where the engine answers with one of the given statuses. */
export async function unless<T>(statuses: number[], call: Promise<T>): Promise<T | null> {
  try {
    return await call;
  } catch (error) {
    if (statuses.includes((error as { statusCode?: number }).statusCode ?? 0)) return null;
    throw error;
  }
}

/** An image's name as Docker gives it. Podman spells out the registry. */
export function shortenName(name: string): string {
  return name.replace(/^docker\.io\/library\//, "");
}

export function findImage(docker: Docker, name: string): Promise<Docker.ImageInspectInfo | null> {
  return ask(`look for ${name}`, unless([NOT_FOUND], docker.getImage(name).inspect()));
}

/** Some things can be done only through a container. This one is never started. */
export async function withIdleContainer(
  docker: Docker,
  options: Docker.ContainerCreateOptions,
  use: (container: Docker.Container) => Promise<unknown>,
): Promise<void> {
  const container = await ask("create a container", docker.createContainer(options));
  await use(container).finally(() => ask("remove a container", unless([NOT_FOUND], container.remove({ v: true }))));
}

const configSchema = z.object({ currentContext: z.string().optional() });
const contextSchema = z.object({ Endpoints: z.object({ docker: z.object({ Host: z.string() }) }) });

/** Where the `docker` command would connect. dockerode reads DOCKER_HOST itself, but knows nothing of contexts. */
export function readConnectionOptions(env: NodeJS.ProcessEnv = process.env): Docker.DockerOptions {
  if (env.DOCKER_HOST) return {};
  const directory = env.DOCKER_CONFIG || join(homedir(), ".docker");
  const name = env.DOCKER_CONTEXT || readJson(join(directory, "config.json"), configSchema)?.currentContext;
  if (!name || name === "default") return {};

  const context = readJson(join(directory, "contexts", "meta", sha256(name), "meta.json"), contextSchema);
  if (!context) throw new Error(`the Docker context "${name}" does not exist`);
  const { Host } = context.Endpoints.docker;
  const socketPath = /^(?:unix|npipe):\/\/(.+)/.exec(Host)?.[1];
  if (socketPath) return { socketPath };

  const { protocol, hostname: host, port, username } = new URL(Host);
  if (protocol === "ssh:") {
    return { protocol: "ssh", host, port: port || 22, username, sshOptions: { agent: env.SSH_AUTH_SOCK } };
  }
  const [ca, cert, key] = ["ca", "cert", "key"]
    .map((file) => join(directory, "contexts", "tls", sha256(name), "docker", `${file}.pem`))
    .map((path) => (existsSync(path) ? readFileSync(path) : undefined));
  const secure = Boolean(ca ?? cert);
  return { protocol: secure ? "https" : "http", host, port: port || (secure ? 2376 : 2375), ca, cert, key };
}

function readJson<T>(path: string, schema: z.ZodType<T>): T | null {
  if (!existsSync(path)) return null;
  try {
    return schema.parse(JSON.parse(readFileSync(path, "utf8").trim() || "{}"));
  } catch {
    throw new Error(`${path} is not a valid Docker configuration`);
  }
}

/**
 * Splits the one connection on which the engine carries a process's three streams. `ended` resolves when it has closed,
 * in whatever way, and all its output has been read.
 */
export function splitStreams(modem: Docker["modem"], connection: Duplex) {
  const stdout = new PassThrough();
  const stderr = new PassThrough();
  modem.demuxStream(connection, stdout, stderr);
  const ended = finished(
    connection.on("error", () => {}),
    { writable: false },
  )
    .catch(() => {})
    .then(async () => {
      connection.destroy();
      await Promise.all([stdout, stderr].map((output) => finished(output.end())));
    });
  return { stdin: connection, stdout, stderr, ended };
}
