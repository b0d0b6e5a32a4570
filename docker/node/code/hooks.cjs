// Rewrites the tree's functions as their files load, through `require` or `import`.
const fs = require("node:fs");
const Module = require("node:module");
const { pathToFileURL } = require("node:url");
const { locate } = require("./locating.cjs");
const { rewrite } = require("./rewriting.cjs");

/**
 * @param {import("./locating.cjs").Place[]} places
 * @param {import("./rewriting.cjs").Mode} mode
 * @param {(index: number, body: () => any, subjects: () => unknown[]) => unknown} hook
 */
function hookFunctions(places, mode, hook) {
  const tree = treeRoot();
  Object.assign(process, { perfmineHook: hook, noDeprecation: true });
  const { prototype } = /** @type {any} */ (Module);
  const compile = prototype._compile;
  prototype._compile = function (/** @type {string} */ code, /** @type {string} */ file, /** @type {any[]} */ ...rest) {
    return compile.call(this, rewrite(code, locate(code, file, tree, places), mode), file, ...rest);
  };
  if (!Module.register) throw new Error("Watching changed code needs Node 18.19, 20.6 or later.");
  Module.register(pathToFileURL(`${__dirname}/loader.mjs`), { data: { tree, places, mode } });
}

/** As Node names the files that it loads. */
function treeRoot() {
  return fs.realpathSync(process.env.PERFMINE_TREE ?? ".");
}

module.exports = { hookFunctions, treeRoot };
