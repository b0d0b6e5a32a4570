// Stands in for pnpm and yarn where a build calls them to run a script or a program. Nothing is installed.
import { spawnSync } from "node:child_process";
import { manifestIn } from "./step.mjs";

const words = process.argv.slice(2);
const start = words.findIndex((word) => !/^(run|exec|-s|--silent)$/.test(word));
const [name = "", ...rest] = words.slice(start);
if (start < 0 || /^(-|(install|add|dlx|workspaces?)$)/.test(name)) {
  console.error(`Only a package's own scripts and programs can be run here, not \`${words.join(" ")}\`.`);
  process.exit(1);
}
const isScript = !words.slice(0, start).includes("exec") && name in { ...manifestIn(".").scripts };
const [program = "", ...given] = isScript ? ["npm", "run", "--silent", name, "--", ...rest] : [name, ...rest];
const done = spawnSync(program, given, { stdio: "inherit" });
if (done.error) console.error(`${program}: not found`);
process.exit(done.status ?? 1);
