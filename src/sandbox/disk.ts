import { InfrastructureError } from "../errors.js";
import type { SandboxSettings } from "./settings.js";

export function requireFreeSpace(freeBytes: number, place: string, settings: SandboxSettings): void {
  const freeMb = Math.floor(freeBytes / 2 ** 20);
  if (freeMb >= settings.min_free_disk_mb) return;
  throw new InfrastructureError(
    `Only ${freeMb} MB are free in ${place}, and sandbox.min_free_disk_mb asks for ${settings.min_free_disk_mb}. ` +
      "Free some space (`perfmine clean` removes what perfmine made), then repeat the command.",
  );
}
