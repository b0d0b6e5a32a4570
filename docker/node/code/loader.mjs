// The half of hooks.cjs for ES modules, which Node runs in a thread of its own.
import { fileURLToPath } from "node:url";
import locating from "./locating.cjs";
import rewriting from "./rewriting.cjs";

/** @type {{ tree: string, places: import("./locating.cjs").Place[], mode: import("./rewriting.cjs").Mode }} */
let order;

/** @param {typeof order} data */
export function initialize(data) {
  order = data;
  process.noDeprecation = true;
}

/** @type {import("node:module").LoadHook} */
export async function load(url, context, next) {
  const loaded = await next(url, context);
  if (loaded.format !== "module" || !url.startsWith("file:")) return loaded;
  const code = Buffer.from(/** @type {any} */ (loaded.source)).toString();
  const located = locating.locate(code, fileURLToPath(url), order.tree, order.places);
  return { ...loaded, source: rewriting.rewrite(code, located, order.mode) };
}
