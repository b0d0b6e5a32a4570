// Hooks a function in the tests' copy of the tree: in its source, and in whatever was built from that.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import locating from "../code/locating.cjs";
import rewriting from "../code/rewriting.cjs";

/** @param {string} file @param {string} text */
function replace(file, text) {
  rmSync(file);
  writeFileSync(file, text);
}

/** @param {string} tree */
export default function edit(tree) {
  /** @type {import("./kinds.cjs").Sabotage} */
  const { function: place, shape } = JSON.parse(process.env.PERFMINE_SABOTAGE ?? "{}");
  const source = join(tree, place.path);
  // Nothing here parses TypeScript, so the survey has put the source's insertions after the type's name.
  const insertions = JSON.parse(shape.slice(shape.indexOf(" ")));
  const unchecked = /\.[cm]?tsx?$/.test(source) ? "// @ts-nocheck\n" : "";
  const text = rewriting.insert(readFileSync(source, "utf8"), insertions);
  replace(source, text.replace(/^(#!.*\n)?/, `$1${unchecked}`));
  for (const file of locating.scriptsUnder(tree).filter((other) => other !== source)) {
    const code = readFileSync(file, "utf8");
    const located = locating.locate(code, file, tree, [place]);
    if (located.length > 0) replace(file, rewriting.rewrite(code, located, "wrap"));
  }
}
