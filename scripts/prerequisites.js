import { spawnSync } from "node:child_process";

/** @typedef {{ name: string, program: string, needed: string, accepts: (major: number, minor: number) => boolean }} Tool */

/** @type {Tool[]} */
const TOOLS = [
  {
    name: "Node",
    program: "node",
    needed: "20.19 or later in the 20 series, or 22.12 or later",
    accepts: (major, minor) => (major === 20 && minor >= 19) || (major === 22 && minor >= 12) || major > 22,
  },
  {
    name: "git",
    program: "git",
    needed: "2.30 or later",
    accepts: (major, minor) => major > 2 || (major === 2 && minor >= 30),
  },
  { name: "Python", program: "python3", needed: "3.8 or later", accepts: (major, minor) => major === 3 && minor >= 8 },
];

/** A sentence for each tool that is missing or too old. */
export function missingTools() {
  return TOOLS.flatMap(({ name, program, needed, accepts }) => {
    const { status, stdout } = spawnSync(program, ["--version"], { encoding: "utf8" });
    const version = status === 0 && /(\d+)\.(\d+)[.\d]*/.exec(stdout);
    if (!version) return [`perfmine needs ${name} ${needed}, but there is no working \`${program}\` on PATH.`];
    if (accepts(Number(version[1]), Number(version[2]))) return [];
    return [`perfmine needs ${name} ${needed}, but \`${program}\` is version ${version[0]}.`];
  });
}
