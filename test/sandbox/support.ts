import type { ExecOptions, ExecResult, ImageSpec, Sandbox } from "../../src/sandbox/contract.js";

export function layerSpec(key: string): ImageSpec {
  return { level: "layer", key, baseImage: "python:3.12-slim" };
}

export async function noSteps(): Promise<void> {}

export function sh(
  sandbox: Sandbox,
  script: string,
  args: string[] = [],
  options: Partial<ExecOptions> = {},
): Promise<ExecResult> {
  return sandbox.exec(["sh", "-c", script, "sh", ...args], { timeoutSeconds: 60, ...options });
}

/**
 * Shell code that leaves two orphans with `mark` in their arguments, and prints "started" for each. On Linux one of
 * them has a session of its own and no environment; other systems give no way to follow such a process.
 */
export function startEscapees(mark: string): string {
  const sleeper = `sh -c 'echo started; sleep 600; :' ${mark}`;
  const detach = process.platform === "linux" ? "env -i setsid" : "";
  return `(${sleeper} &) | head -n 1; (${detach} ${sleeper} &) | head -n 1`;
}

/** Counts the processes that the sandbox can see with `mark` in their arguments. */
export async function countProcesses(sandbox: Sandbox, mark: string): Promise<number> {
  const list = "if [ -d /proc/self ]; then cat /proc/[0-9]*/cmdline; else ps -Aww -o args; fi";
  return (await sh(sandbox, list)).stdout.split(mark).length - 1;
}
