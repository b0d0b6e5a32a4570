import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { afterEach, expect, it, vi } from "vitest";
import { buildLayer } from "../../../src/ecosystems/node/environment/build.js";
import { makeRecipe } from "../../../src/ecosystems/recipe.js";
import { withSandbox } from "../../../src/sandbox/contract.js";
import { packTar } from "../../../src/sandbox/docker/container.js";
import { site } from "../../sandbox/servers.js";
import { sh } from "../../sandbox/support.js";
import { describeEachEngine } from "../../support/engines.js";

afterEach(() => vi.unstubAllEnvs());

describeEachEngine("a Node layer", (engine) => {
  it("comes from a registry with a login in its address, and keeps no password", async () => {
    const manifest = { name: "package/package.json", content: Buffer.from('{"name": "inhouse", "version": "1.0.0"}') };
    const tarball = gzipSync(await buffer(packTar([manifest])));
    const { port } = await site(({ headers }, reply) =>
      headers.authorization === `Basic ${btoa("me:hunter2")}` ? reply.end(tarball) : reply.writeHead(401).end(),
    );
    vi.stubEnv("NPM_CONFIG_REGISTRY", `http://me:hunter2@127.0.0.1:${port}/`);
    const layer = await buildLayer(engine(), makeRecipe("node", "20", { dependencies: ["inhouse@1.0.0"] }));
    const script = 'cd "$1" && ls deps/node_modules && grep -rl hunter2 .';
    const { stdout } = await withSandbox(engine(), layer, (sandbox) => sh(sandbox, script, [sandbox.paths.layer]));
    expect(stdout).toBe("inhouse\n");
  });
});
