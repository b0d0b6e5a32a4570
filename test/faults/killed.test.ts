import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { perfmine } from "../support/cli.js";
import { nappingProject } from "../support/naps.js";
import { scratchDirectory } from "../support/repository.js";
import { expectRecovery, moments, runFor } from "./support.js";

it("survives kill -9 at any moment, and refuses a second run on its workspace", { timeout: 600_000 }, async () => {
  const folder = scratchDirectory();
  const args = ["run", ...nappingProject(), "--sandbox", "local"];
  for (const milliseconds of moments(3, 1_500)) {
    const starting = perfmine(folder, args);
    await sleep(milliseconds);
    starting.kill("SIGKILL");
    await starting;
  }

  const first = await runFor(0, folder, args);
  first.running.kill("SIGSTOP");
  const second = await perfmine(folder, args);
  first.running.kill("SIGKILL");
  await first.running;
  expect(second).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("Another perfmine command is using") });

  for (const milliseconds of moments(4, 7_000)) {
    const { running } = await runFor(milliseconds, folder, args);
    running.kill("SIGKILL");
    await running;
  }
  await expectRecovery(folder, args);
});
