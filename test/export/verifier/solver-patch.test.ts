import { execFileSync } from "node:child_process";
import { cpSync, existsSync, symlinkSync, truncateSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { writeCollectCommand } from "../../../src/export/verifier/index.js";
import { solverPatch } from "../../../src/export/verifier/runtime/solver-patch.js";
import { mirrorLocal } from "../../../src/git/mirror.js";
import { Repository } from "../../../src/git/repository.js";
import { removeTree } from "../../../src/sandbox/local/folders.js";
import { exampleTask } from "../../formats/example-task.js";
import { type Files, scratchDirectory, TestRepository, writeFiles } from "../../support/repository.js";

const COPY = { recursive: true, verbatimSymlinks: true };

// It runs only in the verifier's container, and uses GNU's options.
describe.runIf(process.platform === "linux")("the solver's tree as a patch", () => {
  const project = new TestRepository();
  symlinkSync("../outside", join(project.path, "leaving"));
  const base_commit = project.commit("Base", {
    ".gitignore": "*.log\ngenerated*\n",
    ".gitattributes": "*.py text eol=crlf\n",
    "lib/a.py": "a = 1\n",
    "lib/old.py": "old = 1\n",
    "version.py": "unknown\n",
  });
  const patch = "--- /dev/null\n+++ b/generated.py\n@@ -0,0 +1 @@\n+table = 1\n";
  const task = { ...exampleTask("one"), base_commit, patch };
  const start = join(scratchDirectory(), "start");
  cpSync(project.path, start, COPY);
  writeFiles(start, { "version.py": "1.0\n", "lib/native.so": "built", ".git/info/exclude": ".cache/\n" });
  let source: Repository;
  let gitDirectory: string;
  const note = vi.fn();

  beforeAll(async () => {
    const mirror = await mirrorLocal(project.path, scratchDirectory());
    execFileSync("git", ["-C", mirror.directory, "fetch", "--quiet", project.path, "main"]);
    source = new Repository(mirror);
    gitDirectory = mirror.directory;
  });
  afterAll(() => source.close());

  async function collect(files: Files, more?: (folder: string) => void) {
    const work = scratchDirectory();
    const end = join(work, "end");
    cpSync(start, end, COPY);
    writeFiles(end, files);
    more?.(end);
    const result = await solverPatch({ task, source, gitDirectory, work, start, end, note });
    if (typeof result !== "string") return result.status;
    const applied = await source.apply(base_commit, result);
    return applied.applied && Object.fromEntries(applied.files.map(({ path, status }) => [path, status]));
  }

  test("what builds and tests leave behind is no change", async () => {
    expect(await collect({ "lib/native.so": "built again", "run.log": "", ".cache/x": "" })).toBe("empty");
  });

  test("nor is the loss of a link that Harbor does not deliver", async () => {
    expect(await collect({}, (end) => unlinkSync(join(end, "leaving")))).toBe("empty");
  });

  test("the links at which Harbor's copy would stop are removed before it, and no others", async () => {
    const links = { "abs o": "/usr/bin", "lib/up": "../../x", "lib/round": "../../end/lib", "lib/in": "../version.py" };
    const changes = await collect({ "z.py": "z" }, (end) => {
      for (const [path, target] of Object.entries(links)) symlinkSync(target, join(end, path));
      execFileSync("sh", ["-c", writeCollectCommand(end)]);
      expect(execFileSync("find", [".", "-type", "l", "-o", "-name", ".git"], { cwd: end }).toString()).toBe(
        "./lib/in\n",
      );
    });
    expect(changes).toEqual({ "lib/in": "added", "z.py": "added" });
  });

  test("edits, removals, binary files and links are kept, and an ignored file that the expert adds too", async () => {
    const files = {
      "lib/a.py": "a = 2\r\n",
      "lib/old.py": null,
      "é b.bin": Buffer.from([0, 255]),
      "generated.py": "t",
    };
    expect(await collect(files, (end) => symlinkSync("/etc", join(end, "link")))).toEqual({
      "lib/a.py": "modified",
      "lib/old.py": "deleted",
      "é b.bin": "added",
      "generated.py": "added",
      link: "added",
    });
  });

  test("repositories and pipes in the tree are passed over", async () => {
    const ran = join(scratchDirectory(), "ran");
    const files = { ".git/config": `[core]\nfsmonitor = touch ${ran}\n`, "new/b.py": "b = 1\n" };
    const found = await collect(files, (end) => {
      execFileSync("git", ["init", "--quiet", join(end, "new")]);
      execFileSync("mkfifo", [join(end, "new/.gitignore")]);
    });
    expect(found).toEqual({ "new/b.py": "added" });
    expect(existsSync(ran)).toBe(false);
  });

  test("folders nested deeper than a path can name are the solver's failure, not a fault", async () => {
    const nest = "import os\nfor _ in range(30):\n    os.mkdir('d' * 200)\n    os.chdir('d' * 200)\nopen('f', 'w')";
    let work = "";
    const found = await collect({}, (end) => {
      work = join(end, "..");
      execFileSync("python3", ["-c", nest], { cwd: end });
    }).finally(() => removeTree(work));
    expect(found).toBe("not_applied");
  });

  test("a large leftover file is left out as in attempt, and the edits count", async () => {
    const grow = (end: string) => truncateSync(join(end, "input.txt"), 9 * 2 ** 20);
    const edits = { "lib/a.py": "a = 2\r\n", "lib/b.py": "b = 1\n" };
    expect(await collect({ ...edits, "input.txt": "" }, grow)).toEqual({ "lib/a.py": "modified", "lib/b.py": "added" });
    expect(note).toHaveBeenLastCalledWith("Left out, over the limit of 8 MiB: input.txt");
    expect(await collect({ "input.txt": "" }, grow)).toBe("empty");
  });
});
