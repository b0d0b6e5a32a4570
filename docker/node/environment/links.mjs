// A tree's node_modules folders are links, so that a build costs no copy of the layer.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { delimiter, dirname, join, relative } from "node:path";
import { link, manifestIn, namesIn } from "./step.mjs";

/**
 * @typedef {{ name: string, folder: string }} Package
 * @typedef {{ layer: string, tree: string, packages: Package[], modules: string[] }} Layout
 */

/** Where perfmine-bundle puts a package whose own entry points are not JavaScript. */
export const FACADE = ".perfmine-built";

/** @param {Layout} layout */
export function linkTree({ layer, tree, packages, modules }) {
  /** @type {string[]} */
  const folders = JSON.parse(readFileSync(join(layer, "folders.json"), "utf8"));
  for (const folder of new Set(["", ...folders, ...packages.map((each) => each.folder)])) {
    rmSync(join(tree, folder, "node_modules"), { recursive: true, force: true });
  }
  for (const folder of folders.filter((each) => existsSync(join(tree, each)))) {
    const from = join(layer, "deps", folder, "node_modules");
    // A published copy of the project serves the tools in the layer that use it, and never the tree.
    for (const name of packagesIn(from).filter((each) => !modules.includes(each))) {
      link(join(from, name), join(tree, folder, "node_modules", name));
    }
  }
  for (const { name, folder } of packages) {
    const path = join(tree, "node_modules", name);
    // A link from the root to itself would trap whatever walks the tree, so it is made only on demand.
    const wanted = folder !== "" || packages.length > 1 || name in { ...manifestIn(tree).devDependencies };
    if (wanted && !existsSync(path)) link(relative(dirname(path), join(tree, folder)), path);
  }
}

/**
 * Fills `target` with what a script outside the tree may import: the checkout's packages, and their dependencies.
 * @param {Layout} layout @param {string} target
 */
export function linkModules({ tree, packages, modules }, target) {
  rmSync(target, { recursive: true, force: true });
  for (const folder of new Set(["", packages[0]?.folder ?? ""])) {
    const from = join(tree, folder, "node_modules");
    for (const name of packagesIn(from)) if (!name.startsWith(".")) link(join(from, name), join(target, name));
  }
  for (const { name, folder } of packages.filter((each) => modules.includes(each.name))) {
    const facade = join(tree, folder, FACADE);
    link(existsSync(facade) ? facade : join(tree, folder), join(target, name));
  }
}

/**
 * The PATH for commands in a tree. The changed package's programs come first, as under its package manager.
 * @param {Layout} layout @returns {string}
 */
export function pathFor({ layer, tree, packages, modules }) {
  const folders = [...packages.filter(({ name }) => modules.includes(name)).map(({ folder }) => folder), ""];
  const own = folders.map((folder) => join(tree, folder, "node_modules/.bin"));
  const rest = [join(layer, "tools/node_modules/.bin"), process.env.PATH];
  return [join(layer, "bin"), "node_modules/.bin", ...own, ...rest].join(delimiter);
}

/** @param {string} folder @returns {string[]} Its packages and programs. */
function packagesIn(folder) {
  return namesIn(folder).flatMap((name) =>
    name.startsWith("@") || name === ".bin" ? namesIn(join(folder, name)).map((inner) => `${name}/${inner}`) : [name],
  );
}
