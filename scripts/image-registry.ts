// Debian's docker-registry on loopback, where Docker asks for no TLS.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { execa } from "execa";

/** It keeps its images in `folder`. */
export async function serveRegistry(folder: string): Promise<{ host: string; stop(): Promise<void> }> {
  const file = join(folder, "config.yml");
  const storage = { filesystem: { rootdirectory: folder } };
  writeFileSync(file, JSON.stringify({ version: "0.1", storage, http: { addr: "127.0.0.1:0" } }));
  const server = execa("docker-registry", ["serve", file], { reject: false, stdout: "ignore" });
  async function stop(): Promise<void> {
    server.kill("SIGKILL");
    await server;
  }
  return new Promise((resolve, reject) => {
    createInterface(server.stderr).on("line", (line) => {
      const host = /listening on ([\d.:]+)/.exec(line)?.[1];
      if (host) resolve({ host, stop });
    });
    void server.then(({ message }) => reject(new Error(`docker-registry did not start: ${message}`)));
  });
}
