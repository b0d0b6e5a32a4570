import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { InputError } from "../../src/errors.js";
import { parseHosted, parseLocation, redact } from "../../src/git/location.js";
import { MissingObjectError } from "../../src/git/source.js";
import { scratchDirectory, TestRepository } from "../support/repository.js";
import { historyOf, open, removeBlob } from "./support.js";

afterEach(() => vi.unstubAllEnvs());

function project(name?: string) {
  const repo = new TestRepository(name);
  const first = repo.commit("First", { "pkg/a.py": "x = 1\n" });
  const second = repo.commit("Second", { "pkg/a.py": "x = 2\n" });
  return { repo, first, second };
}

function filesUnder(directory: string): string[] {
  return readdirSync(directory, { recursive: true, encoding: "utf8" })
    .map((name) => join(directory, name))
    .filter((path) => statSync(path).isFile());
}

/** Serves a repository by git's plain HTTP protocol, to the user "me" with the password "s3cret". */
async function serve(repo: TestRepository): Promise<string> {
  repo.git(["update-server-info"]);
  const server = createServer((request, response) => {
    if (request.headers.authorization !== `Basic ${btoa("me:s3cret")}`) {
      response.writeHead(401, { "WWW-Authenticate": 'Basic realm="test"' }).end();
      return;
    }
    const path = join(repo.path, ".git", request.url?.replace(/^\/team\/lib(\.git)?|\?.*/g, "") ?? "");
    if (statSync(path, { throwIfNoEntry: false })?.isFile()) response.end(readFileSync(path));
    else response.writeHead(404).end();
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  vi.stubEnv("no_proxy", "127.0.0.1");
  vi.stubEnv("GIT_ASKPASS", "");
  vi.stubEnv("GIT_CONFIG_GLOBAL", "/dev/null");
  vi.stubEnv("GIT_CONFIG_NOSYSTEM", "1");
  return `127.0.0.1:${(server.address() as AddressInfo).port}/team/lib`;
}

describe("locations", () => {
  it("reads owner/name as GitHub unless such a path exists", () => {
    for (const text of ["some/lib", "some/lib.git", "some/lib/"]) {
      expect(parseLocation(text)).toEqual({ kind: "url", url: "https://github.com/some/lib" });
    }
    expect(parseLocation("src/git").kind).toBe("path");
  });

  it.each(["./missing", "../missing", "/no/such", "missing", "a/b/c", "", "--help"])("refuses %j", (text) => {
    expect(() => parseLocation(text)).toThrow(InputError);
  });

  it.each([
    ["https://me:p@ss@example.com/team/lib.git/", "https://example.com/team/lib.git"],
    ["https://me:pa/ss@example.com/team/lib", "https://example.com/team/lib"],
    ["https://token@example.com/group/team/lib?key=1", "https://example.com/group/team/lib"],
    ["ssh://git:pass@example.com:22/team/lib", "ssh://git@example.com:22/team/lib"],
    ["git@example.com:team/lib.git", "git@example.com:team/lib.git"],
  ])("names %s and strips its credentials", (address, url) => {
    expect(parseHosted(address)).toEqual({ url, name: "team/lib" });
  });

  it("keeps an @ that is part of a path", () => {
    expect(redact("https://example.com/@team/lib")).toBe("https://example.com/@team/lib");
  });
});

describe("a local repository", () => {
  it("opens from its work tree, a subfolder, its .git, a linked worktree and a bare clone", async () => {
    const { repo, first, second } = project('odd: "näme"');
    const [linked, bare] = [join(scratchDirectory(), "linked"), join(scratchDirectory(), "lib.git")];
    repo.git(["worktree", "add", "--detach", linked, first]);
    repo.git(["clone", "--bare", ".", bare]);
    for (const [path, name, head] of [
      [`${repo.path}/`, 'odd: "näme"', second],
      [join(repo.path, "pkg"), 'odd: "näme"', second],
      [join(repo.path, ".git"), 'odd: "näme"', second],
      [linked, "linked", first],
      [bare, "lib", second],
    ] as const) {
      const repository = await open(path);
      expect([repository.name, repository.origin.url, await repository.resolveCommit("HEAD")]).toEqual([
        name,
        null,
        head,
      ]);
    }
  });

  it("takes its name from a hosted origin, without the credentials", async () => {
    const { repo } = project();
    repo.git(["remote", "add", "origin", "https://me:s3cret@example.com/team/lib.git"]);
    expect(await open(repo.path)).toMatchObject({
      name: "team/lib",
      origin: { url: "https://example.com/team/lib.git", path: repo.path },
    });
  });

  it("is left untouched, down to the times of its files", async () => {
    const { repo, first, second } = project();
    for (const path of filesUnder(repo.path)) utimesSync(path, 1000, 1000);
    const state = () => filesUnder(repo.path).map((path) => [path, statSync(path).mtimeMs]);
    const before = state();
    const repository = await open(repo.path);
    const patch = await repository.patch(first, second, [{ path: "pkg/a.py", status: "modified" }]);
    expect(await repository.apply(first, patch)).toMatchObject({ applied: true });
    await historyOf(repository);
    expect(state()).toEqual(before);
  });

  it("resolves names, describes commits, and sees new ones when opened again", async () => {
    const { repo, first, second } = project();
    const cache = scratchDirectory();
    expect(await (await open(repo.path, cache)).describe(second)).toBeNull();
    repo.git(["tag", "--annotate", "--message", "One", "v1.0-rc-1", first]);
    const third = repo.commit("Third", {});
    const repository = await open(repo.path, cache);
    const names = ["main", "HEAD~1", "v1.0-rc-1", first.slice(0, 8)];
    expect(await Promise.all(names.map((name) => repository.resolveCommit(name)))).toEqual([
      third,
      second,
      first,
      first,
    ]);
    expect(await repository.describe(third)).toEqual({ tag: "v1.0-rc-1", distance: 2 });
    const asked = [first, "HEAD~1", "1".repeat(40), repo.git(["rev-parse", "HEAD^{tree}"]), "no such"];
    expect(await Promise.all(asked.map((name) => repository.hasCommit(name)))).toEqual([
      true,
      true,
      false,
      false,
      false,
    ]);
    for (const name of ["nope", "--all", "", "^HEAD", "HEAD~1..HEAD"]) {
      await expect(repository.resolveCommit(name)).rejects.toThrow(/Unknown commit/);
    }
  });

  it("is refused with the cause when it is none, empty or shallow", async () => {
    const { repo } = project();
    const shallow = join(scratchDirectory(), "shallow");
    repo.git(["clone", "--depth=1", `file://${repo.path}`, shallow]);
    const empty = new TestRepository().path;
    for (const [location, message] of [
      [scratchDirectory(), /not a git repository/],
      [join(repo.path, "pkg/a.py"), /is a file/],
      [empty, /empty repository/],
      [`file://${empty}`, /empty repository/],
      [shallow, /git fetch --unshallow/],
      [`file://${shallow}`, /git fetch --unshallow/],
    ] as const) {
      await expect(open(location)).rejects.toMatchObject({
        name: "InputError",
        message: expect.stringMatching(message),
      });
    }
  });

  it("says so when git is missing", async () => {
    const { repo } = project();
    vi.stubEnv("PATH", scratchDirectory());
    await expect(open(repo.path)).rejects.toThrow(/git was not found/);
    await expect(open(`file://${repo.path}`)).rejects.toThrow(/git was not found/);
  });

  it("gives the same results whatever the user's settings and attributes", async () => {
    const repo = new TestRepository();
    const first = repo.commit("First", { "a.py": "x = 1 \n$Format:%H$\n", "b.py": "" });
    const second = repo.commit("Second", { "a.py": "x = 2 \n$Format:%H$\n" });
    const third = repo.commit("Third", { ".gitattributes": "a.py export-subst eol=crlf -diff\nb.py export-ignore\n" });
    async function results() {
      const repository = await open(repo.path);
      const patch = await repository.patch(first, third, [{ path: "a.py", status: "modified" }]);
      const folder = scratchDirectory();
      execFileSync("tar", ["-x", "-C", folder], { input: await buffer(repository.archive(third)) });
      const files = filesUnder(folder).map((path) => [path.slice(folder.length), readFileSync(path, "utf8")]);
      const applied = await repository.apply(first, patch);
      return { patch, applied, files, diff: await repository.diff(first, second), log: await historyOf(repository) };
    }
    const plain = await results();
    expect(plain.files).toEqual(
      expect.arrayContaining([
        ["/a.py", "x = 2 \n$Format:%H$\n"],
        ["/b.py", ""],
      ]),
    );

    const home = scratchDirectory();
    const config = "[diff]\nnoprefix=true\n[color]\nui=always\n[core]\nautocrlf=true\n[apply]\nwhitespace=error\n";
    writeFileSync(join(home, ".gitconfig"), config);
    writeFileSync(join(repo.path, ".git/config"), config, { flag: "a" });
    const variables = { HOME: home, EDITOR: "false", PAGER: "false", GIT_DIR: home, GIT_DIFF_OPTS: "-u0" };
    const configured = { GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: "core.abbrev", GIT_CONFIG_VALUE_0: "20" };
    for (const [name, value] of Object.entries({ ...variables, ...configured })) vi.stubEnv(name, value);
    expect(await results()).toEqual(plain);
  });

  it("names a missing file, and goes on serving the others", async () => {
    const { repo, first, second } = project();
    const third = repo.commit("Third", { "big.dat": "big\n" });
    removeBlob(repo, "big.dat");
    const repository = await open(repo.path);
    expect(await historyOf(repository)).toHaveLength(3);
    await expect(repository.readFile(third, "big.dat")).rejects.toThrow(MissingObjectError);
    await expect(buffer(repository.archive(third))).rejects.toThrow(MissingObjectError);
    expect(await Promise.allSettled([repository.diff(second, third), repository.diff(first, second)])).toMatchObject([
      { reason: expect.any(MissingObjectError) },
      { value: [{ lines: ["-x = 1", "+x = 2"] }] },
    ]);
    expect(await repository.readFile(third, "absent")).toBeNull();
    expect(await repository.readFile(third, "pkg")).toBeNull();
  });

  it("finds the same files by their paths as in a listing of the tree", async () => {
    const repo = new TestRepository();
    const files = { "a b/é\nc.py": "1", "a/b/c": "2", "a/b.c": "3", "a/bc": "4", ab: "5" };
    const commit = repo.commit("First", files);
    const repository = await open(repo.path);
    const paths = [
      ...Object.keys(files),
      "",
      "a",
      "a/",
      "a/b",
      "/ab",
      "./ab",
      "a//bc",
      "a/../ab",
      "ab/c",
      "a/c",
      "b/c",
    ];
    const readAll = () => Promise.all(paths.map(async (path) => (await repository.readFile(commit, path))?.toString()));
    const walked = await readAll();
    expect(walked.filter((text) => text !== undefined)).toEqual(Object.values(files));
    await repository.listFiles(commit);
    expect(await readAll()).toEqual(walked);
    await expect(repository.readFile("1".repeat(40), "ab")).rejects.toThrow(/ls-tree failed/);
  });

  it("reads a file that takes many reads of a pipe, beside small ones", async () => {
    const repo = new TestRepository();
    const files = { a: "small", b: "0123456789\n".repeat(100_000), c: "" };
    const commit = repo.commit("First", files);
    const repository = await open(repo.path);
    const read = await Promise.all(Object.keys(files).map((path) => repository.readFile(commit, path)));
    expect(read.map(String)).toEqual(Object.values(files));
  });
});

describe("a URL", () => {
  it("is fetched again on each opening, and used as it was when that fails", async () => {
    const { repo, second } = project();
    const [url, cache] = [`file://${repo.path}/`, scratchDirectory()];
    expect(await (await open(url, cache)).resolveCommit("HEAD")).toBe(second);
    const third = repo.commit("Third", {});
    expect((await open(url, cache)).warnings).toEqual([]);
    rmSync(repo.path, { recursive: true });
    const stale = await open(url, cache);
    expect(await stale.resolveCommit("HEAD")).toBe(third);
    expect(stale.warnings).toEqual([expect.stringContaining("Could not fetch")]);
    await expect(open(url)).rejects.toThrow(/Could not clone/);
  });

  it("is cloned with the credentials in it, which are stored nowhere", async () => {
    const address = await serve(project().repo);
    const cache = scratchDirectory();
    const repository = await open(`http://me:s3cret@${address}.git`, cache);
    expect(repository).toMatchObject({ name: "team/lib", origin: { url: `http://${address}.git`, path: null } });
    expect(filesUnder(cache).filter((path) => readFileSync(path).includes("s3cret"))).toEqual([]);
  });

  it("is cloned with the user's credential helper", async () => {
    const { repo, second } = project();
    const address = await serve(repo);
    const config = join(scratchDirectory(), "config");
    writeFileSync(config, "[credential]\nhelper = \"!printf 'username=me\\\\npassword=s3cret\\\\n' #\"\n");
    vi.stubEnv("GIT_CONFIG_GLOBAL", config);
    expect(await (await open(`http://${address}`)).resolveCommit("HEAD")).toBe(second);
  });

  it("fails without a prompt, and without quoting a wrong password", async () => {
    const address = await serve(project().repo);
    await expect(open(`http://${address}`)).rejects.toThrow(/Could not clone.*prompts disabled/s);
    const error = await open(`http://me:mistyped@${address}`).catch((caught: unknown) => caught);
    expect(error).toBeInstanceOf(InputError);
    expect(String(error)).not.toContain("mistyped");
  });

  it("runs the user's ssh command in batch mode", async () => {
    const ssh = join(scratchDirectory(), "bin", "ssh");
    mkdirSync(dirname(ssh));
    writeFileSync(ssh, '#!/bin/sh\necho "called with $*" >&2\nexit 255\n');
    chmodSync(ssh, 0o755);
    vi.stubEnv("GIT_SSH_COMMAND", `${ssh} -i key`);
    await expect(open("git@host.invalid:team/lib")).rejects.toThrow(/called with -i key -o BatchMode=yes/);
  });
});
