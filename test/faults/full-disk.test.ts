import { spawnSync } from "node:child_process";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { nappingProject } from "../support/naps.js";
import { scratchDirectory } from "../support/repository.js";
import { expectRecovery, moments, runFor } from "./support.js";

it("stores no verdict on a full disk, and finishes once there is room", { timeout: 600_000 }, async (context) => {
  const [folder, disk] = [scratchDirectory(), scratchDirectory()];
  const mounted = spawnSync("mount", ["-t", "tmpfs", "-o", "size=300m", "tmpfs", disk]).status === 0;
  context.skip(!mounted, "It takes root to mount a small disk.");
  context.onTestFinished(() => spawnSync("umount", ["--lazy", disk]));
  mkdirSync(join(disk, "tmp"));
  const env = { TMPDIR: join(disk, "tmp") };
  const args = ["run", ...nappingProject(), "--sandbox", "local", "--workspace", join(disk, "workspace")];

  const endings = [];
  for (const milliseconds of [0, ...moments(3, 7_000)]) {
    const { running } = await runFor(milliseconds, folder, args, env);
    // It goes on filling, since the run frees its own scratch.
    const fill = () => spawnSync("sh", ["-c", 'cat /dev/zero >> "$1"', "sh", join(disk, "ballast")]);
    const filling = setInterval(fill, 100);
    const { exitCode, stderr } = await running.finally(() => clearInterval(filling));
    rmSync(join(disk, "ballast"), { force: true });
    expect(stderr).not.toMatch(/fault of its own/);
    endings.push(exitCode);
  }
  expect(endings[0]).toBe(1);
  await expectRecovery(folder, args, env);
});
