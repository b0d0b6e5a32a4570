import { chmod, lstat, readdir, rm } from "node:fs/promises";
import { join } from "node:path";

export async function namesIn(directory: string): Promise<string[]> {
  return readdir(directory).catch((error: NodeJS.ErrnoException) => {
    if (error.code === "ENOENT") return [];
    throw error;
  });
}

/** Test suites leave read-only folders behind, which `rm` alone cannot empty. */
export async function removeTree(path: string): Promise<void> {
  try {
    await rm(path, { recursive: true, force: true });
  } catch {
    await unlock(path);
    await rm(path, { recursive: true, force: true, maxRetries: 3 });
  }
}

async function unlock(path: string): Promise<void> {
  const status = await lstat(path).catch(() => null);
  if (!status?.isDirectory()) return;
  await chmod(path, 0o700);
  for (const name of await namesIn(path)) await unlock(join(path, name));
}

/** Installers link one file into many places, so each link counts for its share. */
export async function bytesIn(path: string): Promise<number> {
  const status = await lstat(path).catch(() => null);
  if (!status?.isDirectory()) return status ? (status.blocks * 512) / status.nlink : 0;
  const inside = await Promise.all((await readdir(path).catch(() => [])).map((name) => bytesIn(join(path, name))));
  return inside.reduce((sum, bytes) => sum + bytes, status.blocks * 512);
}
