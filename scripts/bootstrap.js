// Takes a fresh clone to a built one, and does nothing that is already done. With --build, it only builds.
// It runs before anything is installed, so it imports Node's own modules alone, and it keeps stdout for what follows.
import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { missingTools } from "./prerequisites.js";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const MAIN = join(ROOT, "dist/cli/main.js");

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(message);
  process.exit(1);
}

/**
 * @param {string} program
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} [env]
 */
function succeeds(program, args, env) {
  const result = spawnSync(program, args, { cwd: ROOT, stdio: ["ignore", 2, 2], env: { ...env, ...process.env } });
  if (result.error) console.error(result.error.message);
  return result.status === 0;
}

/**
 * @param {string} lockFile
 * @returns {Record<string, { version?: string, optional?: boolean }>}
 */
function packagesIn(lockFile) {
  const path = join(ROOT, lockFile);
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")).packages : {};
}

function isInstalled() {
  // npm writes this file last, so an interrupted install has none.
  const present = packagesIn("node_modules/.package-lock.json");
  return Object.entries(packagesIn("package-lock.json")).every(
    ([path, { version, optional }]) =>
      path === "" || optional || (path in present && present[path]?.version === version),
  );
}

function sqliteLoads() {
  const probe = "new (require('better-sqlite3'))(':memory:')";
  return spawnSync(process.execPath, ["-e", probe], { cwd: ROOT, stdio: "ignore" }).status === 0;
}

function install() {
  if (isInstalled()) return;
  console.error("Installing packages...");
  // Only better-sqlite3 needs its install script.
  if (succeeds("npm", ["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"])) return;
  fail("Could not install the packages. Check the network and npm's message above, then repeat the command.");
}

/** Also needed after a change of Node's major version. */
function prepareSqlite() {
  if (sqliteLoads()) return;
  console.error("Preparing SQLite. If it has to be compiled, this takes about two minutes, once...");
  // Headers that came with Node save node-gyp a download.
  const prefix = dirname(dirname(process.execPath));
  const headers = existsSync(join(prefix, "include/node/common.gypi"))
    ? { npm_package_config_node_gyp_nodedir: prefix }
    : {};
  if (succeeds("npm", ["rebuild", "better-sqlite3"], { JOBS: "max", ...headers }) && sqliteLoads()) return;
  fail(
    "Could not prepare better-sqlite3. npm must be allowed to run its install script, and where no prebuilt binary " +
      "can be downloaded it needs make and a C++ compiler (build-essential on Debian, the Xcode tools on macOS).",
  );
}

/**
 * Folders count, because deleting a file changes only its folder's date.
 * @param {string} path
 * @returns {number}
 */
function lastChange(path) {
  const status = statSync(path);
  const inside = status.isDirectory() ? readdirSync(path).map((name) => lastChange(join(path, name))) : [];
  return Math.max(status.mtimeMs, ...inside);
}

function isBuilt() {
  // The mode is set last, so an interrupted build lacks it.
  if (!existsSync(MAIN) || (statSync(MAIN).mode & 0o100) === 0) return false;
  return ["src", "tsconfig.json"].every((input) => lastChange(join(ROOT, input)) < statSync(MAIN).mtimeMs);
}

function build() {
  console.error("Building...");
  rmSync(join(ROOT, "dist"), { recursive: true, force: true });
  if (!succeeds(join(ROOT, "node_modules/.bin/tsc"), [])) fail("The build failed.");
  chmodSync(MAIN, 0o755);
}

if (process.argv.includes("--build")) {
  install();
  build();
} else {
  const missing = missingTools();
  if (missing.length > 0) fail(missing.join("\n"));
  install();
  prepareSqlite();
  if (!isBuilt()) build();
}
