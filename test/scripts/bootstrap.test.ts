import { spawnSync } from "node:child_process";
import { cpSync, existsSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { assetPath } from "../../src/assets.js";
import { scratchDirectory, writeFiles } from "../support/repository.js";

/** The real bootstrap script in a tiny project that borrows our packages. */
function project(): string {
  const root = scratchDirectory();
  for (const file of ["scripts/bootstrap.js", "scripts/prerequisites.js", "package.json", "tsconfig.json"]) {
    cpSync(assetPath(file), join(root, file));
  }
  symlinkSync(assetPath("node_modules"), join(root, "node_modules"));
  writeFiles(root, { "src/cli/main.ts": "export {};\n", "src/old.ts": "export {};\n" });
  return root;
}

function bootstrap(root: string, env = process.env) {
  return spawnSync(process.execPath, [join(root, "scripts/bootstrap.js")], { env, encoding: "utf8" });
}

it("names each tool that is missing or too old", () => {
  const PATH = scratchDirectory();
  writeFileSync(join(PATH, "node"), "#!/bin/sh\necho v22.3.0\n", { mode: 0o755 });
  writeFileSync(join(PATH, "python3"), "#!/bin/sh\necho Python 3.7.9\n", { mode: 0o755 });
  const { status, stderr } = bootstrap(project(), { PATH });
  expect(status).toBe(1);
  expect(stderr.trim().split("\n")).toEqual([
    expect.stringMatching(/Node .* is version 22\.3\.0/),
    expect.stringMatching(/no working `git`/),
    expect.stringMatching(/Python 3\.8 .* is version 3\.7\.9/),
  ]);
});

it("builds an executable once, leaves no stale file, and never passes off a failed build", () => {
  const root = project();
  expect(bootstrap(root)).toMatchObject({ status: 0, stdout: "", stderr: "Building...\n" });
  expect(statSync(join(root, "dist/cli/main.js")).mode & 0o111).toBe(0o111);
  expect(bootstrap(root)).toMatchObject({ status: 0, stderr: "" });

  rmSync(join(root, "src/old.ts"));
  expect(bootstrap(root).status).toBe(0);
  expect(existsSync(join(root, "dist/old.js"))).toBe(false);

  writeFiles(root, { "src/wrong.ts": 'export const count: number = "";\n' });
  expect([bootstrap(root).status, bootstrap(root).status]).toEqual([1, 1]);
});
