// The steps that make an environment: `resolve|layer|build REQUEST.json`. A failure is an exit status.
import { readFileSync } from "node:fs";
import { build } from "./build.mjs";
import { makeLayer } from "./layer.mjs";
import { resolve } from "./resolve.mjs";
import { StepError } from "./step.mjs";

/** @type {Record<string, (request: any) => void>} */
const steps = { resolve, layer: makeLayer, build };
const [name = "", file = ""] = process.argv.slice(2);
try {
  steps[name]?.(JSON.parse(readFileSync(file, "utf8")));
} catch (error) {
  if (!(error instanceof StepError)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
