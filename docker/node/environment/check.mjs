// Loads PERFMINE_PACKAGE by its name, from the working directory, and fails unless it is the checkout's code.
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { join, relative } from "node:path";

const { PERFMINE_PACKAGE: name = "", PERFMINE_TREE: tree = "" } = process.env;
const require = createRequire(join(process.cwd(), "check.cjs"));
const folder = join("node_modules", name);
const { exports, main } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8").replace(/^\uFEFF/, ""));
const subpaths = Object.keys(typeof exports === "object" ? (exports ?? {}) : {}).filter((key) => key.startsWith("."));
const subpath = subpaths.length === 0 || subpaths.includes(".") ? "." : subpaths.find((key) => !/\*|\.json$/.test(key));

// A package of programs, or of files that are imported one by one, has no entry point to try.
if (subpath && (exports || main || existsSync(join(folder, "index.js")))) {
  const specifier = name + subpath.slice(1);
  const entry = requiredFile(specifier);
  if (entry && /^\.\.\/|(^|\/)node_modules\//.test(relative(realpathSync(tree), entry))) {
    throw new Error(`${name} leads to ${entry}, which is not of the checkout.`);
  }
  await import(specifier).catch((error) => {
    if (!entry) throw error;
    require(specifier);
  });
}
// The package may have left a timer running.
process.exit(0);

/** @param {string} specifier @returns {string | null} Null if it can only be imported. */
function requiredFile(specifier) {
  try {
    return require.resolve(specifier);
  } catch {
    return null;
  }
}
