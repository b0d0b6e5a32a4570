// Builds a tree offline, as if for the first time, and checks that its package loads from it.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { FACADE, linkModules, linkTree, pathFor } from "./links.mjs";
import { manifestIn, StepError } from "./step.mjs";

/** @typedef {import("./links.mjs").Layout & { build: string, commands: string[], env: Record<string, string> }} Request */

/** @param {Request} request */
export function build(request) {
  const record = join(request.build, "built.json");
  const { tree } = request;
  // An incremental compiler keeps the output of a deleted source, and may trust an unchanged time.
  for (const path of existsSync(record) ? readRecord(request.build).outputs : []) {
    rmSync(join(tree, path), { force: true });
  }
  // Only the build may make it, since workloads load it in place of the sources.
  for (const { folder } of request.packages) rmSync(join(tree, folder, FACADE), { recursive: true, force: true });
  const before = new Set(filesIn(tree, ""));
  mkdirSync(request.build, { recursive: true });
  try {
    linkTree(request);
    linkModules(request, join(request.build, "node_modules"));
    runCommands(request);
    forwardImport(join(tree, request.packages[0]?.folder ?? ""));
  } finally {
    const outputs = filesIn(tree, "").filter((path) => !before.has(path));
    writeFileSync(record, JSON.stringify({ ...request, outputs }));
  }
  linkModules(request, join(request.build, "node_modules"));
  checkLoading(request);
}

/** @param {string} folder @returns {Request & { outputs: string[] }} The last build in it, and the files that it made. */
export function readRecord(folder) {
  return JSON.parse(readFileSync(join(folder, "built.json"), "utf8"));
}

/** @param {Request} request @param {number} [seconds] */
export function runCommands(request, seconds) {
  const { name, version } = manifestIn(join(request.tree, request.packages[0]?.folder ?? ""));
  const scriptVariables = { npm_package_name: name, npm_package_version: version, npm_config_update_notifier: "false" };
  const env = { ...process.env, ...scriptVariables, ...request.env, PATH: pathFor(request), CI: "true" };
  for (const command of request.commands) {
    console.log(`$ ${command}`);
    const done = spawnSync("sh", ["-c", command], {
      cwd: request.tree,
      env: { ...env, PERFMINE_TREE: request.tree, npm_config_offline: "true" },
      stdio: ["ignore", "inherit", "inherit"],
      timeout: seconds && Math.ceil(seconds * 1000),
    });
    if (done.status !== 0) throw new StepError(`\`${command}\` ended with status ${done.status}`);
  }
}

/** A build script may make only the entry point for `require`, and workloads import the package. @param {string} folder */
function forwardImport(folder) {
  const { exports } = manifestIn(folder);
  const entry = exports?.["."] ?? exports;
  const [missing, made] = [entry?.import, entry?.require].map((target) => target?.default ?? target);
  if (typeof missing !== "string" || typeof made !== "string" || !missing.endsWith(".mjs")) return;
  const [from, to] = [join(folder, missing), join(folder, made)];
  if (existsSync(from) || !existsSync(to) || relative(folder, from).startsWith("..")) return;
  const specifier = JSON.stringify(`./${relative(dirname(from), to)}`);
  mkdirSync(dirname(from), { recursive: true });
  writeFileSync(from, `export * from ${specifier};\nexport { default } from ${specifier};\n`);
}

/** @param {Request} request */
function checkLoading({ build: folder, tree, packages, env }) {
  const script = readFileSync(fileURLToPath(new URL("check.mjs", import.meta.url)), "utf8");
  const name = packages[0]?.name ?? "";
  // Evaluated text resolves names from the working directory, as a workload does from its own.
  const done = spawnSync(process.execPath, ["--input-type=module", "--eval", script], {
    cwd: folder,
    env: { ...process.env, ...env, PERFMINE_TREE: tree, PERFMINE_PACKAGE: name },
    stdio: ["ignore", "inherit", "inherit"],
    timeout: 120_000,
  });
  if (done.status !== 0) throw new StepError(`${name} does not load from the checkout`);
}

/** @param {string} root @param {string} folder @returns {string[]} */
function filesIn(root, folder) {
  return readdirSync(join(root, folder), { withFileTypes: true })
    .filter(({ name }) => name !== "node_modules" && name !== ".git")
    .flatMap((entry) => (entry.isDirectory() ? filesIn(root, join(folder, entry.name)) : [join(folder, entry.name)]));
}
