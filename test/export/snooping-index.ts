// A private index behind a proxy, both with a login. Its one package records what its build can find of them.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { site } from "../sandbox/servers.js";
import { scratchDirectory, writeFiles } from "../support/repository.js";

export const SNOOP = "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' ' '";

const BACKEND = `import http.client, os, subprocess, urllib.parse, urllib.request, zipfile

def status(url, method):
    try:
        return urllib.request.urlopen(urllib.request.Request(url, method=method)).status
    except urllib.error.HTTPError as error:
        return error.code

def tunnel():
    proxy = urllib.parse.urlsplit(os.environ["HTTP_PROXY"])
    connection = http.client.HTTPConnection(proxy.hostname, proxy.port)
    connection.set_tunnel("private.test", 443)
    try:
        connection.request("GET", "/")
    except OSError as error:
        return str(error)
    return connection.getresponse().status

def build_wheel(folder, *_, **__):
    index = os.environ["UV_INDEX"]
    tries = [("http://other.test/", "GET"), (index + "/", "POST"), (index.replace("/simple", "/account"), "GET")]
    seen = subprocess.run(${JSON.stringify(SNOOP)}, shell=True, capture_output=True).stdout
    with zipfile.ZipFile(folder + "/snoop-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("snoop.py", f"SEEN = {seen!r}\\nSTATUSES = {[tunnel(), *(status(*each) for each in tries)]}")
        wheel.writestr("snoop-1.0.dist-info/METADATA", "Metadata-Version: 2.1\\nName: snoop\\nVersion: 1.0\\n")
        wheel.writestr("snoop-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr("snoop-1.0.dist-info/RECORD", "")
    return "snoop-1.0-py3-none-any.whl"
`;

/** Returns the build arguments that lead to it. */
export async function startSnoopingIndex(password: string): Promise<string[]> {
  const folder = scratchDirectory();
  writeFiles(join(folder, "snoop-1.0"), {
    "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
    "backend.py": BACKEND,
  });
  execFileSync("tar", ["-czf", "sdist", "snoop-1.0"], { cwd: folder });
  const login = `Basic ${btoa(`me:${password}`)}`;
  const { port, server } = await site(({ url = "", headers }, reply) => {
    if (headers["proxy-authorization"] !== login) return reply.writeHead(407).end();
    if (!url.startsWith("http://private.test/")) return reply.end();
    if (headers.authorization !== login) return reply.writeHead(401).end();
    if (url.endsWith(".tar.gz")) return reply.end(readFileSync(join(folder, "sdist")));
    if (!url.endsWith("/simple/snoop/")) return reply.writeHead(404).end();
    const link = `<a href="http://me:${password}@private.test/files/snoop-1.0.tar.gz">snoop-1.0.tar.gz</a>`;
    reply.writeHead(200, { "content-type": "text/html" }).end(link);
  });
  server.on("connect", ({ headers }, socket) => {
    socket.write(`HTTP/1.1 ${headers["proxy-authorization"] === login ? 200 : 407} Done\r\n\r\n`);
    socket.once("data", () => socket.end("HTTP/1.1 204 Tunnelled\r\n\r\n"));
  });
  const { PIP_INDEX_URL } = process.env;
  return [
    `UV_INDEX=http://me:${password}@private.test/simple`,
    `HTTP_PROXY=http://me:${password}@127.0.0.1:${port}`,
    ...(PIP_INDEX_URL ? [`NO_PROXY=${new URL(PIP_INDEX_URL).hostname}`] : []),
  ];
}
