import { mkdir, realpath } from "node:fs/promises";
import { hostname } from "node:os";
import { InputError, messageOf } from "../errors.js";
import { hashOf } from "../store/hash.js";
import type { Engine, EngineKind } from "./contract.js";
import { LocalEngine } from "./local/engine.js";
import { type SandboxSettings, withFallbacks } from "./settings.js";

export { type SandboxSettings, sandboxIdentity, sandboxSettingsSchema } from "./settings.js";

/** Nothing is contacted yet: `inspect` checks that the engine works. */
export async function createEngine(
  kind: EngineKind,
  settings: SandboxSettings,
  workspaceDirectory: string,
): Promise<Engine> {
  const workspace = await mkdir(workspaceDirectory, { recursive: true }).then(
    () => realpath(workspaceDirectory),
    (error) => {
      throw new InputError(`Cannot use ${workspaceDirectory} as the workspace: ${messageOf(error)}`);
    },
  );
  const workspaceId = workspaceIdOf(workspace);
  if (kind === "local") return new LocalEngine(withFallbacks(settings), workspace, workspaceId);
  // dockerode takes a few tenths of a second to load.
  const { DockerEngine } = await import("./docker/engine.js");
  return new DockerEngine(withFallbacks(settings), workspaceId);
}

/** Marks what a workspace made. It covers the host because several machines may share one Docker engine. */
export function workspaceIdOf(realPath: string): string {
  return hashOf([hostname(), realPath]).slice(0, 10);
}
