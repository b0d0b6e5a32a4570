import { fileURLToPath } from "node:url";
import { execa } from "execa";
import "./engines.js";

/** `npm test` has just built it. */
const main = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

/** Starts the command in `cwd`, where its workspace and task set go. A failure is a result. */
export function perfmine(cwd: string, args: string[], env: Record<string, string> = {}, input = "") {
  return execa(process.execPath, [main, ...args], {
    cwd,
    env: { UV_PYTHON_DOWNLOADS: "never", ...env },
    reject: false,
    input,
  });
}

/** What a command that has to succeed prints with --json, a value for each line. */
export async function perfmineJson(cwd: string, args: string[], env: Record<string, string> = {}) {
  const { exitCode, stdout, stderr } = await perfmine(cwd, [...args, "--json"], env);
  if (exitCode !== 0) throw new Error(`perfmine ${args.join(" ")} ended with ${exitCode}:\n${stderr}\n${stdout}`);
  return stdout.split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []));
}
