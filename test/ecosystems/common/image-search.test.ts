import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { assetPath } from "../../../src/assets.js";
import { hashChangedFiles } from "../../../src/ecosystems/image.js";
import { findExpertLines } from "../../../src/tasks/answer-copies.js";
import { sourceOf, taskOf } from "../../export/fixture.js";
import { scratchDirectory, TestRepository, writeFiles } from "../../support/repository.js";

const NEW = "    return self._key_cache or self._compute_key()\n";

/** As an exported Dockerfile runs it, on a folder that stands for the image. */
function search(root: string, commands: string[] = [], lines = { "src/versions/key.py": [NEW.replace(/\s/g, "")] }) {
  const files = hashChangedFiles(lines);
  const places = {
    build: join(root, "build"),
    layer: join(root, "layer"),
    tree: join(root, "build/repo"),
    tools: null,
  };
  const folder = scratchDirectory();
  writeFiles(folder, { request: JSON.stringify({ ...places, files, commands, elsewhere: [root] }), spare: "" });
  const words = ["-I", assetPath("docker/common/image_search.py"), "request", "spare"];
  const { status, stderr } = spawnSync("python3", words, { cwd: folder, encoding: "utf8" });
  return { status, stderr, spare: readFileSync(join(folder, "spare"), "utf8").split("\0").slice(0, -1).sort() };
}

it("lists the system's packages and wheels that vendor the change, and no older copy", () => {
  const root = scratchDirectory();
  writeFiles(root, {
    "usr/site-packages/pip/_vendor/versions/key.py": NEW,
    "usr/site-packages/old/_vendor/versions/key.py": "pass\n",
    "usr/broken.zip": "PK",
    "build/repo/src/versions/key.py": NEW,
  });
  execFileSync("python3", ["-m", "zipfile", "-c", "pip-1-py3-none-any.whl", "site-packages/pip"], {
    cwd: join(root, "usr"),
  });
  const spare = ["usr/pip-1-py3-none-any.whl", "usr/site-packages/pip"].map((path) => join(root, path));
  expect(search(root)).toEqual({ status: 0, stderr: "", spare });
});

it.each(["usr/lib/versions/key.py", "layer/site-packages/versions/key.py"])(
  "fails on %s, which may be needed",
  (path) => {
    const root = scratchDirectory();
    writeFiles(root, { [path]: NEW });
    expect(search(root)).toMatchObject({ status: 1, stderr: expect.stringMatching(/could read.*versions\/key.py/) });
  },
);

it("lists npm, unless the build runs it", () => {
  const root = scratchDirectory();
  writeFiles(root, { "usr/lib/node_modules/npm/node_modules/versions/key.py": NEW });
  expect(search(root, ["tsc"])).toMatchObject({ status: 0, spare: [join(root, "usr/lib/node_modules/npm")] });
  expect(search(root, ["tsc && npm run bundle"])).toMatchObject({ status: 1 });
});

it("knows a change of short lines in a later copy, but not in an older one or an unrelated file", async () => {
  const [repository, root] = [new TestRepository(), scratchDirectory()];
  const [old, short] = [`def key(self):\n${NEW}`, "@functools.cache\n"];
  repository.commit("Start", { "key.py": old });
  const task = taskOf(repository, "short", { "key.py": short + old });
  const copies = { later: short + old, older: old, unrelated: short };
  for (const [name, text] of Object.entries(copies)) writeFiles(root, { [`usr/site-packages/${name}/key.py`]: text });
  const lines = await findExpertLines(task, await sourceOf(repository));
  expect(search(root, [], lines).spare).toEqual([join(root, "usr/site-packages/later")]);
});

it("knows a copy that has only the first steps of a long change, but not a file under the same licence", async () => {
  const [repository, root] = [new TestRepository(), scratchDirectory()];
  const linesOf = (count, start) =>
    Array.from({ length: count }, (_, at) => `${start} ${at} of a text that is long enough to tell\n`).join("");
  const [licence, steps] = [linesOf(6, "# Clause"), (count) => linesOf(count, "pass  # step")];
  repository.commit("Start", { "key.py": "pass\n" });
  const task = taskOf(repository, "long", { "key.py": licence + steps(20) });
  const copies = { between: steps(5), licensed: licence + steps(1) };
  for (const [name, text] of Object.entries(copies)) writeFiles(root, { [`usr/site-packages/${name}/key.py`]: text });
  const lines = await findExpertLines(task, await sourceOf(repository));
  expect(search(root, [], lines).spare).toEqual([join(root, "usr/site-packages/between")]);
});
