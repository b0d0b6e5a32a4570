import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import Database from "better-sqlite3";
import { expect, it, onTestFinished, vi } from "vitest";
import { connect } from "../../src/sandbox/docker/client.js";
import { filterByWorkspace } from "../../src/sandbox/docker/removal.js";
import { identifyWorkspace } from "../../src/sandbox/index.js";
import { layerSpec, sh } from "../sandbox/support.js";
import { perfmine, perfmineJson } from "../support/cli.js";
import { describeEachEngine, describeEngine } from "../support/engines.js";
import { scratchDirectory, TestRepository, writeFiles } from "../support/repository.js";

const PASSWORD = "correct-horse-battery";
const WHEEL = "perfmine_inhouse-1.0-py3-none-any.whl";

function wheel(): Buffer {
  const folder = scratchDirectory();
  const info = "perfmine_inhouse-1.0.dist-info";
  writeFiles(folder, {
    "inhouse.py": "TWO = 2\n",
    [`${info}/METADATA`]: "Metadata-Version: 2.1\nName: perfmine-inhouse\nVersion: 1.0\n",
    [`${info}/WHEEL`]: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    [`${info}/RECORD`]: "",
  });
  execFileSync("python3", ["-m", "zipfile", "-c", WHEEL, "inhouse.py", info], { cwd: folder });
  return readFileSync(join(folder, WHEEL));
}

async function startIndex() {
  const content = wheel();
  const index = { down: false, url: null, close: () => server.close() };
  const server = createServer(({ url, headers }, response) => {
    if (index.down) return response.writeHead(503).end();
    if (headers.authorization !== `Basic ${btoa(`me:${PASSWORD}`)}`) return response.writeHead(401).end();
    if (url.endsWith(".whl")) return response.end(content);
    if (url !== "/simple/perfmine-inhouse/") return response.writeHead(404).end();
    const files = [{ filename: WHEEL, url: WHEEL, hashes: {}, "upload-time": "2020-01-01T00:00:00Z" }];
    response.writeHead(200, { "content-type": "application/vnd.pypi.simple.v1+json" });
    response.end(JSON.stringify({ meta: { "api-version": "1.1" }, name: "perfmine-inhouse", files }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  index.url = (password) => `http://me:${password}@127.0.0.1:${server.address().port}/simple`;
  return index;
}

function project(): string {
  const repo = new TestRepository();
  const code = (body) => ({ "calc/__init__.py": `from inhouse import TWO\n\ndef double(n):\n    return ${body}\n` });
  repo.commit("Start", {
    ...code("sum([n] * TWO)"),
    "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\ndependencies = ["perfmine-inhouse"]\n',
    "tests/test_calc.py": "from calc import double\n\ndef test_double():\n    assert double(2) == 4\n",
  });
  repo.commit("Speed up double: 2x faster", code("n * TWO"));
  repo.commit("Optimize double again", code("TWO * n"));
  return repo.path;
}

describeEachEngine("a private package index", (engine) => {
  it("stops the run once if it refuses the login, drops nothing, and leaves no secret", {
    timeout: 600_000,
  }, async (context) => {
    const { kind } = engine();
    context.skip(
      kind === "docker" && process.env.PERFMINE_BUILD_NETWORK !== "host",
      "Containers cannot reach loopback.",
    );
    const [folder, index] = [scratchDirectory(), await startIndex()];
    context.onTestFinished(async () => {
      index.close();
      await perfmineJson(folder, ["clean", "--all", "--sandbox", kind]);
    });
    const args = ["run", project(), "--sandbox", kind, "--stop-after", "environment", "--json"];
    args.push("--set", "series.find=false");
    async function runWith(password) {
      const ended = await perfmine(folder, args, { UV_INDEX: index.url(password), UV_HTTP_RETRIES: "0" });
      expect(ended.stdout + ended.stderr).not.toContain(password);
      return { ...ended, row: JSON.parse(ended.stdout).funnel.at(-1) };
    }

    const refused = await runWith("a-wrong-password");
    expect(refused).toMatchObject({ exitCode: 1, row: { failed: 1, pending: 1, kept: 0 } });
    expect(refused.stderr.match(/refused the login.*Check the credentials/g)).toHaveLength(1);
    index.down = true;
    expect(await runWith(PASSWORD)).toMatchObject({ exitCode: 1, row: { failed: 2, kept: 0 } });
    index.down = false;
    expect(await runWith(PASSWORD)).toMatchObject({ exitCode: 0, row: { kept: 2 } });

    expect(spawnSync("grep", ["-rlF", PASSWORD, folder]).status).toBe(1);
    const database = new Database(join(folder, ".perfmine/perfmine.db"), { readonly: true });
    const blobs = database.prepare("SELECT gzip FROM blobs").pluck().all();
    database.close();
    expect(blobs.map((blob) => gunzipSync(blob)).join()).not.toContain(PASSWORD);
    if (kind === "docker") expect(await timesInLayers(PASSWORD, folder)).toBe(0);
  });
});

describeEngine("docker", "a dependency's set-up code", (engine) => {
  it("can download from a private index, and finds its password nowhere", async () => {
    const index = await startIndex();
    onTestFinished(() => {
      index.close();
      vi.unstubAllEnvs();
    });
    vi.stubEnv("UV_INDEX", index.url(PASSWORD));
    const script = `python3 -c 'import os, urllib.request as u; print(u.urlopen(os.environ["UV_INDEX"] + "/perfmine-inhouse/").read())' 2>&1
      cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline /etc/hosts 2>/dev/null | base64 >&2`;
    let seen = { stdout: "", stderr: "" };
    await engine().image(layerSpec("set-up code"), async (sandbox) => {
      seen = await sh(sandbox, script);
    });
    // Encoded, since passwords are masked in a command's output.
    expect(atob(seen.stderr)).toContain("UV_INDEX=");
    expect(atob(seen.stderr)).not.toContain(PASSWORD);
    expect(seen.stdout).toContain(WHEEL);
  });
});

async function timesInLayers(secret: string, folder: string) {
  const docker = connect();
  const images = await docker.listImages(filterByWorkspace(identifyWorkspace(join(folder, ".perfmine")), "layer"));
  expect(images).not.toEqual([]);
  let holding = 0;
  for (const { Id } of images) {
    let tail = "";
    for await (const chunk of await docker.getImage(Id).get()) {
      tail = tail.slice(-secret.length) + chunk.toString("latin1");
      if (tail.includes(secret)) holding++;
    }
  }
  return holding;
}
