import { z } from "zod";
import type { EngineKind } from "./contract.js";

export const sandboxSettingsSchema = z.strictObject({
  base_image: z
    .string()
    .min(1)
    .nullable()
    .default(null)
    .describe(
      "The Docker image to build on, in place of the language's own, such as `python:3.12-slim-bookworm`. `{name}` and `{tag}` stand for the parts of that one, as in `mirror.example/{name}:{tag}`. It needs `sh`, `env`, `tar`, `head` and `python3`.",
    ),
  platform: z
    .string()
    .regex(/^linux\/[a-z\d]+$/, "must be like linux/amd64 or linux/arm64")
    .nullable()
    .default(null)
    .describe(
      "The platform for Docker, such as `linux/amd64`. Null is the engine's own. Any other is emulated, which changes what is fast.",
    ),
  build_network: z
    .string()
    .min(1)
    .nullable()
    .default(null)
    .describe(
      "The Docker network on which dependencies are downloaded. `host` reaches a proxy on localhost. Null is the engine's default.",
    ),
  ca_bundle: z
    .string()
    .min(1)
    .nullable()
    .default(null)
    .describe(
      "A PEM file of all the certificate authorities that downloads and allowed hosts need. Without it, the local sandbox passes on `SSL_CERT_FILE` and the like.",
    ),
  download_variables: z
    .array(z.string().regex(/^[A-Za-z_]\w*$/))
    .default([])
    .describe("The names of more environment variables that downloads need."),
  memory_mb: z
    .int()
    .min(64)
    .default(4096)
    .describe(
      "The memory of one container, with no swap. A command that needs more exits with 137. Scoring uses each task's own limit unless you set this.",
    ),
  max_processes: z.int().min(32).default(1024).describe("The most processes and threads in one container."),
  scratch_mb: z
    .int()
    .min(16)
    .default(2048)
    .describe("The size of a container's working folder, and of its `/tmp`. Both count towards its memory."),
  min_free_disk_mb: z
    .int()
    .min(0)
    .default(1024)
    .describe(
      "With less free disk space than this, no image is built. The work is left to be tried again, and nothing is dropped.",
    ),
});
export type SandboxSettings = z.infer<typeof sandboxSettingsSchema>;

/** What describes a machine rather than a pipeline may come from the environment. */
export function withFallbacks(settings: SandboxSettings): SandboxSettings {
  return {
    ...settings,
    base_image: settings.base_image ?? (process.env.PERFMINE_BASE_IMAGE || null),
    build_network: settings.build_network ?? (process.env.PERFMINE_BUILD_NETWORK || null),
    ca_bundle: settings.ca_bundle ?? (process.env.PERFMINE_CA_BUNDLE || null),
  };
}

/** The image that takes the place of `asked`, such as `python:3.12-slim`. */
export function chooseImage(base_image: string | null, asked: string): string {
  const [, name = asked, tag = "latest"] = /^(.+):([^:/]+)$/.exec(asked) ?? [];
  return base_image?.replaceAll("{name}", name).replaceAll("{tag}", tag) ?? asked;
}

/** What an outcome depends on. How downloads travel is no part of it, and the local sandbox enforces no limits. */
export function identifySandbox(kind: EngineKind, settings: SandboxSettings): Record<string, string | number | null> {
  if (kind === "local") return { kind };
  const { base_image, platform, memory_mb, max_processes, scratch_mb } = withFallbacks(settings);
  return { kind, base_image, memory_mb, max_processes, scratch_mb, ...(platform && { platform }) };
}
