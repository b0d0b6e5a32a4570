import { execa } from "execa";
import { onTestFinished } from "vitest";
import { serveRegistry } from "../../scripts/image-registry.js";
import { scratchDirectory } from "./repository.js";

export const registryAvailable = !(await execa("docker-registry", ["--version"], { reject: false })).failed;
if (!registryAvailable) console.warn("Skipping the test that needs docker-registry, which is not on the PATH.");

/** A real image registry on loopback, which ends with the test. Returns its host. */
export async function startRegistry(): Promise<string> {
  const { host, stop } = await serveRegistry(scratchDirectory());
  onTestFinished(stop);
  return host;
}
