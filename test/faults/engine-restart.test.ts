import { once } from "node:events";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { expect, it } from "vitest";
import { perfmineJson } from "../support/cli.js";
import { dockerAvailable } from "../support/engines.js";
import { nappingProject } from "../support/naps.js";
import { scratchDirectory } from "../support/repository.js";
import { expectRecovery, moments, runFor } from "./support.js";

const engineSocket = /^unix:\/\/(.+)/.exec(process.env.DOCKER_HOST ?? "")?.[1];

/** Other tests share the engine, so it restarts for this one alone: every connection drops, which ends the containers. */
async function restartableEngine(path: string) {
  const open = new Set();
  const server = createServer({ allowHalfOpen: true }, (near) => {
    const far = connect({ path: engineSocket, allowHalfOpen: true });
    for (const socket of [near, far]) {
      open.add(socket.on("error", () => [near, far].map((each) => each.destroy())));
      socket.on("close", () => open.delete(socket));
    }
    near.pipe(far).pipe(near);
  });
  const start = () => once(server.listen(path), "listening");
  async function stop() {
    const closed = new Promise((resolve) => server.close(resolve));
    for (const socket of open) socket.destroy();
    await closed;
  }
  await start();
  return { start, stop };
}

it.skipIf(!dockerAvailable || !engineSocket)(
  "survives restarts of the Docker engine",
  { timeout: 900_000 },
  async () => {
    const folder = scratchDirectory();
    const path = join(folder, "docker.sock");
    const engine = await restartableEngine(path);
    const env = { DOCKER_HOST: `unix://${path}` };
    const args = ["run", ...nappingProject(), "--sandbox", "docker"];
    try {
      for (const [at, milliseconds] of [500, ...moments(3, 20_000)].entries()) {
        const { running } = await runFor(milliseconds, folder, args, env);
        await engine.stop();
        // Once it stays down for the rest of the run, and otherwise it is back at once.
        if (at === 0) expect(await running).toMatchObject({ exitCode: 1 });
        await engine.start();
        if (at > 0) setTimeout(() => running.kill("SIGINT"), 5_000).unref();
        expect((await running).stderr).not.toMatch(/fault of its own|node:events/);
      }
      await expectRecovery(folder, args, env);
    } finally {
      await engine.stop();
      await perfmineJson(folder, ["clean", "--all", "--sandbox", "docker"]);
    }
  },
);
