import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type Docker from "dockerode";
import { z } from "zod";
import { sha256 } from "../../store/hash.js";

const configSchema = z.object({ currentContext: z.string().optional() });
const contextSchema = z.object({ Endpoints: z.object({ docker: z.object({ Host: z.string() }) }) });

/** Where the `docker` command would connect. dockerode reads DOCKER_HOST itself, but knows nothing of contexts. */
export function connectionOptions(env: NodeJS.ProcessEnv = process.env): Docker.DockerOptions {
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
