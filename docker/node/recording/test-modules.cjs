// Loads the tests, which perfmine has turned into CommonJS that reports to the recorder.
const { createRequire } = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const vm = require("node:vm");

const FRAMEWORKS =
  /^(?:(?:node:)?assert|node:test|vitest|@jest|tap|tape|ava|uvu|mocha|chai(?:-[\w-]+)?|expect(?:\.js|-type)?|should|jasmine|bun:test|tsd|@japa)(?:\/|$)/;

/**
 * @typedef {object} TestModule
 * @property {string} code
 * @property {Record<string, { test: string } | { source: string } | null>} imports Null is a package.
 */

class TestModules {
  /** @type {Map<string, { exports: unknown }>} */
  #loaded = new Map();
  /** @type {Map<string, unknown>} */
  #prepared = new Map();

  /**
   * @param {Record<string, TestModule>} modules @param {string[]} packages The tree's own.
   * @param {import("./framework.cjs").Framework} framework
   */
  constructor(modules, packages, framework) {
    this.modules = modules;
    this.packages = packages;
    this.framework = framework;
    this.library = framework.recorder.library;
  }

  /** Imports what a file needs, since `require` cannot wait for an ES module. @param {string} file */
  async prepare(file, seen = new Set([file])) {
    for (const [specifier, target] of Object.entries(this.modules[file]?.imports ?? {})) {
      if (!target || "source" in target) {
        const loading = target ? this.library.loadSource(target.source) : this.#loadPackage(specifier, file);
        this.#prepared.set(`${file} ${specifier}`, await loading.catch(() => this.framework.stub("")));
      } else if (!seen.has(target.test)) await this.prepare(target.test, seen.add(target.test));
    }
  }

  /** @param {string} file @returns {unknown} */
  load(file) {
    const known = this.#loaded.get(file);
    if (known) return known.exports;
    const { code = "", imports = {} } = this.modules[file] ?? {};
    const module = { exports: {} };
    this.#loaded.set(file, module);
    const filename = path.join(this.library.tree, file);
    const native = createRequire(filename);
    /** @param {string} specifier */
    const load = (specifier) => {
      const target = imports[specifier];
      if (target === undefined) return native(specifier);
      return target && "test" in target ? this.load(target.test) : this.#prepared.get(`${file} ${specifier}`);
    };
    if (code.includes(".should")) {
      Object.defineProperty(Object.prototype, "should", {
        configurable: true,
        get: () => this.framework.stub(""),
        set() {},
      });
    }
    const dirname = path.dirname(filename);
    const scope = {
      module,
      exports: module.exports,
      require: Object.assign(load, native),
      __filename: filename,
      __dirname: dirname,
      $meta: { url: pathToFileURL(filename).href, filename, dirname },
      $recorder: this.framework.recorder,
    };
    vm.compileFunction(`{${code}\n}`, Object.keys(scope), { filename })(...Object.values(scope));
    return module.exports;
  }

  /** @param {string} specifier @param {string} file */
  async #loadPackage(specifier, file) {
    if (this.packages.some((name) => `${specifier}/`.startsWith(`${name}/`))) return this.library.load(specifier);
    if (FRAMEWORKS.test(specifier))
      return this.framework.stub(/assert|expect|chai|should/.test(specifier) ? "" : "test");
    // An alias of the project's own, such as `@/parse`.
    if (/^(?:[@~]\/|#|src(?:\/|$))/.test(specifier)) return this.library.load(this.library.name);
    try {
      return createRequire(path.join(this.library.tree, file))(specifier);
    } catch {
      return this.library.importer.load(specifier);
    }
  }
}

module.exports = { TestModules };
