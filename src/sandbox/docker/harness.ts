import { randomUUID } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { join, posix } from "node:path";
import type Docker from "dockerode";
import { assetPath } from "../../assets.js";
import { readCaBundle } from "../downloads.js";
import { ask, withIdleContainer } from "./client.js";
import { type ArchiveEntry, makeLabels, mountVolume, PATHS, packTar } from "./container.js";

const CA_BUNDLE_NAME = "ca-bundle.pem";
export const CA_BUNDLE_PATH = `${PATHS.harness}/${CA_BUNDLE_NAME}`;

/**
 * Copies the package's docker/ folder into a new volume, and returns its name. A volume reaches an engine on another
 * machine, is filled once for all sandboxes, and is left out of every commit.
 */
export async function createHarnessVolume(
  docker: Docker,
  image: string,
  workspaceId: string,
  caBundle: string | null,
): Promise<string> {
  const entries = await readEntries(assetPath("docker"), "");
  if (caBundle) entries.push({ name: CA_BUNDLE_NAME, content: await readCaBundle(caBundle) });
  const name = `perfmine-${workspaceId}-harness-${randomUUID().slice(0, 8)}`;
  const Labels = makeLabels(workspaceId, "harness");
  // Podman would not label a volume that a container's mount makes.
  await ask("create a volume", docker.createVolume({ Name: name, Labels }));
  const HostConfig = { NetworkMode: "none", Mounts: [mountVolume(name, PATHS.harness, {})] };
  await withIdleContainer(docker, { Image: image, Cmd: ["true"], Labels, HostConfig }, (container) =>
    ask("copy the harness", container.putArchive(packTar(entries), { path: PATHS.harness })),
  );
  return name;
}

async function readEntries(root: string, folder: string): Promise<ArchiveEntry[]> {
  const entries: ArchiveEntry[] = [];
  for (const child of await readdir(join(root, folder), { withFileTypes: true })) {
    if (child.name === "__pycache__" || child.name.startsWith(".")) continue;
    const name = posix.join(folder, child.name);
    if (child.isDirectory()) entries.push({ name }, ...(await readEntries(root, name)));
    else entries.push({ name, content: await readFile(join(root, name)) });
  }
  return entries;
}
