import { InfrastructureError } from "../errors.js";
import { engineKindSchema } from "../sandbox/contract.js";
import { createEngine } from "../sandbox/index.js";
import { Workspace } from "../store/workspace.js";
import { count } from "./figures.js";
import type { SettingsFlags } from "./flags.js";
import { print, printJson, say } from "./output.js";
import { readSettings } from "./read-settings.js";

export async function clean(flags: SettingsFlags & { all?: boolean }): Promise<void> {
  const { sandbox } = await readSettings(flags);
  const removed = { sandboxes: 0, images: 0 };
  // The lock keeps this from removing what a running command uses.
  const workspace = Workspace.exists(flags.workspace) ? Workspace.open(flags.workspace) : null;
  try {
    for (const kind of workspace ? (sandbox.kind ? [sandbox.kind] : engineKindSchema.options) : []) {
      const engine = await createEngine(kind, sandbox, flags.workspace);
      try {
        const { sandboxes, images } = await engine.clean(flags.all ?? false);
        removed.sandboxes += sandboxes;
        removed.images += images;
      } catch (error) {
        if (sandbox.kind || kind === "local" || !(error instanceof InfrastructureError)) throw error;
        say("Docker does not answer, so only the local sandbox is cleaned.");
      } finally {
        await engine.close();
      }
    }
  } finally {
    workspace?.close();
  }
  if (flags.json) printJson(removed);
  else if (!workspace) print(`There is no workspace at ${flags.workspace}, so there is nothing to clean.`);
  else
    print(
      `Removed ${removed.sandboxes} of this workspace's sandboxes and ${count(removed.images, "image")}. Results are kept.`,
    );
}
