// `npm run docs`: writes docs/reference and pipelines/default.yaml from the code.

import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { assetPath } from "../src/assets.js";
import { makeReference } from "./reference/index.js";

const files = makeReference();
rmSync(assetPath("docs/reference"), { recursive: true, force: true });
for (const [name, text] of Object.entries(files)) {
  mkdirSync(dirname(assetPath(name)), { recursive: true });
  writeFileSync(assetPath(name), text);
}
