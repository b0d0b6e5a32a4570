import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { assetPath } from "../assets.js";
import { hashOf, sha256 } from "../store/hash.js";

/** Changes with any of the code that runs inside a sandbox. */
export function harnessVersion(): string {
  const root = assetPath("docker");
  const all = readdirSync(root, { recursive: true, encoding: "utf8" });
  const names = all.filter((name) => /\.(py|sh|[cm]js|c|rs|toml|json|template)$/.test(name));
  return hashOf(names.sort().map((name) => [name, sha256(readFileSync(join(root, name)))]));
}
